package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
)

// health is how far a store has failed. Both steps last until it is opened again.
//
// After any failure of background work the store refuses writes, and goes on
// serving reads. After a failure that leaves its memory ahead of its files it is
// also frozen: it no longer changes the disk, and reads come from its fallback.
//
// health is Pebble's logger too, whose Fatalf would otherwise exit the host
// program. It never repeats Pebble's texts, which may quote keys, and so ids.
type health struct {
	log          *slog.Logger
	failure      atomic.Pointer[failure] // the first; nil while the store takes writes
	isFrozen     atomic.Bool
	damagedFiles sync.Map     // the names that have been logged
	retries      atomic.Int64 // failures of background work since the first

	writable, open context.Context // done at the first failure; done at Close
	stop, close    context.CancelFunc
}

// A failure is why a store refuses writes.
type failure struct {
	cause   error
	refusal error // what writers are told
}

func newHealth(log *slog.Logger) *health {
	h := &health{log: log}
	h.writable, h.stop = context.WithCancel(context.Background())
	h.open, h.close = context.WithCancel(context.Background())
	return h
}

// check returns why the store refuses writes, or nil.
func (h *health) check() error {
	if f := h.failure.Load(); f != nil {
		return f.refusal
	}
	return nil
}

// frozen returns why the store has stopped changing the disk, or nil.
func (h *health) frozen() error {
	if !h.isFrozen.Load() {
		return nil
	}
	return h.check()
}

// cause returns the first failure itself, or nil.
func (h *health) cause() error { return cmp.Or(h.failure.Load(), &failure{}).cause }

func (h *health) refuseWrites(cause error) {
	code := mongoerr.InternalError
	if isDiskFull(cause) {
		code = mongoerr.OutOfDiskSpace
	}
	err := mongoerr.New(code, "the store takes no more writes: %v; remove the cause and open it again", cause)
	if h.failure.CompareAndSwap(nil, &failure{cause: cause, refusal: err}) {
		h.log.Error("the store takes no more writes", "cause", cause.Error())
		h.stop()
	}
}

func (h *health) freeze(cause error) {
	h.refuseWrites(cause)
	h.isFrozen.Store(true)
}

func isDiskFull(err error) bool {
	const windowsDiskFull, windowsHandleDiskFull = syscall.Errno(112), syscall.Errno(39)
	if runtime.GOOS == "windows" && (errors.Is(err, windowsDiskFull) || errors.Is(err, windowsHandleDiskFull)) {
		return true
	}
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// systemError returns the part of err that came from the operating system, or nil.
func systemError(err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return cause
	}
	if cause, ok := errors.AsType[syscall.Errno](err); ok {
		return cause
	}
	return nil
}

// explain turns an error of Pebble's into one that quotes no key.
func explain(err error) error {
	if info := pebble.ExtractDataCorruptionInfo(err); info != nil {
		return fmt.Errorf("the file %s is damaged", filepath.Base(info.Path))
	}
	if pebble.IsCorruptionError(err) {
		return errors.New("a stored file is damaged")
	}
	if cause := systemError(err); cause != nil {
		return cause
	}
	return errors.New("the storage engine met a fault of its own")
}

// readError returns what a client is told when a read from Pebble fails with err, which may be nil.
func (h *health) readError(err error) error {
	if err == nil {
		return nil
	}
	if lost := h.frozen(); lost != nil {
		return lost // The read may have needed a file that was never written.
	}
	return mongoerr.New(mongoerr.InternalError, "cannot read the store: %v", explain(err))
}

func (*health) Infof(string, ...any)  {}
func (*health) Errorf(string, ...any) {}

func (h *health) Fatalf(format string, _ ...any) {
	h.freeze(fmt.Errorf("the storage engine met a fault of its own (%q)", format))
}

// backgroundError also slows the caller down, since Pebble retries at once and for ever.
func (h *health) backgroundError(err error) {
	if h.check() == nil {
		h.refuseWrites(explain(err))
		return
	}
	select {
	case <-time.After(min(time.Duration(h.retries.Add(1))*time.Millisecond, time.Second)):
	case <-h.open.Done():
	}
}

// damageFound only logs: the read that met the damage gets an error, and other data stays readable.
func (h *health) damageFound(info pebble.DataCorruptionInfo) {
	if _, logged := h.damagedFiles.LoadOrStore(info.Path, true); !logged && h.frozen() == nil {
		h.log.Error("a stored file is damaged", "file", info.Path)
	}
}
