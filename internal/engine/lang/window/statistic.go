package window

import (
	"math"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/number"
)

// A statistic takes constant room, whatever the number of its inputs.
type statistic interface {
	update(input value, direction int64)
	value() value
}

// A statisticState is the state of a statistic.
type statisticState struct{ statistic }

func (s statisticState) remove(window []entry)         { s.update(window[0].input, leaving) }
func (s statisticState) result([]entry) (value, error) { return s.value(), nil }
func (s statisticState) size() int                     { return 0 }

func (s statisticState) add(window []entry) error {
	s.update(last(window).input, entering)
	return nil
}

// compileStatistic compiles $sum, $count, $avg or a standard deviation.
func compileStatistic(c compiler, op call, s *summary) (err error) {
	if op.name == "$count" {
		if !op.argIsEmpty() {
			return invalid("$count only accepts an empty object as input")
		}
		op.name, op.arg = "$sum", rawbson.Int32(1)
	}
	s.input, err = expr.Compile(op.arg, c.scope)
	if err != nil {
		return err
	}
	if !s.bounds.slides() {
		return c.accumulate(op.name, s)
	}
	s.admit = func(e *entry, _ rawbson.Doc) (bool, error) { return e.input.IsNumber(), nil }
	s.newState = func() state {
		switch op.name {
		case "$sum":
			return statisticState{new(sum)}
		case "$avg":
			return statisticState{new(average)}
		}
		return statisticState{&deviation{ofSample: op.name == "$stdDevSamp"}}
	}
	return nil
}

type sum struct{ movingSum }

func (s *sum) value() value { return s.total() }

type average struct{ movingSum }

func (a *average) value() value { return a.mean() }

// A deviation is updated by the formula of Youngs and Cramer (1971), which also runs backwards.
type deviation struct {
	ofSample     bool
	count        int64 // of the finite inputs
	notFinite    int64
	sum, squares number.Sum
}

func (d *deviation) update(input value, direction int64) {
	if !isFinite(input) {
		d.notFinite += direction
		return
	}
	before := float64(d.count)
	d.count += direction
	if d.count == 0 {
		d.sum, d.squares = number.Sum{}, number.Sum{}
		return
	}
	if before == 0 { // mongod keeps the type of the first input only, which shows in the last digits.
		d.sum.Add(input)
		return
	}
	x, sign := number.Float(input), float64(direction)
	distance := float64(before*x) - number.Float(d.sum.Total()) // The conversion forbids a fused multiply-add.
	d.squares.Add(rawbson.Double(distance * distance * sign / (float64(d.count) * before)))
	d.sum.Add(rawbson.Double(x * sign))
}

func (d *deviation) value() value {
	freedom := d.count
	if d.ofSample {
		freedom--
	}
	if freedom <= 0 || d.notFinite > 0 {
		return rawbson.Null()
	}
	squares := number.Float(d.squares.Total())
	if squares < 0 || d.count == 1 { // What is left is rounding error. mongod gives an int here.
		d.squares = number.Sum{}
		return rawbson.Int32(0)
	}
	return rawbson.Double(math.Sqrt(squares / float64(freedom)))
}

func compileCovariance(c compiler, op call, s *summary) (err error) {
	s.input, err = expr.Compile(op.arg, c.scope)
	s.admit = func(e *entry, _ rawbson.Doc) (bool, error) {
		if e.input.Type != rawbson.TypeArray {
			return false, nil
		}
		pair := e.input.Doc().Values()
		return len(pair) == 2 && pair[0].IsNumber() && pair[1].IsNumber(), nil
	}
	s.newState = func() state {
		return statisticState{&covariance{ofSample: op.name == "$covarianceSamp"}}
	}
	return err
}

// A covariance is updated by Welford's method. Its inputs are pairs of numbers.
type covariance struct {
	ofSample bool
	x, y     movingSum
	products movingSum // of the distances from the means
}

func (c *covariance) update(input value, direction int64) {
	pair := input.Doc().Values()
	x, y := pair[0], pair[1]
	if !isFinite(x) || !isFinite(y) { // As on mongod, the pair spoils the result but is not counted.
		c.products.update(number.Add(x, y), direction)
		return
	}
	if direction == leaving && c.x.count == 1 {
		c.x, c.y, c.products = movingSum{}, movingSum{}, movingSum{}
		return
	}
	// The distance of x is from the mean without the pair, and that of y from the mean with it.
	meanX, meanY := c.x.mean(), c.y.mean()
	c.x.update(x, direction)
	c.y.update(y, direction)
	if direction == entering {
		meanY = c.y.mean()
	} else {
		meanX = c.x.mean()
	}
	if meanX.IsNumber() { // The first pair has none to differ from.
		c.products.update(number.Multiply(number.Subtract(x, meanX), number.Subtract(y, meanY)), direction)
	}
}

func (c *covariance) value() value {
	freedom := c.x.count
	if c.ofSample {
		freedom--
	}
	if freedom <= 0 {
		return rawbson.Null()
	}
	if c.x.count == 1 { // What is left is rounding error.
		return rawbson.Double(0)
	}
	return number.Divide(c.products.total(), rawbson.Double(float64(freedom)))
}
