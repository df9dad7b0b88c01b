package expr

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dozen/dozen/internal/engine/expr/calendar"
	"github.com/dozen/dozen/internal/engine/number"
	"github.com/dozen/dozen/internal/mongoerr"
	"github.com/dozen/dozen/internal/rawbson"
	"github.com/dozen/dozen/objectid"
)

// typeOperator has the operators that tell or change a value's type, and those
// that look into a value of one type.
func typeOperator(op string) parser {
	switch op {
	case "$type":
		return unary(func(v value) (value, error) { return rawbson.String(v.Type.String()), nil })
	case "$isNumber":
		return unary(func(v value) (value, error) { return rawbson.Bool(v.IsNumber()), nil })
	case "$convert":
		return parseConvert
	case "$toBool":
		return conversion(rawbson.TypeBool)
	case "$toInt":
		return conversion(rawbson.TypeInt32)
	case "$toLong":
		return conversion(rawbson.TypeInt64)
	case "$toDouble":
		return conversion(rawbson.TypeDouble)
	case "$toDecimal":
		return conversion(rawbson.TypeDecimal)
	case "$toString":
		return conversion(rawbson.TypeString)
	case "$toDate":
		return conversion(rawbson.TypeDate)
	case "$toObjectId":
		return conversion(rawbson.TypeObjectID)
	case "$bsonSize":
		return nullable(bsonSize)
	case "$binarySize":
		return nullable(binarySize)
	case "$tsSecond":
		return nullable(timestampPart(5687301, op, func(seconds, _ uint32) uint32 { return seconds }))
	case "$tsIncrement":
		return nullable(timestampPart(5687302, op, func(_, increment uint32) uint32 { return increment }))
	}
	return nil
}

func bsonSize(v value) (value, error) {
	if !isDocument(v) {
		return fail(31393, "$bsonSize requires a document input, found: %s", v.Type)
	}
	return rawbson.Int(int64(len(v.Data))), nil
}

func binarySize(v value) (value, error) {
	switch v.Type {
	case rawbson.TypeString:
		return strLenBytes(v)
	case rawbson.TypeBinary:
		_, data := v.Binary()
		return rawbson.Int(int64(len(data))), nil
	}
	return fail(51276, "$binarySize requires a string or BinData argument, found: %s", v.Type)
}

func timestampPart(code mongoerr.Code, op string, pick func(seconds, increment uint32) uint32) func(value) (value, error) {
	return func(v value) (value, error) {
		if v.Type != rawbson.TypeTimestamp {
			return fail(code, " Argument to %s must be a timestamp, but is %s", op, v.Type)
		}
		return rawbson.Int64(int64(pick(v.Timestamp()))), nil
	}
}

func conversion(to rawbson.Type) parser {
	return nullable(func(v value) (value, error) { return convert(v, to) })
}

func parseConvert(c *compiler, op string, arg value) (Expr, error) {
	for _, later := range [...]string{"format", "byteOrder", "base"} {
		if isDocument(arg) && !arg.Doc().Get(later).Missing() {
			return nil, mongoerr.Unsupported("the argument '%s' of $convert", later)
		}
	}
	const code = mongoerr.FailedToParse
	return signature{
		refusal{code, expectsNamed}, refusal{code, unknownArgument}, missingParameter,
		[]param{{"input", code}, {"to", code}, {name: "onError"}, {name: "onNull"}},
	}.parser(func(args []value) (value, error) {
		to, err := targetType(args[1])
		switch {
		case err != nil:
			return value{}, err
		case args[0].Nullish():
			return value{}, errNullInput
		case args[1].Nullish():
			return null()
		}
		return convert(args[0], to)
	})(c, op, arg)
}

func targetType(to value) (rawbson.Type, error) {
	switch n, whole := asInt32(to); {
	case to.Nullish():
		return rawbson.TypeMissing, nil
	case isString(to):
		if t, ok := rawbson.TypeNamed(to.Text()); ok {
			return t, nil
		}
		return 0, mongoerr.New(mongoerr.BadValue, "Unknown type name: %s", to.Text())
	case isDocument(to):
		return 0, mongoerr.Unsupported("a document for the 'to' of $convert")
	case !to.IsNumber():
		return 0, mongoerr.New(mongoerr.FailedToParse, "$convert's 'to' argument must be a string or number, but is %s", to.Type)
	case !whole:
		return 0, mongoerr.New(mongoerr.FailedToParse, "In $convert, numeric 'to' argument is not an integer")
	case n < -1 || n > math.MaxInt8 || rawbson.Type(n).String() == "":
		return 0, mongoerr.New(mongoerr.FailedToParse, "In $convert, numeric value for 'to' does not correspond to a BSON type: %d", n)
	default:
		return rawbson.Type(n), nil
	}
}

// cannotConvert returns the kind of error that onError catches. The detail may be empty.
func cannotConvert(problem, detail string) (value, error) {
	if detail != "" {
		detail = ": " + detail
	}
	return fail(mongoerr.ConversionFailure, "%s in $convert with no onError value%s", problem, detail)
}

func unconvertible(from, to rawbson.Type) (value, error) {
	return cannotConvert(fmt.Sprintf("Unsupported conversion from %s to %s", from, to), "")
}

func convert(v value, to rawbson.Type) (value, error) {
	switch to {
	case rawbson.TypeBool:
		return rawbson.Bool(v.Truthy()), nil
	case rawbson.TypeInt32, rawbson.TypeInt64, rawbson.TypeDouble, rawbson.TypeDecimal:
		return toNumber(v, to)
	case rawbson.TypeString:
		return toString(v)
	case rawbson.TypeDate:
		return toDate(v)
	case rawbson.TypeObjectID:
		return toObjectID(v)
	}
	return unconvertible(v.Type, to)
}

