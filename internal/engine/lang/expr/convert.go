package expr

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/calendar"
	"github.com/dozen/dozen/internal/engine/lang/number"
	"github.com/dozen/dozen/objectid"
)

func bsonSize(v value) (value, error) {
	if !isDocument(v) {
		return fail(mongoerr.BSONSizeNotObject, "$bsonSize requires a document input, found: %s", v.Type)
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
	return fail(mongoerr.BinarySizeWrongType, "$binarySize requires a string or BinData argument, found: %s", v.Type)
}

func timestampPart(op string, notTimestamp mongoerr.Code) parser {
	return nullable(func(v value) (value, error) {
		if v.Type != rawbson.TypeTimestamp {
			return fail(notTimestamp, " Argument to %s must be a timestamp, but is %s", op, v.Type)
		}
		seconds, increment := v.Timestamp()
		if op == "$tsSecond" {
			return rawbson.Int64(int64(seconds)), nil
		}
		return rawbson.Int64(int64(increment)), nil
	})
}

func conversion(to rawbson.Type) parser {
	return nullable(func(v value) (value, error) { return convert(v, to) })
}

func convertParser() parser {
	const code = mongoerr.FailedToParse
	return signature{
		notObject:   template{code, expectsNamed},
		unknown:     template{code, unknownArgument},
		params:      []param{{"input", code}, {"to", code}, {name: "onError"}, {name: "onNull"}},
		unsupported: []string{"format", "byteOrder", "base"},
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
	})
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
		return 0, mongoerr.New(mongoerr.FailedToParse,
			"$convert's 'to' argument must be a string or number, but is %s", to.Type)
	case !whole:
		return 0, mongoerr.New(mongoerr.FailedToParse, "In $convert, numeric 'to' argument is not an integer")
	case n < -1 || n > math.MaxInt8 || rawbson.Type(n).String() == "":
		return 0, mongoerr.New(mongoerr.FailedToParse,
			"In $convert, numeric value for 'to' does not correspond to a BSON type: %d", n)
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
		return cannotConvert(overflows, Describe(v))
	}
	return double, nil
}

func toInteger(v value, to rawbson.Type) (value, error) {
	switch n, ok := number.ToInt64(v, number.TowardZero); {
	case v.IsNaN():
		return cannotConvert("Attempt to convert NaN value to integer type", "")
	case number.IsInf(v):
		return cannotConvert("Attempt to convert infinity value to integer type", "")
	case !ok || number.Integer(to, n).Type != to,
		to == rawbson.TypeInt32 && v.Type == rawbson.TypeDouble &&
			(v.Double() > math.MaxInt32 || v.Double() < math.MinInt32):
		return cannotConvert(overflows, Describe(v))
	default:
		return number.Integer(to, n), nil
	}
}

func parseNumber(text string, to rawbson.Type) (value, error) {
	if strings.HasPrefix(text, "0x") {
		return cannotConvert("Illegal hexadecimal input", text)
	}
	var v value
	var err error
	malformed, outOfRange := "Did not consume whole string.", "Overflow"
	switch to {
	case rawbson.TypeDecimal:
		v, err = number.ParseDecimal(text)
		malformed, outOfRange = "Failed to parse string to decimal", "Conversion from string to decimal would overflow"
	case rawbson.TypeDouble:
		v, err = parseDouble(text)
		malformed, outOfRange = "Invalid number", "Out of range"
	default:
		v, err = parseInteger(text, to)
	}
	problem := malformed
	switch {
	case err == nil:
		return v, nil
	case errors.Is(err, strconv.ErrRange):
		problem = outOfRange
	case number.IsInteger(to) && strings.TrimLeft(text, "+-") == "":
		problem = "No digits"
	case text == "":
		problem = "Empty string"
	}
	return cannotConvert(fmt.Sprintf("Failed to parse number '%s'", text), problem)
}

func parseInteger(text string, to rawbson.Type) (value, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	v := number.Integer(to, n)
	if v.Type != to {
		err = strconv.ErrRange
	}
	return v, err
}

// parseDouble takes neither Go's underscores nor its hexadecimal, and calls an underflow an error.
func parseDouble(text string) (value, error) {
	if strings.ContainsAny(text, "_xX") {
		return value{}, strconv.ErrSyntax
	}
	f, err := strconv.ParseFloat(text, 64)
	mantissa, _, _ := strings.Cut(strings.ToLower(text), "e")
	if err == nil && math.Abs(f) < 0x1p-1022 && strings.ContainsAny(mantissa, "123456789") {
		err = strconv.ErrRange
	}
	return rawbson.Double(f), err
}

func toDate(v value) (value, error) {
	if millis, ok := v.AsMillis(); ok {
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
		rest := strings.TrimLeft(text, "0123456789abcdefABCDEF")
		problem = fmt.Sprintf("Invalid character found in hex string: %.1s", rest)
	}
	return cannotConvert(fmt.Sprintf("Failed to parse objectId '%s'", text), problem)
}

// The coercions are what some operators do to an operand unasked. They are
// older than $convert, and differ from it.

func coerceToText(v value) ([]byte, error) {
	switch v.Type {
	case rawbson.TypeString, rawbson.TypeSymbol, rawbson.TypeCode:
		return v.TextBytes(), nil
	case rawbson.TypeMissing, rawbson.TypeNull, rawbson.TypeUndefined:
		return nil, nil
	case rawbson.TypeInt32, rawbson.TypeInt64, rawbson.TypeDouble, rawbson.TypeDecimal:
		return []byte(Describe(v)), nil
	case rawbson.TypeDate:
		return calendar.UTC().Format(v.Int64(), calendar.ISOFormat)
	case rawbson.TypeTimestamp:
		seconds, increment := v.Timestamp()
		return fmt.Appendf(nil, "%s:%d", calendar.UTC().At(int64(seconds)*1000).Format("Jan _2 15:04:05"),
			increment), nil
	}
	return nil, mongoerr.New(mongoerr.NotAString, "can't convert from BSON type %s to String", v.Type)
}

func coerceToLong(v value) (int64, error) {
	if !v.IsNumber() {
		return 0, mongoerr.New(mongoerr.NotALong, "can't convert from BSON type %s to long", v.Type)
	}
	if v.Type == rawbson.TypeDecimal {
		if n, ok := number.ToInt64(v, number.HalfEven); ok {
			return n, nil
		}
		return math.MinInt64, nil // as mongod gives for any decimal out of range
	}
	n, ok := number.ToInt64(v, number.TowardZero)
	if !ok {
		return 0, mongoerr.New(mongoerr.LongOutOfRange, "Can't coerce out of range value %s to long", Describe(v))
	}
	return n, nil
}

func coerceToDate(v value) (int64, error) {
	if millis, ok := v.AsMillis(); ok {
		return millis, nil
	}
	return 0, mongoerr.New(mongoerr.NotADate, "can't convert from BSON type %s to Date", v.Type)
}
