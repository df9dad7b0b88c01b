package command

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/changestream"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/storage"
)

const (
	firstBatchSize = 101
	unlimited      = math.MaxInt64
	// defaultAwaitTime is how long a getMore without maxTimeMS waits, if its cursor awaits data.
	defaultAwaitTime = time.Second
)

// A cursor holds a result between two batches, and the snapshot that it reads.
type cursor struct {
	ns     storage.Namespace
	docs   rawbson.Stream
	tx     *storage.Tx
	source *storage.Collection // the cursor dies with it; may be nil
	left   int64               // documents until the limit
	held   rawbson.Doc         // one that did not fit the last batch
	check  *interrupt.Checker
	budget time.Duration // what remains of maxTimeMS, or 0

	api       apiParameters
	lsid      storage.SessionID
	txn       *transaction // the cursor dies with it; may be nil
	fixedTime bool         // it outlives its collection, as part of a snapshot read or a transaction

	changes *changestream.Stream // in place of docs and tx
	tail    *tailing             // in place of tx

	noTimeout   bool // it stays however long it is idle
	single      bool // it ends after one batch
	lookup      bool // it reads one document, for its first batch
	commandSize int  // of the command that opened it, which it keeps

	// The table's lock guards these.
	id        int64
	idleSince time.Time
	memory    int64              // as of when it was last parked
	reader    context.CancelFunc // interrupts the getMore that has it; nil while it is idle
	killed    bool
}

func (c *call) newCursor(ns storage.Namespace) *cursor {
	return &cursor{
		ns: ns, left: unlimited, check: &c.check, budget: c.timeLimit, commandSize: len(c.Body),
		api: c.api, lsid: c.lsid, txn: c.txn, fixedTime: c.txn != nil || c.readLevel == "snapshot",
	}
}

func (cur *cursor) close() error {
	var err error
	if cur.docs != nil {
		err = cur.docs.Close()
	}
	if cur.tx != nil {
		err = errors.Join(err, cur.tx.Close())
	}
	return err
}

// openCursor replies with the first batch of the stream that start returns. The stream
// reads one snapshot, for as long as the cursor lives.
func (c *call) openCursor(cur *cursor, size int64, start func(*storage.Tx) (rawbson.Stream, error)) error {
	if c.err != nil {
		return c.err
	}
	return c.replyBatch(cur, "firstBatch", size, func() (err error) {
		if cur.lookup && !cur.fixedTime {
			cur.tx, err = c.store.ReadOne(&c.check)
		} else {
			cur.tx, err = c.read()
		}
		if err != nil {
			return err
		}
		docs, err := start(cur.tx)
		if err == nil {
			cur.docs = docs
		}
		return err
	})
}

// replyBatch calls prepare and replies with up to size documents. However it ends, the
// cursor is then either closed or idle in the table.
func (c *call) replyBatch(cur *cursor, field string, size int64, prepare func() error) (err error) {
	kept := false
	defer func() {
		if !kept {
			c.cursors.remove(cur)
			err = errors.Join(err, cur.close())
		}
	}()
	if err := prepare(); err != nil {
		return err
	}
	c.reply.StartDoc("cursor")
	c.reply.StartArray(field)
	switch {
	case cur.changes != nil:
		err = c.fillWaiting(cur, size, c.fillEvents)
	case cur.tail != nil:
		err = c.fillWaiting(cur, size, c.fillTail)
	default:
		_, err = cur.fill(&c.reply, size)
	}
	if err != nil {
		return err
	}
	c.reply.End()
	if cur.changes != nil {
		c.reply.Document("postBatchResumeToken", cur.changes.Token())
	}
	var id int64
	if cur.left > 0 && !cur.single {
		if id, err = c.park(cur); err != nil {
			return err
		}
	}
	kept = id != 0
	c.reply.Int64("id", id)
	c.reply.String("ns", cur.ns.String())
	c.addReadTime()
	c.reply.End()
	return nil
}

