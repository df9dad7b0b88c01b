package audit

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// A field is a place in a collection's documents that may hold ids.
type field struct {
	fieldKey
	sample   reservoir       // until its candidates are found
	traits                   // from then on
	siblings *links.Siblings // nil unless one of them could tell the field's targets apart

	candidates []candidate
	bestClaim  claim  // for any collection, even one that has none of its values or was not read
	sibling    string // the field that tells its targets apart, if there is one
	variants   []*variant
}

type fieldKey struct {
	path             string
	form             links.Form
	database, target string // what a DBRef names
}

func (f *field) isWholeID() bool { return f.path == idrule.Field && f.form == links.Plain }
func (f *field) inID() bool      { return f.path == idrule.Field || strings.HasPrefix(f.path, "_id.") }

// holdsFormerIDs reports whether the field is named as one that keeps the ids from before a rekey.
func (f *field) holdsFormerIDs() bool {
	name := strings.ToLower(strings.ReplaceAll(f.path, "_", ""))
	return strings.Contains(name, "legacy") || name == "oldid" || name == "formerid"
}

// isKey reports whether the field's values identify something: they are map keys, or lie in an _id.
func (f *field) isKey() bool { return f.form == links.MapKey || f.inID() }

// dependsOnMaps reports whether it takes the collection's schema to find the field's values again.
func (f *field) dependsOnMaps() bool { return f.form == links.MapKey || strings.Contains(f.path, "*") }

// mayMatchUnnamed reports whether the field's values are sought in collections that it is not named for.
func (f *field) mayMatchUnnamed() bool {
	return f.isKey() || f.holdsFormerIDs() || f.holdsCodes() || slices.ContainsFunc(f.sample.values, links.Distinctive)
}

// mayReferUnnamed reports whether the field can be a reference even if it is named for no collection.
func (f *field) mayReferUnnamed() bool {
	return f.form == links.DBRef || f.siblings != nil || f.mayMatchUnnamed()
}

// A fieldSet finds the field of each site.
type fieldSet struct {
	list     []*field
	byKey    map[fieldKey]*field
	overflow bool // there were more fields than it keeps
}

const (
	maxFields      = 2000
	valuesPerField = 64 // as many as a uint64 has bits
)

// find returns the field of a site, or nil if it is new.
func (s *fieldSet) find(site *links.Site) *field {
	return s.byKey[fieldKey{string(site.Path), site.Form, string(site.Database), string(site.Collection)}]
}

// sample offers a site's value to its field's sample.
func (s *fieldSet) sample(site *links.Site) {
	if site.Value.Type == rawbson.TypeDate {
		return
	}
	f := s.find(site)
	if f == nil {
		if len(s.list) == maxFields {
			s.overflow = true
			return
		}
		f = &field{fieldKey: fieldKey{string(site.Path), site.Form, string(site.Database), string(site.Collection)}}
		f.sample.limit = valuesPerField
		if !f.isWholeID() && site.MayHaveKind() {
			f.siblings = new(links.Siblings)
		}
		s.list = append(s.list, f)
		s.byKey[f.fieldKey] = f
	}
	f.sample.offer(site.Value)
	const allOfFirst, thenOneIn = 256, 16
	if n := f.sample.offered; f.siblings != nil && (n <= allOfFirst || n%thenOneIn == 0) {
		f.siblings.Add(site)
	}
}

// drop forgets the fields for which unwanted is true.
func (s *fieldSet) drop(unwanted func(*field) bool) {
	s.list = slices.Clone(slices.DeleteFunc(s.list, unwanted))
	s.byKey = make(map[fieldKey]*field, len(s.list))
	for _, f := range s.list {
		s.byKey[f.fieldKey] = f
	}
}

// mergeMaps makes one field of those whose paths differ only in the keys of a map.
func (s *fieldSet) mergeMaps(schema *schema) {
	clear(s.byKey)
	s.list = slices.DeleteFunc(s.list, func(f *field) bool {
		f.path = schema.withStars(f.path)
		first := s.byKey[f.fieldKey]
		if first == nil {
			s.byKey[f.fieldKey] = f
			return false
		}
		for _, v := range f.sample.values {
			first.sample.offer(v)
		}
		return true
	})
}
