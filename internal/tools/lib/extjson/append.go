package extjson

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A Mode is a form of Extended JSON.
type Mode int

const (
	// Relaxed writes numbers and dates to be read, and so a small long comes back as an int.
	Relaxed Mode = iota
	// Canonical keeps every type.
	Canonical
	// Exact is Relaxed, except that a long which an int could hold keeps its type.
	Exact
)

// AppendDoc appends d as Extended JSON on one line.
func AppendDoc(dst []byte, d rawbson.Doc, mode Mode) []byte {
	dst = append(dst, '{')
	first := true
	for it := d.Iter(); it.Next(); first = false {
		key := len(dst)
		if !first {
			dst = append(dst, ',')
		}
		dst = AppendString(dst, it.Name)
		if first && dst[key+1] == '$' && isWrapper(d) {
			// The same JSON to others; see startsWithDollar.
			dst = append(append(append(dst[:key], `"\u0024`...), it.Name[1:]...), '"')
		}
		dst = AppendValue(append(dst, ':'), it.Value, mode)
	}
	return append(dst, '}')
}

// AppendValue appends v as Extended JSON on one line. A missing value is null.
func AppendValue(dst []byte, v rawbson.Value, mode Mode) []byte {
	switch v.Type {
	case rawbson.TypeString:
		return AppendString(dst, v.TextBytes())
	case rawbson.TypeDocument:
		return AppendDoc(dst, v.Doc(), mode)
	case rawbson.TypeArray:
		return writeArray(dst, v.Doc(), mode)
	case rawbson.TypeObjectID:
		return append(hex.AppendEncode(append(dst, `{"$oid":"`...), v.Data), `"}`...)
	case rawbson.TypeInt32:
		return writeInteger(dst, `{"$numberInt":"`, int64(v.Int32()), mode)
	case rawbson.TypeInt64:
		if mode == Exact && IsSmallLong(v) {
			mode = Canonical
		}
		return writeInteger(dst, `{"$numberLong":"`, v.Int64(), mode)
	case rawbson.TypeDouble:
		if f := v.Double(); mode != Canonical && !math.IsNaN(f) && !math.IsInf(f, 0) {
			return writeDouble(dst, f)
		}
		return append(writeDouble(append(dst, `{"$numberDouble":"`...), v.Double()), `"}`...)
	case rawbson.TypeDate:
		return append(writeDate(append(dst, `{"$date":`...), v.Int64(), mode), '}')
	case rawbson.TypeBool:
		return strconv.AppendBool(dst, v.Bool())
	case rawbson.TypeNull, rawbson.TypeMissing:
		return append(dst, "null"...)
	}
	return append(writeRare(append(dst, '{'), v, mode), '}')
}

// IsSmallLong reports whether v is a long whose digits alone would be read as an int.
func IsSmallLong(v rawbson.Value) bool {
	return v.Type == rawbson.TypeInt64 && v.Int64() == int64(int32(v.Int64()))
}

// writeRare appends what stands between the braces of a wrapper.
func writeRare(dst []byte, v rawbson.Value, mode Mode) []byte {
	switch v.Type {
	case rawbson.TypeDecimal:
		return AppendString(append(dst, `"$numberDecimal":`...), []byte(v.Decimal().String()))
	case rawbson.TypeBinary:
		subtype, data := v.Binary()
		if subtype == subtypeOld && len(data) >= 4 {
			data = data[4:]
		}
		dst = base64.StdEncoding.AppendEncode(append(dst, `"$binary":{"base64":"`...), data)
		return append(hex.AppendEncode(append(dst, `","subType":"`...), []byte{subtype}), `"}`...)
	case rawbson.TypeRegex:
		pattern, options := v.Regex()
		dst = AppendString(append(dst, `"$regularExpression":{"pattern":`...), []byte(pattern))
		return append(AppendString(append(dst, `,"options":`...), []byte(options)), '}')
	case rawbson.TypeTimestamp:
		seconds, increment := v.Timestamp()
		dst = strconv.AppendUint(append(dst, `"$timestamp":{"t":`...), uint64(seconds), 10)
		return append(strconv.AppendUint(append(dst, `,"i":`...), uint64(increment), 10), '}')
	case rawbson.TypeDBPointer:
		namespace, id := v.DBPointer()
		dst = AppendString(append(dst, `"$dbPointer":{"$ref":`...), []byte(namespace))
		return append(hex.AppendEncode(append(dst, `,"$id":{"$oid":"`...), id[:]), `"}}`...)
	case rawbson.TypeSymbol:
		return AppendString(append(dst, `"$symbol":`...), v.TextBytes())
	case rawbson.TypeCode:
		return AppendString(append(dst, `"$code":`...), v.TextBytes())
	case rawbson.TypeCodeWithScope:
		code, scope := v.CodeWithScope()
		dst = AppendString(append(dst, `"$code":`...), []byte(code))
		return AppendDoc(append(dst, `,"$scope":`...), scope, mode)
	case rawbson.TypeMinKey:
		return append(dst, `"$minKey":1`...)
	case rawbson.TypeMaxKey:
		return append(dst, `"$maxKey":1`...)
	}
	return append(dst, `"$undefined":true`...)
}

func writeArray(dst []byte, array rawbson.Doc, mode Mode) []byte {
	dst = append(dst, '[')
	first := true
	for it := array.Iter(); it.Next(); first = false {
		if !first {
			dst = append(dst, ',')
		}
		dst = AppendValue(dst, it.Value, mode)
	}
	return append(dst, ']')
}

func writeInteger(dst []byte, wrapper string, n int64, mode Mode) []byte {
	if mode != Canonical {
		return strconv.AppendInt(dst, n, 10)
	}
	return append(strconv.AppendInt(append(dst, wrapper...), n, 10), `"}`...)
}

func writeDouble(dst []byte, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'G', -1, 64)
	if bytes.IndexByte(dst[start:], '.') < 0 && bytes.IndexByte(dst[start:], 'E') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}

func writeDate(dst []byte, millis int64, mode Mode) []byte {
	const year10000 = 253402300800000
	if mode == Canonical || millis < 0 || millis >= year10000 {
		return writeInteger(dst, `{"$numberLong":"`, millis, Canonical)
	}
	return append(time.UnixMilli(millis).UTC().AppendFormat(append(dst, '"'), time.RFC3339Nano), '"')
}

// AppendString appends text as a JSON string. Bytes that are not UTF-8 become U+FFFD.
func AppendString(dst, text []byte) []byte {
	const meant, written, digits = "\"\\\n\r\t\b\f", `"\nrtbf`, "0123456789abcdef"
	dst = append(dst, '"')
	for {
		n := plainLength(text, '"')
		dst = append(dst, text[:n]...)
		text = text[n:]
		if len(text) == 0 {
			return append(dst, '"')
		}
		r, size := utf8.DecodeRune(text)
		if r >= utf8.RuneSelf && size > 1 && r != '\u2028' && r != '\u2029' {
			dst = append(dst, text[:size]...)
		} else if i := strings.IndexByte(meant, text[0]); i >= 0 {
			dst = append(dst, '\\', written[i])
		} else {
			dst = append(dst, '\\', 'u', digits[r>>12], digits[r>>8&15], digits[r>>4&15], digits[r&15])
		}
		text = text[size:]
	}
}
