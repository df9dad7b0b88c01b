package window

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/lang/expr"
)

// A sortedState keeps a window's entries in the order of their keys.
type sortedState struct {
	tree *node
	read func(tree *node) value
}

func (s *sortedState) result([]entry) (value, error) { return s.read(s.tree), nil }
func (s *sortedState) size() int                     { return s.tree.len() * nodeSize }

func (s *sortedState) add(window []entry) error {
	s.tree = s.tree.insert(last(window))
	return nil
}

func (s *sortedState) remove(window []entry) {
	s.tree = s.tree.delete(window[0].key, window[0].position)
}

// A bestState is for a window that only grows. It keeps just the entries that are selected,
// and as on mongod a new one takes the place of none that it ties with.
type bestState struct {
	sortedState
	selection *expr.Selection
	bytes     int
}

func (s *bestState) size() int { return s.sortedState.size() + s.bytes }

func (s *bestState) add(window []entry) error {
	e := last(window)
	if n := s.tree.len(); n == s.selection.Limit {
		worst, better := s.tree.at(n-1), -1
		if s.selection.FromEnd {
			worst, better = s.tree.at(0), 1
		}
		if bytes.Compare(e.key, worst.key) != better {
			return nil
		}
		s.bytes -= len(worst.key) + len(worst.input.Data)
		s.tree = s.tree.delete(worst.key, worst.position)
	}
	s.bytes += len(e.key) + len(e.input.Data)
	return s.sortedState.add(window)
}

// compileExtreme compiles $min or $max, as a selection of one.
func compileExtreme(c compiler, op call, s *summary) error {
	var arg rawbson.Builder
	arg.Value("input", op.arg)
	arg.Int32("n", 1)
	selection, err := expr.CompileSelection(op.name+"N", rawbson.Document(arg.Doc()), c.scope, nil)
	selection.Single = true
	s.choose(&selection)
	return err
}

// compileSelection compiles $firstN, $maxN, $top or one of their kin.
func compileSelection(c compiler, op call, s *summary) error {
	selection, err := expr.CompileSelection(op.name, op.arg, c.scope, c.topSorts)
	s.choose(&selection)
	return err
}

func (s *summary) choose(selection *expr.Selection) {
	s.input = selection.Input
	s.admit = func(e *entry, doc rawbson.Doc) (counts bool, err error) {
		switch {
		case selection.SkipNulls && e.input.Nullish():
			return false, nil
		case selection.Key == nil:
			e.key = binary.BigEndian.AppendUint64(nil, uint64(e.position))
		default:
			e.key, err = selection.Key(nil, doc, e.input)
		}
		return true, err
	}
	empty := sortedState{read: func(tree *node) value { return selected(selection, tree) }}
	s.newState = func() state {
		if s.bounds.slides() {
			return new(empty)
		}
		return &bestState{sortedState: empty, selection: selection}
	}
}

func selected(selection *expr.Selection, tree *node) value {
	values := make([]value, min(selection.Limit, tree.len()))
	first := 0
	if selection.FromEnd {
		first = tree.len() - len(values)
	}
	for i := range values {
		values[i] = tree.at(first + i).input.OrNull()
	}
	switch {
	case selection.Single && len(values) == 0:
		return rawbson.Null()
	case selection.Single:
		return values[0]
	case selection.Reversed:
		slices.Reverse(values)
	}
	return rawbson.ArrayOf(values...)
}

func compileAddToSet(c compiler, op call, s *summary) (err error) {
	s.input, err = expr.Compile(op.arg, c.scope)
	if err != nil {
		return err
	}
	if !s.bounds.slides() {
		return c.accumulate(op.name, s)
	}
	s.admit = func(e *entry, _ rawbson.Doc) (bool, error) {
		e.key = c.scope.Collation().AppendKey(nil, e.input)
		return !e.input.Missing(), nil
	}
	s.newState = func() state { return &sortedState{read: distinct} }
	return nil
}

// distinct returns an array of the earliest input with each key.
func distinct(tree *node) value {
	var values []value
	for n := tree.after(nil); n != nil; n = tree.after(n.key) {
		values = append(values, n.input)
	}
	return rawbson.ArrayOf(values...)
}

// compilePercentiles compiles $percentile or $median, which are exact, by nearest rank.
func compilePercentiles(c compiler, op call, s *summary) error {
	input, ranks, err := expr.CompilePercentiles(op.name, op.arg, c.scope)
	s.input = input
	s.admit = func(e *entry, _ rawbson.Doc) (bool, error) {
		x, isNumber := e.input.AsFloat64()
		e.input = rawbson.Double(x)
		e.key = sortkey.Append(nil, e.input)
		return isNumber && !math.IsNaN(x), nil
	}
	read := func(tree *node) value {
		values := make([]value, len(ranks))
		for i, rank := range ranks {
			values[i] = rawbson.Null()
			if n := tree.len(); n > 0 {
				values[i] = tree.at(expr.NearestRank(rank, n)).input
			}
		}
		if op.name == "$median" {
			return values[0]
		}
		return rawbson.ArrayOf(values...)
	}
	s.newState = func() state { return &sortedState{read: read} }
	return err
}
