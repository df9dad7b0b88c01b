package shell

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/dop251/goja"
)

const (
	defaultMemoryLimit  = 2 << 30
	memoryCheckInterval = 50 * time.Millisecond
)

var errMemory = errors.New("RangeError: the statement uses too much memory; read large results with forEach, or raise GOMEMLIMIT")

// execute runs work, which may throw, and prints the error if it does.
func (s *Shell) execute(ctx context.Context, work func()) error {
	err := s.guard(ctx, func() {
		s.rejected = nil
		thrown := s.realm.Try(work)
		switch {
		case thrown != nil:
			s.fail(thrown.Value(), thrown.Stack())
		case len(s.rejected) > 0:
			s.fail(s.rejected[0].Result(), nil)
		}
	})
	if _, overflow := errors.AsType[*goja.StackOverflowError](err); overflow {
		err = errors.New("RangeError: Maximum call stack size exceeded")
	} else if interrupted, ok := errors.AsType[*goja.InterruptedError](err); ok {
		if err = interrupted.Unwrap(); !errors.Is(err, errMemory) {
			return err
		}
	}
	if err != nil {
		fmt.Fprintln(s.diag, err)
		return ErrFailed
	}
	return nil
}

// fail prints what was thrown and ends the statement.
func (s *Shell) fail(thrown goja.Value, stack []goja.StackFrame) {
	s.realm.Poll()
	s.println(s.diag, s.describe(thrown, stack))
	s.realm.Abort(ErrFailed)
}

// guard runs work until it ends, a signal comes, ctx ends or memory runs short.
// Whatever work throws or panics with is the error.
func (s *Shell) guard(ctx context.Context, work func()) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	finished, watched := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(watched)
		if cause := s.watch(ctx, finished); cause != nil {
			s.realm.Interrupt(cause)
			cancel(cause)
		}
	}()
	defer func() {
		close(finished)
		<-watched
		cancel(nil)
		s.realm.ClearInterrupt()
		switch thrown := recover().(type) {
		case nil:
		case *goja.InterruptedError, *goja.StackOverflowError:
			err = thrown.(error)
		case runtime.Error: // such as an array too long to allocate
			err = fmt.Errorf("InternalError: %w", thrown)
		default:
			err = errors.New("Error: the value that was thrown cannot be printed")
		}
	}()
	s.realm.Context = ctx
	work()
	return nil
}

// watch returns a reason to stop the statement, or nil once it has finished.
func (s *Shell) watch(ctx context.Context, finished <-chan struct{}) error {
	ticker := time.NewTicker(memoryCheckInterval)
	defer ticker.Stop()
	limit := heapBytes() + memoryLimit()
	for {
		select {
		case <-finished:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-s.interrupts:
			return ErrInterrupted
		case <-ticker.C:
			if heapBytes() > limit {
				if runtime.GC(); heapBytes() > limit {
					return errMemory
				}
			}
		}
	}
}

// memoryLimit returns how much one statement may add to the heap.
func memoryLimit() uint64 {
	if limit := debug.SetMemoryLimit(-1); limit != math.MaxInt64 {
		return uint64(limit)
	}
	return defaultMemoryLimit
}

func heapBytes() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// settled returns the value of a promise that has one, and any other value as it is.
func settled(v goja.Value) goja.Value {
	if v.ExportType() != reflect.TypeFor[*goja.Promise]() {
		return v
	}
	if p := v.Export().(*goja.Promise); p.State() == goja.PromiseStateFulfilled {
		return p.Result()
	}
	return goja.Undefined()
}
