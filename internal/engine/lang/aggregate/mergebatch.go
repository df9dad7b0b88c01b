package aggregate

import (
	"cmp"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// This file writes the results of $merge in the batches and the order of mongod 8.3. Those decide what is left
// after an error, and which of two documents gets a unique key.

const (
	mergeBatchWrites = 100_000
	mergeBatchBytes  = rawbson.MaxSize

	// Inserts are tried first until there have been this many, and more than this share of them met a duplicate.
	mergeTrialInserts     = 1000
	mergeDuplicatePercent = 70
)

// A mergeBatcher gathers the writes of one run of a merge.
type mergeBatcher struct {
	*merge
	merger Merger
	batch  []mergeWrite
	size   int

	inserts, duplicates int // tried so far, and refused for a key that was taken
}

// write merges the documents of in. An error that comes while a batch is gathered keeps all of it out.
// A write that is refused keeps out the later batches.
func (m *merge) write(db Database, in rawbson.Stream) (err error) {
	merger, err := db.Merge(m.into.db, m.into.collection, m.on)
	if err != nil {
		return err
	}
	// The merger holds a lock, which a panic too must release.
	defer func() { err = cmp.Or(merger.Close(), err) }()
	b := &mergeBatcher{merge: m, merger: merger}
	if err := rawbson.ForEach(in, b.add); err != nil {
		return err
	}
	return b.flush()
}

func (b *mergeBatcher) add(doc rawbson.Doc) error {
	w, err := b.prepare(doc.Clone(), b.merger.Sparse())
	if err != nil {
		return err
	}
	size := len(w.doc) + len(w.let)
	endsTrial := b.insertsFirst() && b.inserts < mergeTrialInserts && b.inserts+len(b.batch) == mergeTrialInserts
	if endsTrial || len(b.batch) == mergeBatchWrites || b.size+size > mergeBatchBytes {
		if err := b.flush(); err != nil {
			return err
		}
	}
	b.batch = append(b.batch, w)
	b.size += size
	return nil
}

// insertsFirst reports whether the documents of the batch are inserted before any match is looked for.
func (b *mergeBatcher) insertsFirst() bool {
	mostlyMatches := b.inserts >= mergeTrialInserts && b.duplicates*100 > b.inserts*mergeDuplicatePercent
	return b.writesAsInsert() && b.whenMatched != "fail" && !mostlyMatches
}

// flush writes the batch. If an insert is refused for anything but a duplicate key, nothing is updated.
// That is so even where a validator refuses a document that has a match, and would not have been inserted.
func (b *mergeBatcher) flush() error {
	rest := b.batch
	if b.insertsFirst() {
		rest = nil
		err := b.tryAll(b.batch, func(w mergeWrite) error {
			err := insertUnmatched(b.merger, w.doc)
			if mongoerr.Is(err, mongoerr.DuplicateKey) {
				rest = append(rest, w)
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
		b.inserts += len(b.batch)
		b.duplicates += len(rest)
	}
	b.batch, b.size = nil, 0
	return b.tryAll(rest, func(w mergeWrite) error { return b.writeOne(b.merger, w) })
}

// tryAll tries every write. It returns the first refusal, and a missing match only if there is no other.
func (b *mergeBatcher) tryAll(writes []mergeWrite, try func(mergeWrite) error) error {
	var refusal, noMatch error
	for _, w := range writes {
		if err := b.scope.Checker().Check(); err != nil {
			return err
		}
		switch err := try(w); {
		case err == nil:
		case mongoerr.EndsBatch(err):
			return err
		case mongoerr.Is(err, mongoerr.MergeStageNoMatchingDocument):
			noMatch = err
		default:
			refusal = cmp.Or(refusal, err)
		}
	}
	return cmp.Or(refusal, noMatch)
}
