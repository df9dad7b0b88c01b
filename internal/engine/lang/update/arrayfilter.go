package update

import (
	"maps"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

// An arrayFilter judges an array's element as the one field of a document.
type arrayFilter struct {
	field   string
	filter  *query.Filter
	wrapper rawbson.Builder
	used    bool
}

func (f *arrayFilter) match(element rawbson.Value) (bool, error) {
	f.wrapper.Reset()
	f.wrapper.Value(f.field, element)
	return f.filter.Match(f.wrapper.Doc())
}

// arrayFilters holds each filter under the "$[name]" that uses it.
type arrayFilters map[string]*arrayFilter

func compileArrayFilters(specs rawbson.Doc, scope *expr.Scope) (arrayFilters, error) {
	if specs.IsEmpty() {
		return nil, nil
	}
	filters := arrayFilters{}
	for it := specs.Iter(); it.Next(); {
		filter, err := compileElementFilter(it.Doc(), scope)
		var name string
		if err == nil {
			name, err = identifier(filter.Condition(), "")
		}
		key := "$[" + name + "]"
		switch {
		case err != nil:
			return nil, mongoerr.During("Error parsing array filter", err)
		case name == "":
			return nil, failedToParse("Cannot use an expression without a top-level field name in arrayFilters")
		case filters[key] != nil:
			return nil, failedToParse("Found multiple array filters with the same top-level field name %s", name)
		}
		filters[key] = &arrayFilter{field: name, filter: filter}
	}
	return filters, nil
}

// compileElementFilter compiles a filter that is to see less than a whole document.
func compileElementFilter(spec rawbson.Doc, scope *expr.Scope) (*query.Filter, error) {
	filter, err := query.CompileFilter(spec, scope)
	if err != nil {
		return nil, err
	}
	return filter, filter.CheckPlain()
}

// identifier returns the name with which all paths in a condition start, given
// the one found so far, if any.
func identifier(c query.Condition, found string) (_ string, err error) {
	if c.Path == "" && slices.Contains([]query.Op{query.OpAnd, query.OpOr, query.OpNone, query.OpOther}, c.Op) {
		for _, child := range c.Children {
			found, err = identifier(child, found)
			if err != nil {
				break
			}
		}
		return found, err
	}
	name, _, _ := strings.Cut(c.Path, ".")
	switch {
	case found != "" && name != found:
		return "", failedToParse("Expected a single top-level field name, found '%s' and '%s'", found, name)
	case !isIdentifier(name):
		return "", badValue("The top-level field name must be an alphanumeric string beginning with a lowercase "+
			"letter, found '%s'", name)
	}
	return name, nil
}

func isIdentifier(name string) bool {
	isOther := func(r rune) bool { return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') }
	return name != "" && 'a' <= name[0] && name[0] <= 'z' && !strings.ContainsFunc(name, isOther)
}

func (filters arrayFilters) checkUsed(update rawbson.Doc) error {
	if filters == nil {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(filters)) {
		if f := filters[key]; !f.used {
			return failedToParse("The array filter for identifier '%s' was not used in the update %s", f.field, update)
		}
	}
	return nil
}
