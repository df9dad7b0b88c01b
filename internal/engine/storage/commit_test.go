package storage_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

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

func TestCommitsSurviveAKillBesideOtherWritersAndNewLogs(t *testing.T) {
	mem := vfs.NewCrashableMem()
	r := newRig(t, mem)
	const writes = 40
	for round := range byMode(6, 12, 12) {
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
