package collation

import (
	"encoding/binary"
	"slices"
	"unicode"
)

// An element is a collation element: the weights of a character, or of a part of one, at each level.
// A weight of 0 is ignored at its level. Zero bytes at the end of a weight are not part of it.
type element struct {
	primary   uint32
	secondary uint16
	lower     uint16 // from the top: case (2 bits), tertiary (6), quaternary (2), more of the tertiary (6)
}

const (
	commonWeight   = 0x0500 // the secondary and tertiary weight of a plain letter
	caseBits       = 0xC000
	tertiaryBits   = 0x3F3F
	quaternaryBits = 0x00C0

	// separatorPrimary is the weight of U+FFFE, which separates fields and sorts before all else.
	separatorPrimary = 0x02000000
	// The primaries of spaces come next, and then those of punctuation.
	lastSpacePrimary = 0x0505FFFF
	lastPunctPrimary = 0x0BFFFFFF
	// The lead bytes of numbers under numericOrdering, and of code points that have no mapping.
	numericLead  = 0x0F
	unmappedLead = 0xFE
)

func plainElement(primary uint32) element { return element{primary, commonWeight, commonWeight} }

// A mapping gives the elements of one character.
type mapping struct {
	elements []element // nil if it has no mapping, and empty if it is ignored
	contexts []context // the longest prefix first, and within one prefix the longest suffix
}

// A context maps a character otherwise when certain others surround it. The suffix is
// consumed with it, as the h of a Czech "ch" is.
type context struct {
	prefix, suffix []rune
	elements       []element
}

// A shift moves the primaries from start on, up to the next shift, to put a locale's own script first.
type shift struct {
	start uint32
	lead  byte // added to the lead byte
}

const pageSize = 128

// A table has the mappings of one locale. It shares the pages that it does not change with the root table.
type table struct {
	pages    [(unicode.MaxRune + 1) / pageSize]*[pageSize]mapping
	shifts   []shift
	unmapped mapping // stays zero
}

// tailored returns base with the changes in a file of tables.zip. That is a series of uvarints, in which
// each list starts with its length:
//
//	file      a list of shifts (start, lead), and a list of mappings
//	mapping   its character less the one before (modulo 2^21), a list of elements, and a list of contexts
//	context   the lists prefix and suffix of characters, and a list of elements
//	element   its primary less the last that was not 0 (modulo 2^32), and secondary<<16 | lower
func (base *table) tailored(file []byte) *table {
	t, d := &table{pages: base.pages}, decoder{rest: file}
	for range d.number() {
		t.shifts = append(t.shifts, shift{d.number(), byte(d.number())})
	}
	var r uint32
	for range d.number() {
		r = (r + d.number()) % (1 << 21)
		m := mapping{elements: d.elements()}
		for range d.number() {
			m.contexts = append(m.contexts, context{d.text(), d.text(), d.elements()})
		}
		switch n := r / pageSize; t.pages[n] {
		case nil:
			t.pages[n] = new([pageSize]mapping)
		case base.pages[n]:
			t.pages[n] = new(*base.pages[n])
		}
		t.pages[r/pageSize][r%pageSize] = m
	}
	return t
}

// mapping returns that of r, which the caller must not change.
func (t *table) mapping(r rune) *mapping {
	if page := t.pages[r/pageSize]; page != nil {
		return &page[r%pageSize]
	}
	return &t.unmapped
}

// reordered returns a primary as it stands in a key.
func (t *table) reordered(primary uint32) uint32 {
	for _, s := range slices.Backward(t.shifts) {
		if primary >= s.start {
			return primary + uint32(s.lead)<<24
		}
	}
	return primary
}

// unmappedElement orders the code points that have no mapping by their numbers, after all letters.
func unmappedElement(r rune) element {
	n := uint32(r) + 1
	return plainElement(unmappedLead<<24 | (4+n/18/254%251)<<16 | (2+n/18%254)<<8 | (2 + n%18*14))
}

// A decoder reads one of the files that are built in, and so trusts it.
type decoder struct {
	rest    []byte
	primary uint32
}

func (d *decoder) number() uint32 {
	n, size := binary.Uvarint(d.rest)
	d.rest = d.rest[size:]
	return uint32(n)
}

func (d *decoder) text() []rune {
	text := make([]rune, d.number())
	for i := range text {
		text[i] = rune(d.number())
	}
	return text
}

func (d *decoder) elements() []element {
	elements := make([]element, d.number())
	for i := range elements {
		primary, rest := d.primary+d.number(), d.number()
		elements[i] = element{primary, uint16(rest >> 16), uint16(rest)}
		if primary != 0 {
			d.primary = primary
		}
	}
	return elements
}
