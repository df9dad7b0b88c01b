package storage

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// allWriters is the weight of a namespace's writers semaphore. A writer takes 1 of it.
const allWriters = math.MaxInt32

// A lockTable has the locks of the namespaces that are in use, whether or not a collection has that name.
type lockTable struct {
	mu    sync.Mutex
	locks map[Namespace]*namespaceLock
	spare *namespaceLock // the last one freed, which saves a lone writer an allocation
}

// A namespaceLock keeps a collection's name and indexes from changing under its writers.
type namespaceLock struct {
	ns      Namespace
	schema  *semaphore.Weighted // held by the one transaction that may alter the collection
	writers *semaphore.Weighted // shared by those that change documents
	users   int                 // the holders and those waiting
	cohort  *cohort             // the one that new writers join
}

// A cohort is the writers that came to a namespace during some time. The table's lock guards it.
type cohort struct {
	writers int
	ended   chan struct{} // nil until somebody waits for them all to end
}

// A heldLock is a transaction's share of a namespaceLock.
type heldLock struct {
	*namespaceLock
	altering bool
	weight   int64   // of writers
	joined   *cohort // nil unless it is a writer
}

func (t *lockTable) join(ns Namespace, altering bool) heldLock {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.locks[ns]
	if l == nil {
		l, t.spare = t.spare, nil
		if l == nil {
			l = &namespaceLock{
				schema: semaphore.NewWeighted(1), writers: semaphore.NewWeighted(allWriters), cohort: new(cohort),
			}
		}
		l.ns = ns
		t.locks[ns] = l
	}
	l.users++
	if altering {
		return heldLock{namespaceLock: l}
	}
	l.cohort.writers++
	return heldLock{namespaceLock: l, joined: l.cohort}
}

// presentWriters returns a channel that is closed once the writers that a namespace has now have all ended.
func (t *lockTable) presentWriters(l *namespaceLock) <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	present := l.cohort
	present.ended, l.cohort = make(chan struct{}), new(cohort)
	if present.writers == 0 {
		close(present.ended)
	}
	return present.ended
}

func (t *lockTable) unlock(l heldLock) {
	if l.weight > 0 {
		l.writers.Release(l.weight)
	}
	if l.altering {
		l.schema.Release(1)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if c := l.joined; c != nil {
		c.writers--
		if c.writers == 0 && c.ended != nil {
			close(c.ended)
		}
	}
	l.users--
	if l.users == 0 {
		delete(t.locks, l.ns)
		t.spare = l.namespaceLock
	}
}

// lock takes ns for altering it, or else as one of its writers.
func (tx *Tx) lock(ns Namespace, altering bool) (err error) {
	l := tx.store.locks.join(ns, altering)
	wanted := l.writers
	if altering {
		wanted = l.schema
	}
	got := wanted.TryAcquire(1)
	if !got {
		err = tx.check.Wait(func(ctx context.Context) { got = wanted.Acquire(ctx, 1) == nil })
	}
	l.altering = got && altering
	if got && !altering {
		l.weight = 1
	}
	tx.locks = append(tx.locks, l)
	return err
}

func (tx *Tx) hasLocked(ns Namespace) bool {
	return slices.ContainsFunc(tx.locks, func(l heldLock) bool { return l.ns == ns })
}

// Exclude waits until the namespaces of a transaction from [Store.Alter] have no other
// writers, open transactions included, and keeps new ones out until it ends.
func (tx *Tx) Exclude() error { return tx.exclude(func() error { return nil }) }

// exclude first lets the present writers end, however long they take, and holds nobody back meanwhile.
// Then it holds new writers back for a moment, or it might never get its turn. If that is not enough, it
// starts again, with twice the patience. It calls prepare before each try, and at times while it waits.
func (tx *Tx) exclude(prepare func() error) error {
	for patience := 2 * time.Millisecond; !tx.exclusive; patience *= 2 {
		for _, l := range tx.locks {
			if err := tx.await(tx.store.locks.presentWriters(l.namespaceLock), prepare); err != nil {
				return err
			}
		}
		err := tx.check.Wait(func(ctx context.Context) { tx.exclusive = tx.lockOutWriters(ctx, patience) })
		if err != nil {
			return err
		}
	}
	tx.catalog = *tx.store.catalog.Load()
	return nil
}

// await waits until ended is closed. It calls meanwhile every so often, and once at the end.
func (tx *Tx) await(ended <-chan struct{}, meanwhile func() error) error {
	const interval = 100 * time.Millisecond
	for done := false; !done; {
		err := tx.check.Wait(func(ctx context.Context) {
			select {
			case <-ended:
				done = true
			case <-ctx.Done():
			case <-time.After(interval):
			}
		})
		if err == nil {
			err = meanwhile()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// lockOutWriters takes all of the namespaces or none.
func (tx *Tx) lockOutWriters(ctx context.Context, patience time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for i, l := range tx.locks {
		if !l.writers.TryAcquire(allWriters) && l.writers.Acquire(ctx, allWriters) != nil {
			for _, taken := range tx.locks[:i] {
				taken.writers.Release(allWriters)
			}
			return false
		}
	}
	for i := range tx.locks {
		tx.locks[i].weight = allWriters
	}
	return true
}
