package js

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dop251/goja"
)

// limits say how much of a value is written.
type limits struct{ depth, items, characters int }

var (
	abridged = limits{depth: 6, items: 100, characters: 10_000}
	// Even a value that is written whole has bounds, since it may be a list
	// linked a million deep or an array with a length of billions.
	whole = limits{depth: 500, items: 10_000_000, characters: math.MaxInt}
)

// maxOutput bounds the bytes of one value, which shared parts can make exponential.
const maxOutput = 128 << 20

// A Custom is a Go value, held by an instance of a [Class], that writes itself.
type Custom interface {
	Pretty(nested func(goja.Value) string) string
}

// A Printer writes values as mongosh does, which is the way of Node's util.inspect with lines of 80 columns.
type Printer struct {
	Realm *Realm
	// IsStored picks out what came from the database, which is never abridged.
	IsStored func(*goja.Object) bool
}

// Compact writes v as the prompt does, joining what fits on a line.
func (p Printer) Compact(v goja.Value) string {
	return p.top(v, &walk{frame: frame{limits: abridged}, compact: true})
}

// Expanded writes all of v with an entry on each line, as printjson does.
func (p Printer) Expanded(v goja.Value) string { return p.top(v, &walk{frame: frame{limits: whole}}) }

func (p Printer) top(v goja.Value, w *walk) string {
	switch {
	case goja.IsUndefined(v):
		return ""
	case goja.IsString(v):
		return v.String()
	}
	w.Printer = p
	return w.value(v)
}

// A walk is the writing of one value.
type walk struct {
	Printer
	frame
	compact bool

	open     []*goja.Object // the objects being written, outermost first
	circular []*goja.Object // those that turned out to hold themselves
	written  int
}

// A frame is the state that a stored object starts afresh.
type frame struct {
	limits
	root      int // the depth from which widths are measured
	lastDepth int // of the object opened last
}

// indent returns the indentation that counts against the width of a line.
func (w *walk) indent() int { return 2 * (len(w.open) - w.root) }

// margin starts a line at the current depth.
func (w *walk) margin() string { return "\n" + strings.Repeat("  ", len(w.open)) }

func (w *walk) value(v goja.Value) string {
	before := w.written
	var s string
	if o, ok := v.(*goja.Object); ok {
		s = w.object(o)
	} else {
		s = w.primitive(v)
	}
	w.written = before + len(s) + 2*len(w.open)
	w.checkSize(w.written)
	return s
}

func (p Printer) checkSize(written int) {
	if written > maxOutput {
		panic(p.Realm.Errorf("RangeError", "the value is too large to print (over %d MiB)", maxOutput>>20))
	}
}

func (w *walk) primitive(v goja.Value) string {
	switch _, isSymbol := v.(*goja.Symbol); {
	case isSymbol:
		return "Symbol(" + v.String() + ")"
	case goja.IsString(v):
		return w.text(v.String())
	case goja.IsBigInt(v):
		return v.String() + "n"
	case goja.IsNumber(v):
		return FormatNumber(v)
	}
	return v.String()
}

// FormatNumber writes a number, keeping the sign of zero.
func FormatNumber(v goja.Value) string {
	if f := v.ToFloat(); f == 0 && math.Signbit(f) {
		return "-0"
	}
	return v.String()
}

func (w *walk) object(o *goja.Object) string {
	w.Realm.Poll()
	if custom, ok := Unwrap[Custom](o); ok {
		return custom.Pretty(w.value)
	}
	if slices.Contains(w.open, o) {
		if !slices.Contains(w.circular, o) {
			w.circular = append(w.circular, o)
		}
		return fmt.Sprintf("[Circular *%d]", slices.Index(w.circular, o)+1)
	}
	if w.IsStored(o) {
		// mongosh lays out each stored document and array as if it stood alone.
		defer func(outer frame) { w.frame = outer }(w.frame)
		w.limits, w.root = whole, len(w.open)
	}

	s := w.shapeOf(o)
	switch {
	case s.size == 0 && len(s.keys) == 0 && s.atom != "":
		return s.atom
	case s.size == 0 && len(s.keys) == 0:
		return s.opening + s.closing
	case len(w.open) > w.depth:
		return "[" + s.name + "]"
	}
	entries := w.entries(o, s)
	if i := slices.Index(w.circular, o); i >= 0 {
		s.opening = fmt.Sprintf("<ref *%d> %s", i+1, s.opening)
	}
	return w.layOut(s, entries)
}

func (w *walk) entries(o *goja.Object, s shape) []string {
	w.lastDepth = len(w.open)
	w.open = append(w.open, o)
	defer func() { w.open = w.open[:len(w.open)-1] }()

	var entries []string
	if s.size > 0 {
		entries = s.items()
	}
	for _, key := range s.keys {
		entries = append(entries, quoteKey(key)+": "+w.property(o, key))
	}
	return entries
}

// property writes a property without running its getter.
func (w *walk) property(o *goja.Object, key string) string {
	descriptor := w.Realm.Invoke(w.Realm.Builtin("Object"), "getOwnPropertyDescriptor", o, key)
	var accessors []string
	if Present(Property(descriptor, "get")) {
		accessors = append(accessors, "Getter")
	}
	if Present(Property(descriptor, "set")) {
		accessors = append(accessors, "Setter")
	}
	if accessors != nil {
		return "[" + strings.Join(accessors, "/") + "]"
	}
	return w.value(Property(descriptor, "value"))
}

// plural writes a count with its noun. As in Node, the digits are not grouped.
func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
