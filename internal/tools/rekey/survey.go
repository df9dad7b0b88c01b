package rekey

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// maxFields bounds the fields counted in one collection, whose names may be data.
// Past it a field is counted from its first match, and at twice that the survey stops.
const maxFields = 100_000

// survey finds the fields of the database that hold old ids, and decides for
// each whether to rewrite it.
func (d *database) survey(ctx context.Context, cat catalog.List, r Request, ids *table) ([]Field, error) {
	j := judge{Request: r}
	for _, c := range cat {
		if catalog.IsInternal(c.Name) || c.Type == "view" {
			continue
		}
		s := surveyor{Request: r, from: c.Name, ids: ids, tallies: map[string]*tally{}}
		s.walker = r.newWalker(c.Name, ids)
		if err := d.scan(ctx, "searching", c.Name, s.document); err != nil {
			return nil, err
		}
		j.collections, j.tallies = append(j.collections, c.Name), append(j.tallies, s.matched()...)
	}
	slices.SortFunc(j.tallies, func(a, b *tally) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.Path, b.Path), cmp.Compare(forms[a.Form], forms[b.Form]))
	})
	return j.fields(), nil
}

// newWalker returns a walker for the collection from, whose paths spell no old
// id. A name that speaks of the collection is taken for schema all the same:
// meta.owner stays a path though a user is called owner.
func (r Request) newWalker(from string, ids *table) links.Walker {
	return links.Walker{Documents: ids.compound, Classify: func(_ []byte, field rawbson.Element) links.NameClass {
		p, _ := ids.find(rawbson.String(field.Name))
		if p != nil && links.NamingOf(from, string(field.Name), r.Collection) == links.Unnamed {
			return links.KeyName
		}
		return links.SpelledName
	}}
}

// A surveyor counts the values of one collection that meet old ids.
type surveyor struct {
	Request
	from    string
	ids     *table
	walker  links.Walker
	tallies map[string]*tally // by appendFieldKey

	key, ownKey, siteKey []byte
}

// A tally is what was seen in one field.
type tally struct {
	links.Evidence
	wrongType, changes int64

	stem      string   // see links.Stem
	isType    bool     // the field is named like ownerType
	types     []string // if so, its first few different values
	typeField *tally   // the field of that sort beside this one, if any
}

func (s *surveyor) newTally(site *links.Site) *tally {
	t := &tally{Evidence: links.NewEvidence(s.from, string(site.Path), site.Form, s.Collection, s.ids.count)}
	t.stem, t.isType = links.Stem(t.Path)
	t.isType = t.isType && site.Form == links.Plain
	return t
}

// addType remembers a value of a field that is named like ownerType.
func (t *tally) addType(text []byte) {
	const maxTypes, maxLength = 64, 100
	if len(t.types) < maxTypes && len(text) <= maxLength && !slices.Contains(t.types, string(text)) {
		t.types = append(t.types, string(text))
	}
}

// appendFieldKey appends what identifies a field within its collection.
func appendFieldKey(dst []byte, form Form, path []byte) []byte {
	return append(append(append(dst, form...), ' '), path...)
}

// mayRefer reports whether a site of the collection from can refer to the ids.
func (r Request) mayRefer(from string, site *links.Site) bool {
	if site.InID && from == r.Collection {
		return false
	}
	return site.Form != links.DBRef ||
		string(site.Collection) == r.Collection && (site.Database == nil || string(site.Database) == r.Database)
}

// replaces reports whether a reference v to a pair must be rewritten.
func (p pair) replaces(v rawbson.Value, exact bool) bool {
	return !v.Identical(p.new()) && (p.changes() || !exact)
}

func (s *surveyor) document(doc rawbson.Doc) error {
	s.ownKey = links.AppendKey(s.ownKey[:0], doc.Get("_id"))
	s.walker.Walk(doc, s.site)
	if len(s.tallies) > 2*maxFields {
		return refusef("more than %d different fields of %q hold ids, so its field names must be data", maxFields, s.from)
	}
	return s.ids.err
}

func (s *surveyor) site(site *links.Site) {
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
		t = s.newTally(site)
		s.tallies[string(s.key)] = t
	}
	if t.isType && site.Value.IsText() {
		t.addType(site.Value.TextBytes())
	}
	if p == nil {
		t.AddMiss(site.Value)
		return
	}
	s.siteKey = links.AppendKey(s.siteKey[:0], site.Value)
	t.AddMatch(site.Value, p.old(), site.Position(bytes.Equal(s.siteKey, s.ownKey)))
	if !exact && site.Form != links.MapKey {
		t.wrongType++
	}
	if p.replaces(site.Value, exact) {
		t.changes++
	}
}

// matched returns the tallies that belong in a plan, each told of the fields around it.
func (s *surveyor) matched() []*tally {
	typeFields := map[string]*tally{} // by their stems
	for _, t := range s.tallies {
		if other := typeFields[t.stem]; t.isType && (other == nil || other.Path < t.Path) { // the same at every run
			typeFields[t.stem] = t
		}
	}
	var matched []*tally
	for _, t := range s.tallies {
		if t.Matches > 0 || t.Form == links.DBRef {
			t.typeField = typeFields[t.stem]
			if path, ok := links.MapOf(t.Path); ok {
				if keys := s.tallies[string(appendFieldKey(nil, FormMapKey, []byte(path)))]; keys != nil {
					t.Keys = &keys.Evidence
				}
			}
			matched = append(matched, t)
		}
	}
	return matched
}
