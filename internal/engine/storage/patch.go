package storage

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A small change to a large document is stored as a patch, through Pebble's Merge. Pebble hands
// a reader, or a compaction, the document with its patches applied.
//
// A list of patches starts with four zeros, where a document has its length. Each patch is its
// size and then its parts, which make up the new document in order. Numbers are uvarints:
//
//	2n, n bytes      these bytes
//	2n+1, offset     the n bytes at this offset of the old document
const (
	patchMark = "\x00\x00\x00\x00"

	// patchedSize is the size from which a document is patched, and patchShare the most of it that a patch may take.
	patchedSize = 16 << 10
	patchShare  = 16
	// patchesPerCopy is how many patches follow a whole document on average. A reader applies them all.
	patchesPerCopy = 32
	// leastKept is the shortest run of old bytes that is worth a part of its own.
	leastKept = 32
)

// makePatch returns a list with the patch that turns old into doc, or nil if doc is better stored whole.
func makePatch(old, doc rawbson.Doc) []byte {
	// Chance bounds the run of patches with no count to store.
	if len(old) < patchedSize || rand.IntN(patchesPerCopy) == 0 {
		return nil
	}
	d := differ{old: old, doc: doc, room: len(doc) / patchShare}
	d.compareDocs(0, 0)
	d.addNewBytes(len(doc))
	if len(d.parts) > d.room {
		return nil
	}
	return appendPart([]byte(patchMark), d.parts)
}

// A differ writes the parts of one patch.
type differ struct {
	old, doc []byte
	room     int // it may give up once parts are longer
	parts    []byte
	done     int // the parts make up so much of doc
}

// compareDocs finds what the document or array at an offset of d.doc has kept of the one at an offset of d.old.
func (d *differ) compareDocs(oldAt, newAt int) {
	oldEnd := oldAt + int(binary.LittleEndian.Uint32(d.old[oldAt:]))
	newEnd := newAt + int(binary.LittleEndian.Uint32(d.doc[newAt:]))
	oldFields, newFields := rawbson.Doc(d.old[oldAt:oldEnd]).Iter(), rawbson.Doc(d.doc[newAt:newEnd]).Iter()
	oldAt, newAt = oldAt+4, newAt+4
	tail := commonSuffix(d.old[oldAt:oldEnd], d.doc[newAt:newEnd])
	same := 0 // how many bytes before the two offsets are equal
	for newAt < newEnd-tail && len(d.parts) <= d.room && oldFields.Next() && newFields.Next() {
		oldSize, newSize := elementSize(oldFields.Name, oldFields.Value), elementSize(newFields.Name, newFields.Value)
		if bytes.Equal(d.old[oldAt:oldAt+oldSize], d.doc[newAt:newAt+newSize]) {
			same += newSize
		} else {
			d.keep(oldAt-same, newAt-same, same)
			same = 0
			if isContainer(oldFields.Value) && isContainer(newFields.Value) {
				d.compareDocs(oldAt+oldSize-len(oldFields.Data), newAt+newSize-len(newFields.Data))
			}
		}
		oldAt, newAt = oldAt+oldSize, newAt+newSize
	}
	d.keep(oldAt-same, newAt-same, same)
	tail = min(tail, newEnd-d.done) // The tail is what follows a field that was added or removed.
	d.keep(oldEnd-tail, newEnd-tail, tail)
}

func elementSize(name []byte, v rawbson.Value) int { return 1 + len(name) + 1 + len(v.Data) }

func isContainer(v rawbson.Value) bool {
	return v.Type == rawbson.TypeDocument || v.Type == rawbson.TypeArray
}

func commonSuffix(a, b []byte) int {
	n, most := 0, min(len(a), len(b))
	for _, step := range []int{4096, 64, 1} {
		for n+step <= most && bytes.Equal(a[len(a)-n-step:len(a)-n], b[len(b)-n-step:len(b)-n]) {
			n += step
		}
	}
	return n
}

