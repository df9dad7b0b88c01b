package storage

import (
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// The past reaches back over so many commits, and so many bytes of them.
	maxPastCommits = 1000
	maxPastSize    = 1 << 20
	// shortestPast is the least that it is worth keeping. Writers that fill it sooner go without it for as long.
	shortestPast = time.Second
)

// A past has the states of the store before its latest commits, so that a snapshot read can
// ask for the time of a recent write. Pebble can take a snapshot only of the present, and
// each one keeps outdated versions alive. So the past is short, and gives way to any other need.
type past struct {
	mu          sync.Mutex
	states      []pastState // oldest first
	size        int
	pausedUntil time.Time
	overtaken   bool // by a large commit or a drop, whose space should not wait for the past
}

// A pastState is the store from the time of one commit until just before that of the next.
type pastState struct {
	from, until Timestamp
	ended       time.Time
	size        int // of the commit that ended it
	snapshot    *sharedSnapshot
	catalog     catalog
}

// keepPast saves the state that c is about to end. The caller holds s.committing.
func (tx *Tx) keepPast(c *Commit) {
	s, p := tx.store, &tx.store.past
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.Wall.Before(p.pausedUntil) {
		return
	}
	size := tx.weight()
	if size > maxPastSize || len(tx.edited) > 0 && slices.ContainsFunc(c.Changes, Change.mayDropTable) {
		p.overtaken = true
		return
	}
	p.size += size
	p.states = append(p.states, pastState{
		from: s.Now(), until: c.Time, ended: c.Wall, size: size, snapshot: s.newSnapshot(), catalog: *s.catalog.Load(),
	})
}

func (c Change) mayDropTable() bool {
	return c.Kind == Dropped || c.Kind == Renamed || c.Kind == IndexDropped
}

// at returns the state at a time, which the caller must release, or false if that is not kept.
func (p *past) at(t Timestamp) (pastState, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.states, func(state pastState) bool { return state.from <= t && t < state.until })
	if i < 0 {
		return pastState{}, false
	}
	p.states[i].snapshot.users.Add(1)
	return p.states[i], true
}

// trim brings the past back within its limits, with room to spare so that it rarely has to.
func (p *past) trim() error {
	return p.drop(func() (n int) {
		if p.overtaken {
			p.overtaken = false
			return len(p.states)
		}
		if len(p.states) <= maxPastCommits && p.size <= maxPastSize {
			return 0
		}
		first, last := p.states[0], p.states[len(p.states)-1]
		if last.ended.Sub(first.ended) < shortestPast {
			p.pausedUntil = last.ended.Add(shortestPast)
			return len(p.states)
		}
		for size := p.size; len(p.states)-n > maxPastCommits/2 || size > maxPastSize/2; n++ {
			size -= p.states[n].size
		}
		return n
	})
}

// expire drops the states that ended longer ago than a snapshot lives.
func (p *past) expire(now time.Time) error {
	return p.drop(func() (n int) {
		for n < len(p.states) && now.Sub(p.states[n].ended) > snapshotLifetime {
			n++
		}
		return n
	})
}

func (p *past) dropAll() error { return p.drop(func() int { return len(p.states) }) }

// drop releases as many of the oldest states as count returns, which it calls with the lock held.
func (p *past) drop(count func() int) (err error) {
	p.mu.Lock()
	n := count()
	if n == 0 {
		p.mu.Unlock()
		return nil
	}
	doomed := p.states[:n]
	p.states = slices.Clone(p.states[n:])
	for _, state := range doomed {
		p.size -= state.size
	}
	p.mu.Unlock()
	// Pebble looks for a compaction whenever its oldest snapshot is closed, so that one comes last.
	for _, state := range slices.Backward(doomed) {
		err = errors.Join(err, state.snapshot.release())
	}
	return err
}
