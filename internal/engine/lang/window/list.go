package window

import (
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
)

// compileEnd compiles $first or $last.
func compileEnd(c compiler, op call, s *summary) (err error) {
	s.input, err = expr.Compile(op.arg, c.scope)
	s.newState = view(func(window []entry) (value, error) {
		switch {
		case len(window) == 0:
			return rawbson.Null(), nil
		case op.name == "$first":
			return window[0].input, nil
		}
		return last(window).input, nil
	}).newState
	return err
}

// compileShift compiles $shift, as a window of one document.
func compileShift(c compiler, op call) (function, error) {
	args, err := op.arguments("output", "by", "default")
	if err != nil {
		return nil, err
	}
	by, isWhole := asInt32(args[1])
	if !isWhole {
		return nil, invalid("$shift requires 'by' as an integer value.")
	}
	fallback, err := c.constant(args[2].OrNull(), "'$shift:default' expression must yield a constant value.")
	if err != nil {
		return nil, err
	}
	if c.sortBy == nil {
		return nil, invalid("'$shift' requires a sortBy")
	}
	s := &summary{bounds: bounds{lower: bound{byPosition, by}, upper: bound{byPosition, by}}, admit: isPresent}
	s.input, err = expr.Compile(args[0], c.scope)
	s.newState = view(func(window []entry) (value, error) {
		if len(window) == 0 {
			return fallback, nil
		}
		return window[0].input, nil
	}).newState
	return s.start, err
}

func isPresent(e *entry, _ rawbson.Doc) (bool, error) { return !e.input.Missing(), nil }

func compilePush(c compiler, op call, s *summary) (err error) {
	s.input, err = expr.Compile(op.arg, c.scope)
	if err != nil {
		return err
	}
	if !s.bounds.slides() {
		return c.accumulate(op.name, s)
	}
	s.admit = isPresent
	s.newState = view(func(window []entry) (value, error) {
		var array rawbson.Builder
		array.ResetArray()
		for i := range window {
			array.Value("", window[i].input)
		}
		return rawbson.Array(array.Doc()), nil
	}).newState
	return nil
}
