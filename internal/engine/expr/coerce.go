package expr

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dozen/dozen/internal/engine/expr/calendar"
	"github.com/dozen/dozen/internal/engine/number"
	"github.com/dozen/dozen/internal/mongoerr"
	"github.com/dozen/dozen/internal/rawbson"
)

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
		return fmt.Appendf(nil, "%s:%d", calendar.UTC().At(int64(seconds)*1000).Format("Jan _2 15:04:05"), increment), nil
	}
	return nil, mongoerr.New(16007, "can't convert from BSON type %s to String", v.Type)
}

func coerceToLong(v value) (int64, error) {
	if !v.IsNumber() {
		return 0, mongoerr.New(16004, "can't convert from BSON type %s to long", v.Type)
	}
	if v.Type == rawbson.TypeDecimal {
		if n, ok := number.ToInt64(v, number.HalfEven); ok {
			return n, nil
		}
		return math.MinInt64, nil // as mongod gives for any decimal out of range
	}
	n, ok := number.ToInt64(v, number.TowardZero)
	if !ok {
		return 0, mongoerr.New(31109, "Can't coerce out of range value %s to long", Describe(v))
	}
	return n, nil
}

func coerceToDate(v value) (int64, error) {
	if millis, ok := v.AsMillis(); ok {
		return millis, nil
	}
	return 0, mongoerr.New(16006, "can't convert from BSON type %s to Date", v.Type)
}

// shownSize is about where a value in a message is cut, in bytes.
const shownSize = 1 << 10

// Describe writes v as the messages of expressions and stages do,
// which is not quite as other messages do.
func Describe(v value) string {
	var sb strings.Builder
	describeTo(&sb, v)
	return sb.String()
}

func describeTo(sb *strings.Builder, v value) {
	switch v.Type {
	case rawbson.TypeMissing:
		sb.WriteString("MISSING")
	case rawbson.TypeDouble:
		sb.WriteString(shortFloat(v.Double()))
	case rawbson.TypeObjectID:
		fmt.Fprintf(sb, "%x", v.Data)
	case rawbson.TypeBinary:
		subtype, data := v.Binary()
		fmt.Fprintf(sb, `BinData(%d, "%.*X")`, subtype, shownSize, data)
	case rawbson.TypeSymbol:
		fmt.Fprintf(sb, `Symbol("%s")`, v.TextBytes())
	case rawbson.TypeCode:
		fmt.Fprintf(sb, `Code("%s")`, v.TextBytes())
	case rawbson.TypeCodeWithScope:
		code, scope := v.CodeWithScope()
		fmt.Fprintf(sb, `CodeWScope("%s", %s)`, code, scope)
	case rawbson.TypeDBPointer:
		namespace, id := v.DBPointer()
		fmt.Fprintf(sb, `DBRef("%s", %x)`, namespace, id)
	case rawbson.TypeDate:
		sb.WriteString(calendar.UTC().At(v.Int64()).Format("2006-01-02T15:04:05.000Z"))
	case rawbson.TypeArray:
		describeElements(sb, v.Doc(), '[', ']')
	case rawbson.TypeDocument:
		describeElements(sb, v.Doc(), '{', '}')
	default:
		sb.WriteString(v.String())
	}
}

func describeElements(sb *strings.Builder, d rawbson.Doc, open, closing byte) {
	sb.WriteByte(open)
	separator := ""
	for name, v := range d.All() {
		sb.WriteString(separator)
		if sb.Len() > shownSize {
			sb.WriteString("...")
			break
		}
		if open == '{' {
			fmt.Fprintf(sb, "%s: ", name)
		}
		describeTo(sb, v)
		separator = ", "
	}
	sb.WriteByte(closing)
}

// shortFloat writes f with six digits at most.
func shortFloat(f float64) string {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return rawbson.Double(f).String()
	}
	return strconv.FormatFloat(f, 'g', 6, 64)
}
