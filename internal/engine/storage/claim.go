package storage

import (
	"container/list"
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
)

// ErrStale means that another writer has changed what a short transaction read, or was about to.
// Nothing was changed. The caller reads again, after [Tx.Refresh] or with [Tx.Latest], and tries again.
var ErrStale = errors.New("another writer got there first")

func writeConflict() error {
	return mongoerr.New(mongoerr.WriteConflict, "Write conflict: another operation has changed the same document, "+
		"unique key or collection. Please retry your operation or multi-document transaction.")
}

// maxRecentWrites bounds the memory for keys that were written while an older writer was open.
const maxRecentWrites = 1 << 18

// A claimTable gives each document and each unique key to one writer at a time, until that writer
// commits or ends. It also remembers the keys that were written since the oldest open writer began.
//
// Keys are known by a 64-bit hash. If two should share one, their writers wait or conflict needlessly.
// There are no deadlocks, because a short transaction gives up all its claims before it
// waits, and a long one never waits.
type claimTable struct {
	seed maphash.Seed

	mu        sync.Mutex
	claims    map[uint64]claim
	writers   list.List     // of *claimant, in order of since
	commits   uint64        // counts the commits that were remembered
	recent    []recentWrite // in order of commit
	forgotten uint64        // the last commit that has left recent
}

type claim struct {
	owner  *claimant // nil if it is free
	commit uint64    // the last that wrote the key, if that is in recent
}

type recentWrite struct{ hash, commit uint64 }

// A claimant is one writer's part of the claimTable.
type claimant struct {
	held    []uint64
	written []uint64    // those of held that the batch changes
	open    atomic.Bool // it is a long transaction that has not begun to commit
	wanted  atomic.Bool // another writer waits for one of held

	// The table's lock guards these.
	place    *list.Element
	listed   int           // how many of held are in the table; a writer that is alone leaves them out
	since    uint64        // the writer has seen this commit and all before it
	released chan struct{} // nil unless somebody waits
}

// A keyState says whether a key was written after a writer began to read.
type keyState int

const (
	unchanged keyState = iota
	changed
	perhapsChanged
)

// begin notes that w is about to read. It sees every commit whose claims were released before.
func (t *claimTable) begin(w *claimant) {
	t.mu.Lock()
	defer t.mu.Unlock()
	w.since = t.commits
	if w.place == nil {
		if t.writers.Len() == 1 {
			t.list(t.writers.Front().Value.(*claimant))
		}
		w.place = t.writers.PushBack(w)
	} else {
		t.writers.MoveToBack(w.place)
	}
}

// list enters the claims that w took while it was alone.
func (t *claimTable) list(w *claimant) {
	for _, hash := range w.held[w.listed:] {
		t.claims[hash] = claim{owner: w}
	}
	w.listed = len(w.held)
}

// take gives key to w. If another writer has it, take returns a channel that is closed once it is free.
func (t *claimTable) take(w *claimant, key []byte) (keyState, <-chan struct{}) {
	hash := maphash.Bytes(t.seed, key)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.writers.Len() == 1 && w.since == t.commits { // Nobody can have the key, or have written it.
		w.held, w.written = append(w.held, hash), append(w.written, hash)
		return unchanged, nil
	}
	t.list(w)
	c := t.claims[hash]
	switch {
	case c.owner == nil:
		t.claims[hash] = claim{owner: w, commit: c.commit}
		w.held = append(w.held, hash)
		w.listed++
	case c.owner != w:
		if c.owner.released == nil {
			c.owner.released = make(chan struct{})
		}
		c.owner.wanted.Store(true)
		return changed, c.owner.released
	}
	w.written = append(w.written, hash)
	switch {
	case c.commit > w.since:
		return changed, nil
	case t.forgotten > w.since:
		return perhapsChanged, nil
	}
	return unchanged, nil
}

// heldBySession reports whether an open long transaction has key, and nobody has written it since w began to read.
func (t *claimTable) heldBySession(w *claimant, key []byte) bool {
	hash := maphash.Bytes(t.seed, key)
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.claims[hash]
	return c.owner != nil && c.owner.open.Load() && max(c.commit, t.forgotten) <= w.since
}

