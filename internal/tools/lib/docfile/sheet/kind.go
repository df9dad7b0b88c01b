package sheet

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
	"github.com/dozen/dozen/internal/tools/lib/idtext"
)

// A kind is what a cell looks like on its own. A set of them describes a column.
type kind uint32

const (
	kindText         kind = 1 << iota
	kindInteger           // with no plus or leading zero, and within int64
	kindFraction          // 54.93, 1.5e3, NaN
	kindScientific        // 6.5E+23, which is also what a spreadsheet makes of a long id
	kindDoubleID          // 1e+06, as mongoexport writes an id that is a double
	kindDotThree          // 1.234
	kindCommaThree        // 1,234
	kindDecimalPoint      // 1,234.5 or 1,234,567
	kindDecimalComma      // 54,93 or 1.234,5
	kindDotGroups         // 1.234.567
	kindSpaceGroups       // 1 234 or 1'234, as telephone numbers are grouped too
	kindBool
	kindDate
	kindHex      // an ObjectId's digits
	kindJSON     // a document, an array, or a constructor
	kindBrokenID // ObjectId(123)

	// These say what they are, whatever their column holds.
	kindObjectID // ObjectId(…)
	kindTyped    // {"$numberLong":"1"}
	kindGuarded  // text behind an apostrophe

	explicit = kindObjectID | kindTyped | kindGuarded
)

func trim(cell []byte) []byte {
	if n := len(cell); n > 0 && cell[0]-'!' < 0x5e && cell[n-1]-'!' < 0x5e {
		return cell
	}
	return bytes.TrimFunc(cell, extjson.IsSpace)
}

func isDigit(c byte) bool { return c-'0' < 10 }

// classify returns the kind of a cell, or 0 for an empty one. In an id only the
// one plain spelling of an integer is a number, so that no two cells become one id.
func classify(cell []byte, id bool) kind {
	if isGuarded(cell, id) {
		return kindGuarded
	}
	return classifyBare(cell, id)
}

func classifyBare(cell []byte, id bool) kind {
	text := trim(cell)
	if len(text) == 0 {
		return 0
	}
	const hexDigits = 24
	if len(text) >= hexDigits && len(text) < 4*hexDigits {
		if _, wrapped, ok := idtext.Match(string(text)); ok && wrapped {
			return kindObjectID
		} else if ok {
			return kindHex
		}
	}
	var k kind
	switch first, last := text[0], text[len(text)-1]; {
	case first == '{' || first == '[' && !id || last == ')':
		return classifyJSON(text, id)
	case isDate(text):
		k = kindDate
	case isDigit(first) || first == '-' || first == '.' || !id && bytes.HasPrefix(text, []byte(minusSign)):
		k = classifyNumber(withHyphen(text))
	default:
		k = classifyWord(text)
	}
	if id && k == kindScientific && isPrintedDouble(cell) {
		return kindDoubleID
	}
	if id && k != kindScientific && (k != kindInteger || len(text) < len(cell)) {
		return kindText
	}
	return k
}

// isPrintedDouble reports whether text is the one way in which Go prints some double.
// A spreadsheet writes a capital E.
func isPrintedDouble(text []byte) bool {
	f, err := strconv.ParseFloat(string(text), 64)
	return err == nil && strconv.FormatFloat(f, 'g', -1, 64) == string(text)
}

func classifyWord(text []byte) kind {
	switch string(text) {
	case "true", "false", "TRUE", "FALSE", "True", "False":
		return kindBool
	case "NaN", "Infinity", "+Infinity":
		return kindFraction
	}
	return kindText
}

// isTotal recognises the label of a spreadsheet's row of sums.
func isTotal(cell []byte) bool {
	if len(cell) < len("sum") || len(cell) > len("grand total:") || isDigit(cell[0]) {
		return false
	}
	switch strings.TrimSuffix(strings.ToLower(string(trim(cell))), ":") {
	case "total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal",
		"итого", "合計", "合计":
		return true
	}
	return false
}

// literalKey wraps a value whose plain spelling its column would misread, such as null or a word among numbers.
const literalKey = "$literal"

func isLiteral(cell []byte) bool { return bytes.HasPrefix(cell, []byte(`{"`+literalKey+`":`)) }

func classifyJSON(text []byte, id bool) kind {
	v, err := extjson.ParseValue(text)
	name, _, _ := bytes.Cut(text, []byte("("))
	isStrict := bytes.HasPrefix(text, []byte(`{"`)) || string(text) == "{}"
	switch {
	case err != nil && id && bytes.EqualFold(name, []byte("ObjectId")):
		return kindBrokenID
	case err != nil, id && v.Type == rawbson.TypeDocument && !isStrict:
		return kindText
	case id, isLiteral(text), text[0] == '{' && v.Type != rawbson.TypeDocument:
		return kindTyped
	}
	return kindJSON
}

// isDate accepts only an instant, with its offset, that a BSON date holds exactly.
func isDate(text []byte) bool {
	if len(text) <= len(time.DateTime) || text[len("2006")] != '-' {
		return false
	}
	zone := text[len(time.DateTime):]
	if zone[0] == '.' || zone[0] == ',' {
		digits := leadingDigits(zone[1:])
		if len(bytes.TrimRight(zone[:1+digits], "0")) > len(".000") {
			return false
		}
		zone = zone[1+digits:]
	}
	_, ok := extjson.ParseDate(text)
	return ok && leadingDigits(zone) < len(zone)
}

