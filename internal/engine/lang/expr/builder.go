package expr

import (
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A builder makes an array or a document within the limits. After its first
// error it does nothing, and finish returns the error.
type builder struct {
	raw  rawbson.Builder
	kind rawbson.Type
	err  error
}

func newArray() builder {
	b := builder{kind: rawbson.TypeArray}
	b.raw.ResetArray()
	return b
}

func newDocument() builder { return builder{kind: rawbson.TypeDocument} }

// push adds an element to an array.
func (b *builder) push(v value) { b.set(nil, v) }

// set adds a field to a document, unless v is missing.
func (b *builder) set(name []byte, v value) {
	if b.err == nil {
		b.err = checkSize(b.raw.Size() + len(name) + len(v.Data))
	}
	if b.err == nil {
		b.raw.Element(name, v)
	}
}

func (b *builder) finish() (value, error) {
	if b.err != nil {
		return value{}, b.err
	}
	d := b.raw.Doc()
	if d.DeeperThan(MaxDepth) {
		return fail(mongoerr.Overflow, "an expression would build a value with more than %d levels of nesting", MaxDepth)
	}
	return value{Type: b.kind, Data: d}, nil
}

func arrayOf(values []value) (value, error) {
	size := 0
	for _, v := range values {
		size += len(v.Data)
	}
	if err := checkSize(size); err != nil {
		return value{}, err
	}
	b := newArray()
	for _, v := range values {
		b.push(v)
	}
	return b.finish()
}
