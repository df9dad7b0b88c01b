package command

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/plan"
	"github.com/dozen/dozen/internal/engine/storage"
)

const (
	defaultExpirySeconds = 5
	expiryBatch          = 5000 // documents deleted before a change of the collection gets a turn
)

// expiryPatience bounds one batch, so that a document that a transaction holds does not stop the expiry of
// other collections. What is left waits for the next pass.
const expiryPatience = 2 * time.Second

// expirySettings are those of setParameter.
type expirySettings struct {
	seconds  atomic.Int64 // between two passes
	disabled atomic.Bool
}

// expire deletes what the TTL indexes say has expired.
func (e *Executor) expire(ctx context.Context, now time.Time) (failures error) {
	defer func() {
		if recover() != nil {
			failures = e.panicked("the expiry of documents")
		}
	}()
	if !e.store.Writable() {
		return nil // Or each pass would add a line to a log that may be on the full disk.
	}
	c := &call{Executor: e}
	for _, coll := range e.store.Collections() {
		for _, ix := range coll.Indexes {
			for more := ix.ExpireAfter != index.NoExpiry; more; {
				c.check.Reset(ctx, time.Now().Add(expiryPatience))
				var deleted int64
				err := c.writing(coll.Namespace, func(tx *storage.Tx) (err error) {
					deleted, err = expireBatch(tx, coll.Namespace, ix.Name, now)
					return err
				})
				if !mongoerr.Is(err, mongoerr.MaxTimeMSExpired) {
					failures = errors.Join(failures, err)
				}
				more = err == nil && deleted == expiryBatch
			}
		}
	}
	return failures
}

func expireBatch(tx *storage.Tx, ns storage.Namespace, indexName string, now time.Time) (int64, error) {
	coll := tx.Collection(ns) // It may have changed before the lock was had.
	if coll == nil {
		return 0, nil
	}
	ix := coll.Index(indexName)
	if ix == nil || ix.ExpireAfter == index.NoExpiry {
		return 0, nil
	}
	if ix.Kind != nil || ix.Fields[0].Hashed { // On mongod such an index has no dates, so nothing expires.
		return 0, nil
	}
	cutoff := rawbson.Date(now.UnixMilli() - ix.ExpireAfter*1000)
	filter := rawbson.Field(ix.Fields[0].Path, rawbson.Document(rawbson.Field("$lte", cutoff)))
	if ix.Partial != nil {
		filter = rawbson.Field("$and", rawbson.ArrayOf(rawbson.Document(filter), rawbson.Document(ix.Partial)))
	}
	s := selection{Query: plan.Query{Limit: expiryBatch}, filter: filter}
	if !ix.Hidden {
		s.Hint = rawbson.String(ix.Name)
	}
	if err := s.compile(expr.NewScope(tx.Checker()).Collated(ix.Collation)); err != nil {
		return 0, err
	}
	return deleteSelected(tx, ns, &s)
}
