package query

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
)

const (
	maxSortFields = 32
	maxRevisits   = 1_000_000
)

// A SortField is one key of a sort.
type SortField struct {
	Path       string // "" if it is by metadata
	Descending bool
	Meta       string // the name in {$meta: name}, or ""

	readMeta expr.Expr
}

// A Sort is a compiled sort specification, for one goroutine at a time.
type Sort struct {
	// NamesOnly makes a number in a path a field's name, and never an array's position.
	NamesOnly bool

	collation *collation.Collation
	scope     *expr.Scope
	fields    []SortField
	places    []place // a stack of rows, each with a place for every field
	best      []place // the row that sorts first so far
	budget    int     // how many more rows a document may give
}

// A place is how far a field's path has been followed: to its value, or to an
// array that is still to be opened, with the rest of the path.
type place struct {
	value rawbson.Value
	rest  string
	open  bool // value is an array whose elements count, not itself
}

// CompileSort compiles a specification such as {a: 1, "b.c": -1}. The scope supplies the collation
// and the metadata of documents; it may be nil.
func CompileSort(spec rawbson.Doc, scope *expr.Scope) (*Sort, error) {
	s := &Sort{collation: scope.Collation(), scope: scope}
	scope.OfferMeta(expr.SortValues)
	for it := spec.Iter(); it.Next(); {
		field, err := parseSortField(string(it.Name), it.Value, scope)
		switch {
		case err != nil:
			return nil, err
		case field.Meta == "" && slices.ContainsFunc(s.fields, func(f SortField) bool { return f.Path == field.Path }):
			return nil, mongoerr.New(mongoerr.SortRepeatedKey,
				"$sort key must not contain duplicate keys (duplicate: '%s')", field.Path)
		case len(s.fields) == maxSortFields:
			return nil, mongoerr.New(mongoerr.TooManyKeyFields, "too many compound keys")
		}
		s.fields = append(s.fields, field)
	}
	return s, nil
}

func parseSortField(path string, v rawbson.Value, scope *expr.Scope) (SortField, error) {
	direction, _ := truncate(v)
	switch {
	case v.Type == rawbson.TypeDocument:
		return parseMetaField(v.Doc(), scope)
	case !v.IsNumber():
		return SortField{}, mongoerr.New(mongoerr.SortOrderNotNumber,
			"Illegal key in $sort specification: %s: %s", path, v)
	case direction != 1 && direction != -1:
		return SortField{}, mongoerr.New(mongoerr.SortOrderNotOne,
			"$sort key ordering must be 1 (for ascending) or -1 (for descending)")
	}
	return SortField{Path: path, Descending: direction < 0}, expr.CheckPath(path)
}

// Fields returns the keys in order. The caller must not change them.
func (s *Sort) Fields() []SortField { return s.fields }

// Collation returns the collation under which strings sort.
func (s *Sort) Collation() *collation.Collation { return s.collation }

// AppendKey appends bytes that compare as doc sorts. A missing field counts as
// null, and an empty array as less than that. Of a document with arrays it is
// the key that sorts first among those that an index on the fields would hold,
// so fields inside one array take their values from the same element.
func (s *Sort) AppendKey(dst []byte, doc rawbson.Doc) ([]byte, error) {
	if key, ok := s.appendPlainKey(dst, doc); ok {
		return key, nil
	}
	s.places = s.places[:0]
	for _, field := range s.fields {
		if field.readMeta == nil {
			s.places = append(s.places, follow(doc, field.Path))
			continue
		}
		v, err := field.readMeta.Eval(doc)
		if err != nil {
			return dst, err
		}
		s.places = append(s.places, place{value: v.OrNull()})
	}
	row := s.places
	if slices.ContainsFunc(row, func(p place) bool { return p.open }) {
		s.best, s.budget = s.best[:0], len(doc)
		if err := s.search(row); err != nil {
			return dst, err
		}
		row = s.best
	}
	s.setSortKey(row)
	return s.appendRow(dst, row), nil
}

// appendPlainKey is AppendKey for the usual case, without arrays or metadata. It returns false for any other.
func (s *Sort) appendPlainKey(dst []byte, doc rawbson.Doc) ([]byte, bool) {
	if s.scope.Meta() != nil {
		return nil, false
	}
	for i := range s.fields {
		field := &s.fields[i]
		v, _ := descend(doc, field.Path)
		if v.Type == rawbson.TypeArray || field.readMeta != nil {
			return nil, false
		}
		dst = s.appendValue(dst, field, v.OrNull())
	}
	return dst, true
}

