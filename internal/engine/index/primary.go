package index

import (
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// AsClustered returns s, an index on _id, as that of a clustered collection, which may expire by its ids.
func (s *Spec) AsClustered(name string, expireAfter int64) *Spec {
	clustered := *s
	clustered.Name, clustered.ExpireAfter = name, expireAfter
	var b rawbson.Builder
	b.Int32("v", 2)
	b.Document("key", s.Key)
	b.String("name", name)
	b.Bool("unique", true)
	b.Value("collation", s.Collation.Value())
	if expireAfter != NoExpiry {
		b.Int("expireAfterSeconds", expireAfter)
	}
	b.Bool("clustered", true)
	clustered.doc = b.Doc()
	return &clustered
}

// OnTime returns what takes the place of s, an index on _id, in a time series: the order of its
// measurements. It is primary but not unique. Clients are not shown it, and no index of theirs has its key.
func (s *Spec) OnTime(timeField string, expireAfter int64) *Spec {
	byTime := *s
	byTime.Key, byTime.Unique, byTime.ExpireAfter = rawbson.Field("$time", rawbson.Int32(1)), false, expireAfter
	byTime.Fields = []Field{{Path: timeField, parts: []string{timeField}}}
	return &byTime
}

// Insertions returns the order in which the documents of a capped collection were inserted. It has no fields.
func Insertions() *Spec { return &Spec{Name: "$natural", Unique: true, ExpireAfter: NoExpiry} }
