package storage_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

func (r *rig) survivesKill(t *testing.T, mem *vfs.MemFS) {
	t.Helper()
	got, err := recovered(killed(t, mem).restore(t))
	check(t, err)
	if want := r.mustState(t); got != want {
		t.Fatalf("after a kill the store has %q, want %q", got, want)
	}
}

// The sizes step by one byte over those that end a record near the end of the log's first block.
func TestShortcutAtTheEndOfABlock(t *testing.T) {
	const logBlock = 32 << 10
	var taken, missed int
	for size := logBlock - 290; size < logBlock-190; size++ {
		mem := vfs.NewCrashableMem()
		r := newRig(t, mem)
		r.do(t, `{"create":"c"}`)
		before := r.store.Early()
		if r.insert(t, "c", 0, 1, size); r.store.Early() > before {
			taken++
		} else {
			missed++
		}
		r.insert(t, "c", 1, 2, 0)
		r.survivesKill(t, mem)
		check(t, r.close())
	}
	if taken < 20 || missed < 20 {
		t.Errorf("the shortcut was taken %d times and missed %d times; the sizes must straddle the block's end", taken, missed)
	}
}

func TestShortcutBesideOtherWritersAndNewLogs(t *testing.T) {
	mem := vfs.NewCrashableMem()
	r := newRig(t, mem)
	const writes = 40
	for round := range 12 {
		var wg sync.WaitGroup
		for writer := range 1 + round%3 {
			rng := rand.New(rand.NewPCG(uint64(round), uint64(writer)))
			wg.Go(func() {
				name := fmt.Sprint("c", writer)
				for id := round * writes; id < (round+1)*writes; id++ {
					_, err := r.run(insertion(name, id, id+1, rng.IntN(1<<rng.IntN(17))))
					if err == nil && id%7 == 0 { // The first statement is committed without a sync.
						const statement = `{"q":{"_id":%[2]d},"u":{"$inc":{"n":1}}}`
						_, err = r.try(`{"update":%[1]q,"updates":[`+statement+`,`+statement+`]}`, name, id)
					}
					if err != nil {
						t.Error(err)
					}
				}
			})
		}
		for range round % 4 {
			check(t, r.flush())
		}
		wg.Wait()
		r.survivesKill(t, mem)
	}
}

func TestShortcutNoticesALogThatTookAnotherCourse(t *testing.T) {
	r := newRig(t, vfs.NewMem())
	r.insert(t, "c", 0, 1, 0)
	check(t, r.flush())
	check(t, r.store.Pebble().LogData([]byte("behind the shortcut's back"), pebble.NoSync))
	r.insert(t, "c", 1, 2, 0)
	if _, err := r.run(insertion("c", 2, 3, 64<<10)); err == nil || !strings.Contains(err.Error(), "took another course") {
		t.Errorf("got %v, want the store to stop", err)
	}
}
