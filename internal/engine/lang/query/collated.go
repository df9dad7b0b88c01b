package query

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// ForIndex returns what c, a condition under the collation own, says about the keys of an index
// under the collation indexed. Its values compare as package sortkey has it, and the parts that
// such keys cannot help with are OpOther. It is for a planner, and cannot be matched.
func (c Condition) ForIndex(own, indexed *collation.Collation) Condition {
	c.Children = slices.Clone(c.Children)
	for i, child := range c.Children {
		c.Children[i] = child.ForIndex(own, indexed)
	}
	isRegex := func(v rawbson.Value) bool { return v.Type == rawbson.TypeRegex }
	switch {
	case c.Op == OpType, c.Op == OpOther, c.Op == OpGeo:
	case indexed != nil && c.Op == OpRegex: // The strings with one prefix do not lie together.
		c.Op = OpType
		c.Value = rawbson.ArrayOf(rawbson.String("string"), rawbson.String("symbol"), rawbson.String("regex"))
	case indexed != nil && c.Op == OpIn && slices.ContainsFunc(c.Value.Doc().Values(), isRegex):
		c.Op = OpOther
	case !collation.Affects(c.Value):
	case own.Same(indexed):
		c.Value = own.Comparable(c.Value)
	default:
		c.Op = OpOther
	}
	return c
}