// keep adds the parts up to and with n bytes that the two documents have in common.
func (d *differ) keep(oldAt, newAt, n int) {
	if n >= leastKept {
		d.addNewBytes(newAt)
		d.parts = binary.AppendUvarint(binary.AppendUvarint(d.parts, uint64(2*n+1)), uint64(oldAt))
		d.done += n
	}
}

func (d *differ) addNewBytes(end int) {
	if added := d.doc[d.done:end]; len(added) > 0 {
		d.parts = append(binary.AppendUvarint(d.parts, uint64(2*len(added))), added...)
		d.done = end
	}
}

// applyPatches returns doc after a list of patches without its mark. It copies the document once.
func applyPatches(doc, patches []byte) ([]byte, error) {
	pieces := [][]byte{doc}
	for len(patches) > 0 {
		patch, rest, ok := cutPart(patches)
		if ok {
			pieces, ok = applyPatch(pieces, patch)
		}
		if !ok {
			return nil, errDamagedEntry
		}
		patches = rest
	}
	return bytes.Join(pieces, nil), nil
}

// applyPatch takes and returns a document in pieces. A patch uses them in ascending order, mostly.
func applyPatch(old [][]byte, patch []byte) (pieces [][]byte, ok bool) {
	ends := make([]uint64, len(old))
	var oldSize, size uint64
	for i, piece := range old {
		oldSize += uint64(len(piece))
		ends[i] = oldSize
	}
	for len(patch) > 0 {
		head, headSize := binary.Uvarint(patch)
		n := head / 2
		size += n
		if headSize <= 0 || size > 2*rawbson.MaxSize {
			return nil, false
		}
		patch = patch[headSize:]
		if head%2 == 0 {
			if n > uint64(len(patch)) {
				return nil, false
			}
			pieces, patch = append(pieces, patch[:n]), patch[n:]
			continue
		}
		offset, offsetSize := binary.Uvarint(patch)
		if offsetSize <= 0 || offset > oldSize || n > oldSize-offset {
			return nil, false
		}
		patch = patch[offsetSize:]
		for i, _ := slices.BinarySearch(ends, offset); n > 0; i++ {
			piece := old[i][uint64(len(old[i]))-(ends[i]-offset):]
			piece = piece[:min(n, uint64(len(piece)))]
			pieces, offset, n = append(pieces, piece), offset+uint64(len(piece)), n-uint64(len(piece))
		}
	}
	return pieces, true
}

// patchMerger has the name of Pebble's default merger, which the tables of format 1 record but never used.
func patchMerger() *pebble.Merger {
	return &pebble.Merger{Name: pebble.DefaultMerger.Name, Merge: func(_, value []byte) (pebble.ValueMerger, error) {
		m := new(patchedValue)
		return m, m.MergeNewer(value)
	}}
}

// A patchedValue gathers the versions of one key. A compaction may have only the patches.
type patchedValue struct {
	doc     []byte
	patches []byte // without their mark, oldest first
}

func (m *patchedValue) MergeNewer(value []byte) error {
	if patches, ok := bytes.CutPrefix(value, []byte(patchMark)); ok {
		m.patches = append(m.patches, patches...)
	} else {
		m.doc, m.patches = bytes.Clone(value), nil
	}
	return nil
}

func (m *patchedValue) MergeOlder(value []byte) (err error) {
	patches, isPatch := bytes.CutPrefix(value, []byte(patchMark))
	switch {
	case m.doc != nil:
	case isPatch:
		m.patches = slices.Concat(patches, m.patches)
	default:
		m.doc, err = applyPatches(value, m.patches)
		m.patches = nil
	}
	return err
}

func (m *patchedValue) Finish(bool) ([]byte, io.Closer, error) {
	switch {
	case m.doc == nil:
		return append([]byte(patchMark), m.patches...), nil, nil
	case m.patches == nil:
		return m.doc, nil, nil
	}
	doc, err := applyPatches(m.doc, m.patches)
	return doc, nil, err
}
