package update

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
)

// A target is a document to which operators are applied.
type target struct {
	doc       rawbson.Doc
	id        rawbson.Value // missing if an upsert may still choose it
	position  int
	inserting bool
}

// A writer copies a document, applying a tree of operators on the way. All that
// it builds is in buf, so a limit on that bounds what an update can allocate.
type writer struct {
	target
	check   *interrupt.Checker
	clock   *Clock
	buf     []byte
	room    []byte // where buf and delta began
	path    []step // to the value that is being written
	seen    []bool // a stack with, for each open node, which children the document has
	scratch rawbson.Builder
	rewrote bool // set by an operation that counts as a change, whatever it returns

	delta deltaWriter
	whole bool // the delta is to have the whole of the value that was written last
	kept  int  // if not 0, that value is an array that has only grown beyond this many elements

	// When path goes on past a value that cannot hold its next part, that value
	// is the obstacle, and the first obstacleDepth parts lead to it.
	obstacle      rawbson.Value
	obstacleDepth int

	pathRoom [3]step
	seenRoom [8]bool
}

// A step is a field of a document or, if it has no name, an element of an array.
type step struct {
	name    string
	index   int
	inArray bool
}

func (s step) String() string {
	if s.inArray && s.name == "" {
		return strconv.Itoa(s.index)
	}
	return s.name
}

func (w *writer) run(root *node, t target) (rawbson.Doc, error) {
	const headroom = 64
	if cap(w.buf) < len(t.doc)+headroom/2 {
		w.room = newRoom(len(t.doc) + 2*headroom)
		w.delta, w.buf = w.room[:0:headroom], w.room[headroom:headroom]
	}
	w.target = t
	w.rewrote, w.whole, w.kept = false, false, 0
	w.obstacle = rawbson.Value{}
	w.buf, w.path, w.seen = w.buf[:0], w.pathRoom[:0], w.seenRoom[:0]
	w.delta.start()
	if err := w.container(root, rawbson.Document(t.doc)); err != nil {
		return nil, err
	}
	w.delta.finish()
	return w.buf, w.reserve(0)
}

// reserve refuses to let the document grow by n bytes past the limit.
func (w *writer) reserve(n int) error {
	switch {
	case len(w.buf)+n <= rawbson.MaxSize:
		return nil
	case w.inserting:
		return mongoerr.New(mongoerr.BSONObjectTooLarge, "Document to upsert is larger than %d", rawbson.MaxSize)
	}
	return mongoerr.New(mongoerr.BSONObjectTooLarge,
		"Resulting document after update is larger than %d", rawbson.MaxSize)
}

// element writes what n makes of old, under the name of s, and reports whether
// there was anything to write.
func (w *writer) element(s step, n *node, old rawbson.Value) (written bool, err error) {
	start := len(w.buf)
	w.header(rawbson.TypeNull, s)
	valueStart, inner := len(w.buf), w.delta.open(s, old.Type)
	w.path = append(w.path, s)
	t, err := w.value(n, old)
	w.path = w.path[:len(w.path)-1]
	if err == nil {
		w.record(s, inner, old, rawbson.Value{Type: t, Data: w.buf[valueStart:]})
	}
	switch {
	case err == nil && t != rawbson.TypeMissing:
		w.buf[start] = byte(t)
	case err == nil && s.inArray && !old.Missing():
		w.rewrote = true // What is removed from an array leaves a null.
	default:
		w.buf = w.buf[:start]
		return false, err
	}
	return true, nil
}

// record ends the delta that was opened for the value of s, which was old and is now v.
func (w *writer) record(s step, inner nestedDelta, old, v rawbson.Value) {
	switch {
	case w.kept > 0:
		for it, i := v.Doc().Iter(), 0; it.Next(); i++ {
			if i >= w.kept {
				w.delta.add(markUpdated, step{index: i, inArray: true}, it.Value)
			}
		}
		w.delta.close(inner)
	case old.Missing() && v.Missing():
		w.delta.cancel(inner)
	case old.Missing() || w.whole:
		w.delta.cancel(inner)
		w.delta.change(s, old, v)
	default:
		w.delta.close(inner)
	}
	w.whole, w.kept = false, 0
}

func (w *writer) header(t rawbson.Type, s step) {
	w.buf = append(w.buf, byte(t))
	if s.inArray && s.name == "" {
		w.buf = strconv.AppendInt(w.buf, int64(s.index), 10)
	}
	w.buf = append(append(w.buf, s.name...), 0)
}

