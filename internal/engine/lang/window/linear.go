package window

import (
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/number"
)

func compileLinearFill(c compiler, op call) (function, error) {
	input, err := expr.Compile(op.arg, c.scope)
	if err != nil {
		return nil, err
	}
	if !c.sortsByOneField() {
		return nil, mongoerr.New(mongoerr.LinearFillNeedsOneSortField,
			"$linearFill must be specified with a top level sortBy expression with exactly one element")
	}
	sortValue, err := c.sortValue()
	return func(p *partition) evaluator {
		return &linearFill{input: input, sortValue: sortValue, ahead: p.start()}
	}, err
}

// A linearFill puts in place of each null the value on the line between the numbers around it.
type linearFill struct {
	input, sortValue expr.Expr
	position         int64 // of the next current document
	previous         point // the last one
	before           point // the last with a number
	after            point // the first with a number from the current one on, once ahead has passed that
	ahead            cursor
}

// A point is a document's sort value and input. A date is its milliseconds.
type point struct {
	x, y   value
	isDate bool
}

func (l *linearFill) size() int { return cap(l.ahead.buffer) }

func (l *linearFill) next(doc rawbson.Doc) (value, error) {
	p, err := l.pointOf(doc)
	if err != nil {
		return value{}, err
	}
	if err := l.checkOrder(p); err != nil {
		return value{}, err
	}
	l.previous = p
	l.position++
	if !p.y.Nullish() {
		l.before = p
		return p.y, nil
	}
	if l.before.y.Missing() {
		return rawbson.Null(), nil
	}
	if err := l.findAfter(); err != nil || l.after.y.Missing() {
		return rawbson.Null(), err
	}
	run := number.Subtract(l.after.x, l.before.x)
	if !run.Truthy() {
		return value{}, errRepeatedSortValue()
	}
	slope := number.Divide(number.Subtract(l.after.y, l.before.y), run)
	return number.Add(number.Multiply(slope, number.Subtract(p.x, l.before.x)), l.before.y), nil
}

func (l *linearFill) pointOf(doc rawbson.Doc) (point, error) {
	y, err := l.input.Eval(doc)
	if err != nil {
		return point{}, err
	}
	if !y.IsNumber() && !y.Nullish() {
		return point{}, mongoerr.New(mongoerr.TypeMismatch,
			"Value to be filled must be numeric or nullish, but found %s", y.Type)
	}
	x, err := l.sortValue.Eval(doc)
	switch {
	case err != nil:
		return point{}, err
	case x.Type == rawbson.TypeDate:
		return point{rawbson.Int64(x.Int64()), y.Clone(), true}, nil
	case !x.IsNumber():
		return point{}, mongoerr.New(mongoerr.TypeMismatch,
			"Value of the sortBy field must be numeric or a date, but found %s", x.Type)
	}
	return point{x.Clone(), y.Clone(), false}, nil
}

// checkOrder returns an error unless p may follow the previous point.
func (l *linearFill) checkOrder(p point) error {
	switch {
	case l.position == 0:
	case p.isDate != l.previous.isDate:
		return mongoerr.New(mongoerr.TypeMismatch, "Conflicting sort value types: a number and a date")
	case sortkey.Equal(p.x, l.previous.x):
		return errRepeatedSortValue()
	}
	return nil
}

func errRepeatedSortValue() error {
	return mongoerr.New(mongoerr.LinearFillRepeatedSortValue,
		"There can be no repeated values in the sort field in the same partition")
}

// findAfter reads on to the first number after the current document, unless it has already.
func (l *linearFill) findAfter() error {
	if l.ahead.position > l.position {
		return nil
	}
	l.after = point{}
	for !l.ahead.atEnd() {
		doc, err := l.ahead.next()
		if err != nil {
			return err
		}
		if l.ahead.position <= l.position {
			continue
		}
		p, err := l.pointOf(doc)
		if err != nil || !p.y.Nullish() {
			l.after = p
			return err
		}
	}
	return nil
}
