package update

import (
	"slices"
	"strconv"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// maxPadding is how many nulls may fill the gap before a new element of an array.
const maxPadding = 1_500_000

// resolve returns n with a number in place of `$` and, for an array, with no
// zeros in front of numbers.
func (w *writer) resolve(n *node, isArray bool) (*node, error) {
	isPadded := func(name string) bool { return isArray && isDigits(name) && !isNumber(name) }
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
	isArray, live := old.Type == rawbson.TypeArray, len(n.children) // The children from live on no longer matter.
	copied, offset, count, unseen := 4, 4, 0, len(n.children)
	for it := old.Doc().Iter(); unseen > 0 && it.Next(); count++ {
		from := offset
		offset += len(it.Name) + 2 + len(it.Data)
		i := find(n, it.Name)
		if i < 0 || i >= live || w.seen[base+i] {
			continue
		}
		w.buf = append(w.buf, old.Data[copied:from]...)
		w.seen[base+i], copied, unseen = true, offset, unseen-1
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
	if err != nil || !isDigits(child.name) || index < length {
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
		for w.buf = w.buf[:start]; length < index && len(w.buf) <= rawbson.MaxSize; length++ {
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
	start := w.open()
	for it, i := old.Doc().Iter(), 0; it.Next(); i++ {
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
	}
	w.close(start)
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
