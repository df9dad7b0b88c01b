package audit

import (
	"math/rand/v2"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// maxExamples is how many values a finding shows.
const maxExamples = 3

// A tally counts values and keeps the first few that differ.
type tally struct {
	count    int64
	examples []rawbson.Value
}

func (t *tally) add(v rawbson.Value) {
	t.count++
	if len(t.examples) < maxExamples && !slices.ContainsFunc(t.examples, v.Identical) {
		t.examples = append(t.examples, example(v))
	}
}

// plus returns the tally of the values of both.
func (t tally) plus(other tally) tally {
	return tally{t.count + other.count, slices.Concat(t.examples, other.examples)}
}

// example returns a copy of v to show later, or a stand-in if v is too large to keep.
func example(v rawbson.Value) rawbson.Value {
	const largest = 4096
	if len(v.Data) > largest {
		return rawbson.String("(a large " + v.Type.String() + ")")
	}
	return v.Clone()
}

// A reservoir keeps a uniform sample of the values that it is offered, but for large ones.
type reservoir struct {
	limit   int
	offered uint64
	values  []rawbson.Value
	random  rand.PCG
}

func (r *reservoir) offer(v rawbson.Value) {
	const largest = 512
	if len(v.Data) > largest {
		return
	}
	r.offered++
	if len(r.values) < r.limit {
		r.values = append(r.values, v.Clone())
	} else if i := r.random.Uint64() % r.offered; i < uint64(r.limit) {
		r.values[i] = v.Clone()
	}
}
