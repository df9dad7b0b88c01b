package plan

import (
	"bytes"
	"errors"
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
}

func newWalker(tx *storage.Tx, a *access) *walker {
	return &walker{Scanner: tx.Scan(a.index, nil, a.reverse), access: a, recent: make([]storage.Range, len(a.later))}
}

// nextKey moves to the next key of the ranges. It makes them one at a time, as there may be millions.
func (w *walker) nextKey() (bool, error) {
	for {
		found, err := w.Next()
		if found || err != nil || w.begun == w.access.ranges() {
			return found, err
		}
		n := w.begun
		if w.access.reverse {
			n = w.access.ranges() - 1 - w.begun
		}
		w.begun++
		w.current[0] = w.access.keys(n, w.current[0])
		w.Continue(w.current[:])
	}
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
		w.SkipTo(slices.Concat(prefix, keys(n-1).End))
	case !a.reverse && n < b.len():
		w.SkipTo(slices.Concat(prefix, keys(n).Start))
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
	if !w.access.reverse {
		prefix = successor(bytes.Clone(prefix))
	}
	w.SkipTo(prefix)
}

// skipValue skips the keys that equal the current one up to and including field n.
// Null is not skipped, since it also stands for a missing field.
func (w *walker) skipValue(n int) error {
	prefix, value, err := w.field(n)
	if err != nil {
		return err
	}
	class := value[0]
	if w.access.index.Fields[n].Descending {
		class = ^class
	}
	if sortkey.Class(class) != sortkey.ClassNull {
		w.skipAll(slices.Concat(prefix, value))
	}
	return nil
}

// A merger reads the parts of an access side by side, in the order of the fields after those that differ.
type merger struct {
	access  *access
	inputs  []*mergeInput // those not finished
	current *mergeInput   // nil at the start
}

// A mergeInput is one part, with a copy of its current entry, which must outlast a pause.
type mergeInput struct {
	*walker
	rest, id []byte
}

func newMerger(tx *storage.Tx, a *access) *merger {
	m := &merger{access: a}
	for _, part := range a.parts {
		m.inputs = append(m.inputs, &mergeInput{walker: newWalker(tx, part)})
	}
	return m
}

func (m *merger) next() (bool, error) {
	spent := []*mergeInput{m.current}
	if m.current == nil {
		spent = slices.Clone(m.inputs)
	}
	for _, in := range spent {
		if err := m.advance(in); err != nil {
			return false, err
		}
	}
	if len(m.inputs) == 0 {
		return false, nil
	}
	byRest := func(a, b *mergeInput) int { return bytes.Compare(a.rest, b.rest) }
	if m.access.reverse {
		m.current = slices.MaxFunc(m.inputs, byRest)
	} else {
		m.current = slices.MinFunc(m.inputs, byRest)
	}
	return true, nil
}

func (m *merger) advance(in *mergeInput) error {
	if found, err := in.next(); !found {
		m.inputs = slices.DeleteFunc(m.inputs, func(other *mergeInput) bool { return other == in })
		return errors.Join(err, in.Close())
	}
	prefix, value, err := in.field(m.access.splitFields - 1)
	if err != nil {
		return err
	}
	id, err := in.ID()
	in.id = append(in.id[:0], id...)
	in.rest = append(in.rest[:0], in.Key()[len(prefix)+len(value):]...)
	return err
}

func (m *merger) ID() ([]byte, error) { return m.current.id, nil }

func (m *merger) Close() (err error) {
	for _, in := range m.inputs {
		err = errors.Join(err, in.Close())
	}
	return err
}
