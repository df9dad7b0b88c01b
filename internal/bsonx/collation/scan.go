package collation

import (
	"bytes"
	"slices"
)

// maxSkippedMarks bounds the search for the rest of a context among combining marks, which would
// otherwise take quadratic time. Unicode's stream-safe text has at most 30 in a row.
const maxSkippedMarks = 32

// scan adds the elements of text to the key. It may change the order of combining marks in text.
func (w *keyWriter) scan(text []rune) {
	for at := 0; at < len(text); {
		r := text[at]
		if w.numericOrdering {
			if digits := w.scanNumber(text[at:]); digits > 0 {
				at += digits
				continue
			}
		}
		switch m := w.table.mapping(r); {
		case m.contexts != nil:
			elements, suffix := w.match(m, text, at)
			w.add(elements...)
			at += suffix
		case m.elements != nil:
			w.add(m.elements...)
		case isHangulSyllable(r):
			for _, jamo := range appendJamo(make([]rune, 0, 3), r) {
				w.add(w.table.mapping(jamo).elements...)
			}
		default:
			w.add(unmappedElement(r))
		}
		at++
	}
}

// match returns the elements for text[at], whose mapping is m, and how many more characters they stand for.
// A context may pass over combining marks that do not block it. They are then moved behind it.
func (w *keyWriter) match(m *mapping, text []rune, at int) (elements []element, suffix int) {
	before, after := text[:at], text[at+1:]
	found := context{elements: m.elements}
	for _, c := range m.contexts {
		if len(c.suffix) <= len(after) && slices.Equal(after[:len(c.suffix)], c.suffix) &&
			len(c.prefix) <= len(before) && slices.Equal(before[len(before)-len(c.prefix):], c.prefix) {
			found = c
			break
		}
	}
	var blocking uint8
	for i := len(found.suffix); i < min(len(after), maxSkippedMarks); i++ {
		mark, matched := after[i], len(found.suffix)
		lead, trail := w.unicode.outerClasses(mark)
		if lead == 0 {
			break
		}
		longer := slices.IndexFunc(m.contexts, func(c context) bool { return c.extends(found, mark) })
		if longer < 0 || lead <= blocking {
			blocking = trail
			continue
		}
		found = m.contexts[longer]
		copy(after[matched+1:], after[matched:i])
		after[matched] = mark
	}
	return found.elements, len(found.suffix)
}

// extends reports whether c is shorter with one more character.
func (c context) extends(shorter context, r rune) bool {
	n := len(shorter.suffix)
	return len(c.suffix) == n+1 && c.suffix[n] == r &&
		slices.Equal(c.suffix[:n], shorter.suffix) && slices.Equal(c.prefix, shorter.prefix)
}

// scanNumber adds the number with which text starts, if any, and returns how many digits it has.
func (w *keyWriter) scanNumber(text []rune) int {
	const maxDigits = 254 // A longer number counts as several.
	w.digits = w.digits[:0]
	for _, r := range text {
		digit, ok := w.unicode.digit(r)
		if !ok {
			break
		}
		w.digits = append(w.digits, digit)
	}
	for rest := w.digits; len(rest) > 0; {
		for len(rest) > 1 && rest[0] == 0 {
			rest = rest[1:]
		}
		length := min(len(rest), maxDigits)
		for three := range slices.Chunk(appendNumber(make([]byte, 0, 16), rest[:length]), 3) {
			var weight [3]uint32
			for i, b := range three {
				weight[i] = uint32(b)
			}
			w.add(plainElement(numericLead<<24 | weight[0]<<16 | weight[1]<<8 | weight[2]))
		}
		rest = rest[length:]
	}
	return len(w.digits)
}

// appendNumber appends bytes that sort as a number without leading zeros does. The first tells the form:
//
//	2 to 75      0 to 73
//	76 to 115    and one more byte: the next 40×254 numbers
//	116 to 131   and two more: the next 16×254×254
//	132 and up   4 or more pairs of digits, a byte for each but the zeros at the end
func appendNumber(dst, digits []byte) []byte {
	const base, small, medium, large = 254, 74, 40 * 254, 16 * 254 * 254
	n := 0
	for _, digit := range digits[:min(len(digits), 8)] {
		n = 10*n + int(digit)
	}
	switch {
	case n < small:
		return append(dst, byte(2+n))
	case n < small+medium:
		n -= small
		return append(dst, byte(76+n/base), byte(2+n%base))
	case n < small+medium+large:
		n -= small + medium
		return append(dst, byte(116+n/base/base), byte(2+n/base%base), byte(2+n%base))
	}
	const zeroPair = 11
	dst = append(dst, byte(128+(len(digits)+1)/2))
	if len(digits)%2 == 1 {
		dst = append(dst, zeroPair+2*digits[0])
		digits = digits[1:]
	}
	for pair := range slices.Chunk(digits, 2) {
		dst = append(dst, zeroPair+2*(10*pair[0]+pair[1]))
	}
	dst = bytes.TrimRight(dst, string(rune(zeroPair)))
	dst[len(dst)-1]-- // An even byte ends the number, before all that go on.
	return dst
}
