package window

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
)

// A summary is an operator that makes one value of the documents in a window.
type summary struct {
	bounds    bounds
	sortValue expr.Expr // nil unless the bounds or the state need it
	input     expr.Expr
	// admit, if not nil, may complete an entry, and reports whether it counts.
	admit    func(e *entry, doc rawbson.Doc) (bool, error)
	newState func() state
}

// An entry is what a window keeps of a document.
type entry struct {
	place
	sortValue value
	input     value
	key       []byte // orders the entries of a [sortedState]
}

// entrySize is roughly what an entry takes besides its values.
const entrySize = 112

func (e *entry) size() int {
	return entrySize + len(e.sortValue.Data) + len(e.input.Data) + len(e.key)
}

// A state follows the entries that enter and leave a window. Each method is given the entries
// in order. If none can leave, it is given only the first and the last two. It may keep their values.
type state interface {
	add(window []entry) error // The last has entered.
	remove(window []entry)    // The first is about to leave.
	result(window []entry) (value, error)
	size() int // of what it keeps besides the entries that it is given
}

// A frame moves the window of a summary through a partition.
type frame struct {
	*summary
	state    state
	position int64 // of the next current document

	ahead   cursor
	waiting entry // what ahead has read last, still without its input
	waits   bool  // that has neither entered the window nor been passed

	window []entry
	bytes  int // in window
	result value
	fresh  bool // result is that of window
}

func (s *summary) start(p *partition) evaluator {
	return &frame{summary: s, state: s.newState(), ahead: p.start()}
}

func (f *frame) size() int { return f.bytes + f.state.size() + cap(f.ahead.buffer) }

func (f *frame) next(doc rawbson.Doc) (value, error) {
	sortValue, err := f.sortValueOf(doc)
	if err != nil {
		return value{}, err
	}
	lower, upper, err := f.bounds.edges(f.position, sortValue)
	if err != nil {
		return value{}, err
	}
	f.position++
	// A month after the 31st at 1:00 may be earlier than a month after the 30th at noon.
	if n := len(f.window); n > 0 && upper.compare(&f.window[n-1]) > 0 {
		f.rewind()
	}
	if err := f.extend(lower, upper); err != nil {
		return value{}, err
	}
	f.shrink(lower)
	if !f.fresh {
		f.result, err = f.state.result(f.window)
		_, isStatistic := f.state.(statisticState) // It is quick, and reading a deviation may correct it.
		f.fresh = !isStatistic
	}
	return f.result, err
}

func (f *frame) sortValueOf(doc rawbson.Doc) (value, error) {
	if f.sortValue == nil {
		return value{}, nil
	}
	return f.sortValue.Eval(doc)
}

// rewind empties the window, so that its entries are read again.
func (f *frame) rewind() {
	f.ahead.place, f.waits = f.window[0].place, false
	f.state, f.window, f.bytes, f.fresh = f.newState(), nil, 0, false
}

// extend reads up to the upper edge.
func (f *frame) extend(lower, upper edge) error {
	if err := f.skip(lower, upper); err != nil {
		return err
	}
	for f.waits && upper.compare(&f.waiting) <= 0 {
		if err := f.enter(); err != nil {
			return err
		}
		f.waits = false
		if err := f.peek(); err != nil {
			return err
		}
	}
	return nil
}

// skip passes the documents before the lower edge. But if they lie between two windows that
// have documents, they are left to enter and leave, which gives sums the last digits of mongod's.
func (f *frame) skip(lower, upper edge) error {
	err := f.peek()
	first := f.waiting.place
	for err == nil && f.waits && lower.compare(&f.waiting) < 0 {
		f.waits = false
		err = f.peek()
	}
	if err == nil && f.waiting.place != first && len(f.window) > 0 && f.waits && upper.compare(&f.waiting) <= 0 {
		f.ahead.place, f.waits = first, false
		return f.peek()
	}
	return err
}

// peek makes a document wait, unless none is left.
func (f *frame) peek() error {
	if f.waits || f.ahead.atEnd() {
		return nil
	}
	f.waiting = entry{place: f.ahead.place}
	doc, err := f.ahead.next()
	if err != nil {
		return err
	}
	f.waits = true
	f.waiting.sortValue, err = f.sortValueOf(doc)
	return err
}

// enter adds the waiting document to the window.
func (f *frame) enter() (err error) {
	e, doc := &f.waiting, f.ahead.again()
	e.input, err = f.input.Eval(doc)
	if err != nil {
		return err
	}
	if f.admit != nil {
		if counts, err := f.admit(e, doc); !counts || err != nil {
			return err
		}
	}
	e.input, e.sortValue = e.input.Clone(), e.sortValue.Clone()
	if !f.bounds.slides() && len(f.window) == 3 {
		f.bytes -= f.window[1].size()
		f.window = slices.Delete(f.window, 1, 2)
	}
	f.window = append(f.window, *e)
	f.bytes += e.size()
	f.fresh = false
	if err := f.state.add(f.window); err != nil {
		return err
	}
	return f.ahead.partition.checkHeld(f.size())
}

// shrink drops the entries before the lower edge.
func (f *frame) shrink(lower edge) {
	for len(f.window) > 0 && lower.compare(&f.window[0]) < 0 {
		f.state.remove(f.window)
		f.bytes -= f.window[0].size()
		f.window[0] = entry{}
		f.window = f.window[1:]
		f.fresh = false
	}
}

// A view is a state that needs no more than the entries.
type view func(window []entry) (value, error)

func (view) add([]entry) error                      { return nil }
func (view) remove([]entry)                         {}
func (v view) result(window []entry) (value, error) { return v(window) }
func (view) size() int                              { return 0 }
func (v view) newState() state                      { return v }

// An accumulation is the state of a window that only grows: an accumulator of $group.
type accumulation struct {
	accumulator expr.Accumulator
	input       *expr.Scope // the variable that it reads
}

func (a accumulation) add(window []entry) error {
	a.input.Set(last(window).input)
	return a.accumulator.Add(nil)
}

func (a accumulation) remove([]entry)                {}
func (a accumulation) result([]entry) (value, error) { return a.accumulator.Result() }
func (a accumulation) size() int                     { return a.accumulator.Size() }

func last(window []entry) *entry { return &window[len(window)-1] }
