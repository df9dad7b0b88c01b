package dbapi

import (
	"context"
	"runtime"
	"sync"

	"go.mongodb.org/mongo-driver/v2/mongo"
)

// abandoned gathers the open cursors that no script can reach any more. Scripts
// seldom close one, and a loop over find().next() would use up the server's.
type abandoned struct {
	mu      sync.Mutex
	cursors []*mongo.Cursor
	tracked int // only the script's goroutine counts
}

// collectEvery is how many cursors may be opened without a garbage collection, which a large heap makes rare.
const collectEvery = 1000

// track adds the driver's cursor once c is garbage.
func (a *abandoned) track(c *cursor) {
	if c.open.ID() == 0 {
		return
	}
	a.tracked++
	if a.tracked%collectEvery == 0 {
		runtime.GC()
	}
	runtime.AddCleanup(c, func(open *mongo.Cursor) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.cursors = append(a.cursors, open)
	}, c.open)
}

func (a *abandoned) close(ctx context.Context) {
	a.mu.Lock()
	cursors := a.cursors
	a.cursors = nil
	a.mu.Unlock()
	for _, open := range cursors {
		_ = open.Close(ctx) // if this fails, the server drops the cursor when it has been idle
	}
}
