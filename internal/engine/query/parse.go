package query

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/engine/expr"
	"github.com/dozen/dozen/internal/mongoerr"
	"github.com/dozen/dozen/internal/rawbson"
)

// A parser's methods append conditions that must all hold to a slice, so that
// nested conjunctions come out flat.
type parser struct {
	scope  *expr.Scope
	nested bool // inside $elemMatch

	hasExpr, hasSchema bool
	regexMemory        int
}

func badValue(format string, args ...any) error {
	return mongoerr.New(mongoerr.BadValue, format, args...)
}

func hasDollar(name []byte) bool { return len(name) > 0 && name[0] == '$' }

func (p *parser) filter(dst []Condition, spec rawbson.Doc) (_ []Condition, err error) {
	for it := spec.Iter(); err == nil && it.Next(); {
		switch {
		case hasDollar(it.Name):
			dst, err = p.topLevel(dst, string(it.Name), it.Value)
		case len(it.Name) >= rawbson.MaxDepth && bytes.Count(it.Name, []byte(".")) >= rawbson.MaxDepth:
			err = mongoerr.New(5729100, "FieldPath is too long")
		case isOperators(it.Value):
			dst, err = p.operators(dst, string(it.Name), it.Doc())
		default:
			dst, err = p.plain(dst, string(it.Name), it.Value)
		}
	}
	return dst, err
}

// isOperators reports whether v is like {$gt: 1}, rather than a value to equal.
func isOperators(v rawbson.Value) bool {
	if v.Type != rawbson.TypeDocument || !hasDollar(v.Doc().First().Name) {
		return false
	}
	return v.Doc().Get("$ref").Missing() || v.Doc().Get("$id").Missing()
}

func (p *parser) topLevel(dst []Condition, name string, v rawbson.Value) ([]Condition, error) {
	if p.nested && (name == "$expr" || name == "$sampleRate" || name == "$where" || name == "$text") {
		return nil, badValue("%s can only be applied to the top-level document", name)
	}
	switch name {
	case "$and", "$or", "$nor":
		return p.logical(dst, name, v)
	case "$expr":
		return p.expression(dst, v)
	case "$sampleRate":
		return sampleRate(dst, v)
	case "$alwaysTrue", "$alwaysFalse":
		return constant(dst, name, v)
	case "$comment":
		return dst, nil
	case "$ref", "$id", "$db":
		return comparison(dst, OpEq, kindEq, name, v)
	case "$jsonSchema":
		return p.jsonSchema(dst, v)
	case "$where", "$text":
		return nil, mongoerr.Unsupported("the query operator %s", name)
	case "$not":
		return nil, badValue("unknown top level operator: $not. If you are trying to negate an entire expression, use $nor.")
	}
	return nil, badValue("unknown top level operator: %s. If you have a field name that starts with a '$' symbol, "+
		"consider using $getField or $setField.", name)
}

func isTopLevel(name string) bool {
	switch name {
	case "$and", "$or", "$nor", "$expr", "$sampleRate", "$alwaysTrue", "$alwaysFalse", "$comment",
		"$ref", "$id", "$db", "$where", "$text", "$jsonSchema":
		return true
	}
	return false
}

func (p *parser) logical(dst []Condition, name string, v rawbson.Value) ([]Condition, error) {
	switch {
	case v.Type != rawbson.TypeArray:
		return nil, badValue("%s argument must be an array", name)
	case v.Doc().IsEmpty():
		return nil, badValue("%s argument must be a non-empty array", name)
	}
	var branches []Condition
	for it := v.Doc().Iter(); it.Next(); {
		if it.Type != rawbson.TypeDocument {
			return nil, badValue("%s argument's entries must be objects", name)
		}
		conditions, err := p.filter(nil, it.Doc())
		if err != nil {
			return nil, err
		}
		if branch := allOf(conditions); name == "$or" && branch.Op == OpOr {
			branches = append(branches, branch.Children...)
		} else {
			branches = append(branches, branch)
		}
	}
	switch {
	case name == "$nor":
		return append(dst, noneOf(branches...)), nil
	case name == "$or" && len(branches) > 1:
		return p.anyOf(dst, branches)
	}
	for _, branch := range branches {
		if branch.Op == OpAnd {
			dst = append(dst, branch.Children...)
		} else {
			dst = append(dst, branch)
		}
	}
	return dst, nil
}

// anyOf makes equalities on one path into an $in. So does mongod, which shows
// in that `$` then has a position.
func (p *parser) anyOf(dst, branches []Condition) ([]Condition, error) {
	path := branches[0].Path
	differs := func(c Condition) bool { return c.Op != OpEq || c.Path != path || c.Value.Type == rawbson.TypeRegex }
	if slices.ContainsFunc(branches, differs) {
		return append(dst, Condition{Op: OpOr, kind: kindAny, Children: branches}), nil
	}
	values := make([]rawbson.Value, len(branches))
	for i, branch := range branches {
		values[i] = branch.Value
	}
	c, err := p.in(path, rawbson.ArrayOf(values...))
	return append(dst, c), err
}

