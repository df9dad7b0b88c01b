package update

import (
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
		return mongoerr.New(mongoerr.EmptyFieldName, "The update path '%s' contains an empty field name, which is not allowed.", path)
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
			return badValue("Cannot have array filter identifier (i.e. '$[<id>]') element in the first position in path '%s'", path)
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
		n.elements, n.dynamic = elements, n.dynamic || part == "$"
		t.positional = t.positional || n.dynamic
		n, end = t.child(n, part), end+1+len(part)
		if n.filter = filters[part]; n.filter != nil {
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
	return mongoerr.New(mongoerr.ConflictingUpdateOperators, "Updating the path '%s' would create a conflict at '%s'", path, at)
}
