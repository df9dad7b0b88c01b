package validator

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/errinfo"
)

// maxConsidered is how many values an explanation looks at.
const maxConsidered = 10

// reasons are what an explanation says of an operator that does not match, and of one that should not.
type reasons struct{ unmatched, matched string }

func (r reasons) pick(unwanted bool) string {
	if unwanted {
		return r.matched
	}
	return r.unmatched
}

func (r reasons) negated() reasons { return reasons{r.matched, r.unmatched} }

// A wording says how the failure of an operator on a field is explained.
type wording struct {
	reasons
	expects     []string // the types that it can match, sorted; nil for all
	wholeArrays bool     // it takes an array as one value
}

func wordingOf(operator string) wording {
	comparison := reasons{errinfo.ComparisonFailed, "comparison succeeded"}
	membership := reasons{"no matching value found in array", "matching value found in array"}
	numbers, arrays := []string{"decimal", "double", "int", "long"}, []string{"array"}
	switch operator {
	case "$ne":
		return wording{reasons: comparison.negated()}
	case "$in":
		return wording{reasons: membership}
	case "$nin":
		return wording{reasons: membership.negated()}
	case "$type":
		return wording{reasons: reasons{errinfo.WrongType, "type did match"}}
	case "$regex":
		types := []string{"regex", "string", "symbol"}
		return wording{reasons: reasons{errinfo.RegexFailed, "regular expression did match"}, expects: types}
	case "$mod":
		return wording{expects: numbers, reasons: reasons{
			"$mod did not evaluate to expected remainder", "$mod did evaluate to expected remainder"}}
	case "$bitsAllSet", "$bitsAllClear", "$bitsAnySet", "$bitsAnyClear":
		return wording{expects: append([]string{"binData"}, numbers...), reasons: reasons{
			"bitwise operator failed to match", "bitwise operator matched successfully"}}
	case "$size":
		return wording{expects: arrays, wholeArrays: true, reasons: reasons{
			"array length was not equal to given size", "array length was equal to given size"}}
	case "$elemMatch":
		return wording{expects: arrays, wholeArrays: true, reasons: reasons{
			"array did not satisfy the child predicate", "array did satisfy the child predicate"}}
	case "$all":
		return wording{wholeArrays: true, reasons: reasons{
			"array did not contain all specified values", "array did contain all specified values"}}
	case "$geoWithin", "$within":
		return wording{reasons: reasons{
			"none of the considered geometries were contained within the expression’s geometry",
			"at least one of considered geometries was contained within the expression’s geometry"}}
	case "$geoIntersects":
		return wording{reasons: reasons{
			"none of the considered geometries intersected the expression’s geometry",
			"at least one of considered geometries intersected the expression’s geometry"}}
	}
	return wording{reasons: comparison}
}

// explainOperator explains an operator on a field, or a constant.
func (c *clause) explainOperator(r *errinfo.Report, doc rawbson.Doc, unwanted bool) {
	r.SpecifiedAs(c.spec)
	field := c.spec.First()
	switch {
	case c.operator == "$alwaysTrue":
		r.Reason("expression always evaluates to true")
	case c.operator == "$alwaysFalse", c.operator == "$all" && field.Doc().First().Doc().IsEmpty():
		r.Reason(errinfo.AlwaysFalse)
	case c.operator == "$exists":
		r.Reason(reasons{"path does not exist", "path does exist"}.pick(unwanted == field.Doc().First().Truthy()))
	default:
		c.explainValues(r, doc, unwanted)
	}
}

func (c *clause) explainValues(r *errinfo.Report, doc rawbson.Doc, unwanted bool) {
	w := wordingOf(c.operator)
	values := consider(doc, string(c.spec.First().Name), w.wholeArrays)
	types := values.types()
	expected := func(name string) bool { return slices.Contains(w.expects, name) }
	switch {
	case !values.found:
		r.Reason("field was missing")
		return
	case w.expects != nil && !slices.ContainsFunc(types, expected):
		r.Reason(errinfo.WrongType)
		addTypes(r, "consideredType", types)
		addTypes(r, "expectedType", w.expects)
	default:
		r.Reason(w.pick(unwanted))
	}
	values.add(r)
	if c.operator == "$type" {
		addTypes(r, "consideredType", types)
	}
}

// addTypes puts the name in the plural for more than one type.
func addTypes(r *errinfo.Report, name string, types []string) {
	switch {
	case len(types) == 1:
		r.String(name, types[0])
	case len(types) > 1:
		r.Strings(name+"s", types)
	}
}

// considered are the values at a path that an explanation shows.
type considered struct {
	list      []rawbson.Value
	found     bool // an empty array is found, and has no values
	truncated bool
}

// consider gathers values up to the first document that lacks the path, as mongod does.
func consider(doc rawbson.Doc, path string, wholeArrays bool) (c considered) {
	for v, numbered := range doc.AtPath(path) {
		if v.Missing() {
			break
		}
		c.found = true
		if v.Type != rawbson.TypeArray || wholeArrays || numbered {
			c.take(v)
			continue
		}
		for _, element := range v.Doc().All() {
			c.take(element)
		}
	}
	return c
}

func (c *considered) take(v rawbson.Value) {
	if len(c.list) == maxConsidered {
		c.truncated = true
		return
	}
	c.list = append(c.list, v)
}

func (c *considered) types() (names []string) {
	for _, v := range c.list {
		names = append(names, v.Type.String())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *considered) add(r *errinfo.Report) {
	if len(c.list) == 1 {
		r.Considered(c.list[0])
		return
	}
	r.Quote("consideredValues", rawbson.ArrayOf(c.list...))
	if c.truncated {
		r.Bool("consideredValuesTruncated", true)
	}
}
