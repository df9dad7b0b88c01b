package update

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
)

const maxDots = 255

// A tree holds the paths of an update's operators. It must not be copied.
type tree struct {
	root       node
	positional bool
	setsID     bool // by $set or $setOnInsert, as a whole

	// Room for the commonest update, of one field.
	first      node
	firstChild [1]*node
}

func (t *tree) compile(spec rawbson.Doc, filters arrayFilters, scope *expr.Scope) error {
	for it := spec.Iter(); it.Next(); {
		parse := parserOf(it.Name)
		switch {
		case parse == nil:
			return failedToParse("Unknown modifier: %s. Expected a valid update modifier or "+
				"pipeline-style update specified as an array", it.Name)
		case it.Type != rawbson.TypeDocument:
			return failedToParse("Modifiers operate on fields but we found type %s instead. "+
				"For example: {$mod: {<field>: ...}} not {%s: %s}", it.Type, it.Name, it.Value)
		}
		for fields := it.Doc().Iter(); fields.Next(); {
			f := field{string(fields.Name), fields.Value, scope}
			t.setsID = t.setsID || f.path == idrule.Field && strings.HasPrefix(string(it.Name), "$set")
			if err := t.compileField(f, parse, filters, string(it.Name) == "$rename"); err != nil {
				return err
			}
		}
	}
	t.root.sortAll()
	return filters.checkUsed(spec)
}

func (t *tree) compileField(f field, parse parser, filters arrayFilters, renames bool) error {
	if err := checkPath(f.path, filters); err != nil {
		return err
	}
	if renames {
		if err := t.place(f.path, remove, f.Value, filters); err != nil {
			return err
		}
	}
	op, err := parse(f)
	if err != nil {
		return err
	}
	if renames {
		return t.place(f.Text(), op, f.Value, filters)
	}
	return t.place(f.path, op, f.Value, filters)
}

// isElements reports whether a part of a path is $[] or $[name].
func isElements(part string) bool {
	return strings.HasPrefix(part, "$[") && strings.HasSuffix(part, "]")
}

func checkPath(path string, filters arrayFilters) error {
	switch {
	case path == "":
		return mongoerr.New(mongoerr.EmptyFieldName, "An empty update path is not valid.")
	case path[0] == '.' || path[len(path)-1] == '.' || strings.Contains(path, ".."):
		return mongoerr.New(mongoerr.EmptyFieldName,
			"The update path '%s' contains an empty field name, which is not allowed.", path)
	case strings.Count(path, ".") >= maxDots:
		return mongoerr.New(mongoerr.UpdatePathTooLong, "Field paths cannot contain more than %d '.'", maxDots)
	case !strings.Contains(path, "$"):
		return nil
	}
	positionals := 0
	for i, part := range strings.Split(path, ".") {
		if part == "$" {
			positionals++
		}
		switch {
		case positionals > 1:
			return badValue("Too many positional (i.e. '$') elements found in path '%s'", path)
		case i == 0 && part == "$":
			return badValue("Cannot have positional (i.e. '$') element in the first position in path '%s'", path)
		case i == 0 && isElements(part):
			return badValue("Cannot have array filter identifier (i.e. '$[<id>]') element in the first position in "+
				"path '%s'", path)
		case isElements(part) && part != "$[]" && filters[part] == nil:
			return badValue("No array filter found for identifier '%s' in path '%s'", part[2:len(part)-1], path)
		}
	}
	return nil
}

// place adds a leaf at a path that has been checked.
func (t *tree) place(path string, op operation, operand rawbson.Value, filters arrayFilters) error {
	n, end := &t.root, -1
	for part := range strings.SplitSeq(path, ".") {
		elements := isElements(part)
		if n.op != nil || len(n.children) > 0 && n.elements != elements {
			return conflict(path, path[:end])
		}
		n.elements = elements
		n.dynamic = n.dynamic || part == "$"
		t.positional = t.positional || n.dynamic
		n = t.child(n, part)
		end += 1 + len(part)
		n.filter = filters[part]
		if n.filter != nil {
			n.filter.used = true
		}
	}
	if n.op != nil || len(n.children) > 0 {
		return conflict(path, path)
	}
	n.op, n.operand = op, operand
	return nil
}

// child returns the child of n with the given name, which it adds if need be.
func (t *tree) child(n *node, name string) *node {
	if i := find(n, name); i >= 0 {
		return n.children[i]
	}
	child := &t.first
	if t.root.children == nil {
		t.root.children = t.firstChild[:0]
	} else {
		child = new(node)
	}
	child.name = name
	n.add(child)
	return child
}

func conflict(path, at string) error {
	return mongoerr.New(mongoerr.ConflictingUpdateOperators,
		"Updating the path '%s' would create a conflict at '%s'", path, at)
}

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
func isNumber(name string) bool { return rawbson.IsDigits(name) && (name[0] != '0' || len(name) == 1) }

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
		if i := find(n, child.name); i < 0 {
			n.add(child)
		} else {
			n.children[i], err = merge(n.children[i], child, at+"."+child.name)
		}
		if err != nil {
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
