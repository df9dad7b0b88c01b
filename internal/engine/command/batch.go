package command

import (
	"errors"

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
	b := batch{ns: c.writableNamespace(), ordered: c.boolean("ordered") || !c.has("ordered")}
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

// runBatch calls run for each statement, in one transaction, and adds the sum of
// their counts and their failures to the reply. With inTurn, each sees the changes
// of those before it.
func (c *call) runBatch(b batch, inTurn bool, run func(tx *storage.Tx, i int) (int64, error)) error {
	var total int64
	var failures rawbson.Builder
	failed := false
	err := c.writing(func(tx *storage.Tx) error {
		for i := range b.statements {
			if err := flushBetweenStatements(tx, inTurn); err != nil {
				return errors.Join(err, tx.Commit())
			}
			n, err := run(tx, i)
			total += n
			if err == nil {
				continue
			}
			if endsBatch(err) {
				return errors.Join(err, tx.Commit())
			}
			if !failed {
				failures.ResetArray()
			}
			addWriteError(&failures, i, mongoerr.From(err))
			failed = true
			if b.ordered {
				break
			}
		}
		return nil
	}, b.ns)
	c.reply.Int("n", total)
	if failed {
		c.reply.Value("writeErrors", rawbson.Array(failures.Doc()))
	}
	return err
}

func flushBetweenStatements(tx *storage.Tx, inTurn bool) error {
	if err := tx.Checker().Check(); err != nil {
		return err
	}
	if inTurn {
		return tx.Flush()
	}
	return tx.FlushIfLarge()
}

// endsBatch reports whether err is not the statement's fault.
func endsBatch(err error) bool {
	switch mongoerr.From(err).Code {
	case mongoerr.InternalError, mongoerr.OutOfDiskSpace, mongoerr.Interrupted, mongoerr.MaxTimeMSExpired:
		return true
	}
	return false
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
