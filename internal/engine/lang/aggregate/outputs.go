package aggregate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/project"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

// outputs are the accumulated fields of a group or a bucket.
type outputs []output

type output struct {
	name   string
	start  func() expr.Accumulator
	counts bool // it is the number of documents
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
		return mongoerr.New(mongoerr.GroupFieldNotOneAccumulator, "The field '%s' must specify one accumulator: %s: %s", name, name, spec)
	case name == "":
		return expr.CheckFieldName(name)
	case slices.ContainsFunc(*all, func(o output) bool { return o.name == name }):
		return mongoerr.New(mongoerr.RepeatedFieldName, "duplicate field name specified in a group: %s", name)
	}
	operator, arg := string(spec.Doc().First().Name), spec.Doc().First().Value
	start, err := expr.CompileAccumulator(operator, arg, scope, compileSortKey)
	counts := operator == "$count" || operator == "$sum" && arg.Identical(rawbson.Int32(1))
	*all = append(*all, output{name, start, counts})
	return cmp.Or(err, scope.Checker().Check())
}

func compileSortKey(spec rawbson.Doc) (expr.SortKey, error) {
	by, err := query.CompileSort(spec)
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
		if g.size += a.Size(); g.size > 2*project.MaxSize {
			return mongoerr.New(mongoerr.ExceededMemoryLimit, "one group would hold more than %d bytes", 2*project.MaxSize)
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
