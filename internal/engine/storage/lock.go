package storage

import (
	"errors"
	"io/fs"
	"runtime"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/dozen/dozen/internal/engine/interrupt"
)

// lockDirectory keeps other processes out of dir.
func lockDirectory(dir string, files vfs.FS) (*pebble.Lock, error) {
	lock, err := pebble.LockDirectory(dir, files)
	if err == nil {
		return lock, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errDataMissing
	}
	// Failing to open the lock file is a PathError; failing to lock it is not.
	if _, cannotOpen := errors.AsType[*fs.PathError](err); cannotOpen && runtime.GOOS != "windows" {
		return nil, err
	}
	return nil, ErrLocked
}

// A lockTable lets one writer at a time into each namespace, whether or not a
// collection has that name. Waiting writers are served in order of arrival.
type lockTable struct {
	mu    sync.Mutex
	locks map[Namespace]*namespaceLock
	spare *namespaceLock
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
		if l, t.spare = t.spare, nil; l == nil {
			l = &namespaceLock{held: make(chan struct{}, 1)}
		}
		if t.locks == nil {
			t.locks = map[Namespace]*namespaceLock{}
		}
		l.ns, t.locks[ns] = ns, l
	}
	l.users++
	return l
}

func (t *lockTable) leave(l *namespaceLock) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if l.users--; l.users == 0 {
		delete(t.locks, l.ns)
		t.spare = l
	}
}