// value writes the bytes of what n makes of old, and returns their type.
func (w *writer) value(n *node, old rawbson.Value) (rawbson.Type, error) {
	switch {
	case n.op != nil:
		return w.leaf(n, old)
	case n.elements:
		return rawbson.TypeArray, w.elements(n, old)
	}
	start := len(w.buf)
	n, err := w.resolve(n, old.Type == rawbson.TypeArray)
	switch {
	case err != nil:
		return 0, err
	case old.IsContainer():
		return old.Type, w.container(n, old)
	case old.Missing():
		err := w.container(n, rawbson.Document(rawbson.Empty()))
		if err != nil || !rawbson.Doc(w.buf[start:]).IsEmpty() {
			return rawbson.TypeDocument, err
		}
		return rawbson.TypeMissing, nil
	}
	for _, child := range n.children {
		if err := w.blocked(child, old); err != nil {
			return 0, err
		}
	}
	w.buf = append(w.buf, old.Data...)
	return old.Type, nil
}

// blocked runs a child that the obstacle cannot hold. It writes nothing, but
// each operation decides whether that is an error.
func (w *writer) blocked(child *node, obstacle rawbson.Value) error {
	w.obstacle, w.obstacleDepth = obstacle, len(w.path)
	_, err := w.element(step{name: child.name, inArray: obstacle.Type == rawbson.TypeArray}, child, rawbson.Value{})
	w.obstacle = rawbson.Value{}
	return err
}

func (w *writer) leaf(n *node, old rawbson.Value) (rawbson.Type, error) {
	if err := w.check.Check(); err != nil {
		return 0, err
	}
	earlier := w.rewrote
	w.rewrote = false
	v, err := n.op(w, old, n.operand)
	if err == nil && (w.rewrote || !v.Identical(old)) {
		w.whole = true
		err = w.checkChange(v)
	}
	w.rewrote = w.rewrote || earlier
	if err != nil {
		return 0, err
	}
	w.buf = append(w.buf, v.Data...)
	return v.Type, nil
}

// checkChange decides whether the value at the path may become v.
func (w *writer) checkChange(v rawbson.Value) error {
	top, levelsLeft := w.path[0].name, rawbson.MaxDepth-len(w.path)
	switch {
	case !w.obstacle.Missing():
		return mongoerr.New(mongoerr.PathNotViable, "Cannot create field '%s' in element {%s: %s}",
			w.path[w.obstacleDepth], w.path[w.obstacleDepth-1], w.obstacle)
	case top == idrule.Field && !w.id.Missing():
		return idrule.Immutable(w.dotted())
	case v.Missing():
		return nil
	case rawbson.HasDollar(top) && !w.inserting && (len(w.path) == 1 || w.doc.Get(top).Missing()):
		return dollarError("", top)
	case levelsLeft < 0 || v.IsContainer() && v.Doc().DeeperThan(levelsLeft):
		return mongoerr.New(mongoerr.Overflow, "Document exceeds maximum nesting depth of %d", rawbson.MaxDepth)
	}
	return w.reserve(len(v.Data))
}

// open starts a document or array, which close ends.
func (w *writer) open() (start int) {
	w.buf = append(w.buf, 0, 0, 0, 0)
	return len(w.buf) - 4
}

func (w *writer) close(start int) {
	w.buf = append(w.buf, 0)
	binary.LittleEndian.PutUint32(w.buf[start:], uint32(len(w.buf)-start))
}

// dotted returns the path, for a message.
func (w *writer) dotted() string {
	parts := make([]string, len(w.path))
	for i, s := range w.path {
		parts[i] = s.String()
	}
	return strings.Join(parts, ".")
}

// name returns the last part of the path, for a message.
func (w *writer) name() string { return w.path[len(w.path)-1].String() }

// identity names the document in a message.
func (w *writer) identity() string {
	if w.id.Missing() {
		return "no id"
	}
	return idrule.Field + ": " + w.id.String()
}

// maxPadding is how many nulls may fill the gap before a new element of an array.
const maxPadding = 1_500_000

// resolve returns n with a number in place of `$` and, for an array, with no
// zeros in front of numbers.
func (w *writer) resolve(n *node, isArray bool) (*node, error) {
	isPadded := func(name string) bool { return isArray && rawbson.IsDigits(name) && !isNumber(name) }
	switch {
	case n.dynamic && w.position < 0:
		return nil, badValue("The positional operator did not find the match needed from the query.")
	case !n.dynamic && !slices.ContainsFunc(n.children, func(child *node) bool { return isPadded(child.name) }):
		return n, nil
	}
	return n.renamed(w.dotted(), func(name string) string {
		if n.dynamic && name == "$" {
			return strconv.Itoa(w.position)
		}
		if isPadded(name) {
			return withoutZeros(name)
		}
		return name
	})
}

