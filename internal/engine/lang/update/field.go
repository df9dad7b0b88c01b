package update

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/number"
)

// A field is one entry of an operator's document: a path and its operand.
type field struct {
	path string
	rawbson.Value
	scope *expr.Scope
}

// A parser checks a field's operand and returns the operation for it.
type parser func(field) (operation, error)

func parserOf(operator []byte) parser {
	switch string(operator) {
	case "$set":
		return func(field) (operation, error) { return set, nil }
	case "$setOnInsert":
		return func(field) (operation, error) { return setOnInsert, nil }
	case "$unset":
		return func(field) (operation, error) { return remove, nil }
	case "$min":
		return func(f field) (operation, error) { return keepExtreme(-1, f.scope.Collation()), nil }
	case "$max":
		return func(f field) (operation, error) { return keepExtreme(1, f.scope.Collation()), nil }
	case "$inc":
		return func(f field) (operation, error) { return increment, checkNumeric("increment", f) }
	case "$mul":
		return func(f field) (operation, error) { return multiply, checkNumeric("multiply", f) }
	case "$bit":
		return parseBit
	case "$currentDate":
		return parseCurrentDate
	case "$rename":
		return parseRename
	case "$push":
		return parsePush
	case "$addToSet":
		return parseAddToSet
	case "$pop":
		return parsePop
	case "$pull":
		return parsePull
	case "$pullAll":
		return parsePullAll
	}
	return nil
}

func set(_ *writer, _, operand rawbson.Value) (rawbson.Value, error) { return operand, nil }

func remove(*writer, rawbson.Value, rawbson.Value) (rawbson.Value, error) {
	return rawbson.Value{}, nil
}

func setOnInsert(w *writer, old, operand rawbson.Value) (rawbson.Value, error) {
	if w.inserting {
		return operand, nil
	}
	return old, nil
}

// keepExtreme returns the operation of $min, with the direction -1, or of $max.
func keepExtreme(direction int, order *collation.Collation) operation {
	return func(_ *writer, old, operand rawbson.Value) (rawbson.Value, error) {
		if old.Missing() || order.Compare(operand, old) == direction {
			return operand, nil
		}
		return old, nil
	}
}

type arithmetic func(a, b rawbson.Value) rawbson.Value

func checkNumeric(verb string, f field) error {
	if f.IsNumber() {
		return nil
	}
	return mongoerr.New(mongoerr.TypeMismatch, "Cannot %s with non-numeric argument: {%s: %s}", verb, f.path, f.Value)
}

func increment(w *writer, old, operand rawbson.Value) (rawbson.Value, error) {
	if old.Missing() {
		return operand, nil
	}
	return w.calculate("$inc", number.Add, old, operand)
}

func multiply(w *writer, old, operand rawbson.Value) (rawbson.Value, error) {
	if old.Missing() {
		return number.Multiply(operand, rawbson.Int32(0)), nil
	}
	return w.calculate("$mul", number.Multiply, old, operand)
}

func (w *writer) calculate(operator string, f arithmetic, old, operand rawbson.Value) (rawbson.Value, error) {
	if !old.IsNumber() {
		return old, mongoerr.New(mongoerr.TypeMismatch, "Cannot apply %s to a value of non-numeric type. "+
			"{%s} has the field '%s' of non-numeric type %s", operator, w.identity(), w.name(), old.Type)
	}
	result := f(old, operand)
	switch {
	case number.IsInteger(old.Type) && number.IsInteger(operand.Type) && !number.IsInteger(result.Type):
		current := fmt.Sprintf("(NumberLong)%s", old)
		if old.Type == rawbson.TypeInt32 {
			current = fmt.Sprintf("(NumberInt)%s", old)
		}
		return old, badValue("Failed to apply %s operations to current value (%s) for document {%s}",
			operator, current, w.identity())
	case result.IsNaN():
		w.rewrote = true
	case result.Type == old.Type && sortkey.Equal(result, old):
		return old, nil // 0.0 does not become -0.0, nor the decimal 1.0 become 1.00.
	}
	return result, nil
}

func parseBit(f field) (operation, error) {
	const format = "{$bit: {field: {and/or/xor: #}}"
	switch {
	case f.Type != rawbson.TypeDocument:
		return nil, badValue("The $bit modifier is not compatible with a %s. You must pass in an embedded document: %s",
			f.Type, format)
	case f.Doc().IsEmpty():
		return nil, badValue("You must pass in at least one bitwise operation. The format is: %s", format)
	}
	for it := f.Doc().Iter(); it.Next(); {
		switch name := string(it.Name); {
		case name != "and" && name != "or" && name != "xor":
			return nil, badValue("The $bit modifier only supports 'and', 'or', and 'xor', not '%s' "+
				"which is an unknown operator: {%[1]s: %s}", name, it.Value)
		case !number.IsInteger(it.Type):
			return nil, badValue("The $bit modifier field must be an Integer(32/64 bit); "+
				"a '%s' is not supported here: {%s: %s}", it.Type, name, it.Value)
		}
	}
	return applyBits, nil
}

