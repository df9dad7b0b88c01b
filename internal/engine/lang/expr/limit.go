package expr

import (
	"slices"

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
		return mongoerr.New(mongoerr.ExceededMemoryLimit, "an expression would build a value of more than %d bytes", maxValueSize)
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
	if m.held += size; m.held > maxHeld {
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

// sort sorts values stably, unless it is interrupted.
func (m *meter) sort(values []value, compare func(a, b value) int) (err error) {
	slices.SortStableFunc(values, func(a, b value) int {
		if err != nil {
			return 0 // which makes short work of the rest
		}
		err = m.check.Check()
		return compare(a, b)
	})
	return err
}
