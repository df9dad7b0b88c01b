package aggregate

import (
	"errors"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

const (
	// Reading and hashing this many documents costs about as much as one query by an index.
	docsPerQuery = 32
	// Up to this many queries by an index are too quick to be worth a table's memory.
	cheapQueries = 10_000
)

// A joiner is one run of a [lookup]. It starts by querying the foreign
// collection for each document. Once that has cost more than reading the whole
// collection would (without an index, after one query), it does so, and if that fits in
// memory it joins by hashing.
type joiner struct {
	*lookup
	holder  // of hashed
	db      Database
	queries int64
	hashAt  int64       // the number of queries at which to build hashed; 0 until known, negative for never
	hashed  *hashedDocs // or nil
}

func newJoiner(l *lookup, db Database) *joiner {
	j := &joiner{lookup: l, holder: holder{check: l.options.Scope.Checker()}, db: db}
	// An array index in foreignField has matching rules that hashing does not follow.
	hasIndex := slices.ContainsFunc(strings.Split(l.foreignField, "."), rawbson.IsDigits)
	if l.foreignField == "" || len(l.stages) > 0 || hasIndex {
		j.hashAt = -1
	}
	return j
}

// join returns the foreign documents for doc, which must outlive the stream.
func (j *joiner) join(doc rawbson.Doc) (rawbson.Stream, error) {
	if err := j.considerHashing(); err != nil {
		return nil, err
	}
	var values []rawbson.Value
	if j.localField != "" {
		values = j.localValues(doc)
	}
	if j.hashed != nil && !slices.ContainsFunc(values, matchesSpecially) {
		return j.hashed.find(values), nil
	}
	j.queries++
	return j.run(j.db, doc, values)
}

// collect builds the array of what join returns.
func (j *joiner) collect(array *rawbson.Builder, doc rawbson.Doc) error {
	joined, err := j.join(doc)
	if err != nil {
		return err
	}
	array.ResetArray()
	return rawbson.ForEach(joined, func(foreign rawbson.Doc) error {
		if array.Size()+len(foreign) > j.options.memory() {
			return mongoerr.New(mongoerr.LookupTooLarge,
				"Total size of documents in %s matching pipeline's $lookup stage exceeds %d bytes",
				j.from.Collection, j.options.memory())
		}
		array.Document("", foreign)
		return nil
	})
}

// matchesSpecially reports whether v equals more than the values that appendValues finds.
func matchesSpecially(v rawbson.Value) bool { return v.Nullish() || v.Type == rawbson.TypeArray }

func (j *joiner) considerHashing() (err error) {
	switch j.hashAt {
	case 0:
		j.hashAt = 1
		if j.from.indexed(j.db, j.options, j.foreignField) {
			var n int64
			n, err = j.db.Count(j.from.Collection)
			j.hashAt = max(cheapQueries, n/docsPerQuery)
		}
	case j.queries:
		j.hashAt = -1
		j.hashed, err = hashCollection(j.db, j.lookup)
		if j.hashed != nil {
			j.hold(j.hashed.size)
		}
	}
	return err
}

// hashedDocs are a collection's documents by the values of one field.
type hashedDocs struct {
	docs    []rawbson.Doc
	byValue map[string][]int // ascending indexes into docs
	size    int
	key     []byte
	order   *collation.Collation
}

var errTooLarge = errors.New("the collection does not fit in memory")

// hashCollection returns nil if l's foreign collection is too large.
func hashCollection(db Database, l *lookup) (*hashedDocs, error) {
	const perValue = 80
	all, err := l.from.run(db, l.options)
	if err != nil {
		return nil, err
	}
	h := &hashedDocs{byValue: map[string][]int{}, order: l.options.Scope.Collation()}
	var values []rawbson.Value
	err = rawbson.ForEach(all, func(doc rawbson.Doc) error {
		h.size += len(doc)
		values = appendValues(values[:0], doc, l.foreignField)
		for _, v := range values {
			h.key = h.order.AppendKey(h.key[:0], v)
			h.byValue[string(h.key)] = append(h.byValue[string(h.key)], len(h.docs))
			h.size += perValue + len(h.key)
		}
		if h.size > l.options.memory()/2 {
			return errTooLarge
		}
		h.docs = append(h.docs, doc.Clone())
		return nil
	})
	if errors.Is(err, errTooLarge) {
		return nil, nil
	}
	return h, err
}

func (h *hashedDocs) find(values []rawbson.Value) rawbson.Stream {
	slices.SortFunc(values, h.order.Compare)
	var found []int
	for _, v := range slices.CompactFunc(values, h.order.Equal) {
		h.key = h.order.AppendKey(h.key[:0], v)
		found = append(found, h.byValue[string(h.key)]...)
	}
	slices.Sort(found)
	var docs []rawbson.Doc
	for _, i := range slices.Compact(found) {
		docs = append(docs, h.docs[i])
	}
	return rawbson.StreamOf(docs...)
}
