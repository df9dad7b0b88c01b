package rawbson

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// mongod shortens long values in its messages.
const (
	longText    = 159 // bytes from which text is cut
	shownText   = 150
	longCode    = 79
	shownCode   = 70
	longBinary  = 81
	shownBinary = 70
)

// String writes d as mongod does in its error messages: { a: 1, b: "x" }.
func (d Doc) String() string { return Document(d).String() }

// String writes v as mongod does in its error messages, which is no format to
// parse: quotes are not escaped and long values are cut.
func (v Value) String() string {
	var sb strings.Builder
	format(&sb, v)
	return sb.String()
}

func format(sb *strings.Builder, v Value) {
	switch v.Type {
	case TypeDocument:
		formatElements(sb, v.Doc(), '{', '}')
	case TypeArray:
		formatElements(sb, v.Doc(), '[', ']')
	case TypeString, TypeSymbol:
		sb.WriteString(`"` + shorten(v.TextBytes(), longText, shownText) + `"`)
	case TypeCode:
		sb.WriteString(shorten(v.TextBytes(), longCode, shownCode))
	case TypeDouble:
		sb.WriteString(formatDouble(v.Double()))
	case TypeInt32, TypeInt64:
		n, _ := v.AsInt64()
		sb.WriteString(strconv.FormatInt(n, 10))
	case TypeDecimal:
		sb.WriteString(v.Decimal().String())
	case TypeBool:
		sb.WriteString(strconv.FormatBool(v.Bool()))
	case TypeDate:
		fmt.Fprintf(sb, "new Date(%d)", v.Int64())
	case TypeObjectID:
		fmt.Fprintf(sb, "ObjectId('%x')", v.Data)
	case TypeBinary:
		formatBinary(sb, v)
	case TypeRegex:
		pattern, options := v.Regex()
		fmt.Fprintf(sb, "/%s/%s", pattern, options)
	case TypeTimestamp:
		seconds, increment := v.Timestamp()
		fmt.Fprintf(sb, "Timestamp(%d, %d)", seconds, increment)
	case TypeDBPointer:
		namespace, id := v.DBPointer()
		fmt.Fprintf(sb, "DBRef('%s',%x)", namespace, id)
	case TypeCodeWithScope:
		code, scope := v.CodeWithScope()
		fmt.Fprintf(sb, "CodeWScope( %s, %s)", code, scope)
	case TypeMinKey:
		sb.WriteString("MinKey")
	case TypeMaxKey:
		sb.WriteString("MaxKey")
	default:
		sb.WriteString(v.Type.String())
	}
}

func formatElements(sb *strings.Builder, d Doc, open, closing byte) {
	sb.WriteByte(open)
	separator := " "
	for name, v := range d.All() {
		sb.WriteString(separator)
		if open == '{' {
			sb.Write(name)
			sb.WriteString(": ")
		}
		format(sb, v)
		separator = ", "
	}
	if !d.IsEmpty() {
		sb.WriteByte(' ')
	}
	sb.WriteByte(closing)
}

// UUIDText writes a value for which [Value.IsUUID] holds in the usual five groups.
func (v Value) UUIDText() string {
	_, data := v.Binary()
	return fmt.Sprintf("%x-%x-%x-%x-%x", data[:4], data[4:6], data[6:8], data[8:10], data[10:])
}

func formatBinary(sb *strings.Builder, v Value) {
	const subtypeOld = 2
	subtype, data := v.Binary()
	if subtype == subtypeOld && len(data) >= 4 {
		data = data[4:]
	}
	switch {
	case v.IsUUID():
		fmt.Fprintf(sb, "UUID(%q)", v.UUIDText())
	case len(data) >= longBinary:
		fmt.Fprintf(sb, "BinData(%d, %X...)", subtype, data[:shownBinary])
	default:
		fmt.Fprintf(sb, "BinData(%d, %X)", subtype, data)
	}
}

func shorten(text []byte, long, shown int) string {
	if len(text) <= long {
		return string(text)
	}
	return string(text[:shown]) + "..."
}

func formatDouble(f float64) string {
	switch {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	}
	s := fmt.Sprintf("%.16g", f)
	if !strings.ContainsAny(s, ".e") {
		s += ".0"
	}
	return s
}
