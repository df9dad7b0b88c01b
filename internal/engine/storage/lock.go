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
}

// A heldLock is a transaction's share of a namespaceLock.
type heldLock struct {
	*namespaceLock
	altering bool
	weight   int64 // of writers
}

func (t *lockTable) join(ns Namespace) *namespaceLock {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.locks[ns]
	if l == nil {
		l, t.spare = t.spare, nil
		if l == nil {
			l = &namespaceLock{schema: semaphore.NewWeighted(1), writers: semaphore.NewWeighted(allWriters)}
		}
		l.ns = ns
		t.locks[ns] = l
	}
	l.users++
	return l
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
	l.users--
	if l.users == 0 {
		delete(t.locks, l.ns)
		t.spare = l.namespaceLock
	}
}

// lock takes ns for altering it, or else as one of its writers.
func (tx *Tx) lock(ns Namespace, altering bool) (err error) {
	l := heldLock{namespaceLock: tx.store.locks.join(ns)}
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

// exclude holds new writers back while it waits, or it might never get its turn. So that they do not
// stall behind a long writer, it gives up after an eighth of the time that it has waited so
// far, lets them run as long, and tries again. It calls prepare before each try.
func (tx *Tx) exclude(prepare func() error) error {
	const leastPatience = 2 * time.Millisecond
	var began time.Time
	for !tx.exclusive {
		if err := prepare(); err != nil {
			return err
		}
		if began.IsZero() {
			began = time.Now()
		}
		patience := max(leastPatience, time.Since(began)/8)
		err := tx.check.Wait(func(ctx context.Context) {
			tx.exclusive = tx.lockOutWriters(ctx, patience)
			if !tx.exclusive {
				pause, cancel := context.WithTimeout(ctx, patience)
				defer cancel()
				<-pause.Done()
			}
		})
		if err != nil {
			return err
		}
	}
	tx.catalog = *tx.store.catalog.Load()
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
