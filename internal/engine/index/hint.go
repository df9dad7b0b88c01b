package index

import (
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

	values         []keyedValue
	open           []string // the embedded documents that are being built
	inverted, data []byte
	out            rawbson.Builder
}

// A keyedValue is one field of an entry.
type keyedValue struct {
	field *Field
	key   []byte
	hint  byte
}

// Decode returns the document of an entry, with only the selected fields, or nil if one of them is opaque.
// It is valid until the next call.
func (d *Decoder) Decode(s *Spec, selected Selection, key, id, hints []byte) rawbson.Doc {
	d.values, d.open = d.values[:0], d.open[:0]
	d.out.Reset()
	if withID := Selection(1) << len(s.Fields); selected&withID != 0 {
		hint := hints[len(s.Fields)]
		if hint == opaque || d.CollatedIDs && hintedTypes[hint&typeMask] == rawbson.TypeString ||
			sortkey.Len(id, false) != len(id) || !d.add(keyedValue{&Primary().Fields[0], id, hint}) {
			return nil
		}
		selected &^= withID
	}
	for i := 0; selected>>i != 0; i++ {
		size := sortkey.Len(key, s.Fields[i].Descending)
		wanted := selected&(1<<i) != 0
		if size < 0 || wanted && hints[i] == opaque {
			return nil
		}
		if wanted && hints[i] != missing {
			d.values = append(d.values, keyedValue{&s.Fields[i], key[:size], hints[i]})
		}
		key = key[size:]
	}
	byRank := func(a, b keyedValue) int { return int(a.hint) - int(b.hint) }
	if !slices.IsSortedFunc(d.values, byRank) {
		slices.SortFunc(d.values, byRank)
	}
	for _, v := range d.values {
		if !d.add(v) {
			return nil
		}
	}
	d.enter(nil)
	return d.out.Doc()
}

// add writes one value, and reports whether its key agrees with its hint.
func (d *Decoder) add(v keyedValue) (ok bool) {
	if v.field.Descending {
		d.inverted = append(d.inverted[:0], v.key...)
		sortkey.Invert(d.inverted)
		v.key = d.inverted
	}
	t := hintedTypes[v.hint&typeMask]
	d.data, ok = sortkey.AppendData(d.data[:0], v.key, t)
	last := len(v.field.parts) - 1
	if last > 0 || len(d.open) > 0 {
		d.enter(v.field.parts[:last])
	}
	d.out.Value(v.field.parts[last], rawbson.Value{Type: t, Data: d.data})
	return ok
}

// enter ends and starts embedded documents until the one at path is being built.
func (d *Decoder) enter(path []string) {
	for len(d.open) > len(path) || !slices.Equal(d.open, path[:len(d.open)]) {
		d.out.End()
		d.open = d.open[:len(d.open)-1]
	}
	for _, name := range path[len(d.open):] {
		d.out.StartDoc(name)
		d.open = append(d.open, name)
	}
}
