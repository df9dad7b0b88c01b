package aggregate

import (
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
)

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
			return nil, mongoerr.New(mongoerr.ExceededMemoryLimit, "the stages of a pipeline would hold more than %d bytes of documents at once", maxHeld)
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
