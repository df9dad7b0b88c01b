package storage

import (
	"bytes"
	"encoding/binary"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

const (
	// deadStepCost is about what it costs a scanner to pass one deleted or outdated version.
	deadStepCost = 100 * time.Nanosecond
	// fewDeadSteps is how many of them one scan may pass without a complaint.
	fewDeadSteps = 100
	// leastSweepCost is what a sweep is taken to cost at least.
	leastSweepCost = 5 * time.Millisecond
)

// A sweeper compacts the ranges in which scanners pass more dead versions than live ones: the
// head of a queue, the index entries of a counter, what a large delete has left. Pebble
// would get to them only after many more writes.
//
// A table is swept once its scanners have wasted as much time as its last sweep took. So
// sweeping at most doubles the waste, even if an open cursor keeps the dead versions alive.
type sweeper struct {
	mu      sync.Mutex
	debts   map[table]sweepDebt
	running bool
	closed  bool
	done    sync.WaitGroup
}

type sweepDebt struct{ wasted, lastSweep time.Duration }

// steps counts the moves of an iterator: those that its user asked for, and those over dead versions.
type steps struct{ live, dead int }

func stepsOf(it *pebble.Iterator) steps {
	stats := it.Stats()
	live := stats.ForwardStepCount[pebble.InterfaceCall] + stats.ReverseStepCount[pebble.InterfaceCall]
	all := stats.ForwardStepCount[pebble.InternalIterCall] + stats.ReverseStepCount[pebble.InternalIterCall]
	return steps{live: live, dead: all - live}
}

func (n steps) mostlyDead() bool { return n.dead > fewDeadSteps && n.dead > n.live }

// noteDeadSteps is told that a scan passed so many dead versions between two keys of one table.
func (s *Store) noteDeadSteps(dead int, start, end []byte) {
	w, t := &s.sweeper, table(binary.BigEndian.Uint32(start))
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running || w.closed || !s.compactor.active() {
		return
	}
	debt := w.debts[t]
	debt.wasted += time.Duration(dead) * deadStepCost
	w.debts[t] = debt
	if debt.wasted < max(debt.lastSweep, leastSweepCost) {
		return
	}
	w.running = true
	start, end = bytes.Clone(start), append(bytes.Clone(end), 0)
	w.done.Go(func() {
		began := time.Now()
		_ = s.past.dropAll()                               // Closing a snapshot does not fail.
		_ = s.db.Compact(s.health.open, start, end, false) // Pebble reports a failure to the store's health too.
		w.mu.Lock()
		defer w.mu.Unlock()
		w.debts[t], w.running = sweepDebt{lastSweep: time.Since(began)}, false
	})
}

// close waits for the sweep that is running, which must have been told to stop.
func (w *sweeper) close() {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	w.done.Wait()
}
