package sheet

import (
	"bytes"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// An outColumn spells the values of one field. Import gives the plain cells of a column one type,
// so values of the commonest type are written plainly, and the others as Extended JSON.
type outColumn struct {
	name  string
	path  []step
	id    bool // it is _id, or a part of it
	mode  extjson.Mode
	value rawbson.Value // in the current row

	counts    [len(typeNames)]int // of the values that a plain cell of each type could hold
	words     bool                // some string cannot be taken for another type
	lookalike bool                // some string can, such as "7"
	doubles   bool
	objectIDs bool

	plain    Type
	declared bool // the header names the type
}

func newOutColumn(name string, path []step, mode extjson.Mode) *outColumn {
	return &outColumn{name: name, path: path, id: path[0].name == idrule.Field, mode: mode}
}

// plainType returns the type of column in which a plain cell is read as the current value, or typeAuto if none is.
func (c *outColumn) plainType() Type {
	switch v := c.value; v.Type {
	case rawbson.TypeString:
		return typeString
	case rawbson.TypeBool:
		return typeBool
	case rawbson.TypeDocument, rawbson.TypeArray:
		if string(v.Doc().First().Name) != literalKey {
			return typeJSON
		}
	case rawbson.TypeDate:
		if year := time.UnixMilli(v.Int64()).UTC().Year(); year >= 0 && year <= 9999 {
			return typeDate
		}
	case rawbson.TypeInt32, rawbson.TypeInt64, rawbson.TypeDouble:
		switch {
		case c.mode == extjson.Canonical:
		case extjson.IsSmallLong(v), v.Type == rawbson.TypeInt64 && c.plain == typeLong:
			return typeLong
		default:
			return typeNumber
		}
	case rawbson.TypeDecimal:
		if f, _ := v.AsFloat64(); c.mode != extjson.Canonical && !math.IsInf(f, 0) {
			return typeDecimal
		}
	}
	return typeAuto
}

func (c *outColumn) observe() {
	c.counts[c.plainType()]++
	c.doubles = c.doubles || c.value.Type == rawbson.TypeDouble
	c.objectIDs = c.objectIDs || c.value.Type == rawbson.TypeObjectID
	if c.value.Type != rawbson.TypeString || c.words {
		return
	}
	if text := c.value.TextBytes(); len(text) > 0 && !needsGuard(text, false) && utf8.Valid(text) {
		c.words = classifyBare(text, false) == kindText && !isTotal(text)
		c.lookalike = c.lookalike || !c.words
	}
}

// decide chooses the type of the plain cells. The header must name it if the cells alone would suggest another.
func (c *outColumn) decide() {
	c.counts[typeAuto] = -1
	c.plain = Type(slices.Index(c.counts[:], slices.Max(c.counts[:])))
	suggestsOther := c.plain == typeString && c.lookalike && !c.words
	c.declared = !c.id && (suggestsOther || c.plain == typeDecimal || c.plain == typeLong)
}

// header names a type as mongoimport does.
func (c *outColumn) header() string {
	if c.declared {
		return c.name + "." + c.plain.String() + "()"
	}
	return c.name
}

// appendValue appends the current value, and reports whether its meaning depends on quotes around it.
// See [column.read] for what they mean.
func (c *outColumn) appendValue(dst []byte, mayQuote bool) (cell []byte, quote bool) {
	v := c.value
	isInteger := v.Type == rawbson.TypeInt32 || v.Type == rawbson.TypeInt64
	quote = isEmptyString(v) || isInteger && c.doubles
	switch {
	case v.Missing():
		return dst, false
	case v.Type == rawbson.TypeObjectID && !c.declared:
		return append(hex.AppendEncode(append(dst, "ObjectId("...), v.Data), ')'), false
	case v.Type == rawbson.TypeString && !utf8.Valid(v.TextBytes()):
		return c.appendExplicit(dst), false
	case c.id:
		return c.appendID(dst), false
	case c.plainType() != c.plain, quote && !mayQuote,
		v.Type == rawbson.TypeDouble && c.objectIDs: // Among ObjectIds, 1E+21 would be taken for a destroyed one.
		return c.appendExplicit(dst), false
	}
	switch c.plain {
	case typeString:
		return appendText(dst, v.TextBytes(), false), quote
	case typeDate:
		return time.UnixMilli(v.Int64()).UTC().AppendFormat(dst, "2006-01-02T15:04:05.000Z"), false
	case typeDecimal:
		return append(dst, v.Decimal().String()...), false
	case typeLong:
		return strconv.AppendInt(dst, v.Int64(), 10), false
	}
	return extjson.AppendValue(dst, v, c.mode), quote
}

// appendID spells an id so that it is read back with its type, whatever the other ids are.
func (c *outColumn) appendID(dst []byte) []byte {
	switch v := c.value; v.Type {
	case rawbson.TypeInt32, rawbson.TypeInt64:
		if !extjson.IsSmallLong(v) && len(c.path) == 1 && c.counts[typeString] == 0 {
			return extjson.AppendValue(dst, v, extjson.Relaxed)
		}
	case rawbson.TypeString:
		text := v.TextBytes()
		if !bytes.ContainsFunc(text, func(r rune) bool { return r < ' ' }) && string(trim(text)) != idrule.Field {
			return appendText(dst, text, true)
		}
	case rawbson.TypeDocument:
		if c.plainType() == typeJSON {
			return extjson.AppendValue(dst, v, extjson.Canonical)
		}
	}
	return c.appendExplicit(dst)
}

// appendExplicit appends the current value as Extended JSON that keeps its type in any column.
func (c *outColumn) appendExplicit(dst []byte) []byte {
	v := c.value
	switch v.Type {
	case rawbson.TypeString, rawbson.TypeBool, rawbson.TypeNull, rawbson.TypeArray, rawbson.TypeDocument:
	default:
		if !c.declared {
			return extjson.AppendValue(dst, v, extjson.Canonical)
		}
	}
	return extjson.AppendDoc(dst, rawbson.Field(literalKey, v), extjson.Canonical)
}

func isEmptyString(v rawbson.Value) bool {
	return v.Type == rawbson.TypeString && len(v.TextBytes()) == 0
}

func appendText(dst, text []byte, id bool) []byte {
	if needsGuard(text, id) {
		dst = append(dst, guard)
	}
	return append(dst, text...)
}
