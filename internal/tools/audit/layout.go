package audit

import "github.com/dozen/dozen/internal/bsonx/rawbson"

// layouts counts documents by their fields' names and types, to spare the search
// for references most of those that are laid out like many before them.
type layouts struct {
	seen    *[1024]uint8
	skipped int
}

func (l *layouts) shouldWalk(doc rawbson.Doc) bool {
	const allOfFirst, thenOneIn = 255, 31
	if l.seen == nil {
		l.seen = new([1024]uint8)
	}
	if seen := &l.seen[layoutOf(doc, false)>>32%uint64(len(l.seen))]; *seen < allOfFirst {
		*seen++
		return true
	}
	l.skipped++
	return l.skipped%thenOneIn == 0
}

// layoutOf hashes the type of each value in doc, and the length and ends of its
// name. The length of an array makes no difference.
func layoutOf(doc rawbson.Doc, isArray bool) (layout uint64) {
	const mixer = 0x9e3779b97f4a7c15
	for it := doc.Iter(); it.Next(); {
		h := uint64(it.Type)
		if n := len(it.Name); !isArray && n > 0 {
			h |= uint64(it.Name[0])<<8 | uint64(it.Name[n/2])<<16 | uint64(it.Name[n-1])<<24 | uint64(n)<<32
		}
		if it.IsContainer() {
			h ^= layoutOf(it.Doc(), it.Type == rawbson.TypeArray)
		}
		if isArray {
			layout = max(layout, h*mixer)
		} else {
			layout = (layout ^ h) * mixer
		}
	}
	return layout
}
