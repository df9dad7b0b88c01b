package audit

import (
	"cmp"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// A field is a place in a collection's documents that may refer to ids.
type field struct {
	path             string
	form             links.Form
	database, target string // what a DBRef names
	sample           reservoir
	links            []*link
}

// A fieldSet finds the field of each site.
type fieldSet struct {
	list     []*field
	byKey    map[string]*field
	key      []byte
	overflow bool // there were more fields than it keeps
}

const (
	maxFields      = 2000
	valuesPerField = 64
)

// find returns the field of a site, or nil if it is new.
func (s *fieldSet) find(site *links.Site) *field {
	s.key = append(append(s.key[:0], site.Path...), 0, byte(site.Form))
	if site.Form == links.DBRef {
		s.key = append(append(append(s.key, site.Database...), 0), site.Collection...)
	}
	return s.byKey[string(s.key)]
}

// sample offers a site's value to its field's sample.
func (s *fieldSet) sample(site *links.Site) {
	// A whole _id that is missing from another collection is no fault: not every user has a profile.
	if site.InID && len(site.Path) == len("_id") || site.Value.Type == rawbson.TypeDate {
		return
	}
	f := s.find(site)
	if f == nil {
		if len(s.list) == maxFields {
			s.overflow = true
			return
		}
		f = &field{
			path: string(site.Path), form: site.Form, database: string(site.Database), target: string(site.Collection),
			sample: reservoir{limit: valuesPerField},
		}
		s.list, s.byKey[string(s.key)] = append(s.list, f), f
	}
	f.sample.offer(site.Value)
}

// A link is the guess that a field refers to a collection, and the counts that test it.
type link struct {
	number              uint64 // its place among the auditor's
	field               *field
	target              *collection
	evidence            links.Evidence
	rivalled            bool // another collection has sampled values of the field that the target lacks
	wrongType, dangling tally
	idType              rawbson.Type // of an id that a value of the wrong type meets
}

// mayPointAt reports whether anything but its values' presence there speaks for
// a field of c referring to target.
func (f *field) mayPointAt(c, target *collection) bool {
	if f.form == links.DBRef {
		// A loose file is in whichever database its DBRefs say.
		return f.target == target.name && (cmp.Or(f.database, c.database) == target.database || target.database == "")
	}
	return c.database == target.database &&
		(slices.ContainsFunc(f.sample.values, links.Distinctive) || links.NamingOf(c.name, f.path, target.name) != links.Unnamed)
}

func (c *collection) mayReferTo(target *collection) bool {
	return slices.ContainsFunc(c.fields.list, func(f *field) bool { return f.mayPointAt(c, target) })
}

// proposeLinks picks the fields and targets that are worth counting exactly.
func (a *auditor) proposeLinks() {
	for _, c := range a.collections {
		if c.fields.overflow {
			c.notes = append(c.notes, "It has too many different fields; only the first "+humanize.Comma(maxFields)+" were searched for references.")
		}
		for _, f := range c.fields.list {
			a.registerMissingTarget(c, f)
			for _, target := range a.collections {
				if !target.unread && !target.sampled() && f.mayPointAt(c, target) && a.sampleMeets(f, target) && !a.mayReferElsewhere(c, f, target) {
					l := &link{number: uint64(len(a.links)), field: f, target: target}
					l.evidence = links.NewEvidence(c.name, f.path, f.form, target.name, target.ids())
					a.links, f.links = append(a.links, l), append(f.links, l)
				}
			}
			a.markRivals(f)
		}
		c.joinMaps()
	}
}

// mayReferElsewhere reports whether a field of numbers or short codes has values that
// only seem to dangle: ownerId beside ownerType, or invoiceNumber if the target's
// documents have a number that is not their _id.
func (a *auditor) mayReferElsewhere(c *collection, f *field, target *collection) bool {
	if f.form == links.DBRef || slices.ContainsFunc(f.sample.values, links.Distinctive) {
		return false
	}
	stem, _ := links.Stem(f.path)
	isTypeField := func(other *field) bool {
		otherStem, isType := links.Stem(other.path)
		return isType && otherStem == stem
	}
	isSecondKey := func(key *field) bool {
		return links.NamesKey(f.path, key.path) &&
			slices.ContainsFunc(key.sample.values, func(v rawbson.Value) bool { return !a.ledger.mayHold(target, v) })
	}
	return links.NamingOf(c.name, f.path, target.name) == links.ByRole && slices.ContainsFunc(c.fields.list, isTypeField) ||
		slices.ContainsFunc(target.fields.list, isSecondKey)
}

// joinMaps gives the links of each map's values the evidence of its keys.
func (c *collection) joinMaps() {
	for _, f := range c.fields.list {
		path, inMap := links.MapOf(f.path)
		keys := c.fields.find(&links.Site{Path: []byte(path), Form: links.MapKey})
		if !inMap || keys == nil {
			continue
		}
		for _, l := range f.links {
			if i := slices.IndexFunc(keys.links, func(k *link) bool { return k.target == l.target }); i >= 0 {
				l.evidence.Keys = &keys.links[i].evidence
			}
		}
	}
}

// registerMissingTarget gives a DBRef to a dropped collection an empty one to dangle from.
func (a *auditor) registerMissingTarget(c *collection, f *field) {
	if a.wholeDatabase && f.form == links.DBRef && cmp.Or(f.database, c.database) == c.database &&
		!slices.ContainsFunc(a.collections, func(other *collection) bool { return other.name == f.target }) {
		a.register(origin{database: c.database, name: f.target}).audited = false
	}
}

func (a *auditor) sampleMeets(f *field, target *collection) bool {
	return f.form == links.DBRef || slices.ContainsFunc(f.sample.values, func(v rawbson.Value) bool { return a.ledger.mayHold(target, v) })
}

// markRivals tells a field that points into several collections from one whose
// target merely shares its ids, as users do with their profiles.
func (a *auditor) markRivals(f *field) {
	for _, v := range f.sample.values {
		lacking := slices.DeleteFunc(slices.Clone(f.links), func(l *link) bool { return a.ledger.mayHold(l.target, v) })
		for _, l := range lacking {
			l.rivalled = l.rivalled || len(lacking) < len(f.links)
		}
	}
}

func linkExtent(c *collection) extent {
	if slices.ContainsFunc(c.fields.list, func(f *field) bool { return f.links != nil }) {
		return everything
	}
	return nothing
}

// recordReferences adds the values of a document's linked fields to the ledger.
// The detail of each is its link's number, and then the bits of its position.
func (a *auditor) recordReferences(c *collection, doc rawbson.Doc) (err error) {
	id := doc.Get("_id")
	c.walker.Walk(doc, func(site *links.Site) {
		f := c.fields.find(site)
		if f == nil || f.links == nil || err != nil {
			return
		}
		at := site.Position(sameID(site.Value, id))
		for _, l := range f.links {
			if site.Value.Type == rawbson.TypeDocument && l.target.count(rawbson.TypeDocument) == 0 {
				continue // In a field of ids, an embedded document is something else.
			}
			if err == nil {
				err = a.ledger.addReference(l.target, site.Value, l.number<<links.PositionBits|uint64(at))
			}
		}
	})
	return err
}

// sameID reports whether v is id, or id spelled in another type.
func sameID(v, id rawbson.Value) bool {
	if id.Missing() || v.IsText() == id.IsText() {
		return sortkey.Equal(v, id)
	}
	var a, b [64]byte
	return string(links.AppendKey(a[:0], v)) == string(links.AppendKey(b[:0], id))
}

// references returns, for each field that refers to a collection, its best link.
func (c *collection) references() (best []*link) {
	for _, f := range c.fields.list {
		standing := slices.DeleteFunc(slices.Clone(f.links), func(l *link) bool { return !l.stands() })
		if len(standing) > 0 {
			best = append(best, slices.MaxFunc(standing, func(a, b *link) int {
				return cmp.Or(cmp.Compare(a.evidence.Naming, b.evidence.Naming), cmp.Compare(a.evidence.Matches, b.evidence.Matches))
			}))
		}
	}
	return best
}

// stands reports whether the counts bear the link out.
func (l *link) stands() bool {
	e := &l.evidence
	var elsewhere int64 // the most matches that a rival has
	for _, other := range l.field.links {
		if other != l && l.rivalled {
			elsewhere = max(elsewhere, other.evidence.Matches)
		}
	}
	// A field that points into several collections has values that only seem to dangle.
	polymorphic := e.Naming != links.ByName && e.Form != links.DBRef && elsewhere > 0 && elsewhere < e.Matches && e.Distinctive > 0
	if verdict := e.Verdict(); verdict != links.FewMatches {
		return verdict == links.IsReference && (!polymorphic || l.dangling.count == 0)
	}
	// Rekey leaves such a field alone, but ObjectIds do not match by chance.
	return elsewhere == 0 && e.Matches*2 >= e.Values && l.target.count(rawbson.TypeObjectID) == l.target.read
}
