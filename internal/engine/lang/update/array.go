package update

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

func parseAddToSet(f field) (operation, error) {
	values := []rawbson.Value{f.Value}
	if f.Type == rawbson.TypeDocument && string(f.Doc().First().Name) == "$each" {
		switch each := f.Doc().First(); {
		case each.Type != rawbson.TypeArray:
			return nil, mongoerr.New(mongoerr.TypeMismatch, "The argument to $each in $addToSet must be an array but it was of type %s", each.Type)
		case f.Doc().Len() > 1:
			return nil, badValue("Found unexpected fields after $each in $addToSet: %s", f.Value)
		default:
			values = each.Doc().Values()
		}
	}
	set := query.NewSet(slices.Clone(values))
	return func(w *writer, old, _ rawbson.Value) (rawbson.Value, error) {
		if !old.Missing() && old.Type != rawbson.TypeArray {
			return old, badValue("Cannot apply $addToSet to non-array field. Field named '%s' has non-array type %s", w.name(), old.Type)
		}
		present := make([]bool, len(values))
		for it := old.Doc().Iter(); it.Next(); {
			if i, found := set.Find(it.Value); found {
				present[i] = true
			}
		}
		var added []rawbson.Value
		for _, v := range values {
			if i, _ := set.Find(v); !present[i] {
				present[i], added = true, append(added, v)
			}
		}
		return w.array(old.Doc(), added)
	}, nil
}

func parsePop(f field) (operation, error) {
	end, err := query.Integer(f.path, f.Value)
	if err == nil && end != 1 && end != -1 {
		err = failedToParse("$pop expects 1 or -1, found: %d", end)
	}
	return func(w *writer, old, _ rawbson.Value) (rawbson.Value, error) {
		switch {
		case old.Missing():
			return old, w.checkTraversable()
		case old.Type != rawbson.TypeArray:
			return old, mongoerr.New(mongoerr.TypeMismatch, "Path '%s' contains an element of non-array type '%s'", w.dotted(), old.Type)
		}
		doomed := 0
		if end == 1 {
			doomed = old.Doc().Len() - 1
		}
		return w.without(old.Doc(), func(i int, _ rawbson.Value) (bool, error) { return i == doomed, nil })
	}, err
}

// checkTraversable refuses a path that meets an obstacle, for the operators that
// only take elements away.
func (w *writer) checkTraversable() error {
	if w.obstacle.Missing() {
		return nil
	}
	return mongoerr.New(mongoerr.PathNotViable, "Cannot use the part (%s) of (%s) to traverse the element ({%s: %s})",
		w.path[w.obstacleDepth], w.dotted(), w.path[w.obstacleDepth-1], w.obstacle)
}

// without returns an array less the doomed elements, in the scratch space.
func (w *writer) without(array rawbson.Doc, doomed func(int, rawbson.Value) (bool, error)) (rawbson.Value, error) {
	w.scratch.ResetArray()
	for it, i := array.Iter(), 0; it.Next(); i++ {
		drop, err := doomed(i, it.Value)
		if err == nil {
			err = w.check.Check()
		}
		if err != nil {
			return rawbson.Value{}, err
		}
		if !drop {
			w.scratch.Value("", it.Value)
		}
	}
	return rawbson.Array(w.scratch.Doc()), nil
}

// pull returns the operation that removes the elements that match.
func pull(matches func(rawbson.Value) (bool, error)) operation {
	return func(w *writer, old, _ rawbson.Value) (rawbson.Value, error) {
		switch {
		case old.Missing():
			return old, w.checkTraversable()
		case old.Type != rawbson.TypeArray:
			return old, badValue("Cannot apply $pull to a non-array value")
		}
		return w.without(old.Doc(), func(_ int, v rawbson.Value) (bool, error) { return matches(v) })
	}
}

// parsePull takes its operand for a condition on each element, a filter on the
// elements that are documents, or else a value to equal.
func parsePull(f field) (operation, error) {
	isDocument := f.Type == rawbson.TypeDocument
	switch {
	case f.Type == rawbson.TypeRegex || isDocument && query.IsOperator(f.Doc().First().Name):
		const name = "element"
		filter, err := compileElementFilter(rawbson.Field(name, f.Value), f.scope)
		return pull((&arrayFilter{field: name, filter: filter}).match), err
	case isDocument:
		filter, err := compileElementFilter(f.Doc(), f.scope)
		return pull(func(v rawbson.Value) (bool, error) {
			if v.Type != rawbson.TypeDocument {
				return false, nil
			}
			return filter.Match(v.Doc())
		}), err
	}
	return pull(func(v rawbson.Value) (bool, error) { return sortkey.Equal(v, f.Value), nil }), nil
}

func parsePullAll(f field) (operation, error) {
	if f.Type != rawbson.TypeArray {
		return nil, badValue("$pullAll requires an array argument but was given a %s", f.Type)
	}
	set := query.NewSet(f.Doc().Values())
	return pull(func(v rawbson.Value) (bool, error) {
		_, found := set.Find(v)
		return found, nil
	}), nil
}
