package expr

import (
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/calendar"
	"github.com/dozen/dozen/internal/engine/lang/number"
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

// toString converts a value of any type, as MongoDB 8.3 does. Documents and arrays become JSON.
func toString(v value) (value, error) {
	if isString(v) {
		return v, nil
	}
	text, err := appendText(nil, v)
	if err != nil {
		return value{}, err
	}
	return rawbson.String(text), nil
}

func appendText(dst []byte, v value) ([]byte, error) {
	switch v.Type {
	case rawbson.TypeString, rawbson.TypeSymbol, rawbson.TypeCode:
		return append(dst, v.TextBytes()...), nil
	case rawbson.TypeDouble:
		return appendFloat(dst, v.Double()), nil
	case rawbson.TypeDate:
		text, err := calendar.UTC().Format(v.Int64(), calendar.ISOFormat)
		return append(dst, text...), err
	case rawbson.TypeBinary:
		if v.IsUUID() {
			return append(dst, v.UUIDText()...), nil
		}
		_, data := v.Binary()
		return base64.StdEncoding.AppendEncode(dst, data), nil
	case rawbson.TypeDocument:
		return appendJSONElements(dst, v.Doc(), '{', '}')
	case rawbson.TypeArray:
		return appendJSONElements(dst, v.Doc(), '[', ']')
	}
	return append(dst, Describe(v)...), nil
}

// appendFloat writes the fewest digits that read back as f.
func appendFloat(dst []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 0):
		return append(dst, number.ToDecimal(rawbson.Double(f)).String()...)
	case size == 0 || 1e-4 <= size && size < 1e16:
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
	return strconv.AppendFloat(dst, f, 'e', -1, 64)
}

func appendJSONElements(dst []byte, d rawbson.Doc, open, closing byte) (_ []byte, err error) {
	dst = append(dst, open)
	for it, start := d.Iter(), len(dst); err == nil && it.Next(); {
		if len(dst) > start {
			dst = append(dst, ',')
		}
		if open == '{' {
			dst, err = appendQuoted(dst, it.Name)
			dst = append(dst, ':')
		}
		if err == nil {
			dst, err = appendJSON(dst, it.Value)
		}
	}
	return append(dst, closing), err
}

// appendJSON quotes the text of what JSON has no notation for.
func appendJSON(dst []byte, v value) ([]byte, error) {
	if err := checkSize(len(dst)); err != nil {
		return nil, err
	}
	switch {
	case v.Nullish():
		return append(dst, "null"...), nil
	case isDocument(v), isArray(v), v.Type == rawbson.TypeBool, v.IsNumber() && isFinite(v):
		return appendText(dst, v)
	}
	text, err := appendText(nil, v)
	if err != nil {
		return nil, err
	}
	return appendQuoted(dst, text)
}

func appendQuoted(dst, text []byte) ([]byte, error) {
	const escaped, letters = "\"\\\b\f\n\r\t", `"\bfnrt`
	dst = append(dst, '"')
	for _, b := range text {
		switch i := strings.IndexByte(escaped, b); {
		case i >= 0:
			dst = append(dst, '\\', letters[i])
		case b < ' ' || b == 0x7F:
			dst = fmt.Appendf(dst, `\u%04x`, b)
		default:
			dst = append(dst, b)
		}
		if err := checkSize(len(dst)); err != nil {
			return nil, err
		}
	}
	return append(dst, '"'), nil
}
