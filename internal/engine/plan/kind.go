package plan

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/engine/storage"
)

// A source finds the documents of an access in a way of its own, in place of a walk within bounds.
type source interface {
	// open returns entries that name each document once. They count the keys that they read in the
	// access's keysExamined, and put each document's metadata in p.meta.
	open(p *Plan, a *access) entries
	// answers returns the Op of the filter's one condition that all those documents meet, or OpOther.
	answers() query.Op
	// stages describes the source to explain.
	stages(e explainer, a *access) rawbson.Doc
}

// fetchingEntries may have had to read the current entry's document, and spare the plan doing so again.
type fetchingEntries interface {
	// fetched returns the document, valid until the next entry, or nil if it was not read.
	fetched() rawbson.Doc
}

// requiredRoute returns the route for conditions that only one kind of index can answer, and otherwise nil.
// It comes before hints and ids.
func (p *Plan) requiredRoute(conditions []query.Condition) (route, error) {
	if p.Filter.HasText() {
		return p.textRoute(conditions)
	}
	if p.Sample > 0 && p.Hint.Missing() {
		return p.sampleRoute()
	}
	if p.HasMinMax() {
		return p.minMaxRoute()
	}
	if i := slices.IndexFunc(conditions, query.Condition.IsNear); i >= 0 {
		return p.nearRoute(conditions[i], conditions)
	}
	return nil, nil
}

// accessesOfKind returns the ways through an index with a Kind to all documents that meet the conditions.
// They compete with those through other indexes. The order may be nil.
func (p *Plan) accessesOfKind(ix *storage.Index, conditions []query.Condition, order *query.Sort) ([]*access, error) {
	if kind, isGeo := ix.Kind.(*index.Geo); isGeo {
		return p.geoAccesses(ix, kind, conditions), nil
	}
	if ix.Wildcard() != nil {
		return p.wildcardAccesses(ix, conditions, order)
	}
	return nil, nil
}
