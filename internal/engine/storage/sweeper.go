package storage

import (
	"bytes"
	"encoding/binary"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

const (
	// These are about what it costs in Pebble to seek, to step, and to pass one deleted or outdated version.
	seekCost     = 2 * time.Microsecond
	stepCost     = 150 * time.Nanosecond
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
type steps struct{ seeks, live, dead int }

func stepsOf(it *pebble.Iterator) steps {
	stats := it.Stats()
	live := stats.ForwardStepCount[pebble.InterfaceCall] + stats.ReverseStepCount[pebble.InterfaceCall]
	all := stats.ForwardStepCount[pebble.InternalIterCall] + stats.ReverseStepCount[pebble.InternalIterCall]
	seeks := stats.ForwardSeekCount[pebble.InterfaceCall] + stats.ReverseSeekCount[pebble.InterfaceCall]
	return steps{seeks: seeks, live: live, dead: all - live}
}

func (n steps) mostlyDead() bool { return n.dead > fewDeadSteps && n.dead > n.live }

func (n steps) cost() time.Duration {
	return time.Duration(n.seeks)*seekCost + time.Duration(n.live)*stepCost + time.Duration(n.dead)*deadStepCost
}

// noteSteps is told of the steps that a scan took between two keys of one table.
func (s *Store) noteSteps(taken steps, start, end []byte) {
	if !taken.mostlyDead() {
		return
	}
	w, t := &s.sweeper, table(binary.BigEndian.Uint32(start))
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running || w.closed || !s.compactor.active() {
		return
	}
	debt := w.debts[t]
	debt.wasted += time.Duration(taken.dead) * deadStepCost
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
