package sheet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// The kinds that each way of writing numbers can produce.
const (
	plainKinds = kindInteger | kindFraction | kindScientific | kindDotThree
	pointKinds = plainKinds | kindCommaThree | kindDecimalPoint | kindSpaceGroups
	commaKinds = kindInteger | kindScientific | kindDotThree | kindCommaThree | kindDecimalComma | kindDotGroups | kindSpaceGroups
)

type column struct {
	name    string // in the header; "" for one that must stay empty
	id      bool   // it is _id, or a part of it
	typ     Type
	format  string // of a date or binary value, if the header gave one
	forced  bool   // the user or the header gave typ
	doubles bool   // integers become doubles, like the fractions among them
	precise bool   // a double would round one of its numbers, so all become decimals

	seen           kind
	seenInTotals   kind // in rows that may prove to be sums
	numbers, words int  // cells; digits that are no number, such as 01581, are neither
	firstWord      string

	value rawbson.Value // in the current row
	buf   []byte
}

func (c *column) observe(cell []byte) {
	k := classify(cell, c.id)
	if k&(kindFraction|kindScientific|kindDecimalPoint|kindDecimalComma) != 0 && !c.id {
		switch holderOf(trim(cell), k) {
		case typeDecimal:
			c.precise = true
		case typeString:
			k = kindText
		}
	}
	c.seen |= k
	switch {
	case k&(pointKinds|commaKinds) != 0:
		c.numbers++
	case k == kindText && (c.words > 0 || len(bytes.Trim(cell, "+0123456789")) > 0):
		if c.words++; c.words == 1 {
			c.firstWord = fmt.Sprintf("%.32q", cell)
		}
	}
}

// decide sets the column's type from all its cells, and returns what the user should know of that.
// table is what the other columns hold, which settles what 1.234 and 1,234 mean.
func (c *column) decide(separator byte, table kind) (notice string) {
	seen := c.seen &^ explicit
	if c.id || c.seen&(kindObjectID|kindHex) != 0 {
		seen &^= kindScientific | kindBrokenID // They are rejected.
	}
	c.typ = typeString
	switch {
	case seen == kindHex:
		c.typ = typeObjectID
		return c.advise("holds 24 hex digits, which were read as ObjectIds; to keep them as text", typeString)
	case c.id && seen&kindHex != 0:
		return c.advise("holds 24 hex digits among other text, so all were kept as text; to take only ObjectIds", typeObjectID)
	case c.words > 0 && c.words <= c.numbers:
		return c.advise("holds "+c.firstWord+" among numbers, so all were kept as text; to reject such rows", typeNumber)
	case c.id && c.words > 0 && c.seen&kindObjectID != 0:
		return c.advise("holds text such as "+c.firstWord+" among ObjectIds; to reject such rows", typeObjectID)
	case seen == kindBool:
		c.typ = typeBool
	case seen == kindDate:
		c.typ = typeDate
	case seen == kindJSON:
		c.typ = typeJSON
	case seen != 0:
		notice = c.decideNumber(seen, separator, table)
		if c.precise && c.typ != typeString {
			return c.advise("has more digits than a double holds, and was read as decimals; to round it", c.typ)
		}
	}
	return notice
}