// fill adds up to size documents to b, and returns how many.
func (cur *cursor) fill(b *rawbson.Builder, size int64) (n int64, err error) {
	start := b.Size()
	for ; n < size && cur.left > 0; n++ {
		doc := cur.held
		cur.held = nil
		if doc == nil {
			doc, err = cur.docs.Next()
		}
		if doc == nil {
			cur.left = 0
			return n, err
		}
		if len(doc) > rawbson.MaxSize {
			return n, tooLarge("a result", doc)
		}
		if n > 0 && b.Size()-start+len(doc) > rawbson.MaxSize {
			cur.held = doc // It stays valid until the stream moves.
			break
		}
		b.Document("", doc)
		cur.left--
	}
	return n, nil
}

// awaits reports whether a getMore waits for more when there is none.
func (cur *cursor) awaits() bool { return cur.changes != nil || cur.tail != nil && cur.tail.awaits }

// fillWaiting adds a batch of a cursor that follows new commits. If the cursor
// awaits them, a getMore waits for its first document, up to its maxTimeMS.
func (c *call) fillWaiting(cur *cursor, size int64, fill func(*cursor, int64) (int64, error)) error {
	var expired <-chan time.Time
	for waits := c.name == "getMore" && cur.awaits(); ; {
		committed := c.store.NextCommit()
		n, err := fill(cur, size)
		if err != nil || n > 0 || cur.left == 0 || !waits {
			return err
		}
		if expired == nil {
			expired = time.After(time.Until(c.deadline(cmp.Or(c.timeLimit, defaultAwaitTime))))
		}
		select {
		case <-committed:
		case <-expired:
			return nil
		case <-c.closing:
			return nil
		case <-c.ctx.Done():
			return cur.check.CheckNow()
		}
	}
}

// checkSource fails unless now, which may be nil, is the collection that the cursor began to read.
func (cur *cursor) checkSource(now *storage.Collection) error {
	if now == nil || !now.UUID.Identical(cur.source.UUID) {
		return mongoerr.New(mongoerr.QueryPlanKilled, "collection dropped or renamed: %s", cur.ns)
	}
	return nil
}

func (c *call) park(cur *cursor) (id int64, err error) {
	if cur.tx == nil {
		return c.cursors.park(cur)
	}
	if err := cur.tx.Pause(); err != nil {
		return 0, err
	}
	if cur.budget > 0 {
		cur.budget = max(cur.budget-time.Since(c.began), 1)
	}
	if cur.txn != nil {
		cur.txn.hasCursors = true
	}
	return c.cursors.park(cur)
}

func getMore(c *call) error {
	c.require("getMore", "collection")
	id, name, size := c.typed("getMore", rawbson.TypeInt64), c.text("collection"), c.count("batchSize")
	if c.err != nil {
		return c.err
	}
	if size == 0 {
		size = unlimited
	}
	cur, err := c.cursors.take(id.Int64(), storage.Namespace{DB: c.DB, Collection: name}, c)
	if err != nil {
		return err
	}
	err = c.replyBatch(cur, "nextBatch", size, func() error {
		cur.check.Reset(c.ctx, c.deadline(cur.budget))
		if cur.tx == nil {
			return nil
		}
		if cur.source != nil && !cur.fixedTime {
			if err := cur.checkSource(c.store.Collection(cur.ns)); err != nil {
				return err
			}
		}
		return cmp.Or(cur.tx.Resume(), cur.check.CheckNow())
	})
	if mongoerr.Is(err, mongoerr.Interrupted) && c.cursors.wasKilled(cur) {
		return errKilled(cur)
	}
	return err
}

func killCursors(c *call) error {
	c.require("cursors")
	ns := storage.Namespace{DB: c.DB, Collection: c.text("killCursors")}
	var killed, notFound []rawbson.Value
	for _, id := range c.array("cursors").All() {
		if id.Type != rawbson.TypeInt64 {
			c.wrongType("cursors", id, "long")
			break
		}
		found, err := c.cursors.kill(id.Int64(), ns)
		c.keep(err)
		if found {
			killed = append(killed, id)
		} else {
			notFound = append(notFound, id)
		}
	}
	c.reply.Value("cursorsKilled", rawbson.ArrayOf(killed...))
	c.reply.Value("cursorsNotFound", rawbson.ArrayOf(notFound...))
	c.reply.Value("cursorsAlive", rawbson.ArrayOf())
	c.reply.Value("cursorsUnknown", rawbson.ArrayOf())
	return c.err
}