func applyBits(w *writer, old, operand rawbson.Value) (rawbson.Value, error) {
	if !old.Missing() && !number.IsInteger(old.Type) {
		return old, badValue("Cannot apply $bit to a value of non-integral type.%s has the field %s of non-integer "+
			"type %s",
			w.identity(), w.name(), old.Type)
	}
	n, _ := old.AsInt64()
	t := old.Type
	for it := operand.Doc().Iter(); it.Next(); {
		switch bits, _ := it.AsInt64(); string(it.Name) {
		case "and":
			n &= bits
		case "or":
			n |= bits
		default:
			n ^= bits
		}
		if t != rawbson.TypeInt64 {
			t = it.Type
		}
	}
	return number.Integer(t, n), nil
}

func parseCurrentDate(f field) (operation, error) {
	switch f.Type {
	case rawbson.TypeBool:
		return currentDate, nil
	case rawbson.TypeDocument:
	default:
		return nil, badValue("%s is not valid type for $currentDate. Please use a boolean ('true') "+
			"or a $type expression ({$type: 'timestamp/date'}).", f.Type)
	}
	for it := f.Doc().Iter(); it.Next(); {
		if string(it.Name) != "$type" {
			return nil, badValue("Unrecognized $currentDate option: %s", it.Name)
		}
	}
	switch t := f.Doc().Get("$type"); {
	case t.Identical(rawbson.String("date")):
		return currentDate, nil
	case t.Identical(rawbson.String("timestamp")):
		return currentTimestamp, nil
	}
	return nil, badValue("The '$type' string field is required to be 'date' or 'timestamp': {$currentDate: {field : " +
		"{$type: 'date'}}}")
}

func currentDate(w *writer, _, _ rawbson.Value) (rawbson.Value, error) {
	w.rewrote = true
	return rawbson.Date(time.Now().UnixMilli()), nil
}

func currentTimestamp(w *writer, _, _ rawbson.Value) (rawbson.Value, error) {
	return w.clock.Next(), nil
}

// A Clock gives out the timestamps of one store. The zero Clock is ready, and safe for concurrent use.
type Clock struct {
	last atomic.Uint64 // the seconds in the high half and the increment in the low
}

// Next returns a timestamp of the current second that is later than any that c has given before.
func (c *Clock) Next() rawbson.Value {
	for {
		last := c.last.Load()
		next := max(last, uint64(time.Now().Unix())<<32) + 1
		if c.last.CompareAndSwap(last, next) {
			return rawbson.Timestamp(uint32(next>>32), uint32(next))
		}
	}
}

// parseRename returns the operation for the new path. The old one is simply removed.
func parseRename(f field) (operation, error) {
	if f.Type != rawbson.TypeString {
		return nil, badValue("The 'to' field for $rename must be a string: %s: %s", f.path, f.Value)
	}
	from, to := f.path, f.Text()
	switch {
	case strings.Contains(to, "\x00"):
		return nil, mongoerr.New(mongoerr.RenameTargetHasNUL, "Field name can't contain null bytes")
	case from == to:
		return nil, badValue("The source and target field for $rename must differ: %s: %s", from, f.Value)
	case within(from, to) || within(to, from):
		return nil, badValue("The source and target field for $rename must not be on the same path: %s: %s",
			from, f.Value)
	case isDynamic(from):
		return nil, badValue("The source field for $rename may not be dynamic: %s", from)
	case isDynamic(to):
		return nil, badValue("The destination field for $rename may not be dynamic: %s", to)
	}
	move := func(w *writer, old, _ rawbson.Value) (rawbson.Value, error) { return w.moveHere(from, old) }
	return move, checkPath(to, nil)
}

func isDynamic(path string) bool {
	isPositional := func(part string) bool { return part == "$" || isElements(part) }
	return slices.ContainsFunc(strings.Split(path, "."), isPositional)
}

func (w *writer) moveHere(from string, old rawbson.Value) (rawbson.Value, error) {
	v, err := w.source(from)
	if err != nil || v.Missing() {
		return old, err
	}
	for i := len(w.path) - 1; i > 0; i-- {
		if w.path[i].inArray {
			return old, w.renameInArray("destination", w.dotted(), w.path[i-1].String())
		}
	}
	w.rewrote = true
	return v, nil
}

// source returns the value that $rename takes away from a path.
func (w *writer) source(path string) (rawbson.Value, error) {
	v, name, array := rawbson.Document(w.doc), "", ""
	for part := range strings.SplitSeq(path, ".") {
		switch {
		case v.Type == rawbson.TypeArray && rawbson.IsDigits(part):
			array, part = name, withoutZeros(part)
		case v.Type != rawbson.TypeDocument:
			return v, mongoerr.New(mongoerr.PathNotViable,
				"cannot use the part (%s of %s) to traverse the element ({%[1]s: %[3]s})", name, path, v)
		}
		v, name = v.Doc().Get(part), part
		if v.Missing() {
			return v, nil
		}
	}
	if array != "" {
		return v, w.renameInArray("source", path, array)
	}
	return v, nil
}

func (w *writer) renameInArray(end, path, array string) error {
	return badValue("The %s field cannot be an array element, '%s' in doc with %s has an array field called '%s'",
		end, path, w.identity(), array)
}
