package schema

import (
	"strings"
	"unicode/utf8"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/lang/errinfo"
	"github.com/dozen/dozen/internal/engine/lang/number"
)

// These are the keywords for strings and numbers.

func (n *node) patternKeyword(e rawbson.Element) check {
	return check{n.pattern(n.text(e)), because(e, errinfo.RegexFailed)}
}

func (n *node) length(e rawbson.Element) check {
	fits := n.sizeLimit(e)
	passes := func(v rawbson.Value) bool { return fits(utf8.RuneCount(v.TextBytes())) }
	return check{passes, because(e, "specified string length was not satisfied")}
}

func (n *node) multipleOf(e rawbson.Element) check {
	if n.number(e).Missing() {
		return check{}
	}
	// As a decimal a double has 15 digits, so that 0.3 is a multiple of 0.1.
	divisor := number.ToDecimal(e.Value).AsRat()
	if divisor == nil || divisor.Sign() <= 0 {
		n.badKeyword(mongoerr.FailedToParse, "'multipleOf' must have a positive value")
	}
	passes := func(v rawbson.Value) bool {
		dividend := number.ToDecimal(v).AsRat()
		return dividend != nil && dividend.Quo(dividend, divisor).IsInt()
	}
	return check{passes, because(e, "considered value is not a multiple of the specified value")}
}

// bound compiles minimum or maximum.
func (n *node) bound(e rawbson.Element) check {
	limit := n.number(e)
	modifier, inside := "exclusiveMinimum", 1
	if string(e.Name) == "maximum" {
		modifier, inside = "exclusiveMaximum", -1
	}
	exclusive := n.spec.Get(modifier).Truthy()
	passes := func(v rawbson.Value) bool {
		order := sortkey.Compare(v, limit)
		return v.IsNaN() == limit.IsNaN() && (order == inside || order == 0 && !exclusive)
	}
	return check{passes, func(r *errinfo.Report, v rawbson.Value) {
		var spec rawbson.Builder
		spec.Element(e.Name, limit)
		if exclusive {
			spec.Bool(modifier, true)
		}
		r.SpecifiedAs(spec.Doc())
		r.Reason(errinfo.ComparisonFailed)
		r.Considered(v)
	}}
}

// exclusive checks a keyword that [node.bound] applies.
func (n *node) exclusive(e rawbson.Element) check {
	if bound := strings.ToLower(strings.TrimPrefix(string(e.Name), "exclusive")); n.spec.Get(bound).Missing() {
		n.badKeyword(mongoerr.FailedToParse, "'%s' must be present if %s is", bound, e.Name)
	}
	n.boolean(e)
	return check{}
}
