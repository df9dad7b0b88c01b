// Package wildcard says which paths of a document a wildcard index holds, and finds their values.
package wildcard

import (
	"maps"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/project"
)

// A Selection is a set of paths. It never changes.
type Selection struct {
	named     node
	including bool // it has the named paths, and otherwise all others
}

// A node is a path on the way to those that are named, or one of those if it is a leaf.
type node struct {
	children map[string]*node
	leaf     bool
}

func (n *node) insert(path string) {
	for name := range strings.SplitSeq(path, ".") {
		if n.children == nil {
			n.children = map[string]*node{}
		}
		if n.children[name] == nil {
			n.children[name] = new(node)
		}
		n = n.children[name]
	}
	n.leaf = true
}

func (n *node) same(other *node) bool {
	return n.leaf == other.leaf && maps.EqualFunc(n.children, other.children, (*node).same)
}

// Under returns a path and all below it. For "" it returns every path but _id.
func Under(path string) *Selection {
	s := &Selection{including: path != ""}
	if path == "" {
		path = idrule.Field
	}
	s.named.insert(path)
	return s
}

// ParseProjection parses a wildcardProjection. Unlike other projections, it leaves out _id unless it names it.
func ParseProjection(spec rawbson.Doc) (*Selection, error) {
	if spec.IsEmpty() {
		return nil, mongoerr.New(mongoerr.FailedToParse, "The 'wildcardProjection' field can't be an empty object")
	}
	flags := map[string]bool{}
	if err := flatten(flags, "", spec); err != nil {
		return nil, err
	}
	if _, err := project.CompileStage("$project", rawbson.Document(spec), expr.NewScope(nil)); err != nil {
		return nil, err
	}
	withID := flags[idrule.Field]
	delete(flags, idrule.Field)
	s := &Selection{including: withID}
	for path, included := range flags { // They all agree.
		s.including = included
		s.named.insert(path)
	}
	if withID == s.including && s.named.children[idrule.Field] == nil {
		s.named.insert(idrule.Field)
	}
	return s, nil
}

// flatten notes for each path of a projection whether it is included.
func flatten(flags map[string]bool, prefix string, spec rawbson.Doc) error {
	for name, v := range spec.All() {
		switch path := prefix + string(name); {
		case v.IsNumber() || v.Type == rawbson.TypeBool:
			flags[path] = v.Truthy()
		case v.Type == rawbson.TypeDocument && !expr.IsOperator(v):
			if err := flatten(flags, path+".", v.Doc()); err != nil {
				return err
			}
		default:
			return mongoerr.New(mongoerr.WildcardProjectionComputes,
				"a wildcardProjection cannot compute a field: %s", path)
		}
	}
	return nil
}

// Including reports whether s names the paths that it has, rather than those that it lacks.
func (s *Selection) Including() bool { return s.including }

// Same reports whether two selections name the same paths.
func (s *Selection) Same(other *Selection) bool {
	return s.including == other.including && s.named.same(&other.named)
}

// A Coverage says how much of what stands at a path is selected.
type Coverage uint8

// The degrees of coverage.
const (
	None    Coverage = iota
	Below            // only some paths below it
	Scalars          // all but some paths below it
	Whole
)

// Covers returns how much of path is selected.
func (s *Selection) Covers(path string) Coverage {
	at, covered := &s.named, Below
	for name := range strings.SplitSeq(path, ".") {
		at, covered = s.enter(at, []byte(name))
		if at == nil {
			break
		}
	}
	return covered
}

// enter steps from a node to a field. It returns no node if all that is below has the same coverage.
func (s *Selection) enter(at *node, name []byte) (*node, Coverage) {
	if at == nil {
		return nil, Whole
	}
	switch child := at.children[string(name)]; {
	case child != nil && !child.leaf && s.including:
		return child, Below
	case child != nil && !child.leaf:
		return child, Scalars
	case (child != nil) == s.including:
		return nil, Whole
	}
	return nil, None
}
