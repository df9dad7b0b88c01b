package rawbson

import (
	"bytes"
	"encoding/binary"
	"iter"
	"strings"
)

// MongoDB's limits on a stored document.
const (
	MaxSize  = 16 << 20 // bytes
	MaxDepth = 180      // levels of documents and arrays, the outermost included
)

// A Doc is a whole BSON document or array: its length, its elements and a zero.
// A nil Doc reads as an empty one.
type Doc []byte

// Empty returns a document with no elements.
func Empty() Doc { return Doc{5, 0, 0, 0, 0} }

// An Element is a named value.
type Element struct {
	Name []byte
	Value
}

// HasDollar reports whether text starts like the name of an operator, or like "$path".
func HasDollar[S string | []byte](text S) bool { return len(text) > 0 && text[0] == '$' }

// IsDigits reports whether name is one or more decimal digits, like the name of an array's element.
func IsDigits(name string) bool { return name != "" && strings.TrimLeft(name, "0123456789") == "" }

// Clone returns a copy of d that owns its bytes.
func (d Doc) Clone() Doc { return bytes.Clone(d) }

// IsEmpty reports whether d has no elements.
func (d Doc) IsEmpty() bool { return len(d) <= 5 }

// Len counts the elements of d.
func (d Doc) Len() int {
	n := 0
	for it := d.Iter(); it.Next(); {
		n++
	}
	return n
}

// First returns the first element, whose value is missing if d is empty.
func (d Doc) First() Element {
	it := d.Iter()
	it.Next()
	return it.Element
}

// Get returns the value of the first element called name, which is missing if
// there is none. A dot in name has no special meaning.
func (d Doc) Get(name string) Value {
	for i := 4; i < len(d)-1; {
		t := Type(d[i])
		i++
		start := i
		for d[i] != 0 {
			i++
		}
		// A look at the first byte spares most calls of the comparison.
		found := i-start == len(name) && (len(name) == 0 || d[start] == name[0] && string(d[start:i]) == name)
		i++
		end := i + valueSize(t, d[i:])
		if found {
			return Value{t, d[i:end:end]}
		}
		i = end
	}
	return Value{}
}

// All yields the name and value of each element.
func (d Doc) All() iter.Seq2[[]byte, Value] {
	return func(yield func([]byte, Value) bool) {
		for it := d.Iter(); it.Next(); {
			if !yield(it.Name, it.Value) {
				return
			}
		}
	}
}

// Values returns the value of each element.
func (d Doc) Values() []Value {
	var values []Value
	for it := d.Iter(); it.Next(); {
		values = append(values, it.Value)
	}
	return values
}

// An Iter walks the elements of a document:
//
//	for it := doc.Iter(); it.Next(); {
//		use(it.Name, it.Value)
//	}
type Iter struct {
	Element
	rest []byte // the elements still to come
}

// Iter returns an iterator that stands before the first element.
func (d Doc) Iter() Iter {
	if d.IsEmpty() {
		return Iter{}
	}
	return Iter{rest: d[4 : len(d)-1]}
}

// Next moves to the next element and reports whether there is one.
func (it *Iter) Next() bool {
	b := it.rest
	if len(b) == 0 {
		return false
	}
	i := 1
	for b[i] != 0 {
		i++
	}
	it.Type, it.Name = Type(b[0]), b[1:i:i]
	i++
	end := i + valueSize(it.Type, b[i:])
	it.Data, it.rest = b[i:end:end], b[end:]
	return true
}

// Split returns the document at the start of b and the bytes after it, for
// documents stored back to back. It checks only the length; ok is false if b is
// too short for it.
func Split(b []byte) (d Doc, rest []byte, ok bool) {
	if len(b) < 5 {
		return nil, b, false
	}
	n := length(b)
	if n < 5 || n > len(b) {
		return nil, b, false
	}
	return b[:n:n], b[n:], true
}

func length(b []byte) int { return int(int32(binary.LittleEndian.Uint32(b))) }

// A layout gives the size of a type's values: fixed bytes, plus the leading
// length if the type has one.
type layout struct {
	fixed   uint8
	counted bool
}

var layouts = [256]layout{
	TypeDouble: {8, false}, TypeDate: {8, false}, TypeTimestamp: {8, false}, TypeInt64: {8, false},
	TypeInt32: {4, false}, TypeBool: {1, false}, TypeObjectID: {12, false}, TypeDecimal: {16, false},
	TypeString: {4, true}, TypeCode: {4, true}, TypeSymbol: {4, true}, TypeDBPointer: {16, true},
	TypeDocument: {0, true}, TypeArray: {0, true}, TypeCodeWithScope: {0, true}, TypeBinary: {5, true},
}

func valueSize(t Type, b []byte) int {
	if l := layouts[t]; !l.counted && l.fixed != 0 { // This much is inlined.
		return int(l.fixed)
	}
	return variableSize(t, b)
}

func variableSize(t Type, b []byte) int {
	l := layouts[t]
	if l.counted {
		return int(l.fixed) + length(b)
	}
	if t == TypeRegex {
		return regexSize(b)
	}
	return 0
}

// regexSize returns the size of two C strings, or -1 if b does not hold them.
func regexSize(b []byte) int {
	pattern := bytes.IndexByte(b, 0) + 1
	options := bytes.IndexByte(b[pattern:], 0) + 1
	if options == 0 {
		return -1
	}
	return pattern + options
}

// Depth returns how many levels of documents and arrays d has, itself included.
func (d Doc) Depth() int {
	deepest := 0
	for it := d.Iter(); it.Next(); {
		if it.IsContainer() {
			deepest = max(deepest, it.Doc().Depth())
		}
	}
	return deepest + 1
}

// DeeperThan reports whether d has more than the given number of levels. It
// does not walk a document that is too small for that.
func (d Doc) DeeperThan(levels int) bool {
	const smallestLevel = 7 // a type, an empty name, a length and a zero
	return len(d) > levels*smallestLevel-smallestLevel && d.Depth() > levels
}
