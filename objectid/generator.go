package objectid

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

// process is the generator behind the package's functions.
var process Generator

// New returns an id dated now. It is greater than every id that New and [Fill]
// have returned in this process; [Generator] lists the two exceptions.
// It is safe for concurrent use, as are Fill, [NewAt] and [Reseed].
func New() (id ID) {
	id.set(process.reserve(1))
	return id
}

// Fill sets every element of ids to a new id, in ascending order. It reads the
// clock once, and so is many times faster than calling [New] for each.
func Fill(ids []ID) { process.Fill(ids) }

// NewAt returns an id dated t that differs from every other id made in this
// process. The error wraps [ErrRange] if no id can be dated t.
func NewAt(t time.Time) (ID, error) { return process.NewAt(t) }

// Reseed draws a new random value and counter for this process. Call it in a
// process restored from a snapshot, which would otherwise make the same ids as
// every other copy of that snapshot.
func Reseed() {
	_ = process.Reseed() // crypto/rand does not fail
}

// A Generator makes ids from its own clock and entropy, for tests and
// simulations. Other code should call [New].
//
// A Generator never repeats an id, because the last eight bytes are one number
// that grows with each id, whatever the time. The ids from New and Fill also
// ascend, with two exceptions: after a reseed, and when the clock steps back by
// more than ten seconds. After a smaller step they keep the last second used
// until the clock catches up.
//
// The zero Generator uses the system's clock and crypto/rand. A Generator is safe
// for concurrent use if its clock is, and must not be copied.
type Generator struct {
	clock   clock
	entropy io.Reader

	sequence atomic.Uint64 // the last eight bytes of the next id
	last     atomic.Uint64 // started plus the last second used; 0 before the first id
	seeded   atomic.Bool
	mu       sync.Mutex // held to seed and to change last
}

const (
	maxStepBack = 10      // seconds
	started     = 1 << 33 // keeps every second further than maxStepBack from an unset last
)

// NewGenerator returns a generator that takes the time from now, and eight bytes
// from entropy here and at each reseed. Nil means the system's clock, or
// crypto/rand. The same times and bytes give the same ids.
//
// Inside a testing/synctest bubble pass time.Now: the system's clock may be read
// in a way that the bubble does not fake.
func NewGenerator(now func() time.Time, entropy io.Reader) (*Generator, error) {
	g := &Generator{clock: now, entropy: entropy}
	if err := g.Reseed(); err != nil {
		return nil, err
	}
	return g, nil
}

// New returns an id dated by g's clock. It cannot fail, so a clock outside the
// years 1970 to 2106 counts as the nearest second that an id can hold.
func (g *Generator) New() (id ID) {
	id.set(g.reserve(1))
	return id
}

// Fill sets every element of ids to a new id, reading the clock once.
func (g *Generator) Fill(ids []ID) {
	seconds, sequence := g.reserve(uint64(len(ids)))
	for len(ids) > 0 {
		// Only the last four bytes change from id to id, until they overflow.
		n := int(min(uint64(len(ids)), 1<<32-uint64(uint32(sequence))))
		fillRun(ids[:n], uint64(seconds)<<32|sequence>>32, uint32(sequence))
		ids, sequence = ids[n:], sequence+uint64(n)
	}
}

// fillRun gives ids the same first eight bytes, and last four that count up from low.
func fillRun(ids []ID, high uint64, low uint32) {
	var first [8]byte
	binary.BigEndian.PutUint64(first[:], high)
	put := func(id *ID, low uint32) {
		*(*[8]byte)(id[:8]) = first
		binary.BigEndian.PutUint32(id[8:], low)
	}
	for ; len(ids) >= 4; ids, low = ids[4:], low+4 { // One at a time, the loop costs as much as the stores.
		put(&ids[0], low)
		put(&ids[1], low+1)
		put(&ids[2], low+2)
		put(&ids[3], low+3)
	}
	for i := range ids {
		put(&ids[i], low+uint32(i))
	}
}

// NewAt returns an id dated t that differs from all of g's other ids.
// The error wraps [ErrRange] if no id can be dated t.
func (g *Generator) NewAt(t time.Time) (id ID, err error) {
	seconds, err := secondsOf(t)
	if err != nil {
		return ID{}, err
	}
	g.ensureSeeded()
	id.set(seconds, g.sequence.Add(1)-1)
	return id, nil
}

// Reseed draws a new random value and counter. From then on g is like another
// process: chance keeps its ids apart from the earlier ones. If the entropy
// fails, g goes on as before.
func (g *Generator) Reseed() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.seed()
}

func (g *Generator) seed() error {
	sequence, err := draw(g.entropy)
	if err != nil {
		return err
	}
	// Leave room for 2^56 ids before the sequence overflows, which would be a step back.
	if sequence>>56 == 0xff {
		sequence &^= 1 << 63
	}
	g.sequence.Store(sequence)
	g.seeded.Store(true)
	return nil
}

// ensureSeeded seeds a zero Generator on its first use.
func (g *Generator) ensureSeeded() {
	if g.seeded.Load() {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.seeded.Load() {
		_ = g.seed() // a zero Generator reads crypto/rand, which does not fail
	}
}

// reserve returns the second and the first sequence for n consecutive ids. Both
// only grow, so a call that starts after another has ended gets greater ids.
func (g *Generator) reserve(n uint64) (seconds uint32, sequence uint64) {
	var now int64
	if g.clock == nil {
		now = systemSeconds()
	} else {
		now = g.clock().Unix()
	}
	last := g.last.Load()
	if last-(started+uint64(now)) > maxStepBack { // or last is behind, and the difference wraps
		last = g.advance(clamp(now))
	}
	return uint32(last), g.sequence.Add(n) - n
}

// advance moves g.last to a time that is later, or much earlier, and returns it.
func (g *Generator) advance(now uint32) uint64 {
	g.ensureSeeded()
	g.mu.Lock()
	defer g.mu.Unlock()
	last, next := g.last.Load(), started+uint64(now)
	if next+maxStepBack < last {
		// The clock may be right, and this goroutine have stalled since it read it.
		next = started + uint64(clamp(g.clock.now().Unix()))
	}
	if next > last || next+maxStepBack < last {
		g.last.Store(next)
		return next
	}
	return last
}

// A clock tells the time. The nil clock is the system's.
type clock func() time.Time

func (c clock) now() time.Time {
	if c == nil {
		return time.Now()
	}
	return c()
}

// clamp returns the nearest second that an id can hold.
func clamp(seconds int64) uint32 { return uint32(min(max(seconds, 0), math.MaxUint32)) }

// draw reads eight bytes from entropy, or from crypto/rand if that is nil.
func draw(entropy io.Reader) (uint64, error) {
	var b [8]byte
	var err error
	if entropy == nil {
		_, err = rand.Read(b[:])
	} else {
		_, err = io.ReadFull(entropy, b[:])
	}
	if err != nil {
		return 0, fmt.Errorf("objectid: read entropy: %w", err)
	}
	return binary.BigEndian.Uint64(b[:]), nil
}
