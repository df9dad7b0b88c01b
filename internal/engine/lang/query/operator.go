package query

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/regex"
)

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
		if isGeo(it.Name) {
			return p.geo(dst, path, spec, it.Name)
		}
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
	switch string(name) {
	case "$eq", "$ne", "$gt", "$gte", "$lt", "$lte", "$in", "$nin", "$all", "$elemMatch", "$exists", "$type", "$size",
		"$mod", "$regex", "$options", "$bitsAllSet", "$bitsAllClear", "$bitsAnySet", "$bitsAnyClear":
		return true
	}
	return isGeo(name)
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
	if ListsOperators(v) && !isTopLevel(string(v.Doc().First().Name)) {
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

func (p *parser) all(dst []Condition, path string, v rawbson.Value) (_ []Condition, err error) {
	switch {
	case v.Type != rawbson.TypeArray:
		return nil, badValue("$all needs an array")
	case v.Doc().IsEmpty():
		return append(dst, never()), nil
	}
	elemMatches := string(fieldsOf(v.Doc().First().Value).First().Name) == "$elemMatch"
	for it := v.Doc().Iter(); err == nil && it.Next(); {
		switch name := fieldsOf(it.Value).First().Name; {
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

// fieldsOf returns v if it is a document, and otherwise an empty one.
func fieldsOf(v rawbson.Value) rawbson.Doc {
	if v.Type != rawbson.TypeDocument {
		return nil
	}
	return v.Doc()
}

// maxRegexMemory bounds a filter's patterns, which grow a thousandfold when compiled.
const maxRegexMemory = 100 << 20

// regexOperator parses the $regex and $options in spec.
func (p *parser) regexOperator(dst []Condition, path string, spec rawbson.Doc) ([]Condition, error) {
	var pattern, options string
	for it := spec.Iter(); it.Next(); {
		switch name := string(it.Name); {
		case name != "$regex" && name != "$options":
		case name == "$regex" && it.Type == rawbson.TypeRegex:
			var own string
			pattern, own = it.Regex()
			if own != "" && options != "" {
				return nil, mongoerr.New(mongoerr.FilterRegexAfterOptions, "options set in both $regex and $options")
			}
			options += own
		case it.Type != rawbson.TypeString:
			return nil, badValue("%s has to be a string", name)
		case name == "$regex":
			pattern = it.Text()
		case options != "":
			return nil, mongoerr.New(mongoerr.FilterOptionsAfterRegex, "options set in both $regex and $options")
		default:
			options = it.Text()
		}
	}
	if strings.Contains(pattern+options, "\x00") {
		_, err := regex.Compile(pattern, options) // It has the right refusal for each.
		return nil, err
	}
	return p.plain(dst, path, rawbson.Regex(pattern, options))
}

func (p *parser) regex(path string, spec rawbson.Value) (Condition, error) {
	re, err := regex.Compile(spec.Regex())
	if err != nil {
		return Condition{}, err
	}
	p.regexMemory += re.Size()
	if p.regexMemory > maxRegexMemory {
		return Condition{}, mongoerr.New(mongoerr.ExceededMemoryLimit,
			"the regular expressions in the filter need more than %d MiB of memory", maxRegexMemory>>20)
	}
	check := p.scope.Checker()
	return Condition{Op: OpRegex, kind: kindRegex, Path: path, Value: spec, test: func(v rawbson.Value) (bool, error) {
		if !v.IsText() {
			return v.Identical(spec), nil
		}
		if re.MayBeSlow(v.TextBytes()) {
			if err := check.CheckNow(); err != nil {
				return false, err
			}
		}
		return re.Match(v.TextBytes())
	}}, nil
}