func toNumber(v value, to rawbson.Type) (value, error) {
	switch {
	case v.Type == to:
		return v, nil
	case isString(v):
		return parseNumber(v.Text(), to)
	case v.Type == rawbson.TypeBool:
		v = rawbson.Int32(int32(v.Data[0]))
	case v.Type == rawbson.TypeDate && to != rawbson.TypeInt32:
		v = rawbson.Int64(v.Int64())
	case !v.IsNumber():
		return unconvertible(v.Type, to)
	}
	switch to {
	case rawbson.TypeDecimal:
		return number.ToDecimal(v), nil
	case rawbson.TypeDouble:
		return toDouble(v)
	}
	return toInteger(v, to)
}

const overflows = "Conversion would overflow target type"

func toDouble(v value) (value, error) {
	double := rawbson.Double(number.Float(v))
	if number.IsInf(double) != number.IsInf(v) || double.Truthy() != v.Truthy() {
		return cannotConvert(overflows, show(v))
	}
	return double, nil
}

func toInteger(v value, to rawbson.Type) (value, error) {
	switch n, ok := number.ToInt64(v, number.TowardZero); {
	case v.IsNaN():
		return cannotConvert("Attempt to convert NaN value to integer type", "")
	case number.IsInf(v):
		return cannotConvert("Attempt to convert infinity value to integer type", "")
	case !ok || number.Integer(to, n).Type != to:
		return cannotConvert(overflows, show(v))
	default:
		return number.Integer(to, n), nil
	}
}

func parseNumber(text string, to rawbson.Type) (value, error) {
	if strings.HasPrefix(text, "0x") {
		return cannotConvert("Illegal hexadecimal input", text)
	}
	v, problem := scanNumber(text, to)
	if problem != "" {
		return cannotConvert(fmt.Sprintf("Failed to parse number '%s'", text), problem)
	}
	return v, nil
}

// scanNumber returns a number, or what is wrong with the text.
func scanNumber(text string, to rawbson.Type) (v value, problem string) {
	var err error
	switch {
	case to == rawbson.TypeDecimal && text != "":
		v, inRange, err := number.ParseDecimal(text)
		if err != nil {
			return v, "Failed to parse string to decimal"
		}
		if !inRange {
			return v, "Conversion from string to decimal would overflow"
		}
		return v, ""
	case number.IsInteger(to) && strings.TrimLeft(text, "+-") == "":
		return v, "No digits"
	case text == "":
		return v, "Empty string"
	case to == rawbson.TypeDouble && strings.Contains(text, "_"):
		err = strconv.ErrSyntax
	case to == rawbson.TypeDouble:
		var f float64
		if f, err = strconv.ParseFloat(text, 64); errors.Is(err, strconv.ErrRange) {
			return v, "Out of range"
		}
		v = rawbson.Double(f)
	default:
		var n int64
		n, err = strconv.ParseInt(text, 10, 64)
		if v = number.Integer(to, n); errors.Is(err, strconv.ErrRange) || v.Type != to {
			return v, "Overflow"
		}
	}
	if err != nil {
		return v, "Did not consume whole string."
	}
	return v, ""
}

func toString(v value) (value, error) {
	switch v.Type {
	case rawbson.TypeString:
		return v, nil
	case rawbson.TypeBool, rawbson.TypeInt32, rawbson.TypeInt64, rawbson.TypeDecimal:
		return rawbson.String(v.String()), nil
	case rawbson.TypeDouble:
		return rawbson.String(formatFloat(v.Double())), nil
	case rawbson.TypeObjectID:
		return rawbson.String(hex.EncodeToString(v.Data)), nil
	case rawbson.TypeDate:
		text, err := calendar.UTC().Format(v.Int64(), calendar.ISOFormat)
		return rawbson.String(text), err
	}
	return unconvertible(v.Type, rawbson.TypeString)
}

// formatFloat writes the fewest digits that read back as f.
func formatFloat(f float64) string {
	switch size := math.Abs(f); {
	case math.IsInf(f, 0):
		return number.ToDecimal(rawbson.Double(f)).String()
	case size == 0 || 1e-4 <= size && size < 1e16:
		return strconv.FormatFloat(f, 'f', -1, 64)
	}
	return strconv.FormatFloat(f, 'e', -1, 64)
}

func toDate(v value) (value, error) {
	if millis, ok := instant(v); ok {
		return rawbson.Date(millis), nil
	}
	switch v.Type {
	case rawbson.TypeString:
		millis, err := calendar.UTC().Parse(v.Text())
		return rawbson.Date(millis), err
	case rawbson.TypeInt64, rawbson.TypeDouble, rawbson.TypeDecimal:
		millis, err := toInteger(v, rawbson.TypeInt64)
		return value{Type: rawbson.TypeDate, Data: millis.Data}, err
	}
	return unconvertible(v.Type, rawbson.TypeDate)
}

func toObjectID(v value) (value, error) {
	const digits = 24
	if v.Type == rawbson.TypeObjectID {
		return v, nil
	}
	if !isString(v) {
		return unconvertible(v.Type, rawbson.TypeObjectID)
	}
	text := v.Text()
	if id, err := objectid.Parse(text); err == nil {
		return rawbson.ObjectID(id), nil
	}
	problem := fmt.Sprintf("Invalid string length for parsing to OID, expected %d but found %d", digits, len(text))
	if len(text) == digits {
		problem = fmt.Sprintf("Invalid character found in hex string: %.1s", strings.TrimLeft(text, "0123456789abcdefABCDEF"))
	}
	return cannotConvert(fmt.Sprintf("Failed to parse objectId '%s'", text), problem)
}