func leadingDigits[T string | []byte](text T) int {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}

const minusSign = "\u2212"

func withHyphen(number []byte) []byte {
	if digits, ok := bytes.CutPrefix(number, []byte(minusSign)); ok {
		return append([]byte("-"), digits...)
	}
	return number
}

func classifyNumber(text []byte) kind {
	digits := bytes.TrimPrefix(text, []byte("-"))
	whole := leadingDigits(digits)
	rest := digits[whole:]
	switch {
	case string(digits) == "Infinity", string(text) == "-0":
		return kindFraction
	case whole > 1 && digits[0] == '0', len(digits) == 0:
		return kindText
	case len(rest) == 0:
		if _, err := strconv.ParseInt(string(text), 10, 64); err != nil {
			return kindText
		}
		return kindInteger
	case whole == 1 && endsInExponent(rest):
		return kindScientific
	}
	groupable := whole >= 1 && whole <= 3 && digits[0] != '0'
	if k := classifyMarks(rest, groupable); k != kindText && (whole > 0 || k == kindFraction) {
		return k
	}
	// 12e345 is more likely a code than a number.
	if bytes.ContainsAny(rest, "eE") && (bytes.ContainsAny(rest, ".+-") || len(digits) <= len("1e10")) {
		if _, _, err := extjson.AppendNumber(nil, text); err == nil {
			return kindFraction
		}
	}
	return kindText
}

// endsInExponent matches what follows the first digit of 6.5E+23 or 6,5E+23.
func endsInExponent(rest []byte) bool {
	if rest[0] == '.' || rest[0] == ',' {
		rest = rest[1+leadingDigits(rest[1:]):]
	}
	if len(rest) < len("E+23") || rest[0]|0x20 != 'e' || rest[1] != '+' {
		return false
	}
	exponent := string(rest[len("E+"):])
	return isNumeral(exponent) && (len(exponent) == 2 || len(exponent) == 3 && exponent < "308")
}

// classifyMarks reads what follows a number's first digits: groups of three behind
// one mark, then a fraction behind another.
func classifyMarks(rest []byte, groupable bool) kind {
	var mark []byte
	if groupable {
		mark = groupMark(rest)
	}
	groups := 0
	for len(mark) > 0 && bytes.HasPrefix(rest, mark) && leadingDigits(rest[len(mark):]) == 3 {
		rest, groups = rest[len(mark)+3:], groups+1
	}
	if len(rest) == 0 {
		return classifyGroups(string(mark), groups)
	}
	switch {
	case len(rest) == 1 || leadingDigits(rest[1:]) < len(rest)-1 || groups > 0 && rest[0] == mark[0]:
		return kindText
	case rest[0] == ',':
		return kindDecimalComma
	case rest[0] == '.' && groups > 0:
		return kindDecimalPoint
	case rest[0] == '.':
		return kindFraction
	}
	return kindText
}

func classifyGroups(mark string, groups int) kind {
	switch {
	case mark == "." && groups == 1:
		return kindDotThree
	case mark == ".":
		return kindDotGroups
	case mark == "," && groups == 1:
		return kindCommaThree
	case mark == ",":
		return kindDecimalPoint
	}
	return kindSpaceGroups
}

var groupMarks = [...]string{",", ".", " ", "'", "\u00a0", "\u202f", "’"}

func groupMark(text []byte) []byte {
	for _, mark := range groupMarks {
		if bytes.HasPrefix(text, []byte(mark)) {
			return text[:len(mark)]
		}
	}
	return nil
}

// A guard is the apostrophe by which spreadsheets mark text. It is written before
// text that would be taken for something else, and only there is it removed.
const guard = '\''

func isGuarded(cell []byte, id bool) bool {
	return len(cell) > 0 && cell[0] == guard && needsGuard(cell[1:], id)
}

func needsGuard(text []byte, id bool) bool {
	if bare := bytes.TrimLeft(text, string(guard)); len(bare) < len(text) {
		// 'hex' is an id in quotes; otherwise the apostrophes must survive the removal of one.
		return classifyBare(text[len(text)-len(bare)-1:], id) == kindHex || needsGuard(bare, id)
	}
	if isFormula(text) {
		return true
	}
	k := classifyBare(text, id)
	return id && (k != kindText || isTotal(text)) || k&(kindHex|explicit) != 0 || k == 0 && len(text) > 0
}

// isFormula reports whether a spreadsheet might run text.
func isFormula(text []byte) bool {
	if len(text) > 0 && (text[0] == '\t' || text[0] == '\r' || text[0] == '\n') {
		return true
	}
	text = trim(text)
	if len(text) == 0 {
		return false
	}
	switch r, _ := utf8.DecodeRune(text); r {
	case '=', '+', '-', '@', '＝', '＋', '－', '＠':
		return true
	}
	return false
}

// lacksGuard reports whether export would never have written this cell of text without a guard.
// Among values it writes negative numbers bare, some of which are too long to be read as numbers.
func lacksGuard(cell []byte, id bool) bool {
	if !isFormula(cell) {
		return false
	}
	_, err := strconv.ParseFloat(string(cell), 64)
	return id || cell[0] != '-' || errors.Is(err, strconv.ErrSyntax)
}
