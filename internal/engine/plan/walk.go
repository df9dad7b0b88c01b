package plan

import (
	"bytes"
	"slices"
	"sort"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/storage"
)

// entries yields the index entries of one access.
type entries interface {
	next() (bool, error)
	// ID returns the id key of the current entry's document.
	ID() ([]byte, error)
	Close() error
}

// A walker scans the ranges of an access, and skips the keys whose later fields are out of bounds.
type walker struct {
	*storage.Scanner
	access  *access
	begun   int // how many of its ranges
	current [1]storage.Range
	recent  []storage.Range // for each later field, the keys of the interval that was looked at last
	target  []byte          // of a leap that is under way, or nil
}

func newWalker(tx *storage.Tx, a *access) *walker {
	return &walker{Scanner: tx.Scan(a.index, nil, a.reverse), access: a, recent: make([]storage.Range, len(a.later))}
}

// canTurnTo reports whether a is a plain scan of the walker's index, in the same direction.
func (w *walker) canTurnTo(a *access) bool {
	return a.index == w.access.index && a.reverse == w.access.reverse && a.source == nil
}

// turnTo makes a walker that has finished go through another access.
func (w *walker) turnTo(a *access) {
	*w = walker{Scanner: w.Scanner, access: a, current: w.current, recent: make([]storage.Range, len(a.later))}
}

// nextKey moves to the next key of the ranges.
func (w *walker) nextKey() (bool, error) {
	for {
		found, err := w.Next()
		switch {
		case found && w.target != nil:
			// A scanner may forget a leap, as when it is paused. What the walker reads must not depend on that.
			if bytes.Compare(w.Key(), w.target) < 0 != w.access.reverse {
				w.SkipTo(w.target)
				continue
			}
			w.target = nil
			return true, nil
		case found || err != nil || !w.nextRange():
			return found, err
		}
	}
}

// nextRange reports whether there is another range, and goes on with it. It makes
// them one at a time, as there may be millions.
func (w *walker) nextRange() bool {
	n, ranges := w.begun, w.access.ranges()
	if n == ranges {
		return false
	}
	if w.access.reverse {
		n = ranges - 1 - n
	}
	w.begun++
	w.current[0] = w.access.keys(n, w.current[0])
	w.Continue(w.current[:])
	return true
}

// pass moves past up to n keys of the ranges, and returns how many.
func (w *walker) pass(n int64) (passed int64, err error) {
	for {
		more, err := w.Skip(n - passed)
		passed += more
		if passed == n || err != nil || !w.nextRange() {
			return passed, err
		}
	}
}

// leapTo leaves out the keys before target, or in reverse target and those after it.
func (w *walker) leapTo(target []byte) {
	w.target = target
	w.SkipTo(target)
}

func (w *walker) next() (bool, error) {
	for {
		found, wanted, err := w.step()
		if !found || err != nil {
			return false, err
		}
		w.access.keysExamined++
		if wanted {
			return true, nil
		}
	}
}

// step reads one key, and reports whether there was one and whether it is within bounds.
func (w *walker) step() (found, wanted bool, err error) {
	found, err = w.nextKey()
	wanted = found
	for i := 0; wanted && i < len(w.recent); i++ {
		wanted, err = w.checkLater(i)
	}
	for i := 0; wanted && i < len(w.access.cellTests); i++ {
		wanted, err = w.access.cellTests[i].passes(w)
	}
	return found && err == nil, wanted, err
}

// checkLater reports whether the ith later field of the current key is within its bounds.
// If not, it skips to where the next such key may be.
func (w *walker) checkLater(i int) (bool, error) {
	a, field := w.access, len(w.access.bounds)+i
	prefix, value, err := w.field(field)
	if err != nil {
		return false, err
	}
	b, recent := a.later[i], &w.recent[i]
	if bytes.Compare(value, recent.Start) >= 0 && bytes.Compare(value, recent.End) < 0 {
		return true, nil
	}
	keys := func(n int) storage.Range {
		recent.Start = recent.Start[:0]
		*recent = b.keys(n, a.index.Fields[field].Descending, *recent)
		return *recent
	}
	n := sort.Search(b.len(), func(n int) bool { return bytes.Compare(value, keys(n).End) < 0 })
	switch {
	case n < b.len() && bytes.Compare(value, keys(n).Start) >= 0:
		return true, nil
	case a.reverse && n > 0:
		w.leapTo(slices.Concat(prefix, keys(n-1).End))
	case !a.reverse && n < b.len():
		w.leapTo(slices.Concat(prefix, keys(n).Start))
	default:
		w.skipAll(prefix)
	}
	return false, nil
}

// field returns one field of the current key, and the bytes before it.
func (w *walker) field(n int) (prefix, value []byte, err error) {
	key, start, end := w.Key(), 0, 0
	for _, f := range w.access.index.Fields[:n+1] {
		size := sortkey.Len(key[end:], f.Descending)
		if size < 0 {
			return nil, nil, mongoerr.New(mongoerr.InternalError,
				"the index %s has a damaged key; run dozen check", w.access.index.Name)
		}
		start, end = end, end+size
	}
	return key[:start], key[start:end], nil
}

// skipAll skips the keys that start with prefix.
func (w *walker) skipAll(prefix []byte) {
	target := bytes.Clone(prefix)
	if !w.access.reverse {
		target = successor(target)
	}
	w.leapTo(target)
}

// skipValue skips the keys that equal the current one up to and including field n.
// Null also stands for a missing field, and undefined for an empty array, so they are skipped only if nulls is set.
func (w *walker) skipValue(n int, nulls bool) error {
	prefix, value, err := w.field(n)
	if err != nil {
		return err
	}
	class := value[0]
	if w.access.index.Fields[n].Descending {
		class = ^class
	}
	if nulls || sortkey.Class(class) != sortkey.ClassNull && sortkey.Class(class) != sortkey.ClassUndefined {
		w.skipAll(w.Key()[:len(prefix)+len(value)])
	}
	return nil
}
