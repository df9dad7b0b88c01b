package storage

import "time"

// A courtesy lets a long piece of work offer its core to other threads. Without that, a small command
// that wakes on the same core waits for the system's next tick, which may be 4 ms away.
type courtesy struct{ pausedUntil time.Time }

// offerCore is cheap enough to call every 0.1 ms. It slows its caller by a tenth at most on a machine
// that has other long work, which would keep the core for a whole turn each time.
func (c *courtesy) offerCore() {
	const shortTurn, pauseFactor = time.Millisecond, 10
	start := time.Now()
	if start.Before(c.pausedUntil) {
		return
	}
	yieldThread()
	if waited := time.Since(start); waited > shortTurn {
		c.pausedUntil = start.Add(pauseFactor * waited)
	}
}
