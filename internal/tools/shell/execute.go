package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/dop251/goja"
)

const (
	defaultMemoryLimit  = 2 << 30
	memoryCheckInterval = 50 * time.Millisecond
	stopTimeout         = time.Second
)

// An uncatchable error ends a statement as an uncaught error does, though nothing could catch it.
type uncatchable string

func (e uncatchable) Error() string { return string(e) }

const errMemory uncatchable = "RangeError: the statement uses too much memory; " +
	"read large results with forEach, or raise GOMEMLIMIT"

// errStuck ends the session, since the statement is still running. Goja cannot
// interrupt a builtin, such as a regular expression that backtracks without end.
var errStuck = errors.New("the statement cannot be stopped, so the shell ends")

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
	if failure, ok := errors.AsType[uncatchable](err); ok {
		fmt.Fprintln(s.diag, failure)
		return ErrFailed
	}
	return err
}

// fail prints what was thrown and ends the statement.
func (s *Shell) fail(thrown goja.Value, stack []goja.StackFrame) {
	s.realm.Poll()
	s.println(s.diag, s.describe(thrown, stack))
	s.realm.Abort(ErrFailed)
}

// guard runs work until it ends, a signal comes, ctx ends or memory runs short.
// Whatever work throws or panics with is the error.
func (s *Shell) guard(ctx context.Context, work func()) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s.realm.Context = ctx
	result := make(chan error, 1)
	go func() {
		defer func() { result <- panicError(recover()) }()
		work()
	}()

	ticker := time.NewTicker(memoryCheckInterval)
	defer ticker.Stop()
	limit, ended := heapBytes()+memoryLimit(), ctx.Done()
	var stoppedAt time.Time
	for {
		var cause error
		select {
		case err := <-result:
			s.realm.ClearInterrupt()
			return cmp.Or(err, context.Cause(ctx))
		case <-ended:
			cause, ended = context.Cause(ctx), nil
		case <-s.interrupts:
			cause = ErrInterrupted
		case <-ticker.C:
			if !heapExceeds(limit) {
				continue
			}
			cause, limit = errMemory, heapBytes()+memoryLimit()
		}
		if stoppedAt.IsZero() {
			stoppedAt, ended = time.Now(), nil
			s.realm.Interrupt(cause)
			cancel(cause)
		} else if time.Since(stoppedAt) > stopTimeout {
			s.stuck = true
			return errStuck
		}
	}
}

func panicError(thrown any) error {
	switch thrown := thrown.(type) {
	case nil:
		return nil
	case *goja.InterruptedError:
		return thrown.Unwrap()
	case *goja.StackOverflowError:
		return uncatchable("RangeError: Maximum call stack size exceeded")
	case runtime.Error: // such as an array too long to allocate
		return uncatchable("InternalError: " + thrown.Error())
	}
	return uncatchable("Error: what was thrown threw again when it was printed")
}

// heapExceeds collects the garbage before it says yes.
func heapExceeds(limit uint64) bool {
	if heapBytes() <= limit {
		return false
	}
	runtime.GC()
	return heapBytes() > limit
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
