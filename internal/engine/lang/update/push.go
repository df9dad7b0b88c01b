package update

import (
	"math"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
)

// A push is $push with its modifiers.
type push struct {
	values   []rawbson.Value
	position int64             // from the end if negative
	slice    int64             // how many to keep, from the end if negative
	order    expr.ElementOrder // nil for no $sort
}

func parsePush(f field) (operation, error) {
	p := &push{position: math.MaxInt64, slice: math.MaxInt64}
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
		if p.slice, ok = v.AsInt64(); !ok {
			return badValue("The value for $slice must be an integer value but was given type: %s", v.Type)
		}
	case "$position":
		if p.position, ok = v.AsInt64(); !ok {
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
		return old, badValue("The field '%s' must be an array but is of type %s in document {%s}", w.dotted(), old.Type, w.identity())
	}
	w.rewrote = len(p.values) > 0 || p.order != nil && !old.Missing() && !old.Doc().IsEmpty()
	if p.position == math.MaxInt64 && p.slice == math.MaxInt64 && p.order == nil {
		return w.array(old.Doc(), p.values)
	}
	values := old.Doc().Values()
	values = slices.Insert(values, clamp(p.position, len(values)), p.values...)
	if p.order != nil {
		if err := p.order.Sort(values, w.check); err != nil {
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
