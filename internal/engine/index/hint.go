package index

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
)

// A key does not tell 1 from 1.0, null from a missing field, or the order of the fields in the document.
// So the entries of an ordinary index have type hints: a byte for each field, and one more for the _id.
//
//	high 4 bits   how many of the indexed fields come before this one in the document
//	low 4 bits    opaque, missing, or the position of the type in hintedTypes
//
// Whatever the key cannot give back exactly is opaque, and must be read from the document: arrays, embedded
// documents, collated strings and rare types. Hints are part of the storage format.
const (
	opaque   = 0
	missing  = 1
	typeBits = 4
	typeMask = 1<<typeBits - 1
	maxRank  = 1<<(8-typeBits) - 1
)

var hintedTypes = [typeMask + 1]rawbson.Type{
	missing + 1: rawbson.TypeNull, rawbson.TypeInt32, rawbson.TypeInt64, rawbson.TypeDouble, rawbson.TypeString,
	rawbson.TypeObjectID, rawbson.TypeBool, rawbson.TypeDate, rawbson.TypeTimestamp, rawbson.TypeBinary,
}

// HintsSize returns how many bytes the type hints of an entry take. An index with a Kind has none.
func (s *Spec) HintsSize() int {
	if s.Kind != nil {
		return 0
	}
	return len(s.Fields) + 1
}

func typeHint(v rawbson.Value) byte {
	if !sortkey.Decodable(v) {
		return opaque
	}
	return byte(slices.Index(hintedTypes[:], v.Type))
}

// A hinter makes the type hints of one document.
type hinter struct {
	spec  *Spec
	hints []byte
	rank  int
}

// appendHints appends the type hints that all entries of doc have.
func (s *Spec) appendHints(dst []byte, doc rawbson.Doc) []byte {
	start := len(dst)
	for _, f := range s.Fields {
		if len(f.parts) == 1 {
			dst = append(dst, missing)
		} else { // A projection shows how much of the path there is.
			dst = append(dst, opaque)
		}
	}
	h := hinter{spec: s, hints: dst[start:]}
	h.visit(doc, 0, uint32(uint64(1)<<len(s.Fields)-1))
	if id := doc.First(); string(id.Name) == idrule.Field {
		return append(dst, typeHint(id.Value))
	}
	return append(dst, opaque)
}

// visit hints at those fields, given as a set of bits, whose paths lead to doc in so many steps.
func (h *hinter) visit(doc rawbson.Doc, depth int, fields uint32) {
	var seen uint32
	for it := doc.Iter(); it.Next(); {
		var below uint32
		for rest := fields; rest != 0; rest &= rest - 1 {
			i := bits.TrailingZeros32(rest)
			parts := h.spec.Fields[i].parts
			switch {
			case parts[depth] != string(it.Name):
				continue
			case seen&(1<<i) != 0: // The name is repeated.
				h.hints[i] = opaque
			case depth == len(parts)-1:
				h.hints[i] = h.next(it.Value)
			case it.Type == rawbson.TypeDocument:
				below |= 1 << i
			}
			seen |= 1 << i
		}
		if below != 0 {
			h.visit(it.Doc(), depth+1, below)
		}
	}
}

func (h *hinter) next(v rawbson.Value) byte {
	hint := typeHint(v)
	if hint == opaque || h.rank > maxRank || h.spec.Collation != nil && v.IsText() {
		return opaque
	}
	h.rank++
	return byte(h.rank-1)<<typeBits | hint
}

// A Selection is a set of an index's fields. Bit i stands for field i, and the bit after the last for the _id.
type Selection uint64

// Select returns the field whose hint and key tell all about the value at path, or 0 if there is none.
func (s *Spec) Select(path string) Selection {
	within := func(field string) bool {
		rest, ok := strings.CutPrefix(path, field)
		return ok && (rest == "" || rest[0] == '.')
	}
	found := slices.IndexFunc(s.Fields, func(f Field) bool { return f.Path == path })
	if found < 0 {
		found = slices.IndexFunc(s.Fields, func(f Field) bool { return within(f.Path) })
	}
	switch {
	case found >= 0:
		return 1 << found
	case within(idrule.Field):
		return 1 << len(s.Fields)
	}
	return 0
}

