package plan

import (
	"bytes"
	"errors"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

// A merger reads scans side by side, in the wanted order: the parts of an access, or the branches of an $or.
type merger struct {
	sort    []query.SortField // nil for the parts of one access, whose keys compare as they are
	reverse bool              // the greatest rank comes first
	inputs  []*mergeInput     // those not finished
	current *mergeInput       // nil at the start
}

// A mergeInput is one scan, with a copy of its current entry, which must outlast a pause.
type mergeInput struct {
	*walker
	owner          *access // that of the walker, or the one that it is a part of
	key, id, hints []byte
	rank           []byte
}

// merges reports whether a gives the order, from keys that can be compared with those of another index.
func (a *access) merges(sort *query.Sort) bool {
	return a.sorts && a.index.Kind == nil && a.index.Multikey == 0 &&
		every(sort.Fields(), func(s query.SortField) bool { return a.fieldAt(s.Path) >= 0 })
}

// fieldAt returns the position of the index's field with that path, or -1.
func (a *access) fieldAt(path string) int {
	return slices.IndexFunc(a.index.Fields, func(f index.Field) bool { return f.Path == path })
}

func (p *Plan) newMerger(r route) *merger {
	m := &merger{reverse: len(r) == 1 && r[0].reverse}
	if len(r) > 1 {
		m.sort = p.Sort.Fields()
	}
	for _, a := range r {
		scans := a.parts
		if scans == nil {
			scans = []*access{a}
		}
		for _, scan := range scans {
			m.inputs = append(m.inputs, &mergeInput{walker: newWalker(p.tx, scan), owner: a})
		}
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
	byRank := func(a, b *mergeInput) int { return bytes.Compare(a.rank, b.rank) }
	if m.reverse {
		m.current = slices.MaxFunc(m.inputs, byRank)
	} else {
		m.current = slices.MinFunc(m.inputs, byRank)
	}
	return true, nil
}

func (m *merger) advance(in *mergeInput) error {
	if found, err := in.next(); !found {
		m.inputs = slices.DeleteFunc(m.inputs, func(other *mergeInput) bool { return other == in })
		return errors.Join(err, in.Close())
	}
	id, err := in.ID()
	if err != nil {
		return err
	}
	in.key = append(in.key[:0], in.Key()...)
	in.id = append(in.id[:0], id...)
	in.hints = append(in.hints[:0], in.Hints()...)
	if m.sort != nil {
		return in.rankBy(m.sort)
	}
	prefix, value, err := in.field(in.owner.splitFields - 1)
	in.rank = in.key[len(prefix)+len(value):]
	return err
}

// rankBy makes the rank of the current entry from its keys in the sorted fields.
func (in *mergeInput) rankBy(sort []query.SortField) error {
	in.rank = in.rank[:0]
	for _, s := range sort {
		i := in.owner.fieldAt(s.Path)
		_, value, err := in.field(i)
		if err != nil {
			return err
		}
		in.rank = append(in.rank, value...)
		if s.Descending != in.owner.index.Fields[i].Descending {
			sortkey.Invert(in.rank[len(in.rank)-len(value):])
		}
	}
	return nil
}

func (m *merger) ID() ([]byte, error) { return m.current.id, nil }

func (m *merger) Close() (err error) {
	for _, in := range m.inputs {
		err = errors.Join(err, in.Close())
	}
	return err
}
