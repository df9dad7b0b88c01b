package query

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
)

// Same reports whether two conditions differ at most in order, repetition and
// spelling. It cannot tell for OpOther, and says no.
func (c Condition) Same(other Condition) bool {
	c, other = c.unwrapped(), other.unwrapped()
	if c.Op != other.Op || c.Path != other.Path {
		return false
	}
	switch c.Op {
	case OpOther:
		return false
	case OpAnd, OpOr, OpNone, OpElemMatch:
		return covers(c.Children, other.Children) && covers(other.Children, c.Children)
	case OpExists:
		return true
	case OpIn:
		return slices.EqualFunc(members(c.Value), members(other.Value), sortkey.Equal)
	case OpType:
		return slices.Equal(c.Types(), other.Types())
	}
	return sortkey.Equal(c.Value, other.Value)
}

// unwrapped returns an $in of one value as an equality.
func (c Condition) unwrapped() Condition {
	if c.Op == OpIn && c.Value.Doc().Len() == 1 {
		if only := c.Value.Doc().First().Value; only.Type != rawbson.TypeRegex {
			return Condition{Op: OpEq, Path: c.Path, Value: only}
		}
	}
	return c
}

func covers(all, some []Condition) bool {
	return !slices.ContainsFunc(some, func(c Condition) bool { return !slices.ContainsFunc(all, c.Same) })
}

// members returns the distinct elements of an array, in order.
func members(array rawbson.Value) []rawbson.Value {
	values := array.Doc().Values()
	slices.SortFunc(values, sortkey.Compare)
	return slices.CompactFunc(values, sortkey.Equal)
}
