package aggregate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/project"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

// A grouping is $group.
type grouping struct {
	key     groupKey
	outputs outputs
	options Options
	trimmer *query.Trimmer // to what it reads; may be nil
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
	id, isConstant := expr.Constant(g.key.parts[0])
	if isConstant && g.key.names == nil && len(g.outputs) == 1 && g.outputs[0].counts {
		return &count{rawbson.Field("_id", id.OrNull()), g.outputs[0].name}, nil
	}
	var paths []string
	note := func(path string) bool {
		paths = append(paths, path)
		return true
	}
	if expr.ReadsPaths(spec, note) {
		g.trimmer = query.NewTrimmer(paths)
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
	order  *collation.Collation
}

func keyOf(e expr.Expr, scope *expr.Scope) groupKey {
	return groupKey{parts: []expr.Expr{e}, order: scope.Collation()}
}

func compileGroupKey(spec rawbson.Value, scope *expr.Scope) (groupKey, error) {
	whole, err := expr.Compile(spec, scope)
	if err != nil || spec.Type != rawbson.TypeDocument || spec.Doc().IsEmpty() || expr.IsOperator(spec) {
		return keyOf(whole, scope), err
	}
	k := groupKey{order: scope.Collation()}
	for name, v := range spec.Doc().All() {
		if v.IsNumber() || v.Type == rawbson.TypeBool {
			return k, mongoerr.New(mongoerr.GroupIDIsInclusion, "$group does not support inclusion-style expressions")
		}
		part, err := expr.Compile(v, scope)
		if err != nil {
			return k, err
		}
		k.names = append(k.names, string(name))
		k.parts = append(k.parts, part)
	}
	return k, nil
}

// eval returns bytes that are equal for the documents of one group, valid until the next call.
func (k *groupKey) eval(doc rawbson.Doc) ([]byte, error) {
	k.values, k.bytes = k.values[:0], k.bytes[:0]
	for _, part := range k.parts {
		v, err := part.Eval(doc)
		if err == nil {
			err = project.CheckSize(len(k.bytes))
		}
		if err != nil {
			return nil, err
		}
		if len(k.parts) == 1 { // As on mongod, even when that one is a field of a document.
			v = v.OrNull()
		}
		k.values = append(k.values, v)
		k.bytes = k.order.AppendKey(k.bytes, v)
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
	by, err := query.CompileSort(rawbson.Field(field, rawbson.Int32(direction)), g.options.Scope)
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
		return nil, mongoerr.New(mongoerr.SortByCountWrongType,
			"the sortByCount field must be specified as a string or as an object")
	}
	key, err := expr.Compile(spec, o.Scope)
	if err != nil {
		return nil, err
	}
	counted, err := countOutput(o.Scope)
	if err != nil {
		return nil, err
	}
	return sortedGroups(&grouping{key: keyOf(key, o.Scope), outputs: counted, options: o}, "count", -1)
}

// outputs are the accumulated fields of a group or a bucket.
type outputs []output

type output struct {
	name     string
	operator string
	start    func() expr.Accumulator
	counts   bool // it is the number of documents
}

func (all *outputs) add(name string, spec rawbson.Value, scope *expr.Scope) error {
	switch {
	case name == "_id":
		return mongoerr.New(mongoerr.GroupRepeatedID, "a group's _id may only be specified once")
	case !expr.IsOperator(spec):
		return mongoerr.New(mongoerr.GroupFieldNotAccumulator, "The field '%s' must be an accumulator object", name)
	case strings.Contains(name, "."):
		return mongoerr.New(mongoerr.GroupFieldHasDot, "The field name '%s' cannot contain '.'", name)
	case rawbson.HasDollar(name):
		return mongoerr.New(mongoerr.GroupFieldHasDollar, "The field name '%s' cannot be an operator name", name)
	case spec.Doc().Len() != 1:
		return mongoerr.New(mongoerr.GroupFieldNotOneAccumulator,
			"The field '%s' must specify one accumulator: %s: %s", name, name, spec)
	case name == "":
		return expr.CheckFieldName(name)
	case slices.ContainsFunc(*all, func(o output) bool { return o.name == name }):
		return mongoerr.New(mongoerr.RepeatedFieldName, "duplicate field name specified in a group: %s", name)
	}
	operator, arg := string(spec.Doc().First().Name), spec.Doc().First().Value
	start, err := expr.CompileAccumulator(operator, arg, scope, compileSortKey)
	counts := operator == "$count" || operator == "$sum" && arg.Identical(rawbson.Int32(1))
	*all = append(*all, output{name, operator, start, counts})
	return cmp.Or(err, scope.Checker().Check())
}

func compileSortKey(spec rawbson.Doc, scope *expr.Scope) (expr.SortKey, error) {
	by, err := query.CompileSort(spec, scope)
	if err != nil {
		return nil, err
	}
	by.NamesOnly = true // On mongod, $top and its kin differ from $sort in this.
	return by.AppendKey, nil
}

// compileOutputs compiles the output option of $bucket or $bucketAuto, or else counts.
func compileOutputs(spec rawbson.Doc, justCount bool, scope *expr.Scope) (all outputs, err error) {
	if justCount {
		return countOutput(scope)
	}
	for name, v := range spec.All() {
		if err := all.add(string(name), v, scope); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// countOutput returns the outputs {count: {$sum: 1}}.
func countOutput(scope *expr.Scope) (all outputs, err error) {
	err = all.add("count", rawbson.Document(rawbson.Field("$sum", rawbson.Int32(1))), scope)
	return all, err
}

// A group is the state of one result.
type group struct {
	id           rawbson.Value
	accumulators []expr.Accumulator
	size         int // of the accumulators
}

func (all outputs) newGroup(id rawbson.Value) (*group, error) {
	g := &group{id: id.Clone(), accumulators: make([]expr.Accumulator, len(all))}
	for i, o := range all {
		g.accumulators[i] = o.start()
		if err := g.accumulators[i].Start(g.id); err != nil {
			return nil, err
		}
	}
	return g, nil
}

func (g *group) add(doc rawbson.Doc) error {
	g.size = 0
	for _, a := range g.accumulators {
		if err := a.Add(doc); err != nil {
			return err
		}
		// A group cannot be split, so spilling would not help.
		g.size += a.Size()
		if g.size > 2*project.MaxSize {
			return mongoerr.New(mongoerr.ExceededMemoryLimit,
				"one group would hold more than %d bytes", 2*project.MaxSize)
		}
	}
	return nil
}

// result builds g's document in b.
func (all outputs) result(b *rawbson.Builder, g *group) (rawbson.Doc, error) {
	b.Reset()
	b.Value("_id", g.id)
	for i, a := range g.accumulators {
		v, err := a.Result()
		if err != nil {
			return nil, err
		}
		b.Value(all[i].name, v)
	}
	return project.CheckLimits(b.Doc())
}

// A count is $count, or a $group that does no more than that.
type count struct {
	prefix rawbson.Doc // the fields before the number
	name   string
}

func compileCount(spec rawbson.Value) (*count, error) {
	if spec.Type != rawbson.TypeString {
		return nil, mongoerr.New(mongoerr.CountFieldNotString, "the count field must be a non-empty string")
	}
	switch name := spec.Text(); {
	case name == "":
		return nil, mongoerr.New(mongoerr.CountFieldEmpty, "the count field must be a non-empty string")
	case rawbson.HasDollar(name):
		return nil, mongoerr.New(mongoerr.CountFieldHasDollar, "the count field cannot be a $-prefixed path")
	case strings.Contains(name, "\x00"):
		return nil, mongoerr.New(mongoerr.CountFieldHasNUL, "the count field cannot contain a null byte")
	case strings.Contains(name, "."):
		return nil, mongoerr.New(mongoerr.CountFieldHasDot, "the count field cannot contain '.'")
	case name == "_id":
		return nil, mongoerr.New(mongoerr.CountFieldIsID, "the count field cannot be '_id'")
	default:
		return &count{name: name}, nil
	}
}

func (c *count) open(_ Database, in rawbson.Stream) rawbson.Stream {
	return lazyStream(in, func() (rawbson.Stream, error) {
		n, err := rawbson.Count(in)
		return c.result(n), err
	})
}

func (c *count) result(n int64) rawbson.Stream {
	if n == 0 {
		return rawbson.StreamOf()
	}
	var b rawbson.Builder
	b.Elements(c.prefix)
	b.Int(c.name, n)
	return rawbson.StreamOf(b.Doc())
}
