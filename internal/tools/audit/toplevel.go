package audit

import (
	"maps"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/objectid"
)

// topLevelFields compares the top-level fields of some documents with their ids.
type topLevelFields struct {
	seen, compared int64
	fields         map[string]*topLevelField
}

type topLevelField struct {
	present   int64
	sameValue int64 // as the id
	sameTime  int64 // as the ObjectId
	long      int64 // text or bytes enough for a secret
}

func (s *topLevelFields) observe(id rawbson.Value, doc rawbson.Doc) {
	const allOfFirst, thenOneIn, maxFields, secretBytes = 1000, 61, 200, 16
	s.seen++
	if s.seen > allOfFirst && s.seen%thenOneIn != 0 {
		return
	}
	s.compared++
	if s.fields == nil {
		s.fields = map[string]*topLevelField{}
	}
	for name, v := range doc.All() {
		f := s.fields[string(name)]
		if f == nil {
			if string(name) == "_id" || len(s.fields) >= maxFields {
				continue
			}
			f = &topLevelField{}
			s.fields[string(name)] = f
		}
		f.present++
		switch {
		case v.Identical(id):
			f.sameValue++
		case v.Type == rawbson.TypeDate && id.Type == rawbson.TypeObjectID:
			// The two read the clock at slightly different moments.
			if gap := v.Int64() - objectid.ID(id.ObjectID()).Time().UnixMilli(); -1000 <= gap && gap < 2000 {
				f.sameTime++
			}
		case (v.Type == rawbson.TypeString || v.Type == rawbson.TypeBinary) && len(v.Data) >= secretBytes+5:
			f.long++
		}
	}
}

// where returns the names of the fields for which count covers nearly every document.
func (s *topLevelFields) where(count func(*topLevelField) int64) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(s.fields)) {
		if count(s.fields[name])*100 >= s.compared*95 {
			names = append(names, name)
		}
	}
	return names
}

// mentions reports whether a name contains one of the words, in any case.
func mentions(name string, words ...string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
}
