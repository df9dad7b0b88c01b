package sheet

import (
	"bytes"
	"fmt"
)

// The kinds that each way of writing numbers can produce.
const (
	plainKinds = kindInteger | kindFraction | kindScientific | kindDoubleID | kindDotThree
	pointKinds = plainKinds | kindCommaThree | kindDecimalPoint | kindSpaceGroups
	commaKinds = kindInteger | kindScientific | kindDotThree | kindCommaThree | kindDecimalComma | kindDotGroups |
		kindSpaceGroups
	numberKinds = pointKinds | commaKinds
)

// A columnType is the type of a column, and the evidence for it. The columns for the positions of an array share one.
type columnType struct {
	label   string // what --types calls it
	id      bool   // it is that of _id, or of a part of it
	typ     Type
	format  string // of a date or binary value, if the header gave one
	forced  bool   // the user or the header gave typ
	doubles bool   // integers become doubles, like the fractions among them
	precise bool   // a double would round one of its numbers, so all become decimals

	seen           kind
	seenInTotals   kind // in rows that may prove to be sums
	numbers, words int  // counts of cells; digits that are no number, such as 01581, are neither
	firstWord      string
	unguarded      bool // some text lacks the guard that export would have written
	longInteger    bool // some integer is as large as those that Go prints like 1e+06

	dayFirst, monthFirst bool   // some date can only be read so
	ambiguousDate        string // one that can be read both ways
}

func (c *columnType) observe(cell []byte) {
	k := classify(cell, c.id)
	if k&(kindFraction|kindScientific|kindDecimalPoint|kindDecimalComma) != 0 && !c.id && !c.forced {
		switch exactType(trim(cell), k) {
		case typeDecimal:
			c.precise = true
		case typeString:
			k = kindText
		}
	}
	c.seen |= k
	switch {
	case k&numberKinds != 0:
		c.numbers++
		c.longInteger = c.longInteger || k == kindInteger && len(bytes.TrimPrefix(cell, []byte("-"))) >= len("1000000")
	case k == kindText:
		c.observeText(cell)
	}
	if c.typ == typeDate && c.format == "" && k&(kindDate|explicit) == 0 {
		c.observeDate(string(trim(cell)))
	}
}

func (c *columnType) observeText(cell []byte) {
	c.unguarded = c.unguarded || lacksGuard(cell, c.id)
	switch {
	case c.words > 0:
		c.words++
	case len(bytes.Trim(cell, "+0123456789")) > 0:
		c.words, c.firstWord = 1, fmt.Sprintf("%.32q", cell)
	}
}

func (c *columnType) observeDate(text string) {
	dayFirst, dayErr := typeDayFirst.parseDate(text)
	monthFirst, monthErr := typeMonthFirst.parseDate(text)
	switch {
	case dayErr == nil && monthErr != nil:
		c.dayFirst = true
	case dayErr != nil && monthErr == nil:
		c.monthFirst = true
	case dayErr == nil && !dayFirst.Equal(monthFirst.Time) && c.ambiguousDate == "":
		c.ambiguousDate = text
	}
}

// isForeign reports whether the column holds what export never writes, so that its apostrophes are no guards.
func (c *columnType) isForeign() bool {
	const guardedInIDs = kindInteger | kindScientific | kindDoubleID | kindHex | kindBrokenID
	return c.unguarded || c.id && c.seen&kindGuarded != 0 && c.seen&guardedInIDs != 0
}

// decideDateOrder settles whether the day or the month comes first, if any date depends on that.
func (c *columnType) decideDateOrder() error {
	switch {
	case c.ambiguousDate == "":
	case c.dayFirst == c.monthFirst:
		return fmt.Errorf("column %q: the day and the month cannot be told apart in dates such as %q; "+
			"use --types %q if the day comes first, or %s if the month does",
			c.label, c.ambiguousDate, c.label+":"+typeDayFirst.String(), typeMonthFirst)
	case c.dayFirst:
		c.typ = typeDayFirst
	default:
		c.typ = typeMonthFirst
	}
	return nil
}

// decide sets the type from all the cells, and returns what the user should know of that.
// The kinds of numbers in the whole table settle what 1.234 and 1,234 mean.
func (c *columnType) decide(separator byte, table kind) (notice string) {
	seen := c.seen &^ explicit
	if c.id || c.seen&(kindObjectID|kindHex) != 0 {
		seen &^= kindScientific | kindBrokenID // They are rejected.
	}
	if seen&kindHex != 0 {
		seen &^= kindDoubleID
	}
	c.typ = typeString
	switch {
	case seen == kindHex:
		c.typ = typeObjectID
		return c.advise("holds 24 hex digits, which were read as ObjectIds; to keep them as text", typeString)
	case c.id && seen&kindHex != 0:
		return c.advise("holds 24 hex digits among other text, so all were kept as text; to take only ObjectIds",
			typeObjectID)
	case c.words > 0 && c.words <= c.numbers:
		return c.advise("holds "+c.firstWord+" among numbers, so all were kept as text; to reject such rows",
			typeNumber)
	case c.id && c.words > 0 && c.seen&kindObjectID != 0:
		return c.advise("holds text such as "+c.firstWord+" among ObjectIds; to reject such rows", typeObjectID)
	case seen&kindDoubleID != 0 && c.longInteger:
		return c.advise("was kept as text, since 1e+06 and 1000000 would be one id; to read numbers", typeNumber)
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

func (c *columnType) decideNumber(seen kind, separator byte, table kind) (notice string) {
	point, comma := seen&^pointKinds == 0, seen&^commaKinds == 0
	if point && comma && seen&(kindDotThree|kindCommaThree) != 0 {
		usesPoint, usesComma := table&(kindFraction|kindDecimalPoint) != 0, table&kindDecimalComma != 0
		point = seen&kindCommaThree == 0 && (separator == ',' || !usesComma && (usesPoint || separator != ';'))
		comma = separator != ',' && usesComma && !usesPoint
		if !point && !comma {
			const what = "was kept as text, since 1.234 and 1,234 can each mean two numbers; " +
				"to read it with a decimal point"
			return fmt.Sprintf("%s (with a decimal comma: %s)", c.advise(what, typeNumber), typeNumberComma)
		}
	}
	switch {
	case seen&kindSpaceGroups != 0 && seen&^(kindSpaceGroups|kindInteger) == 0:
		return c.advise("was kept as text; to read it as numbers with grouped digits", typeNumber)
	case point:
		c.typ, c.doubles = typeNumber, seen&(kindFraction|kindScientific|kindDotThree) != 0 && !c.id
		if seen&^plainKinds != 0 {
			return c.advise("was read as numbers with grouped digits; to keep it as text", typeString)
		}
	case comma && seen&kindDecimalComma == 0 && seen&kindDotGroups != 0: // These are as likely to be addresses.
	case comma && separator == ',':
		return c.advise("was kept as text; to read it as numbers with a decimal comma", typeNumberComma)
	case comma:
		c.typ, c.doubles = typeNumberComma, seen&(kindDecimalComma|kindCommaThree|kindScientific) != 0
		return c.advise("was read as numbers with a decimal comma; to keep it as text", typeString)
	}
	return ""
}

func (c *columnType) advise(what string, instead Type) string {
	return fmt.Sprintf("column %q %s, use --types %q", c.label, what, c.label+":"+instead.String())
}
