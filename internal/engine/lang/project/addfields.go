package project

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
)

// An additions parses the specification of $addFields, in which every value is an expression.
type additions struct {
	spec  rawbson.Doc
	scope *expr.Scope
	tree  tree
}

func compileAddFields(name string, spec rawbson.Value, scope *expr.Scope) (Transform, error) {
	if spec.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.AddFieldsNotObject, "%s specification stage must be an object, got %s", name, spec.Type)
	}
	a := &additions{spec: spec.Doc(), scope: scope, tree: tree{keepRest: true, check: scope.Checker()}}
	return &a.tree, invalid(name, a.fields(nil, a.spec))
}

func (a *additions) fields(prefix []string, spec rawbson.Doc) error {
	for name, v := range spec.All() {
		if prefix != nil && rawbson.HasDollar(name) {
			return mongoerr.New(mongoerr.AddFieldsNotOneOperator, "an expression specification must contain exactly one field, the name of the expression. Found %d fields in %s, while parsing object %s",
				spec.Len(), spec, a.spec)
		}
		if prefix != nil && slices.Contains(name, '.') {
			return mongoerr.New(mongoerr.AddFieldsNestedDot, "cannot use dotted field name '%s' in a sub object: %s", name, a.spec)
		}
		path, err := extend(prefix, string(name))
		if err != nil {
			return err
		}
		if isNested(v) {
			err = a.fields(path, v.Doc())
		} else {
			err = a.add(path, v)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isNested reports whether v lists fields, rather than being one expression.
func isNested(v rawbson.Value) bool {
	return v.Type == rawbson.TypeDocument && !v.Doc().IsEmpty() && (!expr.IsOperator(v) || v.Doc().Len() > 1)
}

func (a *additions) add(path []string, spec rawbson.Value) error {
	value, err := expr.Compile(spec, a.scope)
	if err != nil {
		return err
	}
	collision := a.tree.root.insert(path, node{action: compute, value: value})
	if collision < 0 {
		return nil
	}
	other, n := slices.Clone(path[:collision+1]), &a.tree.root
	for _, name := range other {
		n = n.child([]byte(name))
	}
	for n.action == descend {
		n = n.children[0]
		other = append(other, n.name)
	}
	return mongoerr.New(mongoerr.AddFieldsPathCollision, "specification contains two conflicting paths. Cannot specify both '%s' and '%s': %s",
		strings.Join(path, "."), strings.Join(other, "."), a.spec)
}
