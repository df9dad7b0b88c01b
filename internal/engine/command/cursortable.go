package command

import (
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/engine/storage"
)

const (
	cursorTimeout   = 10 * time.Minute
	maxCursors      = 10_000
	maxCursorMemory = 1 << 30 // what they keep together between batches, such as the rest of a sort
)

// A cursorTable holds the open cursors. One that has been taken belongs to its getMore.
type cursorTable struct {
	maxMemory int64

	mu     sync.Mutex
	open   map[int64]*cursor
	memory int64
}

// park leaves cur idle in the table and returns its id.
func (t *cursorTable) park(cur *cursor) (int64, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if cur.killed {
		return 0, errKilled(cur)
	}
	memory := int64(cur.commandSize) + int64(cur.check.Held())
	if t.memory-cur.memory+memory > t.maxMemory {
		return 0, mongoerr.New(mongoerr.ExceededMemoryLimit, "open cursors would hold more than %d bytes of memory; "+
			"close those that are no longer read, or sort by an index", t.maxMemory)
	}
	if cur.id == 0 {
		if len(t.open) >= maxCursors {
			return 0, mongoerr.New(mongoerr.ExceededMemoryLimit,
				"too many open cursors: the limit is %d; close those that are no longer read", maxCursors)
		}
		for cur.id == 0 || t.open[cur.id] != nil {
			cur.id = rand.Int64()
		}
		t.open[cur.id] = cur
	}
	t.memory += memory - cur.memory
	cur.memory, cur.reader, cur.idleSince = memory, nil, time.Now()
	return cur.id, nil
}

// take hands a cursor to the getMore c. A refusal leaves the cursor as it was.
func (t *cursorTable) take(id int64, ns storage.Namespace, c *call) (*cursor, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	cur := t.open[id]
	switch {
	case cur == nil:
		return nil, mongoerr.New(mongoerr.CursorNotFound, "cursor id %d not found", id)
	case cur.ns != ns:
		return nil, mongoerr.New(mongoerr.Unauthorized,
			"Requested getMore on namespace '%s', but cursor belongs to a different namespace %s", ns, cur.ns)
	case cur.txn != nil && c.txn == nil:
		return nil, mongoerr.New(mongoerr.CursorOutsideTransaction,
			"Cannot run getMore on cursor %d, which was created in a transaction, without a txnNumber", id)
	case cur.txn == nil && c.txn != nil:
		return nil, mongoerr.New(mongoerr.CursorNotOfTransaction,
			"Cannot run getMore on cursor %d, which was not created in a transaction, in a transaction", id)
	case cur.txn != c.txn:
		return nil, mongoerr.New(mongoerr.CursorOfOtherTransaction,
			"Cannot run getMore on cursor %d, which was created in another transaction", id)
	case !cur.awaits() && c.timeLimit > 0:
		return nil, mongoerr.New(mongoerr.BadValue,
			"cannot set maxTimeMS on getMore command for a non-awaitData cursor")
	case cur.reader != nil:
		return nil, mongoerr.New(mongoerr.CursorInUse, "cursor id %d is already in use", id)
	}
	if err := c.checkSameAPI(cur.api, "cursor"); err != nil {
		return nil, err
	}
	cur.reader = c.conn.cancel
	return cur, nil
}

func (t *cursorTable) remove(cur *cursor) {
	if cur.id == 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.forget(cur)
}

func (t *cursorTable) forget(cur *cursor) {
	delete(t.open, cur.id)
	t.memory -= cur.memory
}

func (t *cursorTable) kill(id int64, ns storage.Namespace) (found bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	cur := t.open[id]
	if cur == nil || cur.ns != ns {
		return false, nil
	}
	cur.killed = true
	if cur.reader != nil {
		cur.reader()
		return true, nil
	}
	t.forget(cur)
	return true, cur.close()
}

func (t *cursorTable) wasKilled(cur *cursor) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return cur.killed
}

// errKilled is the error by which a driver knows that its own close has ended a getMore.
func errKilled(cur *cursor) error {
	return mongoerr.New(mongoerr.CursorKilled, "cursor id %d was killed", cur.id)
}

func (t *cursorTable) closeIf(doomed func(*cursor) bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	var err error
	for _, cur := range t.open {
		if cur.reader == nil && doomed(cur) {
			t.forget(cur)
			err = errors.Join(err, cur.close())
		}
	}
	return err
}

func (t *cursorTable) closeIdle(since time.Time) error {
	return t.closeIf(func(cur *cursor) bool { return !cur.noTimeout && cur.idleSince.Before(since) })
}

func (t *cursorTable) closeAll() error { return t.closeIf(func(*cursor) bool { return true }) }

func (t *cursorTable) count() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.open)
}
