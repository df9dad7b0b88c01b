package storage

import (
	"sync"

	"github.com/dozen/dozen/internal/engine/interrupt"
)

// A lockTable lets one writer at a time into each namespace, whether or not a
// collection has that name. Waiting writers are served in order of arrival.
type lockTable struct {
	mu    sync.Mutex
	locks map[Namespace]*namespaceLock
	spare *namespaceLock // the last one freed, which saves a lone writer an allocation
}

type namespaceLock struct {
	ns    Namespace
	held  chan struct{} // full while held
	users int           // the holder and those waiting
}

func (t *lockTable) lock(check *interrupt.Checker, ns Namespace) (*namespaceLock, error) {
	l := t.join(ns)
	select {
	case l.held <- struct{}{}:
		return l, nil
	default:
	}
	if err := check.Send(l.held); err != nil {
		t.leave(l)
		return nil, err
	}
	return l, nil
}

func (t *lockTable) unlock(l *namespaceLock) {
	<-l.held
	t.leave(l)
}

func (t *lockTable) join(ns Namespace) *namespaceLock {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.locks[ns]
	if l == nil {
		l, t.spare = t.spare, nil
		if l == nil {
			l = &namespaceLock{held: make(chan struct{}, 1)}
		}
		l.ns = ns
		t.locks[ns] = l
	}
	l.users++
	return l
}

func (t *lockTable) leave(l *namespaceLock) {
	t.mu.Lock()
	defer t.mu.Unlock()
	l.users--
	if l.users == 0 {
		delete(t.locks, l.ns)
		t.spare = l
	}
}
