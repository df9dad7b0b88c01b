package rekey

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dozen/dozen/internal/rawbson"
	"github.com/dozen/dozen/internal/tools/catalog"
	"github.com/dozen/dozen/internal/tools/refs"
)

// maxFields bounds the fields counted in one collection, whose names may be data.
// Past it a field is counted from its first match, and at twice that the survey stops.
const maxFields = 100_000

// survey finds the fields of the database that hold old ids, and decides for
// each whether to rewrite it.
func (d *database) survey(ctx context.Context, cat catalog.List, r Request, ids *table) ([]Field, error) {
	fields := []Field{}
	for _, c := range cat {
		if catalog.IsInternal(c.Name) || c.Type == "view" {
			continue
		}
		s := surveyor{Request: r, from: c.Name, ids: ids, tallies: map[string]*tally{}}
		s.walker = r.newWalker(c.Name, ids)
		s.walker.Names = true
		if err := d.scan(ctx, "searching", c.Name, s.document); err != nil {
			return nil, err
		}
		s.findTypeFields()
		for _, t := range s.tallies {
			if t.Matches > 0 || t.Form == refs.DBRef {
				fields = append(fields, s.decide(t, cat))
			}
		}
	}
	slices.SortFunc(fields, func(a, b Field) int {
		return cmp.Or(cmp.Compare(a.Collection, b.Collection), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Form, b.Form))
	})
	return fields, nil
}

// newWalker returns a walker for the collection from, whose paths spell no old
// id. A name that speaks of the collection is taken for schema all the same:
// meta.owner stays a path though a user is called owner.
func (r Request) newWalker(from string, ids *table) refs.Walker {
	return refs.Walker{Documents: ids.compound, IsID: func(name rawbson.Value) bool {
		p, _ := ids.find(name)
		return p != nil && refs.NamingOf(from, name.Text(), r.Collection) == refs.Unnamed
	}}
}

// A surveyor counts the values of one collection that meet old ids.
type surveyor struct {
	Request
	from       string
	ids        *table
	walker     refs.Walker
	tallies    map[string]*tally // by appendFieldKey
	typeFields map[string]string // paths such as ownerType, by their refs.Stem

	key, ownKey, siteKey []byte
}

type tally struct {
	refs.Evidence
	path               string
	wrongType, changes int64
}

// appendFieldKey appends what identifies a field within its collection.
func appendFieldKey(dst []byte, form Form, path []byte) []byte {
	return append(append(append(dst, form...), ' '), path...)
}

// mayRefer reports whether a site of the collection from can refer to the ids.
func (r Request) mayRefer(from string, site *refs.Site) bool {
	if site.InID && from == r.Collection {
		return false
	}
	return site.Form != refs.DBRef ||
		string(site.Collection) == r.Collection && (site.Database == nil || string(site.Database) == r.Database)
}

// replaces reports whether a reference v to a pair must be rewritten.
func (p pair) replaces(v rawbson.Value, exact bool) bool {
	return !v.Identical(p.new()) && (p.changes() || !exact)
}

func (s *surveyor) document(doc rawbson.Doc) error {
	s.ownKey = refs.AppendKey(s.ownKey[:0], doc.Get("_id"))
	s.walker.Walk(doc, s.site)
	if len(s.tallies) > 2*maxFields {
		return refusef("more than %d different fields of %q hold ids, so its field names must be data", maxFields, s.from)
	}
	return s.ids.err
}

func (s *surveyor) site(site *refs.Site) {
	if !s.mayRefer(s.from, site) {
		return
	}
	p, exact := s.ids.find(site.Value)
	s.key = appendFieldKey(s.key[:0], forms[site.Form], site.Path)
	t := s.tallies[string(s.key)]
	if t == nil {
		if p == nil && len(s.tallies) >= maxFields {
			return
		}
		t = &tally{Evidence: refs.Evidence{Form: site.Form}, path: string(site.Path)}
		s.tallies[string(s.key)] = t
	}
	if t.Values++; p == nil {
		return
	}
	s.siteKey = refs.AppendKey(s.siteKey[:0], site.Value)
	t.AddMatch(p.old(), !site.InID && bytes.Equal(s.siteKey, s.ownKey))
	if !exact && site.Form != refs.MapKey {
		t.wrongType++
	}
	if p.replaces(site.Value, exact) {
		t.changes++
	}
}

func (s *surveyor) findTypeFields() {
	s.typeFields = map[string]string{}
	for _, t := range s.tallies {
		if stem, isType := refs.Stem(t.path); isType && t.Form == refs.Plain {
			s.typeFields[stem] = max(s.typeFields[stem], t.path) // the same at every run
		}
	}
}

func (s *surveyor) decide(t *tally, cat catalog.List) Field {
	f := Field{
		Collection: s.from, Path: t.path, Form: forms[t.Form],
		Matches: t.Matches, WrongType: t.wrongType, Dangling: t.Values - t.Matches, Changes: t.changes,
	}
	if f.Reason = s.obstacle(f); f.Reason != "" {
		return f
	}
	t.Naming, t.Within = refs.NamingOf(s.from, t.path, s.Collection), s.from == s.Collection
	f.Rewrite, f.Reason = s.judge(t, cat)
	return f
}

func (s *surveyor) judge(t *tally, cat catalog.List) (rewrite bool, reason string) {
	switch t.Verdict() {
	case refs.NoMatch, refs.FewMatches:
		return false, "too few of its values match"
	case refs.Coincidence:
		return false, "numbers and short codes match by chance, and its name is no evidence"
	case refs.CopiesOwnID:
		return false, "it copies its own document's _id"
	case refs.IsReference:
	}
	switch {
	case t.Form == refs.DBRef:
		return true, "it is a DBRef to the collection"
	case t.IsDistinctive():
		return true, "its values match distinctive ids"
	}
	if rival := s.rival(t, cat); rival != "" {
		return false, fmt.Sprintf("its name suits %q as well", rival)
	}
	if stem, _ := refs.Stem(t.path); t.Naming != refs.ByName && s.typeFields[stem] != "" {
		return false, fmt.Sprintf("%q may say that some of its values refer to another collection", s.typeFields[stem])
	}
	return true, "its values match, and so does its name"
}

// rival returns a collection with as good a claim to a field's name as the one
// being rekeyed: authors against users for "author", or admin_users for "adminUserId".
func (s *surveyor) rival(t *tally, cat catalog.List) string {
	for _, c := range cat {
		if c.Name == s.Collection || c.Name == s.from || c.Type == "view" || catalog.IsInternal(c.Name) {
			continue
		}
		winsTie := !t.Within // A role within a collection, such as manager, is its own.
		if t.Naming == refs.ByName {
			winsTie = len(c.Name) > len(s.Collection)
		}
		if naming := refs.NamingOf(s.from, t.path, c.Name); naming > t.Naming || naming == t.Naming && winsTie {
			return c.Name
		}
	}
	return ""
}
