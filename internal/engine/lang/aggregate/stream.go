package aggregate

import (
	"errors"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
)

// A funcStream is made of its two methods.
type funcStream struct {
	next  func() (rawbson.Doc, error)
	close func() error
}

func (g funcStream) Next() (rawbson.Doc, error) { return g.next() }
func (g funcStream) Close() error               { return g.close() }

func closeNothing() error { return nil }

// lazyStream calls start when it is first read, and from then on is the stream
// that start returned. It owns both that and in.
func lazyStream(in rawbson.Stream, start func() (rawbson.Stream, error)) rawbson.Stream {
	out := flatMap(rawbson.StreamOf(rawbson.Empty()), func(rawbson.Doc) (rawbson.Stream, error) { return start() })
	return funcStream{next: out.Next, close: func() error { return errors.Join(out.Close(), in.Close()) }}
}

// flatMap returns the documents of the streams that expand makes of the documents of in.
func flatMap(in rawbson.Stream, expand func(rawbson.Doc) (rawbson.Stream, error)) rawbson.Stream {
	return &flatStream{in: in, expand: expand}
}

type flatStream struct {
	in, inner rawbson.Stream // inner is nil between two of the streams
	expand    func(rawbson.Doc) (rawbson.Stream, error)
}

func (f *flatStream) Next() (rawbson.Doc, error) {
	for {
		if f.inner != nil {
			if doc, err := f.inner.Next(); doc != nil || err != nil {
				return doc, err
			}
			if err := f.closeInner(); err != nil {
				return nil, err
			}
		}
		doc, err := f.in.Next()
		if doc == nil || err != nil {
			return nil, err
		}
		inner, err := f.expand(doc)
		if err != nil {
			return nil, err
		}
		f.inner = inner
	}
}

func (f *flatStream) closeInner() (err error) {
	if f.inner != nil {
		err = f.inner.Close()
	}
	f.inner = nil
	return err
}

func (f *flatStream) Close() error { return errors.Join(f.closeInner(), f.in.Close()) }

// maxHeld bounds the documents that all the stages of a pipeline hold at once.
// Each stage keeps a buffer as large as the largest document that it has built.
const maxHeld = 1 << 30

// A metered stream is the output of a stage, as the next stage sees it. It
// notices interruptions, and counts the stage's buffer against maxHeld.
type metered struct {
	rawbson.Stream
	check   *interrupt.Checker
	held    *int // by the whole pipeline
	largest int
}

// openAll passes in through operators.
func (o Options) openAll(operators []operator, db Database, in rawbson.Stream) rawbson.Stream {
	for _, op := range operators {
		in = op.open(db, o.metered(in))
	}
	return o.metered(in)
}

func (o Options) metered(in rawbson.Stream) rawbson.Stream {
	return &metered{Stream: in, check: o.Scope.Checker(), held: o.held}
}

func (m *metered) Next() (rawbson.Doc, error) {
	doc, err := m.Stream.Next()
	if err != nil {
		return nil, err
	}
	if len(doc) > m.largest {
		*m.held += len(doc) - m.largest
		m.check.Hold(&m.largest, len(doc))
		if *m.held > maxHeld {
			return nil, mongoerr.New(mongoerr.ExceededMemoryLimit,
				"the stages of a pipeline would hold more than %d bytes of documents at once", maxHeld)
		}
	}
	if err := m.check.CheckAfter(len(doc)); err != nil {
		return nil, err
	}
	return doc, nil
}

func (m *metered) Close() error {
	m.check.Hold(&m.largest, 0)
	return m.Stream.Close()
}

// holding counts size bytes against the cursor until s is closed.
func (o Options) holding(size int, s rawbson.Stream) rawbson.Stream {
	h := &holder{Stream: s, check: o.Scope.Checker()}
	h.hold(size)
	return h
}

// A holder is a stream that keeps size bytes until it is closed.
type holder struct {
	rawbson.Stream
	check *interrupt.Checker
	size  int
}

func (h *holder) hold(size int) { h.check.Hold(&h.size, size) }

func (h *holder) Close() error {
	h.hold(0)
	return h.Stream.Close()
}
