package update

import (
	"cmp"
	"math"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

func parseAddToSet(f field) (operation, error) {
	values := []rawbson.Value{f.Value}
	if f.Type == rawbson.TypeDocument && string(f.Doc().First().Name) == "$each" {
		switch each := f.Doc().First(); {
		case each.Type != rawbson.TypeArray:
			return nil, mongoerr.New(mongoerr.TypeMismatch,
				"The argument to $each in $addToSet must be an array but it was of type %s", each.Type)
		case f.Doc().Len() > 1:
			return nil, badValue("Found unexpected fields after $each in $addToSet: %s", f.Value)
		default:
			values = each.Doc().Values()
		}
	}
	set := query.NewSet(slices.Clone(values), f.scope.Collation())
	return func(w *writer, old, _ rawbson.Value) (rawbson.Value, error) {
		if !old.Missing() && old.Type != rawbson.TypeArray {
			return old, badValue("Cannot apply $addToSet to non-array field. Field named '%s' has non-array type %s",
				w.name(), old.Type)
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
				present[i] = true
				added = append(added, v)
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
			return old, mongoerr.New(mongoerr.TypeMismatch,
				"Path '%s' contains an element of non-array type '%s'", w.dotted(), old.Type)
		}
		popped := 0
		if end == 1 {
			popped = old.Doc().Len() - 1
		}
		return w.without(old.Doc(), func(i int, _ rawbson.Value) (bool, error) { return i == popped, nil })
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

// without returns the elements of an array that do not match, in the scratch space.
func (w *writer) without(array rawbson.Doc, match func(int, rawbson.Value) (bool, error)) (rawbson.Value, error) {
	w.scratch.ResetArray()
	for it, i := array.Iter(), 0; it.Next(); i++ {
		drop, err := match(i, it.Value)
		if err := cmp.Or(err, w.check.Check()); err != nil {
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
	return pull(func(v rawbson.Value) (bool, error) { return f.scope.Collation().Equal(v, f.Value), nil }), nil
}

func parsePullAll(f field) (operation, error) {
	if f.Type != rawbson.TypeArray {
		return nil, badValue("$pullAll requires an array argument but was given a %s", f.Type)
	}
	set := query.NewSet(f.Doc().Values(), f.scope.Collation())
	return pull(func(v rawbson.Value) (bool, error) {
		_, found := set.Find(v)
		return found, nil
	}), nil
}

// A push is $push with its modifiers.
type push struct {
	values   []rawbson.Value
	position int64             // from the end if negative
	slice    int64             // how many to keep, from the end if negative
	order    expr.ElementOrder // nil for no $sort
	scope    *expr.Scope
}

func parsePush(f field) (operation, error) {
	p := &push{position: math.MaxInt64, slice: math.MaxInt64, scope: f.scope}
	if f.Type != rawbson.TypeDocument || f.Doc().Get("$each").Missing() {
		p.values = []rawbson.Value{f.Value}
		return p.apply, nil
	}
	var seen []string
	for it := f.Doc().Iter(); it.Next(); {
		name := string(it.Name)
		if slices.Contains(seen, name) {
			return nil, badValue("Only one %s is supported.", name)
		}
		if err := p.parseClause(name, it.Value); err != nil {
			return nil, err
		}
		seen = append(seen, name)
	}
	return p.apply, nil
}

func (p *push) parseClause(name string, v rawbson.Value) (err error) {
	var ok bool
	switch name {
	case "$each":
		if v.Type != rawbson.TypeArray {
			return badValue("The argument to $each in $push must be an array but it was of type: %s", v.Type)
		}
		p.values = v.Doc().Values()
	case "$slice":
		p.slice, ok = v.AsInt64()
		if !ok {
			return badValue("The value for $slice must be an integer value but was given type: %s", v.Type)
		}
	case "$position":
		p.position, ok = v.AsInt64()
		if !ok {
			return badValue("The value for $position must be an integer value, not of type: %s", v.Type)
		}
	case "$sort":
		p.order, err = expr.ParseElementOrder(v)
	default:
		return badValue("Unrecognized clause in $push: %s", name)
	}
	return err
}

func (p *push) apply(w *writer, old, _ rawbson.Value) (rawbson.Value, error) {
	if !old.Missing() && old.Type != rawbson.TypeArray {
		return old, badValue("The field '%s' must be an array but is of type %s in document {%s}",
			w.dotted(), old.Type, w.identity())
	}
	w.rewrote = len(p.values) > 0 || p.order != nil && !old.Missing() && !old.Doc().IsEmpty()
	if p.order == nil {
		w.kept = p.keeps(old.Doc())
	}
	if p.position == math.MaxInt64 && p.slice == math.MaxInt64 && p.order == nil {
		return w.array(old.Doc(), p.values)
	}
	values := old.Doc().Values()
	values = slices.Insert(values, clamp(p.position, len(values)), p.values...)
	if p.order != nil {
		if err := p.order.Sort(values, p.scope); err != nil {
			return old, err
		}
	}
	if cut := clamp(p.slice, len(values)); p.slice < 0 {
		values = values[cut:]
	} else {
		values = values[:cut]
	}
	return w.array(nil, values)
}

// keeps returns the length of an array to which p, without a sort, does nothing but append. Otherwise it returns 0.
func (p *push) keeps(array rawbson.Doc) int {
	length := array.Len()
	total := int64(length + len(p.values))
	if clamp(p.position, length) < length || -total < p.slice && p.slice < total {
		return 0
	}
	return length
}

// clamp returns the place among length elements that is n from the start, or from
// the end if n is negative.
func clamp(n int64, length int) int {
	if n < 0 {
		return int(max(int64(length)+n, 0))
	}
	return int(min(n, int64(length)))
}

// array returns the elements of first and then the values, in the scratch space.
func (w *writer) array(first rawbson.Doc, values []rawbson.Value) (rawbson.Value, error) {
	if len(w.path) == 1 && w.path[0].name == idrule.Field && w.id.Missing() {
		return rawbson.Value{}, idrule.BecameArray()
	}
	w.scratch.ResetArray()
	w.scratch.Elements(first)
	for _, v := range values {
		w.scratch.Value("", v)
	}
	return rawbson.Array(w.scratch.Doc()), nil
}
