package aggregate

import (
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

// A Database is what a pipeline reads, all from one snapshot, and writes to.
type Database interface {
	// Scan reads a collection, through an index if one helps. A missing collection is empty.
	Scan(collection string, s Scan) (rawbson.Stream, error)
	// Count returns the number of documents in a collection without reading them.
	Count(collection string) (int64, error)
	// Indexed reports whether an index can find the documents of a collection by the value at path.
	Indexed(collection, path string) bool
	// Stats returns the one document of {$collStats: spec}.
	Stats(collection string, spec rawbson.Doc) (rawbson.Doc, error)
	// IndexStats returns the documents of $indexStats.
	IndexStats(collection string) []rawbson.Doc
	// Replace atomically makes docs the contents of a collection. An empty db is the current one.
	Replace(db, collection string, docs rawbson.Stream) error
	// Merge prepares to write to a collection, which must have a unique index on the given fields.
	Merge(db, collection string, on []string) (Merger, error)
}

// A Scan is the work at the head of a pipeline that indexes can help with. Its
// parts apply in the order below; one that is nil or 0 is absent.
type Scan struct {
	Filter      *query.Filter
	Sort        *query.Sort
	Skip, Limit int64
	// CountOnly says that the documents will not be read, so empty ones may stand for them.
	CountOnly bool
	// Leading marks the top pipeline's own scan, to which the command's hint and explain apply.
	Leading bool
}

// A Merger writes the results of $merge.
type Merger interface {
	// Upsert calls decide with the stored document that matches filter, or with nil.
	// Unless decide returns nil, it stores the result in that document's place under
	// the _id rules. Each call is atomic.
	Upsert(filter rawbson.Doc, decide func(stored rawbson.Doc) (rawbson.Doc, error)) error
	// Sparse reports whether the unique index leaves out documents that lack its fields.
	Sparse() bool
	Close() error
}
