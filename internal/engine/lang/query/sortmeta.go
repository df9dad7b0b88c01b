package query

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
)

const sortableMeta = "textScore score randVal geoNearDistance searchScore vectorSearchScore"

// parseMetaField parses {$meta: name}, which sorts the greatest first.
func parseMetaField(spec rawbson.Doc, scope *expr.Scope) (SortField, error) {
	first := spec.First()
	name := first.TextOrEmpty()
	switch {
	case string(first.Name) != "$meta":
		return SortField{}, mongoerr.New(mongoerr.SortExpressionNotMeta,
			"$meta is the only expression supported by $sort right now")
	case spec.Len() > 1:
		return SortField{}, mongoerr.New(mongoerr.FailedToParse,
			"Cannot have additional keys in a $meta sort specification")
	case !slices.Contains(strings.Fields(sortableMeta), name):
		return SortField{}, mongoerr.New(mongoerr.SortMetaIllegal, "Illegal $meta sort: $meta: %s", first.Value)
	}
	kind, err := expr.MetaNamed(name)
	if err != nil {
		return SortField{}, err
	}
	read, err := scope.ReadMeta(kind)
	return SortField{Descending: true, Meta: name, readMeta: read}, err
}

// setSortKey gives the current document its {$meta: "sortKey"}.
func (s *Sort) setSortKey(row []place) {
	meta := s.scope.Meta()
	if !meta.Wants(expr.SortValues) {
		return
	}
	values := make([]rawbson.Value, len(row))
	for i, p := range row {
		values[i] = p.value
	}
	meta.Set(expr.SortValues, rawbson.ArrayOf(values...))
}
