package aggregate

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/param"
	"github.com/dozen/dozen/internal/engine/lang/project"
)

// A lookup is $lookup. It compiles its pipeline anew for each document, with the
// variables as constants, so that the scan can use an index for them.
type lookup struct {
	from                     Foreign // zero if the pipeline starts with $documents
	as                       []string
	localField, foreignField string // both "" or neither
	let                      variables
	stages                   []rawbson.Doc
	options                  Options // of the pipeline
	unwind                   *unwind // of the joined documents, if that is the next stage
	wanted                   int64   // if positive, only that many documents are wanted
}

func compileLookup(spec rawbson.Value, o Options) (*lookup, error) {
	if spec.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.FailedToParse,
			"the $lookup stage specification must be an object, but found %s", spec.Type)
	}
	l := &lookup{options: o}
	l.options.nesting++
	if err := l.parse(spec.Doc()); err != nil {
		return nil, err
	}
	o = l.options
	o.Scope = l.let.declare(o.Scope.Apart())
	p, err := compileStages(slices.Concat(l.from.View, l.stages), o)
	if err != nil {
		return nil, err
	}
	return l, p.checkCollection(l.from.Collection)
}

func (l *lookup) parse(spec rawbson.Doc) (err error) {
	from, pipeline, let := spec.Get("from"), spec.Get("pipeline"), spec.Get("let")
	if from.Missing() && pipeline.Missing() {
		return mongoerr.New(mongoerr.FailedToParse, "must specify 'pipeline' when 'from' is empty")
	}
	l.stages, err = subPipeline("$lookup", pipeline, mongoerr.LookupStageNotAllowed)
	if err != nil {
		return err
	}
	l.from, err = l.options.foreign("$lookup", from, l.stages)
	if err != nil {
		return err
	}
	err = param.Check("$lookup", spec,
		param.Optional("from"), param.Optional("pipeline"), param.Required("as", rawbson.TypeString),
		param.Optional("let", rawbson.TypeDocument), param.Optional("localField", rawbson.TypeString),
		param.Optional("foreignField", rawbson.TypeString))
	if err != nil {
		return err
	}
	local, foreign := spec.Get("localField"), spec.Get("foreignField")
	switch {
	case local.Missing() != foreign.Missing(), local.Missing() && pipeline.Missing():
		return mongoerr.New(mongoerr.FailedToParse,
			"$lookup requires both or neither of 'localField' and 'foreignField' to be specified")
	case !let.Missing() && pipeline.Missing():
		return mongoerr.New(mongoerr.FailedToParse, "$lookup with a 'let' argument must also specify 'pipeline'")
	case !local.Missing():
		l.localField, l.foreignField = local.Text(), foreign.Text()
		if err := cmp.Or(expr.CheckPath(l.localField), expr.CheckPath(l.foreignField)); err != nil {
			return err
		}
	}
	l.as, err = expr.SplitPath(spec.Get("as").Text())
	if err != nil {
		return err
	}
	l.let, err = compileVariables(let, l.options.Scope)
	return err
}

func (l *lookup) open(db Database, in rawbson.Stream) rawbson.Stream {
	j := newJoiner(l, db)
	j.Stream = l.joinAll(j, j.batched(in))
	return &j.holder
}

func (l *lookup) joinAll(j *joiner, in rawbson.Stream) rawbson.Stream {
	if l.unwind != nil {
		return flatMap(in, func(doc rawbson.Doc) (rawbson.Stream, error) {
			joined, err := j.join(doc)
			if err != nil {
				return nil, err
			}
			return l.unwind.copyForEach(doc, joined.Close, func() (rawbson.Value, error) {
				foreign, err := joined.Next()
				if foreign == nil {
					return rawbson.Value{}, err
				}
				return rawbson.Document(foreign), err
			}), nil
		})
	}
	var array, out rawbson.Builder
	reuse := false
	return rawbson.MapStream(in, func(doc rawbson.Doc) (rawbson.Doc, error) {
		if !reuse {
			if err := j.collect(&array, doc); err != nil {
				return nil, err
			}
			reuse = l.isUncorrelated()
		}
		return withField(&out, doc, l.as, rawbson.Array(array.Doc()))
	})
}

// isUncorrelated reports whether every document surely joins the same ones.
func (l *lookup) isUncorrelated() bool {
	return l.localField == "" && len(l.let) == 0 &&
		!slices.ContainsFunc(slices.Concat(l.from.View, l.stages), mayBeRandom)
}

func mayBeRandom(stage rawbson.Doc) bool {
	return bytes.Contains(stage, []byte("$rand")) || bytes.Contains(stage, []byte("$sample"))
}

// localValues returns the values by which doc joins. Having none is like having null.
func (l *lookup) localValues(doc rawbson.Doc) []rawbson.Value {
	if values := appendValues(nil, doc, l.localField); len(values) > 0 {
		return values
	}
	return []rawbson.Value{rawbson.Null()}
}

// run starts the pipeline for doc, on the documents whose foreignField equals one of values.
func (l *lookup) run(db Database, doc rawbson.Doc, values []rawbson.Value) (_ rawbson.Stream, err error) {
	o := l.options
	o.Scope, err = l.let.bind(o.Scope, doc)
	if err != nil {
		return nil, err
	}
	stages := l.stages
	if l.foreignField != "" {
		at := 0
		if len(stages) > 0 && isSource(nameOf(stages[0])) {
			at = 1
		}
		stages = slices.Insert(slices.Clone(stages), at, matchStage(equalsAny(l.foreignField, values)))
	}
	return l.from.run(db, o, stages...)
}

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

// A unionWith is $unionWith.
type unionWith struct {
	collection string
	pipeline   *Pipeline
}

func compileUnionWith(spec rawbson.Value, o Options) (*unionWith, error) {
	if spec.Type == rawbson.TypeString {
		spec = rawbson.Document(rawbson.Field("coll", spec))
	}
	if spec.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.FailedToParse,
			"the $unionWith stage specification must be an object or string, but found %s", spec.Type)
	}
	err := param.Check("$unionWith", spec.Doc(),
		param.Optional("coll", rawbson.TypeString), param.Optional("pipeline"))
	if err != nil {
		return nil, err
	}
	stages, err := subPipeline("$unionWith", spec.Doc().Get("pipeline"), mongoerr.UnionWithStageNotAllowed)
	if err != nil {
		return nil, err
	}
	from, err := o.foreign("$unionWith", spec.Doc().Get("coll"), stages)
	if err != nil {
		return nil, err
	}
	o.nesting++
	u := unionWith{collection: from.Collection}
	u.pipeline, err = compile(slices.Concat(from.View, stages), o)
	if err != nil {
		return nil, err
	}
	return &u, u.pipeline.checkCollection(u.collection)
}

func (u *unionWith) open(db Database, in rawbson.Stream) rawbson.Stream {
	other := lazyStream(in, func() (rawbson.Stream, error) { return u.pipeline.Run(db, u.collection) })
	current := in
	return funcStream{close: other.Close, next: func() (rawbson.Doc, error) {
		doc, err := current.Next()
		if doc == nil && err == nil {
			current = other
			u.pipeline.options.Scope.Meta().Clear()
			return other.Next()
		}
		return doc, err
	}}
}
