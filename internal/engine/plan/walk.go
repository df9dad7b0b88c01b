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

// A walker scans the ranges of an access, and leaps over the keys whose later fields are out of bounds.
type walker struct {
	*storage.Scanner
	access *access
	later  [][]storage.Range // access.later, as the bytes of each field alone
}

func newWalker(tx *storage.Tx, a *access) *walker {
	w := &walker{Scanner: tx.Scan(a.index, a.ranges(), a.reverse), access: a}
	for i, b := range a.later {
		var spans []storage.Range
		for _, in := range b.stored(a.index.Fields[len(a.bounds)+i].Descending) {
			spans = append(spans, storage.Range{Start: in.low.appendTo(nil), End: in.high.appendTo(nil)})
		}
		w.later = append(w.later, spans)
	}
	return w
}

func (w *walker) next() (bool, error) {
	for {
		found, wanted, err := w.step()
		if !found || err != nil {
			return false, err
		}
		if w.access.keysExamined++; wanted {
			return true, nil
		}
	}
}

// step reads one key, and reports whether there was one and whether it is within bounds.
func (w *walker) step() (found, wanted bool, err error) {
	if found, err = w.Next(); !found || w.later == nil {
		return found, found, err
	}
	for i, spans := range w.later {
		before, value, err := w.field(len(w.access.bounds) + i)
		if err != nil {
			return false, false, err
		}
		n := sort.Search(len(spans), func(n int) bool { return bytes.Compare(value, spans[n].End) < 0 })
		switch {
		case n < len(spans) && bytes.Compare(value, spans[n].Start) >= 0:
			continue
		case w.access.reverse && n > 0:
			w.SkipTo(slices.Concat(before, spans[n-1].End))
		case !w.access.reverse && n < len(spans):
			w.SkipTo(slices.Concat(before, spans[n].Start))
		default:
			w.skipAll(before)
		}
		return true, false, nil
	}
	return true, true, nil
}

// field returns one field of the current key, and the bytes before it.
func (w *walker) field(n int) (before, value []byte, err error) {
	key, start, end := w.Key(), 0, 0
	for _, f := range w.access.index.Fields[:n+1] {
		size := sortkey.Len(key[end:], f.Descending)
		if size < 0 {
			return nil, nil, mongoerr.New(mongoerr.InternalError, "the index %s has a damaged key; run dozen check", w.access.index.Name)
		}
		start, end = end, end+size
	}
	return key[:start], key[start:end], nil
}

// skipAll leaps over the keys that start with prefix.
func (w *walker) skipAll(prefix []byte) {
	w.SkipTo(edge{prefix: prefix, after: !w.access.reverse}.appendTo(nil))
}

// skipValue leaps over the keys that equal the current one up to and including field n.
// Null is not skipped, since it also stands for a missing field.
func (w *walker) skipValue(n int) error {
	before, value, err := w.field(n)
	if err != nil {
		return err
	}
	class := value[0]
	if w.access.index.Fields[n].Descending {
		class = ^class
	}
	if sortkey.Class(class) != sortkey.ClassNull {
		w.skipAll(slices.Concat(before, value))
	}
	return nil
}

// A merger reads the parts of an access side by side, in the order of the fields after those that tell them apart.
type merger struct {
	access  *access
	lanes   []*lane // those not finished
	current *lane   // nil at the start
}

// A lane is one part, with a copy of its current entry, which must outlast a pause.
type lane struct {
	*walker
	rest, id []byte
}

func newMerger(tx *storage.Tx, a *access) *merger {
	m := &merger{access: a}
	for _, part := range a.parts {
		m.lanes = append(m.lanes, &lane{walker: newWalker(tx, part)})
	}
	return m
}

func (m *merger) next() (bool, error) {
	spent := []*lane{m.current}
	if m.current == nil {
		spent = slices.Clone(m.lanes)
	}
	for _, l := range spent {
		if err := m.advance(l); err != nil {
			return false, err
		}
	}
	if len(m.lanes) == 0 {
		return false, nil
	}
	byRest := func(a, b *lane) int { return bytes.Compare(a.rest, b.rest) }
	if m.access.reverse {
		m.current = slices.MaxFunc(m.lanes, byRest)
	} else {
		m.current = slices.MinFunc(m.lanes, byRest)
	}
	return true, nil
}

func (m *merger) advance(l *lane) error {
	if found, err := l.next(); !found {
		m.lanes = slices.DeleteFunc(m.lanes, func(other *lane) bool { return other == l })
		return errors.Join(err, l.Close())
	}
	before, value, err := l.field(m.access.splitFields - 1)
	if err != nil {
		return err
	}
	id, err := l.ID()
	l.rest, l.id = append(l.rest[:0], l.Key()[len(before)+len(value):]...), append(l.id[:0], id...)
	return err
}

func (m *merger) ID() ([]byte, error) { return m.current.id, nil }

func (m *merger) Close() (err error) {
	for _, l := range m.lanes {
		err = errors.Join(err, l.Close())
	}
	return err
}
