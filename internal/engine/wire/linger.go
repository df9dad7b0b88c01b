package wire

import "time"

const (
	// lingerTime is how long a connection looks for its client's next message before it goes to sleep.
	lingerTime = 100 * time.Microsecond
	// aloneAfter is after how many messages in a row a client counts as the only one.
	aloneAfter = 64
	// maxLingerPause is after how many messages it tries again, if that has been in vain several times.
	maxLingerPause = 256
)

// A lingerer spares a client that sends one command after another the time that it takes to wake
// a sleeping core, which is a tenth of a small command's round trip. That costs CPU time. So it
// is only for a client that has the server to itself, and has lately been quick.
type lingerer struct {
	streak         int // of its messages, with none of another connection between
	pause, skipped int // messages
}

// linger returns when the next message has begun to arrive, or is not worth waiting for awake.
func (c *conn) linger() {
	l := &c.lingerer
	l.streak++
	if c.server.lastAnswered.Swap(c) != c {
		l.streak = 0
	}
	if l.streak < aloneAfter || c.reader.Buffered() > 0 {
		return
	}
	if l.skipped < l.pause {
		l.skipped++
		return
	}
	l.skipped = 0
	if pollBriefly(c.socket) {
		l.pause /= 2
	} else {
		l.pause = min(2*l.pause+1, maxLingerPause)
	}
}
