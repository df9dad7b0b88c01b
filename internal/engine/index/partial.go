package index

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

const maxPartialDepth = 4

func (s *Spec) setPartial(v rawbson.Value) error {
	if v.Type != rawbson.TypeDocument {
		return wrongType("partialFilterExpression", "an object", v)
	}
	filter, err := query.CompileFilter(v.Doc(), expr.NewScope(nil).Collated(s.Collation))
	if err != nil {
		return err
	}
	if err := filter.CheckPlain(); err != nil {
		return err
	}
	if depth(v.Doc()) > maxPartialDepth {
		return mongoerr.New(mongoerr.CannotCreateIndex,
			"A partial index's filter may have at most %d levels: %s", maxPartialDepth, v)
	}
	s.Partial, s.Condition = v.Doc(), filter.Condition()
	if !allowedInPartial(s.Condition) {
		return mongoerr.New(mongoerr.CannotCreateIndex, "Expression not supported in partial index: %s", v)
	}
	if s.Collation != nil {
		s.Condition = s.Condition.ForIndex(s.Collation, s.Collation)
	}
	return nil
}

func allowedInPartial(c query.Condition) bool {
	switch c.Op {
	case query.OpAnd, query.OpOr:
		return !slices.ContainsFunc(c.Children, func(c query.Condition) bool { return !allowedInPartial(c) })
	case query.OpEq, query.OpGt, query.OpGte, query.OpLt, query.OpLte, query.OpIn, query.OpExists, query.OpType,
		query.OpGeo:
		return true
	}
	return false
}

// depth counts the levels of a valid filter as it is written. Several conditions
// side by side are a level, as their $and would be.
func depth(filter rawbson.Doc) int {
	conditions, deepest := 0, 1
	for name, v := range filter.All() {
		switch {
		case string(name) == "$comment":
		case string(name) == "$and", string(name) == "$or":
			conditions++
			for _, branch := range v.Doc().All() {
				deepest = max(deepest, 1+depth(branch.Doc()))
			}
		case v.Type == rawbson.TypeDocument && query.IsOperator(v.Doc().First().Name):
			conditions += v.Doc().Len()
		default:
			conditions++
		}
	}
	if conditions > 1 {
		return deepest + 1
	}
	return deepest
}
