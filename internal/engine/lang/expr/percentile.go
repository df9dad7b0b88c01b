package expr

import (
	"math"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

func parsePercentile(c *compiler, op string, arg value) Expr {
	if !isDocument(arg) { // The accumulators have other codes for this.
		notObject := template{mongoerr.MedianNotObject, mustBeObject}
		if op == "$percentile" {
			notObject.code = mongoerr.PercentileNotObject
		}
		c.arguments(op, arg, signature{notObject: notObject})
	}
	input, newReducer := c.percentiles(op, arg)
	return c.newCall(reduce(newReducer), []Expr{input})
}

// percentiles compiles the argument of $percentile or $median.
func (c *compiler) percentiles(op string, arg value) (input Expr, newReducer func() reducer) {
	const required = mongoerr.IDLFailedToParse
	s := signature{
		notObject: template{mongoerr.GroupMedianNotObject, mustBeObject},
		unknown:   template{mongoerr.IDLUnknownField, "BSON field '{op}.{name}' is an unknown field."},
		missing:   "BSON field '{op}.{name}' is missing but a required field",
		params:    []param{{"input", required}, {"method", required}},
	}
	if op == "$percentile" {
		s.notObject.code = mongoerr.GroupPercentileNotObject
		s.params = append(s.params, param{"p", required})
	}
	specs := c.arguments(op, arg, s)
	if specs[1].TextOrEmpty() != "approximate" {
		c.failf(mongoerr.BadValue, "Currently only 'approximate' can be used as a percentile 'method'.")
	}
	ranks := []float64{0.5}
	if op == "$percentile" {
		ranks = c.ranks(specs[2])
	}
	return c.compile(specs[0]), func() reducer { return &percentiles{ranks: ranks, single: op == "$median"} }
}

func (c *compiler) ranks(spec value) (ranks []float64) {
	const text = "The $percentile 'p' field must be an array of numbers from [0.0, 1.0], but found: %s"
	p, ok := Constant(c.compile(spec))
	if !ok {
		c.failf(mongoerr.PercentilesNotConstant,
			"The $percentile 'p' field must be an array of constant values, but found value: %s.", Describe(spec))
	}
	if !isArray(p) || p.Doc().IsEmpty() {
		c.failf(mongoerr.PercentilesNotArray, text, Describe(p))
		return nil
	}
	for _, v := range p.Doc().All() {
		rank, ok := v.AsFloat64()
		if !ok {
			c.failf(mongoerr.PercentileNotNumber, text, Describe(v))
		} else if !(0 <= rank && rank <= 1) {
			c.failf(mongoerr.PercentileOutOfRange, text, Describe(v))
		}
		ranks = append(ranks, rank)
	}
	return ranks
}

// percentiles are exact, by nearest rank, where mongod estimates those of a large group.
type percentiles struct {
	ranks   []float64
	single  bool
	samples []float64
}

func (p *percentiles) size() int { return 8 * cap(p.samples) }

func (p *percentiles) add(v value) error {
	if x, ok := v.AsFloat64(); ok && !math.IsNaN(x) {
		p.samples = append(p.samples, x)
	}
	return checkSize(8 * len(p.samples))
}

func (p *percentiles) result() (value, error) {
	slices.Sort(p.samples)
	values := make([]value, len(p.ranks))
	for i, rank := range p.ranks {
		if n := len(p.samples); n > 0 {
			values[i] = rawbson.Double(p.samples[NearestRank(rank, n)])
		}
	}
	if p.single {
		return values[0].OrNull(), nil
	}
	return arrayOf(values)
}

// NearestRank returns the index of a percentile, whose rank is from 0 to 1, among n sorted values.
func NearestRank(rank float64, n int) int { return max(0, int(math.Ceil(rank*float64(n)))-1) }
