package plan

import "github.com/dozen/dozen/internal/bsonx/rawbson"

// takesEveryEntry reports whether each entry in the ranges of a is that of another candidate.
func (a *access) takesEveryEntry() bool {
	return a.source == nil && a.later == nil && a.cellTests == nil && a.reading.tests == nil && !a.repeats()
}

// Skip drops up to n documents, and returns how many. If the entries are just those of
// the matching documents, it does not look at them.
func (f *fetcher) Skip(n int64) (skipped int64, err error) {
	p := f.plan
	if len(f.route) == 1 && f.route.isExact() && f.route[0].parts == nil && p.Distinct == "" &&
		len(f.batch.slots) == 0 && len(f.pending) > 0 {
		skipped, err = f.passEntries(n)
		p.matched += skipped
		if p.scansCollection(f.route[0]) {
			p.docsExamined += skipped
		}
		return skipped, err
	}
	return rawbson.SkipEach(f, n)
}

// passEntries moves past up to n entries of a route with one plain access, and returns how many.
func (f *fetcher) passEntries(n int64) (int64, error) {
	a := f.route[0]
	if f.entries == nil {
		f.open(a)
	}
	begun := f.walker.begun
	passed, err := f.walker.pass(n)
	a.keysExamined += passed
	f.work += int64(f.walker.begun-begun) * seekCost
	if passed == n || err != nil {
		return passed, err
	}
	f.done = true
	return passed, f.finishAccess()
}

// toSkip returns how many of the next matches are sure to be skipped unread.
func (f *fetcher) toSkip() int64 {
	if f.sorted {
		return 0
	}
	return f.plan.Skip - f.plan.matched
}
