package personal

import (
	"encoding/base64"
	"encoding/hex"
	"sync"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A shape sums up an id cheaply enough to be taken of every one. Ids that are
// made in different ways mostly differ in it.
//
//	bits 0-15   marks: which sorts of character it has
//	bits 16-23  its BSON type
//	bits 24-    its number of digits if it has no letters
type shape uint32

const (
	markLower shape = 1 << iota
	markUpper
	markDigit
	markAt
	markPlus
	markDot
	markDash
	markSpace
	markOther
	markEncodedText

	rareMarks = markAt | markPlus | markSpace | markEncodedText
)

var marks = sync.OnceValue(func() *[256]uint16 {
	var table [256]uint16
	for c := range table {
		mark := markOther
		switch {
		case 'a' <= c && c <= 'z', c >= 0x80:
			mark = markLower
		case 'A' <= c && c <= 'Z':
			mark = markUpper
		case '0' <= c && c <= '9':
			mark = markDigit
		case c == '@', c == '%':
			mark = markAt
		case c == '+':
			mark = markPlus
		case c == '.':
			mark = markDot
		case c == '-':
			mark = markDash
		case c == ' ':
			mark = markSpace
		}
		table[c] = uint16(mark)
	}
	return &table
})

func shapeOf(v rawbson.Value) shape {
	var s shape
	switch v.Type {
	case rawbson.TypeString, rawbson.TypeSymbol:
		s = textShape(v.TextBytes())
	case rawbson.TypeObjectID:
		if isText(v.Data) {
			s = markEncodedText
		}
	case rawbson.TypeBinary:
		if _, data := v.Binary(); isText(data) {
			s = markEncodedText
		}
	case rawbson.TypeDocument, rawbson.TypeArray:
		for it := v.Doc().Iter(); it.Next(); {
			s |= shapeOf(it.Value) & 0xffff
		}
	case rawbson.TypeInt32, rawbson.TypeInt64, rawbson.TypeDouble:
		for n, _ := v.AsInt64(); n > 0; n /= 10 {
			s += 1 << 24
		}
	}
	return s | shape(v.Type)<<16
}

func textShape(text []byte) shape {
	var s shape
	table := marks()
	for _, c := range text {
		s |= shape(table[c])
	}
	if s&(markLower|markUpper) == 0 {
		s |= shape(min(countDigits(text), 20)) << 24
	}
	if s&(markAt|markDot|markSpace) == 0 && startsEncoded(text, s) {
		s |= markEncodedText
	}
	return s
}

// startsEncoded reports whether text begins with base64 or hex for other text.
func startsEncoded(text []byte, s shape) bool {
	const probe = 16
	if len(text) < probe {
		return false
	}
	var buf [probe]byte
	n, err := hex.Decode(buf[:], text[:probe])
	if err != nil && s&markUpper != 0 {
		n, err = base64.RawStdEncoding.Decode(buf[:], text[:probe])
	}
	return err == nil && isText(buf[:n])
}