func (c *column) decideNumber(seen kind, separator byte, table kind) (notice string) {
	point, comma := seen&^pointKinds == 0, seen&^commaKinds == 0
	if point && comma && seen&(kindDotThree|kindCommaThree) != 0 {
		usesPoint, usesComma := table&(kindFraction|kindDecimalPoint) != 0, table&kindDecimalComma != 0
		point = seen&kindCommaThree == 0 && (separator == ',' || !usesComma && (usesPoint || separator != ';'))
		comma = separator != ',' && usesComma && !usesPoint
		if !point && !comma {
			return c.advise("was kept as text, since 1.234 and 1,234 can each mean two numbers; to read it with a decimal point",
				typeNumber) + " (with a decimal comma: " + typeNumberComma.String() + ")"
		}
	}
	switch {
	case seen&kindSpaceGroups != 0 && seen&^(kindSpaceGroups|kindInteger) == 0:
		return c.advise("was kept as text; to read it as numbers with grouped digits", typeNumber)
	case point:
		c.typ, c.doubles = typeNumber, seen&(kindFraction|kindScientific|kindDotThree) != 0
		if seen&^plainKinds != 0 {
			return c.advise("was read as numbers with grouped digits; to keep it as text", typeString)
		}
	case comma && seen&kindDecimalComma == 0 && seen&kindDotGroups != 0: // as likely addresses or document numbers
	case comma && separator == ',':
		return c.advise("was kept as text; to read it as numbers with a decimal comma", typeNumberComma)
	case comma:
		c.typ, c.doubles = typeNumberComma, seen&(kindDecimalComma|kindCommaThree|kindScientific) != 0
		return c.advise("was read as numbers with a decimal comma; to keep it as text", typeString)
	}
	return ""
}

func (c *column) advise(what string, instead Type) string {
	return fmt.Sprintf("column %q %s, use --types %q", c.name, what, c.name+":"+instead.String())
}

// read sets c.value from a cell. An empty cell is a missing value.
func (c *column) read(cell []byte) error {
	c.value = rawbson.Value{}
	t := c.typ
	k := kindText
	if c.forced || c.seen&(explicit|kindScientific|kindBrokenID) != 0 {
		k = classify(cell, c.id)
	}
	switch {
	case k == kindGuarded:
		if cell = cell[1:]; !c.forced {
			t = typeString
		}
	case len(trim(cell)) == 0:
		return nil
	case c.forced && (t == typeString || k&explicit == 0):
	case k == kindObjectID:
		t = typeObjectID
	case k == kindTyped:
		t = typeJSON
	case k == kindBrokenID:
		t = typeObjectID
	case k == kindScientific && (c.id || c.seen&(kindObjectID|kindHex) != 0 && c.seen&^(explicit|kindHex|k) == 0):
		return c.destroyed(cell)
	}
	if t == typeString {
		c.buf = append(append(binary.LittleEndian.AppendUint32(c.buf[:0], uint32(len(cell)+1)), cell...), 0)
		c.value = rawbson.Value{Type: rawbson.TypeString, Data: c.buf}
		return nil
	}
	return c.convert(t, k, trim(cell))
}

func (c *column) destroyed(cell []byte) error {
	return fmt.Errorf("column %q: %s is an id that a spreadsheet has destroyed by showing it as a number; "+
		"take it from the original export, and open that with the column as text", c.name, cell)
}

func (c *column) convert(t Type, k kind, text []byte) error {
	if c.precise && (t == typeNumber || t == typeNumberComma) {
		t, text = typeDecimal, t.plainNumber(text)
	}
	bsonType, data, err := t.parseAs(c.buf[:0], text, c.format)
	switch {
	case err != nil && k == kindScientific && t == typeObjectID:
		return c.destroyed(text)
	case err != nil:
		return fmt.Errorf("column %q: %.48q is not of type %s", c.name, text, t)
	}
	c.buf, c.value = data, rawbson.Value{Type: bsonType, Data: data}
	switch {
	case c.id && bsonType == rawbson.TypeDocument:
		if first := c.value.Doc().First(); string(first.Name) == literalKey && c.value.Doc().Len() == 1 {
			c.value = first.Value
		}
	case c.doubles && k != kindTyped && (bsonType == rawbson.TypeInt32 || bsonType == rawbson.TypeInt64):
		const exact = 1 << 53
		if n, _ := c.value.AsInt64(); -exact <= n && n <= exact {
			c.buf = binary.LittleEndian.AppendUint64(c.buf[:0], math.Float64bits(float64(n)))
			c.value = rawbson.Value{Type: rawbson.TypeDouble, Data: c.buf}
		}
	}
	return nil
}
