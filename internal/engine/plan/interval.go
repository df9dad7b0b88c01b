package plan

import (
	"bytes"
	"cmp"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
)

// An extent says which keys a value stands for.
type extent uint8

const (
	oneValue     extent = iota
	stringPrefix        // all strings that start with the value
	typeClass           // all values that sort with the value's type
)

// The sides of an edge.
const (
	before = -1
	after  = 1
)

// An edge is a place in the order of keys, just before or just after those that a value stands for.
// It points to the value and holds no key, because a filter may have a million of them.
type edge struct {
	value  *rawbson.Value
	extent extent
	side   int8
}

func (e edge) compare(other edge) int {
	if e.extent == oneValue && other.extent == oneValue {
		return cmp.Or(sortkey.Compare(*e.value, *other.value), cmp.Compare(e.side, other.side))
	}
	outer, inner := e.encloses(other), other.encloses(e)
	switch {
	case outer && inner:
		return cmp.Compare(e.side, other.side)
	case outer:
		return int(e.side)
	case inner:
		return -int(other.side)
	}
	return sortkey.Compare(*e.value, *other.value)
}

// encloses reports whether e is a prefix or a class that stands for all the keys that other does.
func (e edge) encloses(other edge) bool {
	if e.extent == oneValue || sortkey.ClassOf(e.value.Type) != sortkey.ClassOf(other.value.Type) {
		return false
	}
	return e.extent == typeClass ||
		other.extent != typeClass && bytes.HasPrefix(other.value.TextBytes(), e.value.TextBytes())
}

// appendKey appends the least key that is not before the edge in an index of the given direction.
func (e edge) appendKey(dst []byte, descending bool) []byte {
	start := len(dst)
	switch e.extent {
	case oneValue:
		dst = sortkey.Append(dst, *e.value)
	case stringPrefix:
		dst = sortkey.AppendStringPrefix(dst, e.value.TextBytes())
	case typeClass:
		dst = append(dst, byte(sortkey.ClassOf(e.value.Type)))
	}
	if descending {
		sortkey.Invert(dst[start:])
	}
	if (e.side == after) != descending {
		return successor(dst)
	}
	return dst
}

// successor turns a prefix, in place, into the least key above all that start with it, or nil if there is none.
func successor(prefix []byte) []byte {
	for i := len(prefix) - 1; i >= 0; i-- {
		prefix[i]++
		if prefix[i] != 0 {
			return prefix[:i+1]
		}
	}
	return nil
}

// An interval holds the values of one field between two edges.
type interval struct{ low, high edge }

func around(v *rawbson.Value, x extent) interval {
	return interval{edge{v, x, before}, edge{v, x, after}}
}

func point(v rawbson.Value) interval { return around(&v, oneValue) }

func wholeClass(t rawbson.Type) interval { return around(&rawbson.Value{Type: t}, typeClass) }

func allValues() interval {
	least, greatest := rawbson.Value{Type: rawbson.TypeMinKey}, rawbson.Value{Type: rawbson.TypeMaxKey}
	return interval{point(least).low, point(greatest).high}
}

func (i interval) isEmpty() bool { return i.low.compare(i.high) >= 0 }

// isPoint reports whether an interval that is not empty holds just one value.
func (i interval) isPoint() bool {
	return i.low.extent == oneValue && i.high.extent == oneValue && sortkey.Equal(*i.low.value, *i.high.value)
}
