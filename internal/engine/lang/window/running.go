package window

import (
	"bytes"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/number"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

// The operators in this file depend only on the documents so far.

func isRank(name string) bool {
	return name == "$rank" || name == "$denseRank" || name == "$documentNumber"
}

func compileRank(c compiler, op call) (function, error) {
	if !op.argIsEmpty() {
		return nil, mongoerr.New(mongoerr.RankArgumentNotEmpty, "%s must be specified with '{}' as the value", op.name)
	}
	if !c.sortsByOneField() {
		return nil, mongoerr.New(mongoerr.RankNeedsOneSortField,
			"%s must be specified with a top level sortBy expression with exactly one element", op.name)
	}
	return func(*partition) evaluator {
		return &ranking{by: c.sortBy, dense: op.name == "$denseRank", partsTies: op.name == "$documentNumber"}
	}, nil
}

// A ranking numbers documents. They tie if they do in the sort.
type ranking struct {
	by               *query.Sort
	dense, partsTies bool
	count, rank      int64
	key, previous    []byte
}

func (r *ranking) size() int { return cap(r.key) + cap(r.previous) }

func (r *ranking) next(doc rawbson.Doc) (_ value, err error) {
	r.count++
	if r.partsTies {
		return rawbson.Int(r.count), nil
	}
	r.key, r.previous = r.previous, r.key
	r.key, err = r.by.AppendKey(r.key[:0], doc)
	switch {
	case bytes.Equal(r.key, r.previous):
	case r.dense:
		r.rank++
	default:
		r.rank = r.count
	}
	return rawbson.Int(r.rank), err
}

func compileCarryForward(c compiler, op call) (function, error) {
	input, err := expr.Compile(op.arg, c.scope)
	return func(*partition) evaluator { return &carryForward{input: input} }, err
}

// A carryForward is $locf: the last input that was not null.
type carryForward struct {
	input expr.Expr
	last  value
}

func (c *carryForward) size() int { return len(c.last.Data) }

func (c *carryForward) next(doc rawbson.Doc) (value, error) {
	v, err := c.input.Eval(doc)
	if !v.Nullish() {
		c.last = v.Clone()
	}
	return c.last, err
}

func compileMovingAverage(c compiler, op call) (function, error) {
	args, err := op.arguments("input", "N", "alpha")
	if err != nil {
		return nil, err
	}
	weight, err := parseWeight(args[1], args[2])
	if err != nil {
		return nil, err
	}
	if c.sortBy == nil {
		return nil, invalid("$expMovingAvg requires an explicit 'sortBy'")
	}
	input, err := expr.Compile(args[0], c.scope)
	rest := number.Subtract(rawbson.Int32(1), weight)
	return func(*partition) evaluator { return &movingAverage{input: input, weight: weight, rest: rest} }, err
}

// parseWeight returns the weight of the newest input, as a decimal.
func parseWeight(n, alpha value) (value, error) {
	if n.Missing() == alpha.Missing() {
		return value{}, invalid("$expMovingAvg sub object must have exactly two fields: " +
			"An 'input' field, and either an 'N' field or an 'alpha' field")
	}
	if n.Missing() {
		if x, _ := alpha.AsFloat64(); !(0 < x && x < 1) {
			return value{}, invalid("'alpha' must be a number between 0 and 1 (exclusive), found %s", alpha)
		}
		return number.ToDecimal(alpha), nil
	}
	count, isWhole := n.AsInt64()
	if !isWhole || count <= 0 {
		return value{}, invalid("'N' must be an integer greater than zero, found %s", n)
	}
	periods := number.Add(number.ToDecimal(rawbson.Int64(count)), rawbson.Int32(1))
	return number.Divide(rawbson.Int32(2), periods), nil
}

// A movingAverage is $expMovingAvg. Like mongod it computes with decimals,
// and gives a double until an input is a decimal.
type movingAverage struct {
	input        expr.Expr
	weight, rest value
	average      value // missing before the first number
	isDecimal    bool
}

// restart begins another partition. As on mongod, results stay decimals if those of the last one were.
func (m *movingAverage) restart() { m.average = value{} }

func (m *movingAverage) size() int { return 0 }

func (m *movingAverage) next(doc rawbson.Doc) (value, error) {
	v, err := m.input.Eval(doc)
	switch {
	case err != nil:
		return value{}, err
	case !v.IsNumber():
	case m.average.Missing():
		m.average = number.ToDecimal(v)
	default:
		m.average = number.Add(number.Multiply(v, m.weight), number.Multiply(m.average, m.rest))
	}
	m.isDecimal = m.isDecimal || v.Type == rawbson.TypeDecimal
	if m.isDecimal || m.average.Missing() {
		return m.average, nil
	}
	return rawbson.Double(number.Float(m.average)), nil
}
