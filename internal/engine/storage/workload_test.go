package storage_test

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

// A step changes the store all at once, or not at all.
type step struct {
	run     func(*rig) error
	durable bool // once it returns, it and all before it are on the disk
}

func commandStep(body rawbson.Doc) step {
	return step{
		run: func(r *rig) error {
			_, err := r.run(body)
			return err
		},
		durable: !body.Get("writeConcern").Missing() || !body.Get("fsync").Missing(),
	}
}

func textStep(text string) step { return commandStep(awkward.Doc(text)) }

// mixedSteps has every kind of write. Four flushes in a row start a compaction in the background.
func mixedSteps() []step {
	flush := step{run: (*rig).flush}
	return []step{
		commandStep(insertion("a", 0, 40, 20)),
		textStep(createTwoIndexes),
		textStep(`{"update":"a","updates":[{"q":{"tags":1},"u":{"$push":{"tags":9}},"multi":true}],
			"writeConcern":{"j":true}}`),
		flush,
		textStep(`{"delete":"a","deletes":[{"q":{"tags":4},"limit":0}]}`),
		flush,
		textStep(`{"findAndModify":"a","query":{"_id":77},"update":{"u":"new"},"upsert":true,
			"writeConcern":{"w":"majority"}}`),
		flush,
		textStep(`{"aggregate":"a","pipeline":[{"$match":{"tags":2}},{"$out":"b"}],"cursor":{}}`),
		flush,
		textStep(`{"createIndexes":"b","indexes":[{"key":{"u":-1},"name":"u"}],"writeConcern":{"j":true}}`),
		textStep(`{"renameCollection":"db.b","to":"db.c"}`),
		textStep(`{"aggregate":"a","pipeline":[{"$out":"c"}],"cursor":{},"writeConcern":{"j":true}}`),
		{run: (*rig).reopen, durable: true},
		textStep(`{"dropIndexes":"a","index":"tags"}`),
		commandStep(insertion("d", 0, 30, 200)), // more than a page, so that a crash can tear it
		textStep(`{"renameCollection":"db.d","to":"db.c","dropTarget":true,"writeConcern":{"w":"majority"}}`),
		textStep(`{"compact":"a"}`),
		textStep(`{"drop":"a"}`),
		textStep(`{"fsync":1}`),
		commandStep(insertion("a", 50, 55, 20)),
	}
}

// largeSteps fills the log until Pebble starts another, and builds an index and
// a collection that are too large for one batch.
func largeSteps() []step {
	const padding = 110_000
	return []step{
		commandStep(insertion("large", 0, 5, padding)),
		commandStep(insertion("large", 5, 11, padding)),
		textStep(`{"createIndexes":"large","indexes":[{"key":{"pad":1},"name":"pad"}]}`),
		textStep(`{"aggregate":"large","pipeline":[{"$out":"copy"}],"cursor":{},"writeConcern":{"j":true}}`),
		textStep(`{"dropDatabase":1}`),
	}
}

// A workload is steps, and the state that a store is in after each number of them.
type workload struct {
	steps  []step
	states []string
}

func newWorkload(t *testing.T, steps []step) workload {
	r := newRig(t, vfs.NewMem())
	w := workload{steps: steps, states: []string{r.mustState(t)}}
	for _, s := range steps {
		check(t, s.run(r))
		w.states = append(w.states, r.mustState(t))
	}
	return w
}

// progress counts the steps that have begun, were acknowledged, and were promised to be on the disk.
type progress struct{ begun, acknowledged, durable atomic.Int64 }

// play runs the steps until one fails.
func (w workload) play(r *rig, p *progress) error {
	for _, s := range w.steps {
		p.begun.Add(1)
		if err := s.run(r); err != nil {
			return err
		}
		if n := p.acknowledged.Add(1); s.durable {
			p.durable.Store(n)
		}
	}
	return nil
}

// expect checks that state is the one after at least least and at most most steps.
func (w workload) expect(state string, least, most int64) error {
	if slices.Contains(w.states[least:most+1], state) {
		return nil
	}
	return fmt.Errorf("got the state after %d steps (%s), want that after %d to %d",
		slices.Index(w.states, state), state, least, most)
}

func (w workload) expectRecovered(files vfs.FS, least, most int64) error {
	state, err := recovered(files)
	if err != nil {
		return err
	}
	return w.expect(state, least, most)
}