// release frees the claims of w. If it has committed, that must be visible already.
func (t *claimTable) release(w *claimant, committed bool) {
	if len(w.held) == 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if committed && t.writers.Len() > 1 {
		t.commits++
		for _, hash := range w.written {
			t.claims[hash] = claim{commit: t.commits}
			t.recent = append(t.recent, recentWrite{hash, t.commits})
		}
	}
	for _, hash := range w.held[:w.listed] {
		if len(t.recent) == 0 {
			delete(t.claims, hash)
		} else {
			t.put(hash, claim{commit: t.claims[hash].commit})
		}
	}
	if len(t.claims) == 0 && w.listed > maxRecentWrites/4 {
		t.claims = map[uint64]claim{} // A map never shrinks.
	}
	w.held, w.written = w.held[:0], w.written[:0]
	w.listed = 0
	w.wanted.Store(false)
	if w.released != nil {
		close(w.released)
		w.released = nil
	}
	t.forget()
}

// end removes w, which holds no claims.
func (t *claimTable) end(w *claimant) {
	if w.place == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.writers.Remove(w.place)
	w.place = nil
	t.forget()
}

// forget drops the writes that every open writer has seen, and the oldest of too many.
func (t *claimTable) forget() {
	seen := t.commits
	if oldest := t.writers.Front(); oldest != nil {
		seen = oldest.Value.(*claimant).since
	}
	n := 0
	for ; n < len(t.recent) && (t.recent[n].commit <= seen || len(t.recent)-n > maxRecentWrites); n++ {
		write := t.recent[n]
		if c := t.claims[write.hash]; c.commit == write.commit {
			t.put(write.hash, claim{owner: c.owner})
		}
		t.forgotten = write.commit
	}
	t.recent = t.recent[n:]
}

func (t *claimTable) put(hash uint64, c claim) {
	if c == (claim{}) {
		delete(t.claims, hash)
	} else {
		t.claims[hash] = c
	}
}

// claim takes key for the transaction, and reports whether it may have been written since the
// transaction began to read. For a long transaction that is a conflict, and so is another's claim.
// A short one commits what it has, waits for the key, and gets ErrStale.
func (tx *Tx) claim(key []byte) (stale bool, err error) {
	held := len(tx.held)
	state, busy := tx.store.claims.take(&tx.claimant, key)
	switch {
	case state == unchanged, tx.long && busy == nil && len(tx.held) == held: // The latter has had it before.
		return false, nil
	case tx.long && state == changed:
		return false, writeConflict()
	case tx.long:
		return false, tx.checkUnchanged(key)
	case busy == nil:
		return true, nil
	}
	key = slices.Clone(key) // A commit overwrites the scratch buffers.
	if err := tx.Commit(); err != nil {
		return false, err
	}
	for busy != nil {
		err := tx.check.Wait(func(ctx context.Context) {
			select {
			case <-busy:
			case <-ctx.Done():
			}
		})
		if err != nil {
			return false, err
		}
		_, busy = tx.store.claims.take(&tx.claimant, key)
	}
	tx.written = tx.written[:0]
	return false, ErrStale
}

// ClaimUpsert keeps two writers that have found no match for the same filter from both inserting one.
// MongoDB promises that only with a unique index. It returns ErrStale if the other has come first.
func (tx *Tx) ClaimUpsert(c *Collection, filter []byte) error {
	if tx.long {
		return nil
	}
	tx.key = append(c.table.key(tx.key[:0], sizeMark), filter...)
	stale, err := tx.claim(tx.key)
	if stale {
		tx.written = tx.written[:len(tx.written)-1]
		return ErrStale
	}
	return err
}

// claimName takes the name of a collection that is being made.
func (tx *Tx) claimName(ns Namespace) error {
	key := catalogTable.key(nil, []byte(ns.String())...)
	var err error
	if !tx.long {
		_, err = tx.claim(key)
	} else if _, busy := tx.store.claims.take(&tx.claimant, key); busy != nil {
		err = writeConflict()
	}
	switch {
	case err != nil || (*tx.store.catalog.Load())[ns] == nil:
		return err
	case tx.long:
		return writeConflict()
	}
	return ErrStale
}
