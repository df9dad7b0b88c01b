package update

import (
	"encoding/binary"
	"strconv"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A delta says what an update changed in a document or an array. It is a BSON document with an element
// for each field that changed, whose name is one of these marks followed by the field's name or index.
// The history stores deltas, so the marks are part of its format.
const (
	markUpdated  = 'u' // the new value of a field or element
	markInserted = 'i' // the value of a field that is new, or has moved to the end
	markRemoved  = 'd' // null
	markDocument = 's' // the delta of the document in the field
	markArray    = 'a' // the delta of the array in the field
	markLength   = 'l' // the new length of an array that has become shorter; no name follows
)

// emptySize is the size of a document without elements.
const emptySize = 5

// A deltaWriter builds a delta. Unlike a rawbson.Builder, it can take back what it has written.
type deltaWriter []byte

func (d *deltaWriter) add(mark byte, s step, v rawbson.Value) {
	buf := append(*d, byte(v.Type), mark)
	if s.inArray {
		buf = strconv.AppendInt(buf, int64(s.index), 10)
	} else {
		buf = append(buf, s.name...)
	}
	*d = append(append(buf, 0), v.Data...)
}

// change records that the value of s, which was old, has become v. Either may be missing.
func (d *deltaWriter) change(s step, old, v rawbson.Value) {
	switch {
	case s.inArray:
		d.add(markUpdated, s, v.OrNull())
	case v.Missing():
		d.add(markRemoved, s, rawbson.Null())
	case old.Missing():
		d.add(markInserted, s, v)
	default:
		d.add(markUpdated, s, v)
	}
}

// A nestedDelta is the place of a delta within a deltaWriter.
type nestedDelta struct{ element, body int }

// start begins the outermost delta, which finish ends.
func (d *deltaWriter) start() { *d = append((*d)[:0], 0, 0, 0, 0) }

func (d *deltaWriter) finish() { d.close(nestedDelta{}) }

// open begins the delta of the value of s, which has the type t.
func (d *deltaWriter) open(s step, t rawbson.Type) nestedDelta {
	element, mark := len(*d), byte(markDocument)
	if t == rawbson.TypeArray {
		mark = markArray
	}
	d.add(mark, s, rawbson.Value{Type: rawbson.TypeDocument})
	*d = append(*d, 0, 0, 0, 0)
	return nestedDelta{element, len(*d) - 4}
}

// close ends a delta, and takes back an inner one that is empty.
func (d *deltaWriter) close(n nestedDelta) {
	*d = append(*d, 0)
	size := len(*d) - n.body
	binary.LittleEndian.PutUint32((*d)[n.body:], uint32(size))
	if size == emptySize && n.body > 0 {
		d.cancel(n)
	}
}

func (d *deltaWriter) cancel(n nestedDelta) { *d = (*d)[:n.element] }

// Delta returns what the last Apply changed, given its argument and its result. It returns nil if
// mongod reports the change as a replacement. The result is valid until the next call of Apply.
func (u *Update) Delta(old, doc rawbson.Doc) rawbson.Doc {
	switch {
	case u.style == byOperators:
		return rawbson.Doc(u.writer.delta)
	case u.style == byPipeline && !u.movedID:
		return u.writer.delta.compare(old, doc)
	}
	return nil
}

// mongod reports a difference only if, in the form in which it logs it, that is smaller than the new
// value. The compare methods return that size, for which these were measured.
const (
	loggedOverhead    = 15            // around the outermost difference
	loggedSectionSize = 3 + emptySize // of the updated, the inserted or the removed fields of a document
	loggedArraySize   = 4 + emptySize // of an array's difference, without its elements
	loggedLengthSize  = 7
)

func elementSize(name string, valueSize int) int { return 2 + len(name) + valueSize }

func (d *deltaWriter) compare(old, doc rawbson.Doc) rawbson.Doc {
	d.start()
	if d.compareDocuments(old, doc)+loggedOverhead >= len(doc) {
		return nil
	}
	d.finish()
	return rawbson.Doc(*d)
}

// compareDocuments pairs the fields that have kept their order. The rest of doc counts as inserted.
func (d *deltaWriter) compareDocuments(old, doc rawbson.Doc) (size int) {
	var updated, inserted, removed int
	unpaired := map[string]bool{}
	after := doc.Iter()
	more := after.Next()
	for name, was := range old.All() {
		if !more || string(name) != string(after.Name) {
			unpaired[string(name)] = true
			continue
		}
		if !was.Identical(after.Value) {
			s := step{name: string(name)}
			if n, nested := d.compareValues(s, was, after.Value); nested {
				size += elementSize(s.name, n) + 1
			} else {
				updated += elementSize(s.name, n)
			}
		}
		more = after.Next()
	}
	for ; more; more = after.Next() {
		name := string(after.Name)
		delete(unpaired, name)
		d.add(markInserted, step{name: name}, after.Value)
		inserted += elementSize(name, len(after.Data))
	}
	for name := range unpaired {
		d.add(markRemoved, step{name: name}, rawbson.Null())
		removed += elementSize(name, 1)
	}
	for _, section := range []int{updated, inserted, removed} {
		if section > 0 {
			size += loggedSectionSize + section
		}
	}
	return size + emptySize
}

func (d *deltaWriter) compareArrays(old, array rawbson.Doc) int {
	size, length := loggedArraySize, 0
	before := old.Iter()
	more := before.Next()
	for name, v := range array.All() {
		var was rawbson.Value
		if more {
			was = before.Value
			more = before.Next()
		}
		if !was.Identical(v) {
			n, _ := d.compareValues(step{index: length, inArray: true}, was, v)
			size += elementSize(string(name), n) + 1
		}
		length++
	}
	if more {
		d.add(markLength, step{}, rawbson.Int32(int32(length)))
		size += loggedLengthSize
	}
	return size
}

// compareValues records a value that has changed: as a nested delta if that is smaller, and otherwise whole.
func (d *deltaWriter) compareValues(s step, was, v rawbson.Value) (size int, nested bool) {
	if was.Type == v.Type && v.IsContainer() {
		inner := d.open(s, v.Type)
		if v.Type == rawbson.TypeArray {
			size = d.compareArrays(was.Doc(), v.Doc())
		} else {
			size = d.compareDocuments(was.Doc(), v.Doc())
		}
		if size < len(v.Data) {
			d.close(inner)
			return size, true
		}
		d.cancel(inner)
	}
	d.add(markUpdated, s, v)
	return len(v.Data), false
}
