package command

import (
	"cmp"
	"errors"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/storage"
)

// These keep the reply to any batch within MaxMessageSize.
const (
	maxErrorBytes    = 8 << 20  // Further write errors are given as bare codes.
	maxUpsertedBytes = 28 << 20 // Further upserts are refused.
)

// A batch is what insert, update and delete share: statements on one collection,
// each of which may fail by itself.
type batch struct {
	ns         storage.Namespace
	statements []rawbson.Doc
	ordered    bool // the first failure ends the batch
}

func (c *call) parseBatch(field string) batch {
	b := batch{ns: c.namespace(), ordered: c.boolean("ordered") || !c.has("ordered")}
	if c.name == "update" {
		c.keep(checkWritable(b.ns))
	} else {
		c.keep(checkWritable(holder(b.ns)))
	}
	if len(c.Sequences) > 0 {
		b.statements = c.Sequences[0].Docs
	} else {
		c.require(field)
		b.statements = c.docs(field)
	}
	c.keep(CheckBatchSize(len(b.statements)))
	return b
}

// CheckBatchSize refuses a write with too many statements, or none.
func CheckBatchSize(n int) error {
	if n == 0 || n > maxWriteBatch {
		return mongoerr.New(mongoerr.InvalidLength,
			"Write batch sizes must be between 1 and %d. Got %d operations.", maxWriteBatch, n)
	}
	return nil
}

// An outcome counts what a statement did.
type outcome struct {
	matched, modified int64
	upserted          rawbson.Value // the id, or missing
}

// runBatch calls run for each statement, and adds the sum of their counts and their failures to the
// reply. If done is not nil, it gets each outcome. With inTurn, each statement sees the changes before it.
func (c *call) runBatch(b batch, inTurn bool, run statementFunc, done func(i int, o outcome)) error {
	var total int64
	var failures rawbson.Builder
	err := c.writing(holder(b.ns), func(tx *storage.Tx) error {
		for i := range b.statements {
			if err := betweenStatements(tx, i, inTurn); err != nil {
				return errors.Join(err, tx.Commit())
			}
			o, err := c.runStatement(tx, i, run)
			total += o.matched
			if done != nil {
				done(i, o)
			}
			if err == nil {
				continue
			}
			if mongoerr.EndsBatch(err) {
				return errors.Join(err, tx.Commit())
			}
			if !c.hadWriteError {
				failures.ResetArray()
			}
			addWriteError(&failures, i, mongoerr.From(err))
			c.hadWriteError = true
			if b.ordered || c.txn != nil {
				break
			}
		}
		return nil
	})
	c.reply.Int("n", total)
	if c.hadWriteError {
		c.reply.Value("writeErrors", rawbson.Array(failures.Doc()))
	}
	return err
}

// A statementFunc runs the ith statement of a batch.
type statementFunc func(tx *storage.Tx, i int) (outcome, error)

// runStatement runs a statement, unless an earlier attempt at the command has.
func (c *call) runStatement(tx *storage.Tx, i int, run statementFunc) (o outcome, err error) {
	switch result, done, err := c.earlierResult(i); {
	case err != nil:
		return outcome{}, err
	case done && result == nil:
		return outcome{matched: 1, modified: 1}, nil
	case done:
		return outcome{matched: 1, upserted: result.First().Value}, nil
	}
	err = retrying(tx, func() (err error) {
		o, err = run(tx, i)
		return err
	})
	if err == nil && c.isRetryable() {
		var result rawbson.Doc
		if !o.upserted.Missing() {
			result = rawbson.Field(idrule.Field, o.upserted)
		}
		c.addReceipt(tx, i, result)
	}
	return o, err
}

// betweenStatements comes before statement i.
func betweenStatements(tx *storage.Tx, i int, inTurn bool) error {
	const refreshEvery = 1024 // The store remembers what others write until each writer has refreshed.
	if err := tx.Checker().Check(); err != nil || i == 0 {
		return err
	}
	switch {
	case inTurn:
		return cmp.Or(tx.Flush(), tx.Refresh())
	case i%refreshEvery == 0:
		return cmp.Or(tx.FlushIfLarge(), tx.Refresh())
	}
	return tx.FlushIfLarge()
}

func addWriteError(b *rawbson.Builder, i int, e *mongoerr.Error) {
	b.StartDoc("")
	b.Int32("index", int32(i))
	b.Int32("code", int32(e.Code))
	if b.Size() < maxErrorBytes {
		b.String("errmsg", shortened(e.Message))
		b.Elements(e.Details)
	} else {
		b.String("errmsg", "")
	}
	b.End()
}
