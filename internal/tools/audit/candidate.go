package audit

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// This file picks, from samples, the collections that each field may refer to.

// A candidate is a collection that holds some of a field's sampled values.
type candidate struct {
	target *collection
	naming links.Naming
	held   uint64 // a bit for each value of the sample that it holds
}

func (c candidate) hits() int { return bits.OnesCount64(c.held) }

// A namespace finds the collections of one database by their names.
type namespace struct {
	byName map[string][]*collection // Two files may have one name.
	kinds  links.Names
	nouns  links.NameIndex
}

func (a *auditor) indexNames() {
	names := map[string][]string{}
	for _, c := range a.collections {
		if a.databases[c.database] == nil {
			a.databases[c.database] = &namespace{byName: map[string][]*collection{}}
		}
		byName := a.databases[c.database].byName
		byName[c.name] = append(byName[c.name], c)
		names[c.database] = append(names[c.database], c.name)
	}
	for database, n := range a.databases {
		n.kinds, n.nouns = links.NewNames(names[database]...), links.NewNameIndex(names[database])
	}
}

func (a *auditor) named(database, name string) []*collection {
	if n := a.databases[database]; n != nil {
		return n.byName[name]
	}
	return nil
}

// mayReferTo reports whether the ids of target are worth reading for the sake of c.
func (c *collection) mayReferTo(target *collection) bool {
	return slices.ContainsFunc(c.fields.list, func(f *field) bool {
		switch {
		case f.form == links.DBRef:
			return f.target == target.name
		case c.database != target.database, f.isWholeID() && c.hasOnlyObjectIDs():
			return false
		}
		return f.isKey() || slices.ContainsFunc(f.sample.values, links.Distinctive) ||
			links.NamingOf(c.name, f.path, target.name) != links.Unnamed ||
			f.siblings != nil && f.siblings.Choose(f.path, target.name, links.NewNames(target.name)) != ""
	})
}

// findCandidates gives each field its candidates.
func (a *auditor) findCandidates() error {
	a.indexNames()
	for _, c := range a.collections {
		if c.fields.overflow {
			c.notes = append(c.notes, "It has too many different fields; only the first "+
				humanize.Comma(maxFields)+" were searched for references.")
		}
		for _, f := range c.fields.list {
			f.candidates = a.namedCandidates(c, f)
			a.questions(f, func(_ int, q question) { a.index.ask(q) })
		}
	}
	if err := a.index.answer(a.collections); err != nil {
		return err
	}
	for _, c := range a.collections {
		for _, f := range c.fields.list {
			if f.form != links.DBRef {
				f.candidates = a.heldCandidates(c, f)
			}
		}
	}
	return nil
}

// namedCandidates returns the collections that a field's name, or its $ref, points to.
func (a *auditor) namedCandidates(c *collection, f *field) (found []candidate) {
	if f.form == links.DBRef {
		for _, target := range a.referents(c, f) {
			found = append(found, candidate{target: target})
		}
		return found
	}
	for _, name := range a.databases[c.database].nouns.Named(c.name, f.path) {
		for _, target := range a.named(c.database, name) {
			found = append(found, candidate{target: target, naming: links.NamingOf(c.name, f.path, name)})
		}
	}
	return found
}

// referents returns what a DBRef names. A dropped collection is given an empty one to dangle from.
func (a *auditor) referents(c *collection, f *field) []*collection {
	database := cmp.Or(f.database, c.database)
	if a.wholeDatabase && database == c.database && a.named(database, f.target) == nil {
		dropped := a.register(origin{database: database, name: f.target, missing: true})
		a.databases[database].byName[f.target] = []*collection{dropped}
	}
	if found := a.named(database, f.target); found != nil {
		return found
	}
	return a.named("", f.target) // A loose file is in whichever database its DBRefs say.
}

// questions gives what there is to ask about each sampled value of a field. Numbers and short
// codes match by chance, so they are sought only in the collections that the field is named for.
func (a *auditor) questions(f *field, yield func(value int, q question)) {
	if f.form == links.DBRef {
		return
	}
	for i, v := range f.sample.values {
		if f.form == links.MapKey {
			v = links.UnescapeKey(v)
		}
		for _, equality := range a.equalities {
			hash := a.join.hash(equality, v)
			for _, named := range f.candidates {
				if named.target.equality == equality {
					yield(i, question{hash, scope(named.target.number)})
				}
			}
			switch {
			case links.Distinctive(v), f.isWholeID() && isWord(v), mentions(f.path, "legacy"):
				yield(i, question{hash, allCollections})
			case f.isKey():
				yield(i, question{hash, personalCollections})
			}
		}
	}
}

// isWord reports whether v is text that is more than a number or a short code.
func isWord(v rawbson.Value) bool {
	const shortest = 4
	return v.IsText() && len(v.TextBytes()) >= shortest &&
		slices.ContainsFunc(v.TextBytes(), func(c byte) bool { return c > ':' && c != 'T' && c != 'Z' })
}

// heldCandidates returns the collections that hold some of a field's sample, the likeliest first.
func (a *auditor) heldCandidates(c *collection, f *field) (found []candidate) {
	held := map[*collection]uint64{}
	a.questions(f, func(i int, q question) {
		for _, holder := range a.index.holders[q] {
			held[holder] |= 1 << i
		}
	})
	for target, values := range held {
		if target.database == c.database && (target != c || !f.isWholeID()) {
			found = append(found, candidate{target, links.NamingOf(c.name, f.path, target.name), values})
		}
	}
	slices.SortFunc(found, func(x, y candidate) int {
		return cmp.Or(cmp.Compare(y.naming, x.naming), cmp.Compare(y.hits(), x.hits()),
			compareSeniority(y.target, x.target))
	})
	const most = 8
	if len(found) > most && !f.isWholeID() {
		return slices.Clone(found[:most])
	}
	return found
}