// A Decoder makes documents of index entries. Its zero value is ready for use.
type Decoder struct {
	// CollatedIDs says that the id keys of strings cannot be decoded.
	CollatedIDs bool

	values   []keyedValue
	open     []openDoc // the embedded documents that are being built
	inverted []byte
	out      []byte // written by hand: a rawbson.Builder would copy each value twice
}

// A keyedValue is one field of an entry.
type keyedValue struct {
	field, start, end int // the last two in the key
	hint              byte
}

type openDoc struct {
	name  string
	start int // in out
}

// Decode returns the document of an entry, with only the selected fields, or nil if one of them is opaque.
// It is valid until the next call.
func (d *Decoder) Decode(s *Spec, selected Selection, key, id, hints []byte) rawbson.Doc {
	d.values, d.open = d.values[:0], d.open[:0]
	d.out = append(d.out[:0], 0, 0, 0, 0)
	if withID := Selection(1) << len(s.Fields); selected&withID != 0 {
		hint := hints[len(s.Fields)]
		if hint == opaque || d.CollatedIDs && hintedTypes[hint&typeMask] == rawbson.TypeString ||
			sortkey.Len(id, false) != len(id) || !d.add(idrule.Field, id, hint) {
			return nil
		}
		selected &^= withID
	}
	if !d.split(s, selected, key, hints) {
		return nil
	}
	for _, v := range d.values {
		field, value := &s.Fields[v.field], key[v.start:v.end]
		if field.Descending {
			d.inverted = append(d.inverted[:0], value...)
			sortkey.Invert(d.inverted)
			value = d.inverted
		}
		last := len(field.parts) - 1
		if last > 0 || len(d.open) > 0 {
			d.enter(field.parts[:last])
		}
		if !d.add(field.parts[last], value, v.hint) {
			return nil
		}
	}
	if len(d.open) > 0 {
		d.enter(nil)
	}
	d.end(0)
	return d.out
}

// split lists the selected fields that the document has, in its order. It returns false if one is opaque.
func (d *Decoder) split(s *Spec, selected Selection, key, hints []byte) bool {
	for i, start := 0, 0; selected>>i != 0; i++ {
		size := sortkey.Len(key[start:], s.Fields[i].Descending)
		wanted := selected&(1<<i) != 0
		if size < 0 || wanted && hints[i] == opaque {
			return false
		}
		if wanted && hints[i] != missing {
			d.values = append(d.values, keyedValue{i, start, start + size, hints[i]})
			for j := len(d.values) - 1; j > 0 && d.values[j-1].hint > d.values[j].hint; j-- {
				d.values[j-1], d.values[j] = d.values[j], d.values[j-1]
			}
		}
		start += size
	}
	return true
}

// add writes the value of an ascending key, and reports whether that agrees with its hint.
func (d *Decoder) add(name string, key []byte, hint byte) (ok bool) {
	t := hintedTypes[hint&typeMask]
	d.out, ok = sortkey.AppendData(appendHeader(d.out, t, name), key, t)
	return ok
}

func appendHeader(dst []byte, t rawbson.Type, name string) []byte {
	return append(append(append(dst, byte(t)), name...), 0)
}

// end ends the document that begins at start.
func (d *Decoder) end(start int) {
	d.out = append(d.out, 0)
	binary.LittleEndian.PutUint32(d.out[start:], uint32(len(d.out)-start))
}

// enter ends and starts embedded documents until the one at path is being built.
func (d *Decoder) enter(path []string) {
	shared := 0
	for shared < min(len(d.open), len(path)) && d.open[shared].name == path[shared] {
		shared++
	}
	for _, doc := range slices.Backward(d.open[shared:]) {
		d.end(doc.start)
	}
	d.open = d.open[:shared]
	for _, name := range path[shared:] {
		d.out = appendHeader(d.out, rawbson.TypeDocument, name)
		d.open = append(d.open, openDoc{name, len(d.out)})
		d.out = append(d.out, 0, 0, 0, 0)
	}
}
