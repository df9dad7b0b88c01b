package command

import (
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/dozen/dozen/internal/engine/storage"
	"github.com/dozen/dozen/internal/mongoerr"
)

// A cursorTable holds the open cursors. A busy one belongs to the command that took it.
type cursorTable struct {
	mu   sync.Mutex
	open map[int64]*cursor
}

// park leaves cur idle in the table and returns its id.
func (t *cursorTable) park(cur *cursor) (int64, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if cur.killed {
		return 0, mongoerr.New(mongoerr.CursorKilled, "cursor id %d was killed", cur.id)
	}
	if cur.id == 0 {
		if len(t.open) >= maxCursors {
			return 0, mongoerr.New(mongoerr.ExceededMemoryLimit,
				"too many open cursors: the limit is %d; close those that are no longer read", maxCursors)
		}
		for cur.id == 0 || t.open[cur.id] != nil {
			cur.id = rand.Int64()
		}
		if t.open == nil {
			t.open = map[int64]*cursor{}
		}
		t.open[cur.id] = cur
	}
	cur.busy, cur.idleSince = false, time.Now()
	return cur.id, nil
}

func (t *cursorTable) take(id int64, ns storage.Namespace) (*cursor, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	cur := t.open[id]
	switch {
	case cur == nil:
		return nil, mongoerr.New(mongoerr.CursorNotFound, "cursor id %d not found", id)
	case cur.ns != ns:
		return nil, mongoerr.New(mongoerr.Unauthorized,
			"Requested getMore on namespace '%s', but cursor belongs to a different namespace %s", ns, cur.ns)
	case cur.busy:
		return nil, mongoerr.New(mongoerr.CursorInUse, "cursor id %d is already in use", id)
	}
	cur.busy = true
	return cur, nil
}

func (t *cursorTable) remove(cur *cursor) {
	if cur.id == 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.open, cur.id)
}

func (t *cursorTable) kill(id int64, ns storage.Namespace) (found bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	cur := t.open[id]
	if cur == nil || cur.ns != ns {
		return false, nil
	}
	if cur.killed = true; cur.busy {
		return true, nil
	}
	delete(t.open, id)
	return true, cur.close()
}

func (t *cursorTable) closeIf(doomed func(*cursor) bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	var err error
	for id, cur := range t.open {
		if !cur.busy && doomed(cur) {
			delete(t.open, id)
			err = errors.Join(err, cur.close())
		}
	}
	return err
}

func (t *cursorTable) closeIdle(since time.Time) error {
	return t.closeIf(func(cur *cursor) bool { return !cur.stays && cur.idleSince.Before(since) })
}

func (t *cursorTable) closeAll() error { return t.closeIf(func(*cursor) bool { return true }) }

func (t *cursorTable) count() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.open)
}
