package collation

import (
	"bytes"
	"cmp"
	"unicode/utf8"
)

// compareText compares the keys of two strings. Most differ in an early letter, and need none made.
func (c *Collation) compareText(a, b []byte) int {
	w := c.newKeyWriter()
	defer w.release()
	for i := range min(len(a), len(b)) {
		x, y := w.lonePrimary(a[i]), w.lonePrimary(b[i])
		if x == 0 || y == 0 {
			break
		}
		if x != y {
			return cmp.Compare(w.table.reordered(x), w.table.reordered(y))
		}
	}
	w.keys = w.appendKey(w.keys[:0], a)
	split := len(w.keys)
	w.keys = w.appendKey(w.keys, b)
	return bytes.Compare(w.keys[:split], w.keys[split:])
}

// lonePrimary returns the one primary that an ASCII character adds to a key whatever surrounds it, or else 0.
func (w *keyWriter) lonePrimary(b byte) uint32 {
	if b >= utf8.RuneSelf || w.numericOrdering && '0' <= b && b <= '9' {
		return 0
	}
	m := w.table.mapping(rune(b))
	if m.contexts != nil || len(m.elements) != 1 || m.elements[0].primary <= w.lastVariable {
		return 0
	}
	return m.elements[0].primary
}
