package storage

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// A backlog is a database that always has a compaction waiting. Like Pebble, it does not ask a second time.
type backlog struct{}

func (backlog) GetAllowedWithoutPermission() int           { return 1 }
func (backlog) Schedule(pebble.CompactionGrantHandle) bool { return true }

func (backlog) GetWaitingCompaction() (bool, pebble.WaitingCompaction) {
	return true, pebble.WaitingCompaction{}
}

func TestCompactionsWaitOnlyForAShortBurst(t *testing.T) {
	for _, c := range []struct {
		flushes int
		then    time.Duration
		running int32
	}{
		{flushes: burstFlushes - 1},
		{flushes: 1, then: burstGap, running: 1},
		{flushes: burstFlushes, running: 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			compactor := &compactor{health: newHealth(slog.New(slog.DiscardHandler)), db: backlog{}}
			compactor.started.Store(true)
			for range c.flushes {
				time.Sleep(burstGap / 2)
				compactor.flushEnded(pebble.FlushInfo{InputBytes: memTableSize})
				compactor.grant()
			}
			time.Sleep(c.then)
			synctest.Wait()
			if got := compactor.running.Load(); got != c.running {
				t.Errorf("%v after %d flushes, %d compactions run; want %d", c.then, c.flushes, got, c.running)
			}
		})
	}
}
