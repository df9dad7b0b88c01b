// Package capped reads a capped collection as it grows, for tailable cursors.
// Package storage keeps the order of its documents and evicts the oldest.
package capped

import (
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/engine/storage"
)

// A Tail is a stream of a capped collection's documents in the order of their insertion, each once.
// It holds no snapshot of its own. When it runs dry, it may go on in a later one.
type Tail struct {
	filter   *query.Filter
	skip     int64
	meta     *expr.Meta
	position []byte // of the last document read, whether or not it matched; nil before the first

	tx      *storage.Tx
	source  *storage.Collection
	scanner *storage.Scanner
	doc     rawbson.Doc
}

// NewTail returns a tail of the documents that match filter, but for the first so many.
// It describes each in meta, which may be nil.
func NewTail(filter *query.Filter, skip int64, meta *expr.Meta) *Tail {
	return &Tail{filter: filter, skip: skip, meta: meta}
}

// Resume lets the tail go on in tx, until that is closed. It fails if the last document
// that the tail read has been deleted, since those after it may have been too.
func (t *Tail) Resume(tx *storage.Tx, source *storage.Collection) (err error) {
	t.tx, t.source = tx, source
	t.scanner, err = tx.ScanAfter(source, t.position)
	if t.scanner == nil && err == nil {
		return mongoerr.New(mongoerr.CappedPositionLost,
			"the tailable cursor has lost its position in %s: the last document that it read was deleted",
			source.Namespace)
	}
	return err
}

// Started reports whether the tail has read any document.
func (t *Tail) Started() bool { return t.position != nil }

// Next returns the next document, or nil if the snapshot has no more. The document outlives the snapshot.
func (t *Tail) Next() (rawbson.Doc, error) {
	for {
		if found, err := t.read(); !found {
			return nil, err
		}
		switch matches, err := t.filter.Match(t.doc); {
		case err != nil:
			return nil, err
		case !matches:
		case t.skip > 0:
			t.skip--
		default:
			return t.doc, nil
		}
	}
}

func (t *Tail) read() (found bool, err error) {
	if found, err := t.scanner.Next(); !found {
		return false, err
	}
	t.position = append(t.position[:0], t.scanner.Key()...)
	id, err := t.scanner.ID()
	if t.meta.Wants(expr.RecordID) {
		t.meta.Set(expr.RecordID, rawbson.Binary(0, id))
	}
	if err == nil {
		t.doc, err = t.tx.Get(t.doc[:0], t.source, id)
	}
	if t.doc == nil && err == nil {
		err = mongoerr.New(mongoerr.InternalError,
			"the order of %s has a place for a document that is not there; run dozen check", t.source.Namespace)
	}
	return err == nil, err
}

// Close does nothing, since the scanner ends with its transaction.
func (t *Tail) Close() error { return nil }
