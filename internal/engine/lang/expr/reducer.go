package expr

import (
	"bytes"
	"math"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/number"
)

// A reducer makes one value out of many: those of a group's documents, of an
// operator's operands or of an array's elements.
type reducer interface {
	add(v value) error // copies what it keeps
	result() (value, error)
	size() int // of what it keeps, in bytes
}

// reducerOf returns what makes the reducer of an accumulator with a plain argument.
func reducerOf(op string, order *collation.Collation) func() reducer {
	switch op {
	case "$sum":
		return func() reducer { return new(sum) }
	case "$avg":
		return func() reducer { return new(average) }
	case "$stdDevPop":
		return func() reducer { return new(deviation) }
	case "$stdDevSamp":
		return func() reducer { return &deviation{lostFreedom: 1} }
	case "$min":
		return func() reducer { return &extreme{direction: -1, order: order} }
	case "$max":
		return func() reducer { return &extreme{direction: 1, order: order} }
	case "$first", "$last": // The first is the last of one; see [reduction].
		return func() reducer { return new(last) }
	case "$push":
		return func() reducer { return new(list) }
	case "$addToSet":
		return func() reducer { return &distinct{seen: map[string]struct{}{}, order: order} }
	case "$mergeObjects":
		return func() reducer { return &merger{inGroup: true} }
	}
	return nil
}

// reduce returns the function that reduces its operands, or the elements of a lone array.
func reduce(create func() reducer) function {
	return func(args []value) (value, error) {
		if len(args) == 1 && isArray(args[0]) {
			args = args[0].Doc().Values()
		}
		s := create()
		for _, v := range args {
			if err := s.add(v); err != nil {
				return value{}, err
			}
		}
		return s.result()
	}
}

type sum struct {
	total number.Sum
	count int64
}

func (s *sum) result() (value, error) { return s.total.Total(), nil }
func (s *sum) size() int              { return 0 }

func (s *sum) add(v value) error {
	if v.IsNumber() {
		s.total.Add(v)
		s.count++
	}
	return nil
}

type average struct{ sum }

func (a *average) result() (value, error) {
	if a.count == 0 {
		return null()
	}
	return number.Divide(a.total.Total(), rawbson.Int64(a.count)), nil
}

// A deviation is computed in one pass by Welford's method.
type deviation struct {
	count, mean, squares float64
	lostFreedom          float64 // 1 for a sample
}

func (d *deviation) size() int { return 0 }

func (d *deviation) add(v value) error {
	if x, ok := v.AsFloat64(); ok {
		d.count++
		if delta := x - d.mean; delta != 0 {
			d.mean += delta / d.count
			d.squares += float64(delta * (x - d.mean)) // The conversion forbids a fused multiply-add.
		}
	}
	return nil
}

func (d *deviation) result() (value, error) {
	if d.count <= d.lostFreedom {
		return null()
	}
	return rawbson.Double(math.Sqrt(d.squares / (d.count - d.lostFreedom))), nil
}

// last keeps a copy of the latest value, reusing its memory.
type last struct{ kept value }

func (l *last) result() (value, error) { return l.kept.Clone().OrNull(), nil }
func (l *last) size() int              { return cap(l.kept.Data) }

func (l *last) add(v value) error {
	l.kept = value{Type: v.Type, Data: append(l.kept.Data[:0], v.Data...)}
	return nil
}

type extreme struct {
	last
	order       *collation.Collation
	direction   int
	firstOfTies bool // of 1 and 1.0, mongod's expressions keep the first and its groups the last
}

// extremeOperand parses the expression $min, with the direction -1, or $max.
func extremeOperand(direction int) parser {
	return collated(func(order *collation.Collation) parser {
		return reordered(reduce(func() reducer {
			return &extreme{order: order, direction: direction, firstOfTies: true}
		}))
	})
}

func (e *extreme) add(v value) error {
	if v.Nullish() {
		return nil
	}
	lead := e.order.Compare(v, e.kept) * e.direction
	if !e.kept.Missing() && (lead < 0 || lead == 0 && e.firstOfTies) {
		return nil
	}
	return e.last.add(v)
}

// A list keeps values end to end, each after its type.
type list struct {
	data []byte
	ends []int32
}

func (l *list) size() int { return cap(l.data) + 4*cap(l.ends) }

func (l *list) add(v value) error {
	if v.Missing() {
		return nil
	}
	if err := checkSize(len(l.data) + len(v.Data)); err != nil {
		return err
	}
	l.data = append(append(l.data, byte(v.Type)), v.Data...)
	l.ends = append(l.ends, int32(len(l.data)))
	return nil
}

func (l *list) result() (value, error) {
	b, start := newArray(), int32(0)
	for _, end := range l.ends {
		b.push(value{Type: rawbson.Type(l.data[start]), Data: l.data[start+1 : end]})
		start = end
	}
	return b.finish()
}

type distinct struct {
	list
	order    *collation.Collation
	seen     map[string]struct{} // by sort key
	key      []byte
	keysSize int
}

func (d *distinct) size() int { return d.list.size() + d.keysSize }

func (d *distinct) add(v value) error {
	d.key = d.order.AppendKey(d.key[:0], v)
	if _, ok := d.seen[string(d.key)]; ok || v.Missing() {
		return nil
	}
	d.seen[string(d.key)] = struct{}{}
	d.keysSize += len(d.key) + keptValueSize
	return d.list.add(v)
}

type merger struct {
	fieldList
	bytes   int
	inGroup bool // mongod has another error there
}

func (m *merger) result() (value, error) { return m.document() }
func (m *merger) size() int              { return m.bytes + len(m.fields)*keptValueSize }

func (m *merger) add(v value) error {
	switch {
	case v.Nullish():
		return nil
	case !isDocument(v) && m.inGroup:
		return mongoerr.New(mongoerr.MergeObjectsAccumulatorNotObject, "$mergeObjects only supports objects")
	case !isDocument(v):
		return mongoerr.New(mongoerr.MergeObjectsNotObject,
			"$mergeObjects requires object inputs, but input %s is of type %s", Describe(v), v.Type)
	}
	for it := v.Doc().Iter(); it.Next(); {
		field := m.slot(it.Name)
		if field.Missing() {
			field.Name = bytes.Clone(it.Name)
			m.bytes += len(it.Name)
		}
		m.bytes += len(it.Data) - len(field.Data)
		field.Value = it.Clone()
	}
	return checkSize(m.bytes)
}
