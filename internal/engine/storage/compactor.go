package storage

import (
	"cmp"
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/dozen/dozen/internal/engine/interrupt"
)

const (
	// maxSublevels is how many overlapping tables may wait for compaction before writers wait too.
	maxSublevels = 24
	// idleStart is how long compactions wait for a first write. Open and Close both
	// wait for one that is running, which a short command that only reads should not.
	idleStart = 10 * time.Second

	// A burst is a run of full memtables that follow each other within burstGap. Compactions wait for its end,
	// or for its burstFlushes-th, so that a bulk write of a second leaves a core to other clients.
	burstGap     = 250 * time.Millisecond
	burstFlushes = 8
)

// A compactor decides when Pebble may compact, and holds writers back while it is
// far behind. Pebble can do both, but after a failure it would try the same
// compaction for ever, and never release the writers that wait for it.
type compactor struct {
	health  *health
	started atomic.Bool
	idle    *time.Timer // starts it after idleStart

	// A flush adds one sublevel at most, so there is room while flushes has not passed roomUntil.
	flushes, roomUntil atomic.Int64

	burst    atomic.Int64 // its flushes so far
	burstEnd *time.Timer

	granting sync.RWMutex // shared by the calls of grant

	db      pebble.DBForCompaction // set by Register, before Open returns
	running atomic.Int32
	awaited atomic.Int32 // no compaction starts while it is above zero
}

// installHooks makes Pebble report to the store's health and compactor.
func (s *Store) installHooks(opts *pebble.Options) {
	s.compactor.health = s.health
	opts.Experimental.CompactionScheduler = &s.compactor
	opts.L0StopWritesThreshold = math.MaxInt32
	opts.Logger = s.health
	opts.EventListener = &pebble.EventListener{
		BackgroundError: s.health.backgroundError,
		DataCorruption:  s.health.damageFound,
		FlushEnd:        s.compactor.flushEnded,
	}
}

// waitForRoom returns once the store has room for a write, or refuses writes.
func (s *Store) waitForRoom() error {
	if !s.compactor.started.Load() {
		s.compactor.start()
	}
	for s.health.check() == nil {
		flushes := s.compactor.flushes.Load()
		if flushes <= s.compactor.roomUntil.Load() {
			break
		}
		// Metrics waits while the manifest is synced, so it is called seldom.
		if room := maxSublevels - int64(s.db.Metrics().Levels[0].Sublevels); room > 0 {
			s.compactor.roomUntil.Store(flushes + room - 1)
		} else {
			time.Sleep(10 * time.Millisecond)
		}
	}
	return s.health.check()
}

// leaveRoom holds a bulk writer back while the store is nearly out of room, so that small writes still find some.
func (s *Store) leaveRoom(check *interrupt.Checker) error {
	const spareSublevels = 4
	for {
		m := s.db.Metrics()
		if m.MemTable.Size <= (maxMemTables-1)*memTableSize && m.Levels[0].Sublevels < maxSublevels-spareSublevels {
			return nil
		}
		if err := cmp.Or(s.health.check(), check.CheckNow()); err != nil {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// flushEnded is called by one goroutine at a time, with Pebble's lock held.
func (c *compactor) flushEnded(info pebble.FlushInfo) {
	c.flushes.Add(1)
	// Once compactions have work, they go on until they have caught up.
	if info.InputBytes < memTableSize/2 || c.running.Load() > 0 {
		return
	}
	wait := burstGap
	if c.burst.Add(1) >= burstFlushes {
		wait = 0
	}
	if c.burstEnd != nil {
		c.burstEnd.Stop()
	}
	c.burstEnd = time.AfterFunc(wait, func() {
		c.burst.Store(0)
		c.grant()
	})
}

func (c *compactor) start() {
	c.started.Store(true)
	c.grant()
}

// awaitRunning returns once the compactions that are running have ended.
func (c *compactor) awaitRunning(ctx context.Context) error {
	c.awaited.Add(1)
	for c.running.Load() > 0 && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	c.awaited.Add(-1)
	c.grant()
	return ctx.Err()
}

// Register is the first of the methods of [pebble.CompactionScheduler].
func (c *compactor) Register(_ int, db pebble.DBForCompaction) { c.db = db }

// Unregister waits for grant, which could otherwise start a compaction in a closed database.
func (c *compactor) Unregister() {
	if c.idle != nil {
		c.idle.Stop()
	}
	c.granting.Lock()
	defer c.granting.Unlock()
}

func (*compactor) UpdateGetAllowedWithoutPermission() {}

func (c *compactor) TrySchedule() (bool, pebble.CompactionGrantHandle) {
	for c.active() {
		running := c.running.Load()
		if int(running) >= c.db.GetAllowedWithoutPermission() {
			break
		}
		if c.running.CompareAndSwap(running, running+1) {
			return true, c
		}
	}
	return false, nil
}

func (c *compactor) active() bool {
	held := !c.started.Load() || c.awaited.Load() > 0 || c.burst.Load() > 0
	return !held && c.health.check() == nil && c.health.open.Err() == nil
}

// grant starts the compactions that were told to wait.
func (c *compactor) grant() {
	c.granting.RLock()
	defer c.granting.RUnlock()
	for c.active() {
		if waiting, _ := c.db.GetWaitingCompaction(); !waiting {
			return
		}
		if granted, _ := c.TrySchedule(); !granted {
			return
		}
		if !c.db.Schedule(c) {
			c.running.Add(-1)
		}
	}
}

// Done is the first of the methods of [pebble.CompactionGrantHandle].
func (c *compactor) Done() {
	c.running.Add(-1)
	c.grant()
}

func (*compactor) Started()                                          {}
func (*compactor) MeasureCPU(pebble.CompactionGoroutineKind)         {}
func (*compactor) CumulativeStats(pebble.CompactionGrantHandleStats) {}
