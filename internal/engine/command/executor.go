// Package command runs MongoDB's commands on a store. table.go lists them all,
// with every field that each accepts.
package command

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/lang/update"
	"github.com/dozen/dozen/internal/engine/storage"
)

// MongoDB's limits, which hello announces.
const (
	MaxMessageSize = 48_000_000
	maxWriteBatch  = 100_000
)

// maxMembers is the size of the largest replica set, which bounds a write concern and a commit quorum.
const maxMembers = 50

// An Executor runs the commands of all connections, and the store's housekeeping.
type Executor struct {
	store    *storage.Store
	log      *slog.Logger
	users    *Users
	commands map[string]*command
	started  time.Time
	cursors  cursorTable
	sessions sessionTable
	expiry   expirySettings
	clock    update.Clock

	replicaSet ReplicaSet

	mu             sync.Mutex
	connections    map[*Connection]struct{}
	lastConnection int32
	lastOp         atomic.Int32
	counters       [counterKinds]atomic.Int64

	closing chan struct{} // see StopWaiting
	stop    context.CancelFunc
	stopped chan struct{}
}

// New starts an executor. If users is not nil, untrusted connections must authenticate.
func New(store *storage.Store, users *Users, log *slog.Logger) *Executor {
	ctx, stop := context.WithCancel(context.Background())
	e := &Executor{
		store: store, log: log, users: users, started: time.Now(), commands: commandTable(),
		connections: map[*Connection]struct{}{}, stop: stop, stopped: make(chan struct{}),
		closing:  make(chan struct{}),
		cursors:  cursorTable{open: map[int64]*cursor{}, maxMemory: maxCursorMemory},
		sessions: sessionTable{open: map[storage.SessionID]*session{}},
	}
	e.expiry.seconds.Store(defaultExpirySeconds)
	e.sessions.lifetimeSeconds.Store(defaultLifetimeSeconds)
	go e.runPeriodicTasks(ctx)
	return e
}

// runPeriodicTasks ends idle cursors and sessions and deletes expired documents, until ctx ends.
func (e *Executor) runPeriodicTasks(ctx context.Context) {
	defer close(e.stopped)
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	var upgrade sync.WaitGroup
	defer upgrade.Wait()
	upgrade.Go(func() { e.upgradeIndexes(ctx) })
	for ticks := int64(1); ; ticks++ {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			e.store.ReleaseIdleMemory(now)
			err := e.cursors.closeIdle(now.Add(-cursorTimeout))
			if ticks%sessionSweepSeconds == 0 {
				err = errors.Join(err, e.store.ExpireSnapshots(now), e.expireSessions(now))
			}
			if !e.expiry.disabled.Load() && ticks%e.expiry.seconds.Load() == 0 {
				err = errors.Join(err, e.expire(ctx, now))
			}
			if err != nil && ctx.Err() == nil {
				e.logFailure("housekeeping", err)
			}
		}
	}
}

// upgradeIndexes rebuilds the indexes of an earlier format, once the store has been written to.
// If that fails they work as before, and the next start tries again.
func (e *Executor) upgradeIndexes(ctx context.Context) {
	var check interrupt.Checker
	check.Reset(ctx, time.Time{})
	for e.store.LacksHints() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
		if err := e.store.AddHints(&check); err != nil {
			if ctx.Err() == nil {
				e.logFailure("housekeeping", err)
			}
			return
		}
	}
}

// Close stops the housekeeping, aborts the transactions and closes the cursors. No command may be running.
func (e *Executor) Close() error {
	e.stop()
	<-e.stopped
	return errors.Join(e.abortSessions(nil), e.cursors.closeAll())
}
