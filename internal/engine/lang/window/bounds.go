package window

import (
	"cmp"
	"math"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/lang/calendar"
	"github.com/dozen/dozen/internal/engine/lang/number"
)

// bounds say which documents are in the window of the current one. The zero bounds take all.
type bounds struct {
	lower, upper bound
	isRange      bool
	unit         *calendar.Unit // of a range of dates, or else nil
}

// A bound is one end of a window.
type bound struct {
	kind   boundKind
	offset value // from the current document
}

type boundKind int

const (
	unbounded  boundKind = iota
	byPosition           // As on mongod, "current" is this even in a range, so it parts documents that tie.
	bySortValue
)

// slides reports whether documents ever leave the window.
func (b bounds) slides() bool { return b.lower.kind != unbounded }

// parseBounds reads the window field of an output, which may be missing.
func (c compiler) parseBounds(spec value) (bounds, error) {
	if !spec.Missing() && spec.Type != rawbson.TypeDocument {
		return bounds{}, invalid("'window' field must be an object")
	}
	for name := range spec.Doc().All() {
		if n := string(name); n != "documents" && n != "range" && n != "unit" {
			return bounds{}, invalid("'window' field can only contain 'documents' as the only argument " +
				"or 'range' with an optional 'unit' field")
		}
	}
	documents, span, unit := spec.Doc().Get("documents"), spec.Doc().Get("range"), spec.Doc().Get("unit")
	switch {
	case !documents.Missing() && !span.Missing():
		return bounds{}, invalid("Window bounds can specify either 'documents' or 'range', not both.")
	case !span.Missing():
		return c.parseRange(span, unit)
	case !unit.Missing():
		return bounds{}, invalid("Window bounds can only specify 'unit' with range-based bounds.")
	case documents.Missing():
		return bounds{}, nil
	}
	var b bounds
	if err := c.parseEnds(&b, documents); err != nil {
		return b, err
	}
	if c.sortBy == nil && (b.lower.kind != unbounded || b.upper.kind != unbounded) {
		return b, mongoerr.New(mongoerr.WindowDocumentsNeedSort, "Document-based bounds require a sortBy")
	}
	return b, nil
}

func (c compiler) parseRange(span, unit value) (b bounds, err error) {
	b.isRange = true
	b.unit, err = parseUnit(unit)
	if err != nil {
		return b, err
	}
	switch err := c.parseEnds(&b, span); {
	case err != nil:
		return b, err
	case !c.sortsByOneField():
		return b, mongoerr.New(mongoerr.WindowRangeNeedsOneSortField,
			"Range-based bounds require sortBy a single field")
	case c.sortBy.Fields()[0].Descending:
		return b, mongoerr.New(mongoerr.WindowRangeNeedsAscending, "Range-based bounds require an ascending sortBy")
	}
	return b, nil
}

// parseUnit returns nil if spec is missing.
func parseUnit(spec value) (*calendar.Unit, error) {
	if spec.Missing() {
		return nil, nil
	}
	if spec.Type != rawbson.TypeString {
		return nil, invalid("'unit' must be a string")
	}
	unit, err := calendar.ParseUnit(spec.Text())
	return &unit, err
}

func (c compiler) parseEnds(b *bounds, pair value) (err error) {
	if pair.Type != rawbson.TypeArray || pair.Doc().Len() != 2 {
		return invalid("Window bounds must be a 2-element array: %s", pair)
	}
	ends := pair.Doc().Values()
	b.lower, err = c.parseEnd(b, ends[0])
	if err != nil {
		return err
	}
	b.upper, err = c.parseEnd(b, ends[1])
	if err != nil {
		return err
	}
	if b.slides() && b.upper.kind != unbounded && sortkey.Compare(b.lower.offset, b.upper.offset) > 0 {
		return mongoerr.New(mongoerr.WindowBoundsReversed, "Lower bound must not exceed upper bound: %s", pair)
	}
	return nil
}

func (c compiler) parseEnd(b *bounds, spec value) (bound, error) {
	switch {
	case spec.TextOrEmpty() == "unbounded":
		return bound{}, nil
	case spec.TextOrEmpty() == "current":
		return bound{byPosition, rawbson.Int32(0)}, nil
	case spec.Type == rawbson.TypeString:
		return bound{}, invalid("Window bounds must be 'unbounded', 'current', or a number.")
	}
	offset, err := c.constant(spec, "Window bounds expression must be a constant.")
	whole, isWhole := asInt32(offset)
	switch {
	case err != nil:
		return bound{}, err
	case !b.isRange && !isWhole:
		return bound{}, invalid("Numeric document-based bounds must be an integer")
	case !b.isRange:
		return bound{byPosition, whole}, nil
	case b.unit != nil && !isWhole:
		return bound{}, invalid("With 'unit', range-based bounds must be an integer")
	case b.unit != nil:
		return bound{bySortValue, whole}, nil
	case !offset.IsNumber():
		return bound{}, invalid("Range-based bounds expression must be a number")
	}
	return bound{bySortValue, offset}, nil
}

func asInt32(v value) (value, bool) {
	n, ok := v.AsInt64()
	return rawbson.Int32(int32(n)), ok && n == int64(int32(n))
}

// An edge is where a bound lies for one document.
type edge struct {
	kind      boundKind
	position  int64
	sortValue value
}

// compare returns a negative number if e is before the edge, and a positive one if it is after.
func (at edge) compare(e *entry) int {
	switch at.kind {
	case byPosition:
		return cmp.Compare(e.position, at.position)
	case bySortValue:
		return sortkey.Compare(e.sortValue, at.sortValue)
	}
	return 0
}

// edges returns the first and last places of a document's window.
func (b bounds) edges(position int64, sortValue value) (lower, upper edge, err error) {
	if err := b.checkSortValue(sortValue); err != nil {
		return edge{}, edge{}, err
	}
	return b.edge(b.lower, position, sortValue), b.edge(b.upper, position, sortValue), nil
}

func (b bounds) checkSortValue(v value) error {
	switch {
	case !b.isRange:
	case b.unit != nil && v.Type != rawbson.TypeDate:
		return mongoerr.New(mongoerr.WindowRangeNotDate,
			"Invalid range: Expected the sortBy field to be a Date, but it was %s", v.Type)
	case b.unit == nil && v.Type == rawbson.TypeDate:
		return mongoerr.New(mongoerr.WindowRangeNeedsUnit,
			"Invalid range: For windows that involve date or time ranges, a unit must be provided.")
	case b.unit == nil && !v.IsNumber():
		return mongoerr.New(mongoerr.WindowRangeNotNumber,
			"Invalid range: Expected the sortBy field to be a number, but it was %s", v.Type)
	}
	return nil
}

func (b bounds) edge(end bound, position int64, sortValue value) edge {
	at := edge{kind: end.kind}
	switch {
	case end.kind == unbounded:
	case end.kind == byPosition:
		at.position = position + int64(end.offset.Int32())
	case b.unit == nil:
		at.sortValue = number.Add(sortValue, end.offset)
	default:
		at.sortValue = rawbson.Date(addClamped(sortValue.Int64(), *b.unit, int64(end.offset.Int32())))
	}
	return at
}

// addClamped moves an instant, as far as the first or last that there is.
func addClamped(millis int64, unit calendar.Unit, amount int64) int64 {
	if unit.Spans(amount) {
		if moved, ok := calendar.UTC().Add(millis, unit, amount); ok {
			return moved
		}
	}
	if amount < 0 {
		return math.MinInt64
	}
	return math.MaxInt64
}
