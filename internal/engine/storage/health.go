package storage

import (
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/v2"

	"github.com/dozen/dozen/internal/mongoerr"
)

// health remembers the first failure after which the store cannot trust what it
// holds in memory to match the disk. From then on every Tx fails, until the store
// is opened again. It is also Pebble's logger, whose Fatalf would otherwise exit
// the host program.
type health struct {
	log     *slog.Logger
	failure atomic.Pointer[error]
}

func (h *health) fail(cause error) {
	code := mongoerr.InternalError
	if errors.Is(cause, syscall.ENOSPC) {
		code = mongoerr.OutOfDiskSpace
	}
	err := mongoerr.New(code, "the store has stopped after a failure: %v; remove the cause and open it again", cause)
	if h.failure.CompareAndSwap(nil, &err) {
		h.log.Error("the store has stopped after a failure", "code", code.String())
	}
}

func (h *health) check() error {
	if err := h.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Infof and Errorf drop Pebble's messages, which may quote keys, and so ids.
func (*health) Infof(string, ...any)  {}
func (*health) Errorf(string, ...any) {}

func (h *health) Fatalf(format string, args ...any) { h.fail(fmt.Errorf(format, args...)) }

func (h *health) listener() *pebble.EventListener {
	return &pebble.EventListener{
		BackgroundError: h.fail,
		// The read that met the damage gets an error. Other data stays readable.
		DataCorruption: func(info pebble.DataCorruptionInfo) { h.log.Error("a stored file is damaged", "file", info.Path) },
	}
}