func (p *parser) expression(dst []Condition, spec rawbson.Value) ([]Condition, error) {
	if p.hasExpr = true; p.scope == nil {
		p.scope = expr.NewScope(nil)
	}
	e, err := expr.Compile(spec, p.scope)
	if err != nil {
		return nil, err
	}
	return append(p.impliedEqualities(dst, spec), Condition{kind: kindDocument, test: func(doc rawbson.Value) (bool, error) {
		v, err := e.Eval(doc.Doc())
		return v.Truthy(), err
	}}), nil
}

// impliedEqualities appends an OpExprEq for each comparison of a field with a
// constant that a valid expression needs to be true. They match every document,
// leaving the decision to the expression.
func (p *parser) impliedEqualities(dst []Condition, spec rawbson.Value) []Condition {
	if spec.Type != rawbson.TypeDocument {
		return dst
	}
	call := spec.Doc().First()
	if call.Type != rawbson.TypeArray {
		return dst
	}
	switch string(call.Name) {
	case "$and":
		for it := call.Doc().Iter(); it.Next(); {
			dst = p.impliedEqualities(dst, it.Value)
		}
	case "$eq":
		c := Condition{Op: OpExprEq, kind: kindAll}
		for it := call.Doc().Iter(); it.Next(); {
			operand, err := expr.Compile(it.Value, p.scope)
			if err != nil {
				return dst
			}
			if path, ok := expr.FieldPath(operand); ok {
				c.Path = path
			} else {
				c.Value, _ = expr.Constant(operand)
			}
		}
		if c.Path != "" && !c.Value.Missing() {
			dst = append(dst, c)
		}
	}
	return dst
}

func sampleRate(dst []Condition, v rawbson.Value) ([]Condition, error) {
	rate, ok := v.AsFloat64()
	switch {
	case !ok:
		return nil, badValue("argument to $sampleRate must be a numeric type")
	case v.IsNaN() || rate < 0 || rate > 1:
		return nil, badValue("numeric argument to $sampleRate must be in [0, 1]")
	}
	draw := func(rawbson.Value) (bool, error) { return rand.Float64() < rate, nil }
	return append(dst, Condition{kind: kindDocument, test: draw}), nil
}

func constant(dst []Condition, name string, v rawbson.Value) ([]Condition, error) {
	n, err := Integer(name, v)
	switch {
	case err != nil:
		return nil, err
	case n != 1:
		return nil, mongoerr.New(mongoerr.FailedToParse, "%s must be an integer value of 1", name)
	case name == "$alwaysFalse":
		dst = append(dst, never())
	}
	return dst, nil
}

// plain parses {path: v}.
func (p *parser) plain(dst []Condition, path string, v rawbson.Value) ([]Condition, error) {
	if v.Type != rawbson.TypeRegex {
		return comparison(dst, OpEq, kindEq, path, v)
	}
	c, err := p.regex(path, v)
	return append(dst, c), err
}

func comparison(dst []Condition, op Op, k kind, path string, v rawbson.Value) ([]Condition, error) {
	switch {
	case v.Type == rawbson.TypeUndefined:
		return nil, badValue("cannot compare to undefined")
	case v.Type == rawbson.TypeRegex && op != OpEq:
		return nil, badValue("Can't have RegEx as arg to non-equality predicate over field '%s'.", path)
	}
	return append(dst, Condition{Op: op, kind: k, Path: path, Value: v}), nil
}

// operators parses {path: {$op: ..., $op: ...}}.
func (p *parser) operators(dst []Condition, path string, spec rawbson.Doc) (_ []Condition, err error) {
	for it := spec.Iter(); err == nil && it.Next(); {
		switch string(it.Name) {
		case "$regex":
			dst, err = p.regexOperator(dst, path, spec)
		case "$options":
			if spec.Get("$regex").Missing() {
				err = badValue("$options needs a $regex")
			}
		default:
			dst, err = p.operator(dst, path, it.Element)
		}
	}
	return dst, err
}

// IsOperator reports whether name is that of an operator on a field, such as $gt.
// To mongod, $not is not one.
func IsOperator(name []byte) bool {
	const names = " $eq $ne $gt $gte $lt $lte $in $nin $all $elemMatch $exists $type $size $mod $regex $options " +
		"$bitsAllSet $bitsAllClear $bitsAnySet $bitsAnyClear "
	return hasDollar(name) && !bytes.ContainsRune(name, ' ') && strings.Contains(names, " "+string(name)+" ") || isGeo(name)
}

func isGeo(name []byte) bool {
	switch string(name) {
	case "$near", "$nearSphere", "$geoNear", "$geoWithin", "$within", "$geoIntersects", "$maxDistance", "$minDistance":
		return true
	}
	return false
}

