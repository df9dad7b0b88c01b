package sheet

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A column reads one cell of each row.
type column struct {
	*columnType
	name string // in the header; "" for one that must stay empty
	path []step

	value rawbson.Value // in the current row
	buf   []byte
}

// read sets c.value from a cell. An empty cell is a missing value.
//
// A cell is quoted if it is in quotes and the file does not put every cell in quotes. Then an empty
// one among text is the empty string, and an integer among fractions stays an integer.
func (c *column) read(cell []byte, quoted bool) error {
	c.value = rawbson.Value{}
	t, k := c.typ, kindText
	if c.forced || c.seen&(explicit|kindScientific|kindDoubleID|kindBrokenID) != 0 {
		k = classify(cell, c.id)
	}
	switch {
	case k == kindGuarded && c.seen&kindGuarded != 0:
		cell = cell[1:]
		if !c.forced {
			t = typeString
		}
	case len(cell) == 0 && quoted && t == typeString && !c.id:
	case len(trim(cell)) == 0:
		return nil
	case k == kindTyped && (!c.forced || t != typeString || isLiteral(cell)):
		t = typeJSON
	case c.forced && (t == typeString || k != kindObjectID):
	case k == kindObjectID, k == kindBrokenID:
		t = typeObjectID
	case c.isDestroyedID(k):
		return c.destroyed(cell)
	}
	if t == typeString {
		c.buf = binary.LittleEndian.AppendUint32(c.buf[:0], uint32(len(cell)+1))
		c.buf = append(append(c.buf, cell...), 0)
		c.value = rawbson.Value{Type: rawbson.TypeString, Data: c.buf}
		return nil
	}
	if err := c.convert(t, k, trim(cell)); err != nil {
		return err
	}
	if c.doubles && t != typeJSON && !quoted {
		c.makeDouble()
	}
	return nil
}

// isDestroyedID reports whether a cell of kind k is what a spreadsheet has made of a long id.
func (c *column) isDestroyedID(k kind) bool {
	amongObjectIDs := c.seen&(kindObjectID|kindHex) != 0 && c.seen&^(explicit|kindHex|k) == 0
	return k == kindScientific && (c.id || amongObjectIDs) || k == kindDoubleID && c.typ == typeObjectID
}

func (c *column) destroyed(cell []byte) error {
	return fmt.Errorf("column %q: %q is an id that a spreadsheet has destroyed by showing it as a number; "+
		"take it from the original export, and open that with the column as text", c.name, cell)
}

func (c *column) convert(t Type, k kind, text []byte) error {
	if c.precise && (t == typeNumber || t == typeNumberComma) {
		t, text = typeDecimal, t.plainNumber(text)
	}
	bsonType, data, err := t.parse(c.buf[:0], text, c.format)
	switch {
	case err != nil && k == kindScientific && t == typeObjectID:
		return c.destroyed(text)
	case err != nil && t >= typeDate && t <= typeMonthFirst && c.format == "":
		return fmt.Errorf("column %q: %.48q is not a date that exists, with a year of four digits", c.name, text)
	case err != nil:
		return fmt.Errorf("column %q: %.48q is not of type %s", c.name, text, t)
	}
	c.buf = data
	c.value = rawbson.Value{Type: bsonType, Data: data}
	if isLiteral(text) && c.value.Type == rawbson.TypeDocument && c.value.Doc().Len() == 1 {
		c.value = c.value.Doc().First().Value
	}
	return nil
}

// makeDouble turns an integer into a double, if that holds it exactly.
func (c *column) makeDouble() {
	const largestExact = 1 << 53
	if c.value.Type != rawbson.TypeInt32 && c.value.Type != rawbson.TypeInt64 {
		return
	}
	if n, _ := c.value.AsInt64(); -largestExact <= n && n <= largestExact {
		c.buf = binary.LittleEndian.AppendUint64(c.buf[:0], math.Float64bits(float64(n)))
		c.value = rawbson.Value{Type: rawbson.TypeDouble, Data: c.buf}
	}
}
