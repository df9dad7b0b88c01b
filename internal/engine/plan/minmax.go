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
	if r.Start, err = p.keyOf(ix, p.Min, false); err != nil {
		return nil, err
	}
	if r.End, err = p.keyOf(ix, p.Max, true); err != nil {
		return nil, err
	}
	if bytes.Compare(r.Start, r.End) >= 0 {
		return nil, mongoerr.New(mongoerr.MinNotBelowMax,
			"The value provided for min() does not come before the value provided for max() in the hinted index")
	}
	a := &access{index: ix, between: &r}
	if p.Sort != nil && a.canOrder(p.Sort) {
		a.order(p.Sort.Fields(), false)
	}
	return route{a}, nil
}

// outermost returns the first or the last key that ix could have, as a min or a max.
func outermost(ix *storage.Index, last bool) rawbson.Doc {
	var b rawbson.Builder
	for _, f := range ix.Fields {
		v := rawbson.Value{Type: rawbson.TypeMinKey}
		if last != f.Descending {
			v.Type = rawbson.TypeMaxKey
		}
		b.Value(f.Path, v)
	}
	return b.Doc()
}

// keyOf returns the key that a min or a max stands for. As on mongod, even an empty max leaves out the last key.
func (p *Plan) keyOf(ix *storage.Index, bound rawbson.Doc, isMax bool) (key []byte, err error) {
	if bound.IsEmpty() {
		bound = outermost(ix, isMax)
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
