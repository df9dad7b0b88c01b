package storage

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// maxSublevels is how many overlapping tables may wait for compaction before writers wait too.
const maxSublevels = 24

// A compactor decides when Pebble may compact, and holds writers back while it is
// far behind. Pebble can do both, but after a failure it would try the same
// compaction for ever, and never release the writers that wait for it.
type compactor struct {
	health  *health
	flushed atomic.Bool // there are new tables since a writer last looked

	granting sync.RWMutex // shared by the calls of Done

	mu      sync.Mutex
	db      pebble.DBForCompaction
	running int
}

// supervise makes Pebble report to the store's health and compactor.
func (s *Store) supervise(opts *pebble.Options) {
	s.compactor.health = s.health
	opts.Experimental.CompactionScheduler = &s.compactor
	opts.L0StopWritesThreshold = math.MaxInt32
	opts.Logger = s.health
	opts.EventListener = &pebble.EventListener{
		BackgroundError: s.health.backgroundError,
		DataCorruption:  s.health.damageFound,
		FlushEnd:        func(pebble.FlushInfo) { s.compactor.flushed.Store(true) },
	}
}

// admit returns once the store has room for a write, or refuses writes.
func (s *Store) admit() error {
	for s.compactor.flushed.Load() && s.health.check() == nil {
		if s.db.Metrics().Levels[0].Sublevels < maxSublevels {
			s.compactor.flushed.Store(false)
		} else {
			time.Sleep(10 * time.Millisecond)
		}
	}
	return s.health.check()
}

// Register is the first of the methods of [pebble.CompactionScheduler].
func (c *compactor) Register(_ int, db pebble.DBForCompaction) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.db = db
}

// Unregister waits for Done, which could otherwise start a compaction in a closed database.
func (c *compactor) Unregister() {
	c.granting.Lock()
	defer c.granting.Unlock()
}

func (*compactor) UpdateGetAllowedWithoutPermission() {}

func (c *compactor) TrySchedule() (bool, pebble.CompactionGrantHandle) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.active() || c.running >= c.db.GetAllowedWithoutPermission() {
		return false, nil
	}
	c.running++
	return true, c
}

func (c *compactor) active() bool { return c.health.check() == nil && c.health.open.Err() == nil }

func (c *compactor) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running--
}

// Done, of [pebble.CompactionGrantHandle], starts the compactions that were told to wait.
func (c *compactor) Done() {
	c.granting.RLock()
	defer c.granting.RUnlock()
	for c.release(); c.active(); {
		if waiting, _ := c.db.GetWaitingCompaction(); !waiting {
			return
		}
		if granted, _ := c.TrySchedule(); !granted {
			return
		}
		if !c.db.Schedule(c) {
			c.release()
		}
	}
}

func (*compactor) Started()                                          {}
func (*compactor) MeasureCPU(pebble.CompactionGoroutineKind)         {}
func (*compactor) CumulativeStats(pebble.CompactionGrantHandleStats) {}
