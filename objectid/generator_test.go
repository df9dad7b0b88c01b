package objectid_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/dozen/dozen/objectid"
)

const (
	counterValues = 1 << 24
	newYear       = 1704067200 // 2024-01-01, or 65920080

	// nearWraps is a seed whose counter soon wraps, and carries through two more bytes.
	nearWraps = 0xaabbcc_ffff_fffff0
)

func frozen() time.Time { return time.Unix(newYear, 0) }

// readings returns a clock that gives these seconds in turn, and then stays at the last.
func readings(seconds ...int64) func() time.Time {
	return func() time.Time {
		now := seconds[0]
		if len(seconds) > 1 {
			seconds = seconds[1:]
		}
		return time.Unix(now, 0)
	}
}

func entropy(seeds ...uint64) io.Reader {
	var b []byte
	for _, seed := range seeds {
		b = binary.BigEndian.AppendUint64(b, seed)
	}
	return bytes.NewReader(b)
}

func newGenerator(t *testing.T, now func() time.Time, seeds ...uint64) *objectid.Generator {
	t.Helper()
	g, err := objectid.NewGenerator(now, entropy(seeds...))
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func sequence(id objectid.ID) uint64 { return binary.BigEndian.Uint64(id[4:]) }

// A bitmap is a set of numbers, for proofs over more ids than a map should hold.
type bitmap []uint64

func (b bitmap) add(n uint64) { b[n/64] |= 1 << (n % 64) }

// countUnion returns how many numbers are in any of the sets.
func countUnion(sets ...bitmap) (n int) {
	for i := range sets[0] {
		var word uint64
		for _, set := range sets {
			word |= set[i]
		}
		n += bits.OnesCount64(word)
	}
	return n
}

func TestNewReadsTheExactTime(t *testing.T) {
	var zero objectid.Generator
	for _, newID := range []func() objectid.ID{objectid.New, zero.New} {
		before := time.Now().Truncate(time.Second)
		first, second := newID(), newID()
		at := first.Time()
		if at.Before(before) || at.After(time.Now()) || first.Compare(second) >= 0 || sequence(first) == 0 {
			t.Errorf("got %v, of %v, and then %v", first, at, second)
		}
	}
}

// The goroutines make more ids in one second than the counter has values.
func TestNoRepeatsFromManyGoroutines(t *testing.T) {
	t.Parallel()
	const workers, batch = 8, 100
	const rounds = proofSize/workers/batch + 100
	const total = workers * rounds * batch
	g := newGenerator(t, frozen, nearWraps)
	seen := make([]bitmap, workers)
	var wg sync.WaitGroup
	for w := range seen {
		seen[w] = make(bitmap, total/64+1)
		wg.Go(func() {
			var last objectid.ID
			ids := make([]objectid.ID, batch)
			for range rounds {
				ids[0] = g.New()
				g.Fill(ids[1 : batch-1])
				ids[batch-1], _ = g.NewAt(frozen()) // an error would leave a zero id, which fails below
				for _, id := range ids {
					if last.Compare(id) >= 0 {
						t.Errorf("%v follows %v", id, last)
						return
					}
					seen[w].add(sequence(id) - nearWraps)
					last = id
				}
			}
		})
	}
	wg.Wait()
	if n := countUnion(seen...); n != total {
		t.Errorf("%d different ids among %d", n, total)
	}
}

func TestNewAtDoesNotRepeatWhenTheCounterComesRound(t *testing.T) {
	t.Parallel()
	var last objectid.ID
	for range proofSize + 100 {
		id, err := objectid.NewAt(frozen())
		if err != nil || last.Compare(id) >= 0 { // ascending is not promised, but proves that none repeats
			t.Fatalf("%v follows %v; %v", id, last, err)
		}
		last = id
	}
}

// FuzzFill holds Fill to its plain twin, a loop over New.
func FuzzFill(f *testing.F) {
	f.Add(uint64(nearWraps), uint8(40))
	f.Add(uint64(1<<64-3), uint8(9))
	f.Add(uint64(0), uint8(0))
	f.Fuzz(func(t *testing.T, seed uint64, n uint8) {
		batched, plain := newGenerator(t, frozen, seed), newGenerator(t, frozen, seed)
		got := make([]objectid.ID, n)
		batched.Fill(got)
		got = append(got, batched.New())
		for i, id := range got {
			if want := plain.New(); id != want {
				t.Fatalf("id %d is %v, want %v", i, id, want)
			}
		}
		if !slices.IsSortedFunc(got, objectid.ID.Compare) {
			t.Errorf("the ids do not ascend: %v", got)
		}
	})
}

func TestClockSteps(t *testing.T) {
	const end = 1<<32 - 1
	for name, c := range map[string]struct{ clock, want []int64 }{
		"forward":           {[]int64{100, 101, 5000}, []int64{100, 101, 5000}},
		"back by ten":       {[]int64{100, 90, 99, 101}, []int64{100, 100, 100, 101}},
		"back by eleven":    {[]int64{100, 89}, []int64{100, 89, 89}},
		"a stale reading":   {[]int64{100, 50, 100, 101}, []int64{100, 100, 101}},
		"before 1970":       {[]int64{-1, -1 << 40, 1}, []int64{0, 0, 1}},
		"after 2106":        {[]int64{end, end + 1, 1 << 40}, []int64{end, end, end}},
		"back from far off": {[]int64{1 << 40, newYear}, []int64{end, newYear}},
	} {
		g := newGenerator(t, readings(c.clock...), 0)
		for i, want := range c.want {
			if id := g.New(); id.Time().Unix() != want || sequence(id) != uint64(i) {
				t.Errorf("%s: id %d is %v, want second %d", name, i, id, want)
			}
		}
	}
}

func TestNewAtLeavesTheClockAlone(t *testing.T) {
	g := newGenerator(t, frozen, 0)
	if _, err := g.NewAt(frozen().Add(5 * time.Second)); err != nil {
		t.Fatal(err)
	}
	if id := g.New(); !id.Time().Equal(frozen()) {
		t.Errorf("New is dated %v", id.Time())
	}
}

func TestReseed(t *testing.T) {
	g := newGenerator(t, frozen, 1, nearWraps)
	if err := g.Reseed(); err != nil || sequence(g.New()) != nearWraps {
		t.Errorf("the second seed was not used: %v", err)
	}
	if err := g.Reseed(); !errors.Is(err, io.EOF) || sequence(g.New()) != nearWraps+1 {
		t.Errorf("without entropy the generator must fail and go on: %v", err)
	}
	if _, err := objectid.NewGenerator(nil, bytes.NewReader([]byte{1})); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("with short entropy: %v", err)
	}

	before := objectid.Decode(objectid.New())
	objectid.Reseed()
	if after := objectid.Decode(objectid.New()); after.Random == before.Random {
		t.Errorf("the random value is still %x", after.Random)
	}
}

func TestProcessesDrawDifferentValues(t *testing.T) {
	const child, processes = "OBJECTID_TEST_CHILD", 50
	if os.Getenv(child) != "" {
		fmt.Println(objectid.New())
		return
	}
	t.Parallel()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	seen := map[[5]byte]bool{}
	for range processes {
		cmd := exec.CommandContext(t.Context(), self, "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), child+"=1", "GORACE=atexit_sleep_ms=0")
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		line, _, _ := bytes.Cut(out, []byte("\n"))
		seen[objectid.Decode(objectid.MustParse(string(line))).Random] = true
	}
	if len(seen) != processes {
		t.Errorf("%d processes drew %d different values", processes, len(seen))
	}
}
