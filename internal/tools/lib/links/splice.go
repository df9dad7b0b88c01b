package links

import (
	"encoding/binary"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// An Edit gives a new name, or else a new value, to the element whose value starts at a [Site.Offset].
type Edit struct {
	Offset int
	Name   []byte
	Value  rawbson.Value
}

// Splice appends doc with edits made, which must be in document order. Every other byte is
// kept, except the lengths of the documents around an edit. An edit inside a value that is
// itself replaced has no effect. It reports false if a new name is not unique in its document.
func Splice(dst []byte, doc rawbson.Doc, edits []Edit) (_ []byte, unique bool) {
	s := splicer{out: dst, edits: edits, unique: true}
	s.document(doc, location{})
	return s.out, s.unique
}

type splicer struct {
	out    []byte
	edits  []Edit // those that are left
	unique bool
}

func (s *splicer) document(doc rawbson.Doc, at location) {
	start, cursor := len(s.out), at.start()
	s.out = append(s.out, make([]byte, lengthSize)...)
	var newNames [][]byte
	for it := doc.Iter(); it.Next(); {
		at := cursor.next(it.Element)
		name, value := s.take(at.offset)
		if name == nil {
			name = it.Name
		} else {
			newNames = append(newNames, name)
		}
		switch {
		case !value.Missing():
			s.out = append(appendHeader(s.out, value.Type, name), value.Data...)
		case len(s.edits) > 0 && s.edits[0].Offset < cursor.offset:
			s.out = appendHeader(s.out, it.Type, name)
			s.document(it.Doc(), at)
		default:
			s.out = append(appendHeader(s.out, it.Type, name), it.Data...)
		}
	}
	s.out = append(s.out, 0)
	binary.LittleEndian.PutUint32(s.out[start:], uint32(len(s.out)-start))
	if len(newNames) > 0 && !areUnique(newNames, s.out[start:]) {
		s.unique = false
	}
}

// take drops the edits up to an offset, and returns what those at it ask for.
func (s *splicer) take(offset int) (name []byte, value rawbson.Value) {
	for ; len(s.edits) > 0 && s.edits[0].Offset <= offset; s.edits = s.edits[1:] {
		switch edit := s.edits[0]; {
		case edit.Offset < offset:
		case edit.Name != nil:
			name = edit.Name
		default:
			value = edit.Value
		}
	}
	return name, value
}

func areUnique(names [][]byte, doc rawbson.Doc) bool {
	counts := map[string]int{}
	for name := range doc.All() {
		counts[string(name)]++
	}
	for _, name := range names {
		if counts[string(name)] > 1 {
			return false
		}
	}
	return true
}

func appendHeader(dst []byte, t rawbson.Type, name []byte) []byte {
	return append(append(append(dst, byte(t)), name...), 0)
}
