package aggregate

import (
	"errors"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
)

const (
	// Reading and hashing this many documents costs about as much as joining one by an index.
	docsPerJoin = 4
	// Up to this many joins by an index are too quick to be worth a table's memory.
	cheapJoins = 10_000
)

// A joiner is one run of a [lookup]. It starts by querying the foreign collection, if it can for a batch
// of documents at once. When that has cost more than reading the whole collection would (without an index,
// after one batch), it does so, and if that fits in memory it needs no more queries.
type joiner struct {
	*lookup
	holder   // of hashed, and of what is held back
	db       Database
	meta     *expr.Meta
	joins    int64
	hashAt   int64       // the number of joins from which to hash the whole collection; 0 for never
	hashed   *hashedDocs // for the current batch, or nil
	hasAll   bool        // hashed has the whole collection
	heldBack int         // bytes of input
}

func newJoiner(l *lookup, db Database) *joiner {
	return &joiner{lookup: l, holder: holder{check: l.options.Scope.Checker()}, db: db, meta: l.options.Scope.Meta()}
}

// batched returns in, read in batches if hashing can join them.
func (j *joiner) batched(in rawbson.Stream) rawbson.Stream {
	// An array index in foreignField has matching rules that hashing does not follow.
	hasIndex := slices.ContainsFunc(strings.Split(j.foreignField, "."), rawbson.IsDigits)
	if j.foreignField == "" || len(j.stages) > 0 || hasIndex {
		return in
	}
	r := &readAhead{Stream: in, joiner: j, most: maxJoinBatch}
	if j.wanted > 0 {
		r.most = int(min(j.wanted, maxJoinBatch))
	}
	j.hashAt = cheapJoins
	if !j.from.indexed(j.db, j.options, j.foreignField) {
		r.size, j.hashAt = min(firstScanBatch, r.most), 1
	}
	return r
}

// join returns the foreign documents for doc, which must outlive the stream.
func (j *joiner) join(doc rawbson.Doc) (rawbson.Stream, error) {
	var values []rawbson.Value
	if j.localField != "" {
		values = j.localValues(doc)
	}
	j.joins++
	if j.hashed != nil && !slices.ContainsFunc(values, matchesSpecially) {
		return j.hashed.find(values), nil
	}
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

func (j *joiner) considerHashing() error {
	if j.hashAt == 0 || j.joins < j.hashAt {
		return nil
	}
	if j.hashAt == cheapJoins {
		n, err := j.db.Count(j.from.Collection)
		j.hashAt = max(cheapJoins, n/docsPerJoin)
		if err != nil || j.joins < j.hashAt {
			return err
		}
	}
	j.keep(nil)
	hashed, err := j.hashMatching()
	j.keep(hashed)
	j.hashAt, j.hasAll = 0, hashed != nil
	return err
}

// keep replaces the hashed documents, which may be nil, unless they are all that there are.
func (j *joiner) keep(hashed *hashedDocs) {
	if j.hasAll {
		return
	}
	j.hashed = hashed
	if hashed == nil {
		j.hold(j.heldBack)
	} else {
		j.hold(j.heldBack + hashed.size)
	}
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

// hashMatching hashes the foreign documents that pass the stages. It returns nil if they are too large.
func (j *joiner) hashMatching(stages ...rawbson.Doc) (*hashedDocs, error) {
	const perValue = 80
	all, err := j.from.run(j.db, j.options, stages...)
	if err != nil {
		return nil, err
	}
	h := &hashedDocs{byValue: map[string][]int{}, order: j.options.Scope.Collation()}
	var values []rawbson.Value
	err = rawbson.ForEach(all, func(doc rawbson.Doc) error {
		h.size += len(doc)
		values = appendValues(values[:0], doc, j.foreignField)
		for _, v := range values {
			h.key = h.order.AppendKey(h.key[:0], v)
			h.byValue[string(h.key)] = append(h.byValue[string(h.key)], len(h.docs))
			h.size += perValue + len(h.key)
		}
		if h.size > j.options.memory()/2 {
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
