package update

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A node is one part of the paths that an update touches. It is a leaf with an
// operation, or its children are all fields, or they are all $[] and $[name].
type node struct {
	name     string
	op       operation
	operand  rawbson.Value
	children []*node
	byName   map[string]int // the children's places, if they are many
	elements bool           // the children are $[] and $[name]
	dynamic  bool           // a child is `$`
	filter   *arrayFilter   // of a $[name]
}

// An operation returns what takes the place of old. Either may be missing.
// The result need stay valid only until the next operation.
type operation func(w *writer, old, operand rawbson.Value) (rawbson.Value, error)

// fewChildren is how many children are found faster by a scan than by a map.
const fewChildren = 12

// find returns the place of the child with the given name, or -1.
func find[S string | []byte](n *node, name S) int {
	if n.byName != nil {
		if i, ok := n.byName[string(name)]; ok {
			return i
		}
		return -1
	}
	for i, child := range n.children {
		if child.name == string(name) {
			return i
		}
	}
	return -1
}

func (n *node) add(child *node) {
	n.children = append(n.children, child)
	if n.byName != nil {
		n.byName[child.name] = len(n.children) - 1
	} else {
		n.index()
	}
}

func (n *node) index() {
	if len(n.children) > fewChildren {
		n.byName = make(map[string]int, len(n.children))
		for i, child := range n.children {
			n.byName[child.name] = i
		}
	}
}

// sort puts the children in the order in which mongod adds new fields.
func (n *node) sort() {
	slices.SortFunc(n.children, func(a, b *node) int { return compareNames(a.name, b.name) })
	n.index()
}

func (n *node) sortAll() {
	n.sort()
	for _, child := range n.children {
		child.sortAll()
	}
}

// compareNames orders two numbers by value, and any other pair by their bytes.
func compareNames(a, b string) int {
	if len(a) != len(b) && isNumber(a) && isNumber(b) {
		return cmp.Compare(len(a), len(b))
	}
	return strings.Compare(a, b)
}

// isNumber reports whether name is digits with no needless zero in front.
func isNumber(name string) bool { return isDigits(name) && (name[0] != '0' || len(name) == 1) }

func isDigits(name string) bool { return name != "" && strings.TrimLeft(name, "0123456789") == "" }

func withoutZeros(digits string) string { return cmp.Or(strings.TrimLeft(digits, "0"), "0") }

// merge returns a node that does the work of both a and b, which meet at the path
// at: as `$` and a number can, or two filters that match one element.
func merge(a, b *node, at string) (*node, error) {
	if a.op != nil || b.op != nil || a.elements != b.elements {
		return nil, mongoerr.New(mongoerr.ConflictingUpdateOperators, "Update created a conflict at '%s'", at)
	}
	merged := &node{name: a.name, elements: a.elements, dynamic: a.dynamic || b.dynamic, filter: a.filter}
	return merged, merged.adopt(slices.Concat(a.children, b.children), at)
}

// adopt gives n its children, merging those that have one name.
func (n *node) adopt(children []*node, at string) (err error) {
	for _, child := range children {
		i := find(n, child.name)
		if i < 0 {
			n.add(child)
		} else if n.children[i], err = merge(n.children[i], child, at+"."+child.name); err != nil {
			return err
		}
	}
	n.sort()
	return nil
}

// renamed returns a copy of n whose children have the names that rename gives them.
func (n *node) renamed(at string, rename func(string) string) (*node, error) {
	children := slices.Clone(n.children)
	for i, child := range children {
		if name := rename(child.name); name != child.name {
			children[i] = new(*child)
			children[i].name = name
		}
	}
	result := &node{name: n.name}
	return result, result.adopt(children, at)
}