func (s *Sort) appendValue(dst []byte, field *SortField, v rawbson.Value) []byte {
	if field.Descending {
		return s.collation.AppendDescending(dst, v)
	}
	return s.collation.AppendKey(dst, v)
}

func follow(doc rawbson.Doc, path string) place {
	v, rest := descend(doc, path)
	return place{v.OrNull(), rest, v.Type == rawbson.TypeArray}
}

func (s *Sort) appendRow(dst []byte, row []place) []byte {
	for i, p := range row {
		dst = s.appendValue(dst, &s.fields[i], p.value)
	}
	return dst
}

// precedes reports whether row a sorts before row b.
func (s *Sort) precedes(a, b []place) bool {
	for i, field := range s.fields {
		// Identical is immediate for a value that the rows share, however large.
		if x, y := a[i].value, b[i].value; !x.Identical(y) {
			if order := s.collation.Compare(x, y); order != 0 {
				return order < 0 != field.Descending
			}
		}
	}
	return false
}

// search opens the arrays in a row, and keeps the first of the rows that they give.
func (s *Sort) search(row []place) error {
	// A document has fewer elements than bytes. Only a numbered path beside
	// another, as in {"a.0.b": 1, "a.c": 1}, visits any of them twice.
	s.budget--
	if s.budget < -maxRevisits {
		return badValue("cannot sort with keys that combine more than %d array elements", maxRevisits)
	}
	array, err := sharedArray(row)
	if err != nil {
		return err
	}
	if array == nil {
		if len(s.best) == 0 || s.precedes(row, s.best) {
			s.best = append(s.best[:0], row...)
		}
		return nil
	}
	top := len(s.places)
	defer func() { s.places = s.places[:top] }()
	s.places = append(s.places, row...)
	next := s.places[top:]
	each, err := s.pickNumbered(array, row, next)
	if err != nil {
		return err
	}
	for it, first := array.Iter(), true; it.Next() || first; first = false {
		for i, p := range row {
			if each&(1<<i) != 0 {
				next[i] = enter(it.Value, p.rest)
			}
		}
		if err := s.search(next); err != nil || each == 0 {
			return err
		}
	}
	return nil
}

// sharedArray returns the one array that the row has still to open, or nil.
func sharedArray(row []place) (array rawbson.Doc, err error) {
	for _, p := range row {
		if !p.open {
			continue
		}
		if array != nil && &array[0] != &p.value.Data[0] {
			return nil, badValue("cannot sort with keys that are parallel arrays")
		}
		array = p.value.Doc()
	}
	return array, nil
}

// pickNumbered fills in next for the fields whose paths go on with the number of
// an element. It returns a bit for each of the others that enter the array.
func (s *Sort) pickNumbered(array rawbson.Doc, row, next []place) (each uint32, err error) {
	for i, p := range row {
		if !p.open {
			continue
		}
		part, rest, more := strings.Cut(p.rest, ".")
		var picked rawbson.Value
		if part != "" && part[0] <= '9' && !s.NamesOnly {
			picked = array.Get(part)
		}
		if picked.Missing() {
			each |= 1 << i
			continue
		}
		for it := array.Iter(); it.Next(); {
			if it.Type == rawbson.TypeDocument && !it.Doc().Get(part).Missing() {
				return 0, mongoerr.New(mongoerr.AmbiguousArrayField,
					"Ambiguous field name found in array (do not use numeric field names in "+
						"embedded elements in an array), field: '%s' for array: %s", part, array)
			}
		}
		if picked.Type == rawbson.TypeArray && (more || picked.Doc().IsEmpty()) {
			next[i] = place{picked, rest, true}
		} else {
			next[i] = enter(picked, rest)
		}
	}
	return each, nil
}

// enter follows the rest of a path from an element, which is missing if its array is empty.
func enter(element rawbson.Value, rest string) place {
	switch {
	case rest == "" && element.Missing():
		return place{value: rawbson.Value{Type: rawbson.TypeUndefined}}
	case rest == "":
		return place{value: element}
	case element.Type == rawbson.TypeDocument:
		return follow(element.Doc(), rest)
	}
	return place{value: rawbson.Null()}
}
