package aggregate

import (
	"cmp"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/project"
)

// variables are the let of a $lookup or a $merge.
type variables []variable

type variable struct {
	name  string
	value expr.Expr
}

func compileVariables(let rawbson.Value, scope *expr.Scope) (variables, error) {
	var all variables
	for name, spec := range let.Doc().All() {
		if err := expr.CheckVariableName(string(name)); err != nil {
			return nil, err
		}
		value, err := expr.Compile(spec, scope)
		if err != nil {
			return nil, err
		}
		all = append(all, variable{string(name), value})
	}
	return all, nil
}

// declare returns a scope in which to check what uses the variables.
func (vs variables) declare(scope *expr.Scope) *expr.Scope {
	for _, v := range vs {
		scope = scope.Declare(v.name)
	}
	return scope
}

// bind returns a scope with the variables' values for doc, which must outlive it.
func (vs variables) bind(scope *expr.Scope, doc rawbson.Doc) (*expr.Scope, error) {
	size := 0
	for _, v := range vs {
		value, err := v.value.Eval(doc)
		size += len(value.Data)
		if err := cmp.Or(err, project.CheckSize(size)); err != nil {
			return nil, err
		}
		scope = scope.Bind(v.name, value)
	}
	return scope, nil
}