func (p *parser) operator(dst []Condition, path string, e rawbson.Element) ([]Condition, error) {
	switch string(e.Name) {
	case "$eq":
		return comparison(dst, OpEq, kindEq, path, e.Value)
	case "$gt":
		return comparison(dst, OpGt, kindGt, path, e.Value)
	case "$gte":
		return comparison(dst, OpGte, kindGte, path, e.Value)
	case "$lt":
		return comparison(dst, OpLt, kindLt, path, e.Value)
	case "$lte":
		return comparison(dst, OpLte, kindLte, path, e.Value)
	case "$all":
		return p.all(dst, path, e.Value)
	}
	c, err := p.single(path, string(e.Name), e.Value)
	return append(dst, c), err
}

// single parses the operators that make one condition.
func (p *parser) single(path, name string, v rawbson.Value) (Condition, error) {
	switch name {
	case "$ne":
		if v.Type == rawbson.TypeRegex {
			return Condition{}, badValue("Can't have regex as arg to $ne.")
		}
		equal, err := comparison(nil, OpEq, kindEq, path, v)
		return noneOf(equal...), err
	case "$in", "$nin":
		return p.inOperator(path, name, v)
	case "$not":
		return p.not(path, v)
	case "$elemMatch":
		return p.elemMatch(path, v)
	case "$exists":
		c := Condition{Op: OpExists, kind: kindExists, Path: path}
		if !v.Truthy() {
			c = noneOf(c)
		}
		return c, nil
	case "$type":
		t, err := typeTest(path, v)
		return Condition{Op: OpType, kind: kindType, Path: path, Value: v, test: t}, err
	case "$size":
		t, err := sizeTest(v)
		return Condition{kind: kindSize, Path: path, test: t}, err
	case "$mod":
		t, err := modTest(v)
		return Condition{kind: kindMod, Path: path, test: t}, err
	case "$bitsAllSet", "$bitsAllClear", "$bitsAnySet", "$bitsAnyClear":
		t, err := bitsTest(path, name, v)
		return Condition{kind: kindBits, Path: path, test: t}, err
	}
	if isGeo([]byte(name)) {
		return Condition{}, mongoerr.Unsupported("the geospatial operator %s", name)
	}
	return Condition{}, badValue("unknown operator: %s", name)
}

func (p *parser) not(path string, v rawbson.Value) (Condition, error) {
	var conditions []Condition
	var err error
	switch {
	case v.Type == rawbson.TypeRegex:
		conditions, err = p.plain(nil, path, v)
	case v.Type != rawbson.TypeDocument:
		err = badValue("$not argument must be a regex or an object")
	case v.Doc().IsEmpty():
		err = badValue("$not argument must be a non-empty object")
	default:
		conditions, err = p.operators(nil, path, v.Doc())
	}
	return noneOf(allOf(conditions)), err
}

func (p *parser) elemMatch(path string, v rawbson.Value) (c Condition, err error) {
	if v.Type != rawbson.TypeDocument {
		return c, badValue("$elemMatch needs an Object")
	}
	defer func(was bool) { p.nested = was }(p.nested)
	p.nested = true
	c = Condition{Op: OpElemMatch, kind: kindElemValue, Path: path}
	if isOperators(v) && !isTopLevel(string(v.Doc().First().Name)) {
		c.Children, err = p.operators(nil, "", v.Doc())
		return c, err
	}
	c.kind = kindElemFields
	c.Children, err = p.filter(nil, v.Doc())
	if slices.ContainsFunc(c.Children, namesEmptyField) {
		c.Op = OpOther // A planner would take that field for the element.
	}
	return c, err
}

func namesEmptyField(c Condition) bool {
	if c.kind < kindElemFields {
		return slices.ContainsFunc(c.Children, namesEmptyField)
	}
	return c.Path == ""
}

// firstName returns the name of the first field of v, if it is a document.
func firstName(v rawbson.Value) []byte {
	if v.Type != rawbson.TypeDocument {
		return nil
	}
	return v.Doc().First().Name
}

func (p *parser) all(dst []Condition, path string, v rawbson.Value) (_ []Condition, err error) {
	switch {
	case v.Type != rawbson.TypeArray:
		return nil, badValue("$all needs an array")
	case v.Doc().IsEmpty():
		return append(dst, never()), nil
	}
	elemMatches := string(firstName(v.Doc().First().Value)) == "$elemMatch"
	for it := v.Doc().Iter(); err == nil && it.Next(); {
		switch name := firstName(it.Value); {
		case elemMatches && string(name) != "$elemMatch":
			err = badValue("$all/$elemMatch has to be consistent")
		case elemMatches:
			dst, err = p.operator(dst, path, it.Doc().First())
		case IsOperator(name):
			err = badValue("no $ expressions in $all")
		default:
			dst, err = p.plain(dst, path, it.Value)
		}
	}
	return dst, err
}
