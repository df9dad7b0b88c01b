package aggregate

import (
	"cmp"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/project"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

// A grouping is $group.
type grouping struct {
	key     groupKey
	outputs outputs
	options Options
}

func compileGroup(spec rawbson.Value, o Options) (operator, error) {
	if spec.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.GroupNotObject, "a group's fields must be specified in an object")
	}
	g := &grouping{options: o}
	for name, v := range spec.Doc().All() {
		var err error
		if string(name) == "_id" && g.key.parts == nil {
			g.key, err = compileGroupKey(v, o.Scope)
		} else {
			err = g.outputs.add(string(name), v, o.Scope)
		}
		if err != nil {
			return nil, err
		}
	}
	if g.key.parts == nil {
		return nil, mongoerr.New(mongoerr.GroupMissingID, "a group specification must include an _id")
	}
	if id, ok := expr.Constant(g.key.parts[0]); ok && g.key.names == nil && len(g.outputs) == 1 && g.outputs[0].counts {
		return &count{rawbson.Field("_id", id.OrNull()), g.outputs[0].name}, nil
	}
	return g, nil
}

// A groupKey is the _id of a $group. The fields of a compound one are evaluated
// apart, so that no document is built for a group that is already known.
type groupKey struct {
	parts  []expr.Expr
	names  []string        // of the parts; nil unless the _id is a document
	values []rawbson.Value // of the parts, for the last document
	bytes  []byte
}

func keyOf(e expr.Expr) groupKey { return groupKey{parts: []expr.Expr{e}} }

func compileGroupKey(spec rawbson.Value, scope *expr.Scope) (groupKey, error) {
	whole, err := expr.Compile(spec, scope)
	if err != nil || spec.Type != rawbson.TypeDocument || spec.Doc().IsEmpty() || expr.IsOperator(spec) {
		return keyOf(whole), err
	}
	var k groupKey
	for name, v := range spec.Doc().All() {
		if v.IsNumber() || v.Type == rawbson.TypeBool {
			return k, mongoerr.New(mongoerr.GroupIDIsInclusion, "$group does not support inclusion-style expressions")
		}
		part, err := expr.Compile(v, scope)
		if err != nil {
			return k, err
		}
		k.names, k.parts = append(k.names, string(name)), append(k.parts, part)
	}
	return k, nil
}

// eval returns bytes that are equal for the documents of one group, valid until the next call.
func (k *groupKey) eval(doc rawbson.Doc) ([]byte, error) {
	k.values, k.bytes = k.values[:0], k.bytes[:0]
	for _, part := range k.parts {
		v, err := part.Eval(doc)
		if err := cmp.Or(err, project.CheckSize(len(k.bytes))); err != nil {
			return nil, err
		}
		if len(k.parts) == 1 { // As on mongod, even when that one is a field of a document.
			v = v.OrNull()
		}
		k.values, k.bytes = append(k.values, v), sortkey.Append(k.bytes, v)
	}
	return k.bytes, nil
}

// id returns the _id for the last document given to eval, pointing into that.
func (k *groupKey) id() rawbson.Value {
	if k.names == nil {
		return k.values[0]
	}
	var b rawbson.Builder
	for i, name := range k.names {
		b.Value(name, k.values[i])
	}
	return rawbson.Document(b.Doc())
}

// sortedGroups returns an operator that groups and then sorts by one field.
func sortedGroups(g *grouping, field string, direction int32) (operator, error) {
	by, err := query.CompileSort(rawbson.Field(field, rawbson.Int32(direction)))
	return operatorFunc(func(db Database, in rawbson.Stream) rawbson.Stream {
		return sortByKey(g.open(db, in), by.AppendKey, 0, g.options)
	}), err
}

func compileSortByCount(spec rawbson.Value, o Options) (operator, error) {
	const notComputed = "the sortByCount field must be defined as a $-prefixed path or an expression inside an object"
	switch {
	case isComputed(spec):
	case spec.Type == rawbson.TypeDocument:
		return nil, mongoerr.New(mongoerr.SortByCountObjectNotExpression, notComputed)
	case spec.Type == rawbson.TypeString:
		return nil, mongoerr.New(mongoerr.SortByCountStringNotPath, notComputed)
	default:
		return nil, mongoerr.New(mongoerr.SortByCountWrongType, "the sortByCount field must be specified as a string or as an object")
	}
	key, err := expr.Compile(spec, o.Scope)
	if err != nil {
		return nil, err
	}
	counted, err := countOutput(o.Scope)
	if err != nil {
		return nil, err
	}
	return sortedGroups(&grouping{keyOf(key), counted, o}, "count", -1)
}
