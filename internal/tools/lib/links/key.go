package links

import (
	"bytes"
	"encoding/binary"
	"math"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/tools/lib/idtext"
)

// AppendKey appends the key under which a reference of the wrong type meets its
// id: the sort key of v, after reading text as the ObjectId, UUID or integer
// that it spells. Two ids, such as 7 and "7", can share a key. A reference is
// of the right type if its sort key too is the id's.
func AppendKey(dst []byte, v rawbson.Value) []byte {
	if !v.IsText() {
		return sortkey.Append(dst, v)
	}
	text := v.TextBytes()
	if id, _, ok := idtext.MatchBytes(text); ok {
		return appendKeyOf(dst, rawbson.TypeObjectID, append(dst, id[:]...))
	}
	if id, ok := idtext.UUID(text); ok {
		header := [...]byte{byte(len(id)), 0, 0, 0, bson.TypeBinaryUUID}
		return appendKeyOf(dst, rawbson.TypeBinary, append(append(dst, header[:]...), id[:]...))
	}
	if n, ok := integerText(text); ok {
		return appendKeyOf(dst, rawbson.TypeInt64, binary.LittleEndian.AppendUint64(dst, uint64(n)))
	}
	return sortkey.Append(dst, v)
}

// appendKeyOf appends to dst the sort key of a value whose bytes follow those of
// dst in extended. Borrowing that space spares an allocation.
func appendKeyOf(dst []byte, t rawbson.Type, extended []byte) []byte {
	keyed := sortkey.Append(extended, rawbson.Value{Type: t, Data: extended[len(dst):]})
	return append(keyed[:len(dst)], keyed[len(extended):]...)
}

const (
	minDistinctiveBinary = 12 // bytes
	minDistinctiveText   = 12 // bytes, of letters and digits mixed
	minDistinctiveDigits = 9  // with punctuation, as in a telephone number
)

// Distinctive reports whether a value would hardly equal the id by chance: the
// id is an ObjectId, a UUID, an e-mail address, a long token or a punctuated
// number, or a document that holds one. Numbers, dates, words and short codes
// are not distinctive.
func Distinctive(id rawbson.Value) bool {
	switch id.Type {
	case rawbson.TypeObjectID:
		return true
	case rawbson.TypeBinary:
		_, data := id.Binary()
		return len(data) >= minDistinctiveBinary
	case rawbson.TypeString, rawbson.TypeSymbol:
		return distinctiveText(id.TextBytes())
	case rawbson.TypeDocument:
		for it := id.Doc().Iter(); it.Next(); {
			if Distinctive(it.Value) {
				return true
			}
		}
	}
	return false
}

func distinctiveText(text []byte) bool {
	if bytes.IndexByte(text, '@') > 0 || isObjectIDText(text) {
		return true
	}
	digits := countDigits(text)
	if digits == len(text) && digits < 20 || startsWithDate(text) {
		return false
	}
	return digits >= minDistinctiveDigits ||
		len(text) >= minDistinctiveText && (digits > 2 || hasRandomCase(text)) && bytes.IndexByte(text, ' ') < 0
}

// hasRandomCase reports whether capitals and digits are strewn through text more
// thickly than in camelCase. The ids of Meteor and Firebase often have no digits.
func hasRandomCase(text []byte) bool {
	others, humps, afterLower := 0, 0, false
	for _, c := range text {
		if isDigit(c) || 'A' <= c && c <= 'Z' {
			others++
			if afterLower {
				humps++
			}
		}
		afterLower = 'a' <= c && c <= 'z'
	}
	return humps >= 2 && others*4 > len(text)
}

// startsWithDate reports whether text starts like 2024-01-31 and holds nothing
// but a time after that.
func startsWithDate(text []byte) bool {
	return len(text) >= 10 && text[4] == '-' && text[7] == '-' && countDigits(text[:10]) == 8 &&
		len(bytes.Trim(text[10:], "0123456789TZ:.+- ")) == 0
}

func isObjectIDText(text []byte) bool {
	_, _, ok := idtext.MatchBytes(text)
	return ok
}

// integerText reads an integer written as a program prints one: "007" is a
// code, not the number 7.
func integerText(text []byte) (n int64, ok bool) {
	const maxDigits = 19
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	if len(digits) == 0 || len(digits) > maxDigits || digits[0] == '0' && len(text) > 1 {
		return 0, false
	}
	var magnitude uint64
	for _, c := range digits {
		if !isDigit(c) {
			return 0, false
		}
		magnitude = magnitude*10 + uint64(c-'0')
	}
	if negative {
		return -int64(magnitude), magnitude <= -math.MinInt64
	}
	return int64(magnitude), magnitude <= math.MaxInt64
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func countDigits(text []byte) (n int) {
	for _, c := range text {
		if isDigit(c) {
			n++
		}
	}
	return n
}
