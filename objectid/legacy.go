package objectid

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"sync"
	"time"
)

// A LegacyGenerator makes ids in the layout used until 2018: the time, a hash of
// the host's name, the low 16 bits of the process id, and a counter. It is for
// systems that read those parts. Such ids tell where they were made, and collide
// more readily, above all among containers that share a name and a process id.
//
// A LegacyGenerator never repeats an id, and for that never goes back to an
// earlier second. Its counter wraps without a carry, so its ids need not ascend.
// Two in one process differ only in their counters: make one and share it. It
// is safe for concurrent use. Make it with [NewLegacyGenerator].
type LegacyGenerator struct {
	clock  clock
	origin uint64 // machine and process, in their places in an id's sequence

	mu      sync.Mutex
	counter uint64 // only its low 24 bits are used
	last    uint32 // the last second used
	used    int    // how many ids have been dated last
}

// NewLegacyGenerator returns a generator for this host and process. Its arguments
// are those of [NewGenerator]; the entropy chooses where the counter starts.
func NewLegacyGenerator(now func() time.Time, entropy io.Reader) (*LegacyGenerator, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, fmt.Errorf("objectid: name the machine: %w", err)
	}
	counter, err := draw(entropy)
	if err != nil {
		return nil, err
	}
	hash := sha256.Sum256([]byte(host))
	machine := binary.BigEndian.Uint64(hash[:]) >> 40
	origin := machine<<40 | uint64(uint16(os.Getpid()))<<24
	return &LegacyGenerator{clock: now, origin: origin, counter: counter}, nil
}

// New returns an id dated by g's clock. After 2^24 ids in one second it waits for
// the next. The error wraps [ErrExhausted] if that is in vain, because the clock
// stands still or is more than ten seconds behind.
func (g *LegacyGenerator) New() (ID, error) {
	var ids [1]ID
	err := g.Fill(ids[:])
	return ids[0], err
}

// Fill sets every element of ids to a new id, waiting and failing as New does.
// After an error only some of the elements may have been set.
func (g *LegacyGenerator) Fill(ids []ID) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for len(ids) > 0 {
		if now := clamp(g.clock.now().Unix()); now > g.last {
			g.last, g.used = now, 0
		}
		n := min(len(ids), counterValues-g.used)
		if n == 0 && !g.wait() {
			return fmt.Errorf("%w, and the clock does not pass %s",
				ErrExhausted, time.Unix(int64(g.last), 0).UTC().Format(time.RFC3339))
		}
		for i := range ids[:n] {
			ids[i].set(g.last, g.origin|(g.counter+uint64(i))%counterValues)
		}
		g.counter += uint64(n)
		g.used += n
		ids = ids[n:]
	}
	return nil
}

// wait sleeps a little, and reports whether the clock is on its way past g.last.
func (g *LegacyGenerator) wait() bool {
	const nap = 25 * time.Millisecond // longer than the tick of a coarse system clock
	before := g.clock.now()
	time.Sleep(nap)
	after := g.clock.now()
	if clamp(after.Unix()) > g.last {
		return true
	}
	// A clock beyond the last second moves, but never gives a later one.
	behind := int64(g.last) - after.Unix()
	return after.After(before) && 0 <= behind && behind <= maxStepBack
}
