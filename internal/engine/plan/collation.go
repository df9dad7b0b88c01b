package plan

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/engine/storage"
)

// Collation returns the collation under which the filter and the sort were compiled.
func (q *Query) Collation() *collation.Collation {
	switch {
	case q.Filter != nil:
		return q.Filter.Collation()
	case q.Sort != nil:
		return q.Sort.Collation()
	}
	return nil
}

// forIndex returns the conditions in terms of the keys of ix, and a builder for them.
// The given builder serves the indexes that have the collation of the query.
func (p *Plan) forIndex(
	ix *storage.Index, conditions []query.Condition, builder *boundsBuilder,
) ([]query.Condition, *boundsBuilder) {
	own := p.Collation()
	if own == nil && ix.Collation == nil {
		return conditions, builder
	}
	translated := make([]query.Condition, len(conditions))
	for i, c := range conditions {
		translated[i] = c.ForIndex(own, ix.Collation)
	}
	if !own.Same(ix.Collation) {
		builder = &boundsBuilder{check: builder.check}
	}
	return translated, builder
}

// findsID reports whether c names the one id key that a matching document can have.
func (p *Plan) findsID(c query.Condition) bool {
	return isIDEquality(c) && (p.Collation().Same(p.collection.Collation()) || !collation.Affects(c.Value))
}

// canOrder reports whether the keys that a reads in the sorted fields compare as the sort does.
// Under another collation they do only if none can hold a string.
func (a *access) canOrder(sort *query.Sort) bool {
	if sort.Collation().Same(a.index.Collation) {
		return true
	}
	collated := spanning(
		wholeClass(rawbson.TypeString), wholeClass(rawbson.TypeDocument), wholeClass(rawbson.TypeArray))
	for i, f := range a.index.Fields {
		sorted := slices.ContainsFunc(sort.Fields(), func(s query.SortField) bool { return s.Path == f.Path })
		if b, bounded := a.boundsAt(i); sorted && (!bounded || b.intersect(collated).len() > 0) {
			return false
		}
	}
	return true
}

// tellsApart reports whether two values that differ for the query have different keys in ix.
func (p *Plan) tellsApart(ix *storage.Index) bool {
	return ix.Collation == nil || ix.Collation.Same(p.Collation())
}
