package sheet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/rawbson"
	"github.com/dozen/dozen/internal/tools/extjson"
	"github.com/dozen/dozen/internal/tools/idtext"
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
	typeJSON
)

var typeNames = [...]string{
	"auto", "string", "objectid", "int", "long", "double", "decimal", "number", "number-comma", "bool", "date", "json",
}

func (t Type) String() string { return typeNames[t] }

// TypeNames lists the names that [ParseTypes] takes.
func TypeNames() string { return strings.Join(typeNames[1:], ", ") }

// typeNamed also takes the names of mongoimport's typed headers.
func typeNamed(name string) (Type, bool) {
	switch name = strings.ToLower(strings.TrimSpace(name)); name {
	case "int32":
		return typeInt, true
	case "int64":
		return typeLong, true
	case "boolean":
		return typeBool, true
	}
	i := slices.Index(typeNames[:], name)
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

var errWrongType = errors.New("wrong type")

// parse appends the value that text, which is trimmed and not empty, has as a t.
func (t Type) parse(dst, text []byte) (rawbson.Type, []byte, error) {
	switch t {
	case typeObjectID:
		id, _, ok := idtext.Match(string(text))
		return rawbson.TypeObjectID, append(dst, id[:]...), wrongUnless(ok)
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
		const longest = 100
		d, err := bson.ParseDecimal128(string(text[:min(len(text), longest)]))
		return rawbson.TypeDecimal, append(dst, rawbson.Decimal(d).Data...), wrongUnless(err == nil && len(text) <= longest)
	case typeNumber, typeNumberComma:
		return t.parseNumber(dst, withHyphen(text))
	case typeBool:
		b, err := strconv.ParseBool(string(text))
		return rawbson.TypeBool, append(dst, rawbson.Bool(b).Data...), err
	case typeDate:
		millis, ok := extjson.ParseDate(text)
		return rawbson.TypeDate, binary.LittleEndian.AppendUint64(dst, uint64(millis)), wrongUnless(ok)
	}
	v, err := extjson.ParseValue(text)
	return v.Type, append(dst, v.Data...), err
}

func wrongUnless(ok bool) error {
	if ok {
		return nil
	}
	return errWrongType
}

func (t Type) parseNumber(dst, text []byte) (rawbson.Type, []byte, error) {
	if string(text) == "NaN" || string(text) == "-0" {
		return typeDouble.parse(dst, text)
	}
	if unsigned := bytes.TrimLeft(text, "+-"); leadingDigits(unsigned) == len(unsigned) {
		return extjson.AppendNumber(dst, text)
	}
	decimalMark, allowed := ".", pointKinds
	if t == typeNumberComma {
		decimalMark, allowed = ",", commaKinds
	}
	k := classifyNumber(bytes.TrimPrefix(text, []byte("+")))
	if k&allowed == 0 {
		return 0, nil, errWrongType
	}
	if k == kindScientific {
		decimalMark = string(text[bytes.IndexAny(text, ".,eE")])
	}
	for _, mark := range groupMarks {
		if mark != decimalMark && bytes.Contains(text, []byte(mark)) {
			text = bytes.ReplaceAll(text, []byte(mark), nil)
		}
	}
	if decimalMark == "," {
		text = bytes.ReplaceAll(text, []byte(","), []byte("."))
	}
	return extjson.AppendNumber(dst, text)
}
