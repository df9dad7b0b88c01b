package extjson

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// numberText reads the characters that could belong to a number.
func (p *Parser) numberText() []byte {
	start := p.pos
	for p.pos < len(p.text) {
		if c := p.text[p.pos]; !isDigit(c) && c != '.' && c != '-' && c != '+' && (c|0x20)-'a' >= 26 {
			break
		}
		p.pos++
	}
	return p.text[start:p.pos]
}

func (p *Parser) number() (rawbson.Type, error) {
	start := p.pos
	text := p.numberText()
	if p.pos == len(p.text) && p.depth > 0 {
		return 0, p.truncated("inside a number")
	}
	t, out, err := AppendNumber(p.out, text)
	if err != nil {
		if string(text) == "..." {
			return 0, failAt(start, "the shell printed ... in place of the rest; print it with EJSON.stringify")
		}
		return 0, failAt(start, "%v", err)
	}
	p.out = out
	return t, nil
}

// AppendNumber appends the BSON bytes of the number that text spells. An integer
// is an int, a long or a decimal, whichever first holds it exactly; any other
// number is a double.
func AppendNumber(dst, text []byte) (rawbson.Type, []byte, error) {
	digits, negative := text, false
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		digits, negative = text[1:], text[0] == '-'
	}
	var n int64
	count := 0
	for ; count < len(digits) && isDigit(digits[count]); count++ {
		n = n*10 + int64(digits[count]-'0')
	}
	const safeDigits = 18 // cannot overflow an int64
	switch {
	case count > 1 && digits[0] == '0':
		return 0, nil, fmt.Errorf("the number %q has a leading zero; put it in quotes to keep it", shown(text))
	case count == 0 || count < len(digits):
		return appendFraction(dst, text, digits)
	case count > safeDigits:
		return appendLargeInteger(dst, text)
	case negative:
		n = -n
	}
	if n == int64(int32(n)) {
		return rawbson.TypeInt32, binary.LittleEndian.AppendUint32(dst, uint32(n)), nil
	}
	return rawbson.TypeInt64, binary.LittleEndian.AppendUint64(dst, uint64(n)), nil
}

func appendLargeInteger(dst, text []byte) (rawbson.Type, []byte, error) {
	if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return rawbson.TypeInt64, binary.LittleEndian.AppendUint64(dst, uint64(n)), nil
	}
	out, err := AppendDecimal(dst, rawbson.String(text))
	if err != nil {
		return 0, nil, fmt.Errorf("no BSON number holds the integer %q exactly; put it in quotes to keep it",
			shown(text))
	}
	return rawbson.TypeDecimal, out, nil
}

func appendFraction(dst, text, unsigned []byte) (rawbson.Type, []byte, error) {
	f, err := strconv.ParseFloat(string(text), 64)
	// ParseFloat also takes hex, "inf" and "nan".
	isHex := len(unsigned) > 1 && unsigned[1]|0x20 == 'x'
	isWord := len(unsigned) > 0 && unsigned[0] > '9' && string(unsigned) != "Infinity"
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, nil, fmt.Errorf("the number %q is too large for a double", shown(text))
	case err != nil || isHex || isWord:
		return 0, nil, fmt.Errorf("%q is not a number", shown(text))
	}
	return rawbson.TypeDouble, appendFloat(dst, f), nil
}

func appendFloat(dst []byte, f float64) []byte {
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f))
}

// shown shortens text for a message.
func shown(text []byte) string {
	const most = 48
	if len(text) > most {
		return string(text[:most]) + "…"
	}
	return string(text)
}

// integer returns v, a number or the text of one, if it is a whole number of that many bits.
func integer(v rawbson.Value, bits int) (int64, error) {
	n, ok := v.AsInt64()
	if v.Type == rawbson.TypeString {
		var err error
		n, err = strconv.ParseInt(string(v.TextBytes()), 10, 64)
		ok = err == nil
	}
	if !ok || n != n<<(64-bits)>>(64-bits) {
		return 0, want(fmt.Sprintf("a %d-bit integer", bits), v)
	}
	return n, nil
}

func appendInt32(dst []byte, v rawbson.Value) ([]byte, error) {
	n, err := integer(v, 32)
	return binary.LittleEndian.AppendUint32(dst, uint32(n)), err
}

func appendInt64(dst []byte, v rawbson.Value) ([]byte, error) {
	n, err := integer(v, 64)
	return binary.LittleEndian.AppendUint64(dst, uint64(n)), err
}

func appendDouble(dst []byte, v rawbson.Value) ([]byte, error) {
	f, ok := v.AsFloat64()
	if v.Type == rawbson.TypeString {
		var err error
		f, err = strconv.ParseFloat(string(v.TextBytes()), 64)
		ok = err == nil
	}
	if !ok {
		return nil, want("a double", v)
	}
	return appendFloat(dst, f), nil
}

// AppendDecimal appends the BSON bytes of the decimal that holds v, a number or the text of one, exactly.
func AppendDecimal(dst []byte, v rawbson.Value) ([]byte, error) {
	// The driver takes time in the square of the length.
	const longest = 7000
	var text string
	switch {
	case v.Type == rawbson.TypeDecimal:
		return append(dst, v.Data...), nil
	case v.Type == rawbson.TypeString && len(v.Data) < longest:
		text = v.Text()
	case v.Type == rawbson.TypeDouble:
		text = strconv.FormatFloat(v.Double(), 'g', -1, 64)
	case v.IsNumber():
		n, _ := v.AsInt64()
		text = strconv.FormatInt(n, 10)
	}
	d, err := bson.ParseDecimal128(text)
	if err != nil {
		return nil, want("a decimal of at most 34 digits", v)
	}
	return append(dst, rawbson.Decimal(d).Data...), nil
}
