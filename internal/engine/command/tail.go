package command

import (
	"errors"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/capped"
	"github.com/dozen/dozen/internal/engine/lang/project"
	"github.com/dozen/dozen/internal/engine/storage"
)

// A tailing is the part of a cursor that only a tailable one has.
type tailing struct {
	*capped.Tail
	awaits bool  // a getMore waits for documents
	left   int64 // documents until the limit
}

// checkTailable checks the options of find that concern a tailable cursor, and reports whether it asks for one.
func (c *call) checkTailable(s *selection) bool {
	if !c.boolean("tailable") {
		if c.boolean("awaitData") {
			c.fail(mongoerr.FailedToParse, "Cannot set 'awaitData' without also setting 'tailable'")
		}
		return false
	}
	forward := rawbson.Document(rawbson.Field("$natural", rawbson.Int32(1)))
	switch {
	case s.Sort != nil || !s.Hint.Missing() && !sortkey.Equal(s.Hint, forward):
		c.fail(mongoerr.BadValue, "cannot use tailable option with a sort or hint other than {$natural: 1}")
	case c.boolean("singleBatch"):
		c.fail(mongoerr.BadValue, "cannot use tailable option with the 'singleBatch' option")
	case c.txn != nil:
		c.fail(mongoerr.InvalidOptions, "It is illegal to open a tailable cursor in a transaction")
	}
	return true
}

// openTail replies with the first batch of a tailable cursor. The projection may be nil.
func (c *call) openTail(cur *cursor, size int64, s *selection, projection project.Transform) error {
	cur.source = c.store.Collection(cur.ns)
	switch {
	case cur.source == nil:
		return c.openCursor(cur, size, func(*storage.Tx) (rawbson.Stream, error) { return rawbson.StreamOf(), nil })
	case s.Filter.HasNear(), s.HasMinMax():
		c.fail(mongoerr.BadValue, "Tailable cursors cannot be used with $near, min or max")
	case cur.source.IsTimeSeries():
		c.fail(mongoerr.InvalidPipelineOperator, "Tailable cursors are not supported on a time-series collection")
	case cur.source.Options.Capped == nil:
		c.fail(mongoerr.BadValue, "tailable cursor requested on non capped collection %s", cur.ns)
	}
	c.keep(c.checkSnapshotRead(cur.source))
	tail := capped.NewTail(s.Filter, s.Skip, s.Scope.Meta())
	cur.tail = &tailing{Tail: tail, awaits: c.boolean("awaitData"), left: cur.left}
	if c.err != nil {
		return c.err
	}
	cur.docs, cur.budget = cur.tail, 0 // maxTimeMS limits this command, not the life of the cursor.
	if projection != nil {
		cur.docs = rawbson.MapStream(cur.docs, projection.Apply)
	}
	return c.replyBatch(cur, "firstBatch", size, func() error { return nil })
}

// fillTail adds a batch of a tailable cursor to the reply, from a snapshot that it then lets go.
func (c *call) fillTail(cur *cursor, size int64) (n int64, err error) {
	tx, err := c.store.Read(cur.check)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, tx.Close()) }()
	source := tx.Collection(cur.ns)
	if err := cur.checkSource(source); err != nil {
		return 0, err
	}
	if err := cur.tail.Resume(tx, source); err != nil {
		return 0, err
	}
	n, err = cur.fill(&c.reply, size)
	cur.tail.left -= n
	if size == 0 || cur.tail.Started() || c.name == "getMore" { // As on mongod, an empty collection ends the cursor.
		cur.left = cur.tail.left
	}
	return n, err
}
