package sheet

import (
	"cmp"
	"encoding/base32"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
	"github.com/dozen/dozen/internal/tools/lib/idtext"
	"github.com/dozen/dozen/internal/tools/lib/period"
)

// A Type is what a column's cells become.
type Type int

const (
	typeAuto Type = iota
	typeString
	typeObjectID
	typeInt
	typeLong
	typeDouble
	typeDecimal
	typeNumber      // whichever numeric type holds the cell; commas group its digits
	typeNumberComma // the same, with a decimal comma
	typeBool
	typeDate
	typeDayFirst
	typeMonthFirst
	typeJSON
	typeBinary
)

var typeNames = [...]string{
	"auto", "string", "objectid", "int", "long", "double", "decimal", "number", "number-comma", "bool",
	"date", "date-dmy", "date-mdy", "json", "binary",
}

func (t Type) String() string { return typeNames[t] }

// TypeNames lists the names that [ParseTypes] takes.
func TypeNames() string { return strings.Join(typeNames[1:], ", ") }

// typeNamed also takes the names of mongoimport's typed headers.
func typeNamed(name string) (Type, bool) {
	name = strings.ToLower(strings.TrimSpace(name))
	alias := map[string]string{"int32": "int", "int64": "long", "boolean": "bool", "date_go": "date"}[name]
	i := slices.Index(typeNames[:], cmp.Or(alias, name))
	return Type(i), i >= 0
}

// ParseTypes reads settings of the form COLUMN:TYPE or COLUMN=TYPE.
func ParseTypes(settings []string) (map[string]Type, error) {
	types := map[string]Type{}
	for _, setting := range settings {
		cut := strings.LastIndexAny(setting, ":=")
		t, ok := typeNamed(setting[cut+1:])
		if cut <= 0 || !ok {
			return nil, fmt.Errorf("%q: want COLUMN:TYPE, where TYPE is one of %s", setting, TypeNames())
		}
		types[strings.TrimSpace(setting[:cut])] = t
	}
	return types, nil
}

// splitType reads the type in a name such as mongoimport's zip.string() and
// born.date(2006-01-02), or _id.$oid from flattened JSON.
func splitType(header string) (name string, t Type, format string, err error) {
	name = header
	open := strings.LastIndexByte(header, '(')
	called := open > 0 && strings.HasSuffix(header, ")")
	if called {
		name, format = header[:open], header[open+1:len(header)-1]
	}
	dot := strings.LastIndexByte(name, '.')
	name, suffix := name[:max(dot, 0)], name[dot+1:]
	t, known := typeNamed(suffix)
	switch {
	case name == "", (len(name)-len(strings.TrimRight(name, `\`)))%2 == 1: // A backslash makes the dot ordinary.
	case called && (suffix == "date_ms" || suffix == "date_oracle"):
		return "", 0, "", fmt.Errorf("%s() is not supported; give the layout as in date(2006-01-02 15:04:05)", suffix)
	case called && known && (format == "" || t == typeDate || t == typeBinary):
		return name, t, format, nil
	case called:
	case suffix == "$oid":
		return name, typeObjectID, "", nil
	case suffix == "$date":
		return name, typeDate, "", nil
	case suffix == "$numberLong":
		return name, typeLong, "", nil
	}
	return header, typeAuto, "", nil
}

var errWrongType = errors.New("wrong type")

// parseLayout refuses a zone that is only named, such as EST, which package time would take for UTC.
func parseLayout(layout, text string) (time.Time, error) {
	at, err := time.ParseInLocation(layout, text, time.UTC)
	if zone, _ := at.Zone(); err == nil && zone != "UTC" && zone != "GMT" && !strings.Contains(layout, "07") {
		err = errWrongType
	}
	return at, err
}

func decodeBinary(text, encoding string) ([]byte, error) {
	switch encoding {
	case "", "base64":
		return base64.StdEncoding.DecodeString(text)
	case "base32":
		return base32.StdEncoding.DecodeString(text)
	case "hex":
		return hex.DecodeString(text)
	}
	return nil, errWrongType
}

// parse appends the value that text, which is trimmed and not empty, has as a t.
// The format, if a header gave one, is a date's layout or a binary value's encoding.
func (t Type) parse(dst, text []byte, format string) (rawbson.Type, []byte, error) {
	switch t {
	case typeBinary:
		data, err := decodeBinary(string(text), format)
		return rawbson.TypeBinary, append(dst, rawbson.Binary(0, data).Data...), err
	case typeObjectID:
		id, err := idtext.Parse(string(text))
		return rawbson.TypeObjectID, append(dst, id[:]...), err
	case typeInt:
		n, err := strconv.ParseInt(string(text), 10, 32)
		return rawbson.TypeInt32, binary.LittleEndian.AppendUint32(dst, uint32(n)), err
	case typeLong:
		n, err := strconv.ParseInt(string(text), 10, 64)
		return rawbson.TypeInt64, binary.LittleEndian.AppendUint64(dst, uint64(n)), err
	case typeDouble:
		f, err := strconv.ParseFloat(string(text), 64)
		return rawbson.TypeDouble, binary.LittleEndian.AppendUint64(dst, math.Float64bits(f)), err
	case typeDecimal:
		data, err := extjson.AppendDecimal(dst, rawbson.String(text))
		return rawbson.TypeDecimal, data, err
	case typeNumber, typeNumberComma:
		text = t.plainNumber(text)
		if string(text) == "NaN" || string(text) == "-0" {
			return typeDouble.parse(dst, text, "")
		}
		return extjson.AppendNumber(dst, text)
	case typeBool:
		b, err := strconv.ParseBool(string(text))
		return rawbson.TypeBool, append(dst, rawbson.Bool(b).Data...), err
	case typeDate, typeDayFirst, typeMonthFirst:
		if t == typeDate && format != "" {
			at, err := parseLayout(format, string(text))
			return rawbson.TypeDate, binary.LittleEndian.AppendUint64(dst, uint64(at.UnixMilli())), err
		}
		date, err := t.parseDate(string(text))
		return rawbson.TypeDate, binary.LittleEndian.AppendUint64(dst, uint64(date.UnixMilli())), err
	}
	v, err := extjson.ParseValue(text)
	return v.Type, append(dst, v.Data...), err
}

// parseDate lets typeDate take the day and month in either order.
// A column keeps that type only if no cell has two readings.
func (t Type) parseDate(text string) (period.Date, error) {
	if t != typeMonthFirst {
		date, err := period.ParseDate(text, period.DayFirst)
		if err == nil || t == typeDayFirst {
			return date, err
		}
	}
	return period.ParseDate(text, period.MonthFirst)
}
