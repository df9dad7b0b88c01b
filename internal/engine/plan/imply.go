package plan

import (
	"slices"

	"github.com/dozen/dozen/internal/engine/lang/query"
)

// implies reports whether every document that meets all the given conditions is
// sure to meet wanted, the filter of a partial index. When in doubt it says no.
func implies(given []query.Condition, wanted query.Condition) bool {
	switch wanted.Op {
	case query.OpAnd:
		return every(wanted.Children, func(part query.Condition) bool { return implies(given, part) })
	case query.OpOr:
		if slices.ContainsFunc(wanted.Children, func(branch query.Condition) bool { return implies(given, branch) }) {
			return true
		}
	}
	return slices.ContainsFunc(given, func(c query.Condition) bool {
		if c.Op == query.OpOr {
			return every(c.Children, func(branch query.Condition) bool {
				return implies(conjuncts(nil, branch), wanted)
			})
		}
		return wanted.Op != query.OpOr && c.Path == wanted.Path && narrower(c, wanted)
	})
}

func every[T any](items []T, ok func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !ok(item) })
}

// narrower compares two conditions on one path.
func narrower(c, wanted query.Condition) bool {
	if c.Op == wanted.Op && (c.Op == query.OpExists || c.Value.Identical(wanted.Value)) {
		return true
	}
	if wanted.Op == query.OpExists && (c.Op == query.OpType || c.Op == query.OpRegex || c.Op == query.OpElemMatch ||
		c.Op == query.OpGeo || c.IsNear()) {
		return true
	}
	inner, exact := exactBounds(c)
	if !exact || wanted.Op == query.OpExists {
		return exact
	}
	outer, exact := exactBounds(wanted)
	return exact && inner.within(outer)
}
