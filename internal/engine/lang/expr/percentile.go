package expr

import (
	"math"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// percentiles compiles the argument of $percentile or $median.
func (c *compiler) percentiles(op string, arg value) (input Expr, fresh func() summary, err error) {
	const required = mongoerr.IDLFailedToParse
	s := signature{
		refusal{mongoerr.MedianNotObject, mustBeObject}, refusal{mongoerr.IDLUnknownField, "BSON field '{op}.{name}' is an unknown field."},
		"BSON field '{op}.{name}' is missing but a required field", []param{{"input", required}, {"method", required}},
	}
	if op == "$percentile" {
		s.notObject.code, s.params = mongoerr.PercentileNotObject, append(s.params, param{"p", required})
	}
	specs, err := s.read(op, arg)
	if err != nil {
		return nil, nil, err
	}
	if !specs[1].Identical(rawbson.String("approximate")) {
		return nil, nil, mongoerr.New(mongoerr.BadValue, "Currently only 'approximate' can be used as a percentile 'method'.")
	}
	ranks := []float64{0.5}
	if op == "$percentile" {
		if ranks, err = c.ranks(specs[2]); err != nil {
			return nil, nil, err
		}
	}
	input, err = c.compile(specs[0])
	return input, func() summary { return &percentiles{ranks: ranks, single: op == "$median"} }, err
}

func (c *compiler) ranks(spec value) ([]float64, error) {
	const text = "The $percentile 'p' field must be an array of numbers from [0.0, 1.0], but found: %s"
	e, err := c.compile(spec)
	if err != nil {
		return nil, err
	}
	p, ok := Constant(e)
	if !ok {
		return nil, mongoerr.New(mongoerr.PercentilesNotConstant, "The $percentile 'p' field must be an array of constant values, but found value: %s.", Describe(spec))
	}
	if !isArray(p) || p.Doc().IsEmpty() {
		return nil, mongoerr.New(mongoerr.PercentilesNotArray, text, Describe(p))
	}
	var ranks []float64
	for _, v := range p.Doc().All() {
		rank, ok := v.AsFloat64()
		if !ok {
			return nil, mongoerr.New(mongoerr.PercentileNotNumber, text, Describe(v))
		}
		if !(0 <= rank && rank <= 1) {
			return nil, mongoerr.New(mongoerr.PercentileOutOfRange, text, Describe(v))
		}
		ranks = append(ranks, rank)
	}
	return ranks, nil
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
			values[i] = rawbson.Double(p.samples[max(0, int(math.Ceil(rank*float64(n)))-1)])
		}
	}
	if p.single {
		return values[0].OrNull(), nil
	}
	return arrayOf(values)
}
