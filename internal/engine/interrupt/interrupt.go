// Package interrupt lets long loops notice that their command should stop, and
// tells a cursor how much memory its streams keep.
package interrupt

import (
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
)

// stride is the number of calls to Check between two looks at the clock.
const stride = 128

// A Checker watches the command that is running on one goroutine. Unlike a
// context it outlives the command: a cursor keeps one, and each getMore points
// it at itself. A nil or zero Checker never interrupts.
type Checker struct {
	ctx      context.Context
	deadline time.Time
	calls    uint
	held     int // see Hold
}

// Reset makes c watch ctx and, unless it is zero, a deadline from maxTimeMS.
func (c *Checker) Reset(ctx context.Context, deadline time.Time) {
	c.ctx, c.deadline, c.calls = ctx, deadline, 0
}

// Check is cheap enough to call for every document or array element. Soon after
// the command is cancelled or out of time, it returns the error for the client.
func (c *Checker) Check() error {
	if c == nil {
		return nil
	}
	c.calls++
	if c.calls%stride != 0 {
		return nil
	}
	return c.checkAtStride()
}

func (c *Checker) checkAtStride() error {
	// The command may run on the thread that was watching the network. Go sets another to that only after
	// 10 ms, or when a goroutine yields. Until then, no other client would be heard.
	if c.calls == 4*stride {
		runtime.Gosched()
	}
	return c.CheckNow()
}

// CheckAfter follows work on size bytes. It is Check, or CheckNow if they are
// enough to make the work slow.
func (c *Checker) CheckAfter(size int) error {
	const slow = 16 << 10
	if size >= slow {
		return c.CheckNow()
	}
	return c.Check()
}

// CheckNow is like Check but always looks, for steps that are slow by themselves.
func (c *Checker) CheckNow() error {
	switch {
	case c == nil || c.ctx == nil:
		return nil
	case c.ctx.Err() != nil:
		return mongoerr.New(mongoerr.Interrupted, "operation was interrupted")
	case !c.deadline.IsZero() && !time.Now().Before(c.deadline):
		return mongoerr.New(mongoerr.MaxTimeMSExpired, "operation exceeded time limit")
	}
	return nil
}

// Sort is slices.SortFunc for a list that may be long. If the command is interrupted, it soon
// returns the error and leaves the items in any order.
func Sort[T any](c *Checker, items []T, compare func(a, b T) int) (err error) {
	slices.SortFunc(items, checked(c, compare, &err))
	return err
}

// SortStable is like [Sort], and keeps equal items in their order.
func SortStable[T any](c *Checker, items []T, compare func(a, b T) int) (err error) {
	slices.SortStableFunc(items, checked(c, compare, &err))
	return err
}

func checked[T any](c *Checker, compare func(a, b T) int, err *error) func(a, b T) int {
	return func(a, b T) int {
		if *err != nil {
			return 0 // Items that are all equal take linear time.
		}
		*err = c.Check()
		return compare(a, b)
	}
}

// Wait calls wait with a context that ends when the command is interrupted, and then is CheckNow.
func (c *Checker) Wait(wait func(context.Context)) error {
	if c == nil || c.ctx == nil {
		wait(context.Background())
		return nil
	}
	ctx := c.ctx
	if !c.deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, c.deadline)
		defer cancel()
	}
	wait(ctx)
	return c.CheckNow()
}

// Hold records that one stream of c's command now keeps size bytes between two
// documents. The stream owns share, which starts at zero, and holds zero bytes
// once it is closed. The sum is what the command's cursor costs while it is idle.
func (c *Checker) Hold(share *int, size int) {
	if c != nil {
		c.held += size - *share
	}
	*share = size
}

// Held returns the sum of what [Checker.Hold] has recorded.
func (c *Checker) Held() int { return c.held }
