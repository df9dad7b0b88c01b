package plan

import (
	"bytes"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/engine/storage"
)

// HasMinMax reports whether q names a key to start at or to stop before.
func (q *Query) HasMinMax() bool { return !q.Min.IsEmpty() || !q.Max.IsEmpty() }

// minMaxRoute reads the hinted index from the key Min up to, but not including, the key Max.
func (p *Plan) minMaxRoute() (route, error) {
	switch {
	case p.collection.IsTimeSeries():
		return nil, mongoerr.New(mongoerr.InvalidPipelineOperator, "min and max are not supported on a time series")
	case p.Filter.HasNear(), p.Filter.HasText():
		return nil, mongoerr.Unsupported("min and max together with $near or $text")
	case p.Hint.Missing():
		return nil, mongoerr.New(mongoerr.NoQueryExecutionPlans,
			"When using min()/max() a hint of which index to use must be provided")
	case p.hintsNatural():
		return nil, mongoerr.New(mongoerr.NoQueryExecutionPlans, "min and max are incompatible with $natural")
	}
	ix, err := p.hintedIndex()
	if err != nil {
		return nil, err
	}
	if ix.Kind != nil || slices.ContainsFunc(ix.Fields, func(f index.Field) bool { return f.Hashed }) {
		return nil, mongoerr.Unsupported("min and max on a hashed, geospatial, text or wildcard index")
	}
	var r storage.Range
	if r.Start, err = p.keyOf(ix, p.Min); err != nil {
		return nil, err
	}
	if r.End, err = p.keyOf(ix, p.Max); err != nil {
		return nil, err
	}
	if r.End != nil && bytes.Compare(r.Start, r.End) >= 0 {
		return nil, mongoerr.New(mongoerr.MinNotBelowMax,
			"The value provided for min() does not come before the value provided for max() in the hinted index")
	}
	a := &access{index: ix, between: &r}
	if p.Sort != nil && a.canOrder(p.Sort) {
		a.order(p.Sort.Fields(), false)
	}
	return route{a}, nil
}

// keyOf returns the key that a min or a max stands for, or nil if it is empty.
func (p *Plan) keyOf(ix *storage.Index, bound rawbson.Doc) (key []byte, err error) {
	if bound.IsEmpty() {
		return nil, nil
	}
	fits, it := bound.Len() == len(ix.Fields), bound.Iter()
	for i := 0; fits && it.Next(); i++ {
		f := ix.Fields[i]
		fits = string(it.Name) == f.Path && (p.Collation().Same(ix.Collation) || !collation.Affects(it.Value))
		if f.Descending {
			key = ix.Collation.AppendDescending(key, it.Value)
		} else {
			key = ix.Collation.AppendKey(key, it.Value)
		}
	}
	if !fits {
		return nil, mongoerr.New(mongoerr.MinMaxUnfitIndex, "The index chosen is not compatible with min/max: "+
			"they must have the fields of %s in order, and its collation if they hold text", ix.Key)
	}
	return key, nil
}
