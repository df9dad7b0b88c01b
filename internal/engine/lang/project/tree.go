package project

import (
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/lang/expr"
)

// An action is what a projection does to a field.
type action int

const (
	descend action = iota // the node's children decide, field by field
	keep
	drop
	compute
)

// A node is a field that a projection names.
type node struct {
	name     string
	action   action
	value    expr.Expr        // for compute
	children []*node          // for descend, in the order of the specification
	byName   map[string]*node // the children again, once there are many
	computes bool             // this node or one under it has a value
	written  bool             // in the document that is being built
}

// Searching this many children takes no longer than hashing a name.
const fewChildren = 8

func (n *node) child(name []byte) *node {
	if n.byName != nil {
		return n.byName[string(name)]
	}
	for _, c := range n.children {
		if c.name == string(name) {
			return c
		}
	}
	return nil
}

func (n *node) adopt(c *node) {
	n.children = append(n.children, c)
	if len(n.children) <= fewChildren {
		return
	}
	if n.byName == nil {
		n.byName = map[string]*node{}
	}
	for _, c := range n.children[len(n.byName):] {
		n.byName[c.name] = c
	}
}

// insert puts leaf at path, unless it descends and so does a node that is there.
// If a node is in the way it returns that node's index in path, and otherwise -1.
func (n *node) insert(path []string, leaf node) (collision int) {
	leaf.name, leaf.computes = path[len(path)-1], leaf.action == compute
	for i, name := range path {
		n.computes = n.computes || leaf.computes
		last := i == len(path)-1
		next := n.child([]byte(name))
		switch {
		case next != nil && (next.action != descend || last && leaf.action != descend):
			return i
		case next == nil && last:
			n.adopt(&leaf)
		case next == nil:
			next = &node{name: name}
			n.adopt(next)
		}
		n = next
	}
	return -1
}

// A tree is a compiled projection.
type tree struct {
	root     node
	keepRest bool // keep the fields that have no node
	check    *interrupt.Checker

	input rawbson.Doc
	out   rawbson.Builder
}

func (t *tree) Apply(doc rawbson.Doc) (rawbson.Doc, error) {
	t.input = doc
	t.out.Reset()
	if err := t.fields(&t.root, doc); err != nil {
		return nil, err
	}
	if t.root.computes {
		return CheckLimits(t.out.Doc())
	}
	return t.out.Doc(), nil
}

// fields writes what n makes of the fields of doc, and then the computed fields
// that found no place among them.
func (t *tree) fields(n *node, doc rawbson.Doc) error {
	if n.computes {
		for _, c := range n.children {
			c.written = false
		}
	}
	for it := doc.Iter(); it.Next(); {
		c := n.child(it.Name)
		switch {
		case c == nil && t.keepRest, c != nil && c.action == keep:
			t.out.Element(it.Name, it.Value)
		case c == nil, c.action == drop:
		case c.action == descend || t.keepRest:
			c.written = true
			if err := t.field(c, it.Value); err != nil {
				return err
			}
		}
	}
	if !n.computes {
		return nil
	}
	for _, c := range n.children {
		if c.computes && !c.written {
			if err := t.field(c, rawbson.Value{}); err != nil {
				return err
			}
		}
	}
	return nil
}

// field writes what n, which computes or descends, makes of the value v.
func (t *tree) field(n *node, v rawbson.Value) (err error) {
	switch {
	case n.action == compute:
		v, err = n.value.Eval(t.input)
		if err != nil {
			return err
		}
		if err := CheckSize(t.out.Size() + len(v.Data)); err != nil {
			return err
		}
		t.out.Value(n.name, v)
	case v.Type == rawbson.TypeArray:
		t.out.StartArray(n.name)
		for it := v.Doc().Iter(); it.Next() && err == nil; {
			if err = t.check.Check(); err == nil {
				err = t.field(n, it.Value)
			}
		}
		t.out.End()
	case v.Type == rawbson.TypeDocument:
		return t.document(n, v.Doc())
	case n.computes:
		return t.document(n, nil)
	case t.keepRest:
		t.out.Value(n.name, v)
	}
	return err
}

func (t *tree) document(n *node, doc rawbson.Doc) error {
	t.out.StartDoc(n.name)
	if err := t.fields(n, doc); err != nil {
		return err
	}
	t.out.End()
	return CheckSize(t.out.Size())
}