// container writes a document or array, with the children of n applied to the
// fields of their names. Of several errors it returns that of the first child,
// as mongod does, though it meets the children in the document's order.
func (w *writer) container(n *node, old rawbson.Value) error {
	start, base := w.open(), len(w.seen)
	w.seen = append(w.seen, make([]bool, len(n.children))...)
	defer func() { w.seen = w.seen[:base] }()

	var failure error
	isArray := old.Type == rawbson.TypeArray
	live := len(n.children) // The children from this one on no longer matter.
	copied, offset := 4, 4  // Both start after the length.
	count, unseen := 0, len(n.children)
	for it := old.Doc().Iter(); unseen > 0 && it.Next(); count++ {
		from := offset
		offset += len(it.Name) + 2 + len(it.Data)
		i := find(n, it.Name)
		if i < 0 || i >= live || w.seen[base+i] {
			continue
		}
		w.buf = append(w.buf, old.Data[copied:from]...)
		w.seen[base+i] = true
		copied = offset
		unseen--
		if _, err := w.element(step{n.children[i].name, count, isArray}, n.children[i], it.Value); err != nil {
			failure, live = err, i
		}
	}
	w.buf = append(w.buf, old.Data[copied:len(old.Data)-1]...)

	for i := 0; i < live && unseen > 0; i++ {
		var err error
		switch child := n.children[i]; {
		case w.seen[base+i]:
		case isArray:
			count, err = w.extend(child, old, count)
		default:
			_, err = w.element(step{name: child.name}, child, rawbson.Value{})
		}
		if err != nil {
			return err
		}
	}
	w.close(start)
	return failure
}

// extend applies a child that names no element of an array, of which length
// elements have been written. It returns the new length.
func (w *writer) extend(child *node, array rawbson.Value, length int) (int, error) {
	index, err := strconv.Atoi(child.name)
	if err != nil || !rawbson.IsDigits(child.name) || index < length {
		return length, w.blocked(child, array)
	}
	start := len(w.buf)
	if written, err := w.element(step{index: index, inArray: true}, child, rawbson.Value{}); !written {
		return length, err
	}
	if index-length > maxPadding {
		return 0, mongoerr.New(mongoerr.CannotBackfillArray, "can't backfill more than %d elements", maxPadding)
	}
	if index > length {
		element := slices.Clone(w.buf[start:])
		w.buf = w.buf[:start]
		for ; length < index && len(w.buf) <= rawbson.MaxSize; length++ {
			w.header(rawbson.TypeNull, step{index: length, inArray: true})
		}
		w.buf = append(w.buf, element...)
	}
	return index + 1, w.reserve(0)
}

// elements writes an array with the $[] and $[name] children of n applied.
func (w *writer) elements(n *node, old rawbson.Value) error {
	switch {
	case old.Missing():
		return badValue("The path '%s' must exist in the document in order to apply array updates.", w.dotted())
	case old.Type != rawbson.TypeArray:
		return badValue("Cannot apply array updates to non-array element %s: %s", w.name(), old)
	}
	start, changed := w.open(), 0
	for it, i := old.Doc().Iter(), 0; it.Next(); i++ {
		recorded := len(w.delta)
		child, err := w.choose(n, i, it.Value)
		if err != nil {
			return err
		}
		if s := (step{index: i, inArray: true}); child == nil {
			w.header(it.Type, s)
			w.buf = append(w.buf, it.Data...)
		} else if _, err := w.element(s, child, it.Value); err != nil {
			return err
		}
		if len(w.delta) > recorded {
			changed++
		}
		if changed > 1 { // mongod then reports the whole array.
			w.delta = w.delta[:recorded]
		}
	}
	w.close(start)
	w.whole = changed > 1
	return nil
}

// choose returns all the children of n that apply to an element as one node, or nil.
func (w *writer) choose(n *node, index int, element rawbson.Value) (chosen *node, err error) {
	for _, child := range n.children {
		matched := true
		if err = w.check.Check(); err == nil && child.filter != nil {
			matched, err = child.filter.match(element)
		}
		switch {
		case err != nil || !matched:
		case chosen == nil:
			chosen = child
		default:
			chosen, err = merge(chosen, child, w.dotted()+"."+strconv.Itoa(index))
		}
		if err != nil {
			return nil, err
		}
	}
	return chosen, nil
}
