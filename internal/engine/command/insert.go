package command

import (
	"bytes"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/update"
	"github.com/dozen/dozen/internal/engine/storage"
	"github.com/dozen/dozen/internal/engine/timeseries"
)

func insert(c *call) error {
	b, keepEmptyTimestamps := c.parseBatch("documents"), c.boolean("bypassEmptyTsReplacement")
	ofBuckets := namesBuckets(b.ns)
	return c.runBatch(b, false, func(tx *storage.Tx, i int) (outcome, error) {
		doc := b.statements[i]
		var err error
		switch {
		case ofBuckets:
			err = insertBucket(tx, b.ns, doc)
		case keepEmptyTimestamps || !hasEmptyTimestamp(doc) || tx.Collection(b.ns).IsTimeSeries():
			_, err = c.insertInto(tx, b.ns, doc)
		default:
			_, err = c.insertInto(tx, b.ns, fillTimestamps(doc, &c.clock))
		}
		if err != nil {
			return outcome{}, err
		}
		return outcome{matched: 1}, nil
	}, nil)
}

// insertInto stores doc under the _id rules and the validator, and returns it as stored.
// Only a document that passes them creates the collection.
func (c *call) insertInto(tx *storage.Tx, ns storage.Namespace, doc rawbson.Doc) (rawbson.Doc, error) {
	coll := tx.Collection(ns)
	if coll.IsTimeSeries() {
		return doc, timeseries.Insert(tx, coll, doc)
	}
	doc, err := storable(doc)
	if err != nil {
		return nil, err
	}
	if coll == nil {
		if coll, err = ensure(tx, ns); err != nil {
			return nil, err
		}
	}
	if err := c.validateDocument(coll, nil, doc); err != nil {
		return nil, err
	}
	return doc, tx.Insert(coll, doc)
}

func storable(doc rawbson.Doc) (rawbson.Doc, error) {
	doc, err := idrule.Normalize(doc)
	if err != nil {
		return nil, err
	}
	return doc, checkLimits(doc)
}

func checkLimits(doc rawbson.Doc) error {
	switch {
	case len(doc) > rawbson.MaxSize:
		return tooLarge("the document to store", doc)
	case doc.DeeperThan(rawbson.MaxDepth):
		return mongoerr.New(mongoerr.Overflow,
			"cannot store document because it exceeds %d levels of nesting", rawbson.MaxDepth)
	}
	return nil
}

func tooLarge(what string, doc rawbson.Doc) error {
	return mongoerr.New(mongoerr.BSONObjectTooLarge,
		"%s is too large. size in bytes: %d, max size: %d", what, len(doc), rawbson.MaxSize)
}

// fillTimestamps replaces each top-level Timestamp(0, 0) outside _id with the time,
// as mongod does in a document that is inserted or replaces another.
func fillTimestamps(doc rawbson.Doc, clock *update.Clock) rawbson.Doc {
	if !hasEmptyTimestamp(doc) {
		return doc
	}
	var b rawbson.Builder
	for it := doc.Iter(); it.Next(); {
		if isEmptyTimestamp(it.Element) {
			it.Value = clock.Next()
		}
		b.Element(it.Name, it.Value)
	}
	return b.Doc()
}

func hasEmptyTimestamp(doc rawbson.Doc) bool {
	if bytes.IndexByte(doc, byte(rawbson.TypeTimestamp)) < 0 { // This is several times faster than the walk.
		return false
	}
	for it := doc.Iter(); it.Next(); {
		if isEmptyTimestamp(it.Element) {
			return true
		}
	}
	return false
}

func isEmptyTimestamp(e rawbson.Element) bool {
	return e.Type == rawbson.TypeTimestamp && e.Int64() == 0 && string(e.Name) != idrule.Field
}
