package objectid_test

import (
	"errors"
	"os"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dozen/dozen/objectid"
)

func newLegacy(t *testing.T, now func() time.Time, seed uint64) *objectid.LegacyGenerator {
	t.Helper()
	g, err := objectid.NewLegacyGenerator(now, entropy(seed))
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// exhaust takes proofSize ids from several goroutines, and returns how many differ.
func exhaust(t *testing.T, g *objectid.LegacyGenerator) int {
	const workers, batch = 4, 1 << 10
	seen := make([]bitmap, workers)
	var wg sync.WaitGroup
	for w := range seen {
		seen[w] = make(bitmap, counterValues/64)
		wg.Go(func() {
			ids := make([]objectid.ID, batch)
			for range proofSize / workers / batch {
				if err := g.Fill(ids); err != nil {
					t.Error(err)
					return
				}
				for _, id := range ids {
					seen[w].add(sequence(id) % counterValues)
				}
			}
		})
	}
	wg.Wait()
	return countUnion(seen...)
}

func TestLegacyLayout(t *testing.T) {
	ids := make([]objectid.ID, 2)
	if err := newLegacy(t, frozen, counterValues-1).Fill(ids); err != nil {
		t.Fatal(err)
	}
	other, err := newLegacy(t, nil, 7).New()
	if err != nil {
		t.Fatal(err)
	}
	machine := objectid.Decode(other).Machine
	for i, counter := range []uint32{counterValues - 1, 0} {
		p := objectid.Decode(ids[i])
		if !ids[i].Time().Equal(frozen()) || p.Machine != machine || p.Process != uint16(os.Getpid()) ||
			p.Counter != counter {
			t.Errorf("id %d is %v, with parts %+v", i, ids[i], p)
		}
	}
}

func TestLegacyNeverGoesBack(t *testing.T) {
	g := newLegacy(t, readings(1000, 5, 1001), 0)
	for _, want := range []int64{1000, 1000, 1001} {
		if id, err := g.New(); err != nil || id.Time().Unix() != want {
			t.Errorf("got %v, %v; want second %d", id, err, want)
		}
	}
}

func TestLegacyWaitsOnlyForAClockThatWillArrive(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		start, now := time.Now(), time.Now
		g := newLegacy(t, func() time.Time { return now() }, nearWraps)
		if n := exhaust(t, g); n != proofSize {
			t.Fatalf("%d different ids among %d", n, proofSize)
		}
		if proofSize < counterValues {
			t.Skip("using up a second is too slow under the race detector")
		}

		now = func() time.Time { return start }
		if id, err := g.New(); !errors.Is(err, objectid.ErrExhausted) {
			t.Errorf("with a fixed clock: got %v, %v", id, err)
		}
		now = func() time.Time { return time.Now().Add(-time.Hour) }
		if id, err := g.New(); !errors.Is(err, objectid.ErrExhausted) {
			t.Errorf("with a clock an hour behind: got %v, %v", id, err)
		}
		now = time.Now
		id, err := g.New()
		if err != nil || !id.Time().Equal(start.Add(time.Second)) || id.Time().After(time.Now()) {
			t.Errorf("with a running clock: got %v, %v at %v", id.Time(), err, time.Now())
		}
	})
}
