package expr

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/calendar"
)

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
