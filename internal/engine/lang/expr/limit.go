package expr

import (
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
)

// Limits on what an expression builds. A value on its way through a pipeline
// may be larger and deeper than a stored document.
const (
	maxValueSize = 64 << 20  // bytes in one value
	maxHeld      = 128 << 20 // bytes in all the values that an expression holds at once
)

// MaxDepth is the most levels in a value or a path, and in a document between two stages.
const MaxDepth = 200

// checkSize is called before making a value of the given size.
func checkSize(size int) error {
	if size > maxValueSize {
		return mongoerr.New(mongoerr.ExceededMemoryLimit,
			"an expression would build a value of more than %d bytes", maxValueSize)
	}
	return nil
}

func errHoldsTooMuch() error {
	return mongoerr.New(mongoerr.ExceededMemoryLimit, "an expression would hold more than %d bytes at once", maxHeld)
}

// A meter bounds the memory and the time of one compiled expression. A node
// holds the values that it has while it evaluates other nodes, so that nesting
// cannot multiply the limit on one value.
type meter struct {
	check *interrupt.Checker
	held  int
}

// hold counts size more bytes as in use, until a release to an earlier m.held.
func (m *meter) hold(size int) error {
	m.held += size
	if m.held > maxHeld {
		return errHoldsTooMuch()
	}
	return m.check.CheckAfter(size)
}

func (m *meter) release(held int) { m.held = held }

// eval evaluates e and holds its value.
func (m *meter) eval(e Expr, root rawbson.Doc) (value, error) {
	v, err := e.Eval(root)
	if err != nil {
		return value{}, err
	}
	return v, m.hold(len(v.Data))
}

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
		return fail(mongoerr.Overflow,
			"an expression would build a value with more than %d levels of nesting", MaxDepth)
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
