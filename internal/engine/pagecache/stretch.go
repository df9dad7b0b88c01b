package pagecache

import (
	"bytes"
	"slices"
)

// A Stretch is a range of keys, from Start up to but not including End, that a reader finds all in one place.
type Stretch struct {
	// Page has the entries, and perhaps others outside the range. If it is nil, they must be read from the store.
	Page *Page
	// A nil Start or End is the start or end of the table.
	Start, End []byte
}

// Has reports whether the stretch has a page with key, or with before set the keys just before it.
func (s *Stretch) Has(key []byte, before bool) bool {
	switch {
	case s.Page == nil:
		return false
	case before:
		return bytes.Compare(s.Start, key) < 0 && bytes.Compare(key, s.End) <= 0
	}
	return bytes.Compare(s.Start, key) <= 0 && bytes.Compare(key, s.End) < 0
}

func (p *Page) whole() Stretch { return Stretch{Page: p, Start: p.start, End: p.end} }

// trim leaves the part around key that none of the edits is in.
func (s *Stretch) trim(key []byte, edits []edit) {
	var below *edit // the nearest
	for i, e := range edits {
		switch {
		case bytes.Compare(e.key, s.End) >= 0:
		case bytes.Compare(e.key, key) >= 0:
			s.End = e.key
		case below == nil || bytes.Compare(e.key, below.key) > 0:
			below = &edits[i]
		}
	}
	if below != nil {
		s.Start = slices.Concat(below.key, []byte{0})
	}
}
