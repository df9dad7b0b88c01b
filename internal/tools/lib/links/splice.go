package links

import (
	"encoding/binary"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// An Edit replaces the value that starts at an offset, such as a [Site.Offset].
type Edit struct {
	Offset int
	Value  rawbson.Value
}

// Splice appends doc with edits made, which must be in document order. Every
// other byte is kept, except the lengths of the documents around an edit. An
// edit inside a value that is itself replaced has no effect.
func Splice(dst []byte, doc rawbson.Doc, edits []Edit) []byte {
	return splice(dst, doc, 0, edits)
}

func splice(dst []byte, doc rawbson.Doc, base int, edits []Edit) []byte {
	start, end := len(dst), base+lengthSize
	dst = append(dst, make([]byte, lengthSize)...)
	for it := doc.Iter(); it.Next(); {
		offset := end + headerSize(it.Name)
		end = offset + len(it.Data)
		for len(edits) > 0 && edits[0].Offset < offset {
			edits = edits[1:]
		}
		switch {
		case len(edits) > 0 && edits[0].Offset == offset:
			dst = append(appendHeader(dst, edits[0].Value.Type, it.Name), edits[0].Value.Data...)
		case len(edits) > 0 && edits[0].Offset < end:
			dst = splice(appendHeader(dst, it.Type, it.Name), it.Doc(), offset, edits)
		default:
			dst = append(appendHeader(dst, it.Type, it.Name), it.Data...)
		}
	}
	dst = append(dst, 0)
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start))
	return dst
}

func appendHeader(dst []byte, t rawbson.Type, name []byte) []byte {
	return append(append(append(dst, byte(t)), name...), 0)
}
