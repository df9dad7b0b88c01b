package window

import (
	"bytes"
	"cmp"
	"math/rand/v2"
)

// A node is the root of a treap whose nodes know their number, so that one is
// found by its rank in logarithmic time. The nil node is the empty tree.
type node struct {
	key         []byte
	position    int64 // orders the nodes with one key
	input       value
	left, right *node
	priority    uint32
	count       int32
}

// nodeSize is roughly what a node takes besides its values.
const nodeSize = 96

func (n *node) len() int {
	if n == nil {
		return 0
	}
	return int(n.count)
}

func (n *node) recount() *node {
	n.count = int32(1 + n.left.len() + n.right.len())
	return n
}

func (n *node) compare(key []byte, position int64) int {
	return cmp.Or(bytes.Compare(n.key, key), cmp.Compare(n.position, position))
}

// insert returns the tree with a node for e.
func (n *node) insert(e *entry) *node {
	before, after := n.split(e.key, e.position)
	added := &node{key: e.key, position: e.position, input: e.input, priority: rand.Uint32(), count: 1}
	return join(join(before, added), after)
}

// delete returns the tree without the given node, which it must have.
func (n *node) delete(key []byte, position int64) *node {
	switch order := n.compare(key, position); {
	case order < 0:
		n.right = n.right.delete(key, position)
	case order > 0:
		n.left = n.left.delete(key, position)
	default:
		return join(n.left, n.right)
	}
	return n.recount()
}

// split returns the trees of the nodes before a place in the order, and of the others.
func (n *node) split(key []byte, position int64) (before, rest *node) {
	if n == nil {
		return nil, nil
	}
	if n.compare(key, position) < 0 {
		n.right, rest = n.right.split(key, position)
		return n.recount(), rest
	}
	before, n.left = n.left.split(key, position)
	return before, n.recount()
}

// join returns the tree of the nodes of a, and then those of b.
func join(a, b *node) *node {
	switch {
	case a == nil || b == nil:
		return cmp.Or(a, b)
	case a.priority > b.priority:
		a.right = join(a.right, b)
		return a.recount()
	}
	b.left = join(a, b.left)
	return b.recount()
}

// at returns the node that has rank nodes before it.
func (n *node) at(rank int) *node {
	for {
		switch before := n.left.len(); {
		case rank < before:
			n = n.left
		case rank > before:
			n, rank = n.right, rank-before-1
		default:
			return n
		}
	}
}

// after returns the first node with a greater key, or nil.
func (n *node) after(key []byte) (found *node) {
	for n != nil {
		if bytes.Compare(n.key, key) > 0 {
			found, n = n, n.left
		} else {
			n = n.right
		}
	}
	return found
}
