package update

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
)

// A push is $push with its modifiers.
type push struct {
	values   []rawbson.Value
	position int64 // from the end if negative
	slice    int64 // how many to keep, from the end if negative
	compare  func(a, b rawbson.Value) int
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
		p.compare, err = parseOrder(v)
	default:
		return badValue("Unrecognized clause in $push: %s", name)
	}
	return err
}

func (p *push) apply(w *writer, old, _ rawbson.Value) (rawbson.Value, error) {
	if !old.Missing() && old.Type != rawbson.TypeArray {
		return old, badValue("The field '%s' must be an array but is of type %s in document {%s}", w.dotted(), old.Type, w.identity())
	}
	w.rewrote = len(p.values) > 0 || p.compare != nil && !old.Missing() && !old.Doc().IsEmpty()
	if p.position == math.MaxInt64 && p.slice == math.MaxInt64 && p.compare == nil {
		return w.array(old.Doc(), p.values)
	}
	values := old.Doc().Values()
	values = slices.Insert(values, clamp(p.position, len(values)), p.values...)
	if err := p.sort(w, values); err != nil {
		return old, err
	}
	if cut := clamp(p.slice, len(values)); p.slice < 0 {
		values = values[cut:]
	} else {
		values = values[:cut]
	}
	return w.array(nil, values)
}

func (p *push) sort(w *writer, values []rawbson.Value) (err error) {
	if p.compare == nil {
		return nil
	}
	slices.SortStableFunc(values, func(a, b rawbson.Value) int {
		if err = cmp.Or(err, w.check.Check()); err != nil {
			return 0
		}
		return p.compare(a, b)
	})
	return err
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

func parseDirection(v rawbson.Value) (direction int, ok bool) {
	n, _ := v.AsInt64()
	return int(n), n == 1 || n == -1
}

// parseOrder parses $sort. Unlike a query's sort, it takes an array as one value.
func parseOrder(spec rawbson.Value) (func(a, b rawbson.Value) int, error) {
	switch direction, ok := parseDirection(spec); {
	case ok:
		return func(a, b rawbson.Value) int { return direction * sortkey.Compare(a, b) }, nil
	case spec.IsNumber():
		return nil, badValue("The $sort element value must be either 1 or -1")
	case spec.Type != rawbson.TypeDocument:
		return nil, badValue("The $sort is invalid: use 1/-1 to sort the whole element, or {field:1/-1} to sort embedded fields")
	case spec.Doc().IsEmpty():
		return nil, badValue("The sort pattern is empty when it should be a set of fields.")
	}
	var order fieldOrder
	for it := spec.Doc().Iter(); it.Next(); {
		parts := strings.Split(string(it.Name), ".")
		direction, ok := parseDirection(it.Value)
		switch {
		case !ok:
			return nil, badValue("The sort element value must be either 1 or -1")
		case len(it.Name) == 0:
			return nil, badValue("The sort field cannot be empty")
		case slices.Contains(parts, ""):
			return nil, badValue("The sort field is a dotted field but has an empty part: %s", it.Name)
		}
		order = append(order, orderKey{parts, direction})
	}
	return order.compare, nil
}

type fieldOrder []orderKey

type orderKey struct {
	parts     []string
	direction int
}

func (order fieldOrder) compare(a, b rawbson.Value) int {
	for _, key := range order {
		if c := sortkey.Compare(key.of(a), key.of(b)); c != 0 {
			return key.direction * c
		}
	}
	return 0
}

// of returns the key's value in an element, or null if it has none.
func (key orderKey) of(v rawbson.Value) rawbson.Value {
	for i, part := range key.parts {
		if v.Type != rawbson.TypeDocument && (v.Type != rawbson.TypeArray || i == 0) {
			return rawbson.Null()
		}
		v = v.Doc().Get(part)
	}
	return v.OrNull()
}
