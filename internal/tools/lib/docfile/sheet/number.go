package sheet

import (
	"bytes"
	"strconv"
)

// plainNumber respells a number of t, which is typeNumber or typeNumberComma, as
// JSON would have it. It returns nil if text is none.
func (t Type) plainNumber(text []byte) []byte {
	text = withHyphen(text)
	if unsigned := bytes.TrimLeft(text, "+-"); leadingDigits(unsigned) == len(unsigned) || string(text) == "NaN" {
		return text
	}
	decimalMark, allowed := ".", pointKinds
	if t == typeNumberComma {
		decimalMark, allowed = ",", commaKinds
	}
	k := classifyNumber(bytes.TrimPrefix(text, []byte("+")))
	if k&allowed == 0 {
		return nil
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
	return text
}

// exactType returns the first of typeDouble, typeDecimal and typeString that keeps
// every digit of a fraction of kind k.
func exactType(text []byte, k kind) Type {
	const safeDigits = 15
	if len(text) <= safeDigits+len(".") && !bytes.ContainsAny(text, "eE") {
		return typeDouble
	}
	t := typeNumber
	if k == kindDecimalComma {
		t = typeNumberComma
	}
	text = t.plainNumber(text)
	if printsDouble(text) {
		return typeDouble
	}
	if _, _, err := typeDecimal.parse(nil, text, ""); err == nil {
		return typeDecimal
	}
	return typeString
}

// printsDouble reports whether text is how some double is printed: briefly, as 0.1,
// or to more places, as 0.10000000000000001.
func printsDouble(text []byte) bool {
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return false
	}
	var written, printed [32]byte
	digits := appendSignificant(written[:0], text)
	for _, places := range [...]int{-1, len(digits) - 1} {
		out := strconv.AppendFloat(printed[:0], f, 'e', places, 64)
		if bytes.Equal(appendSignificant(out[:0], out), digits) {
			return true
		}
	}
	return false
}

// appendSignificant appends a number's digits, from the first to the last that is not 0, without its exponent.
func appendSignificant(dst, number []byte) []byte {
	for _, c := range number {
		if c|0x20 == 'e' {
			break
		}
		if isDigit(c) && (c != '0' || len(dst) > 0) {
			dst = append(dst, c)
		}
	}
	return bytes.TrimRight(dst, "0")
}
