package aggregate

import (
	"cmp"
	"errors"
	"iter"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/project"
)

// A facets is $facet.
type facets struct {
	names     []string
	pipelines [][]operator
	options   Options
}

func compileFacet(spec rawbson.Value, o Options) (*facets, error) {
	if spec.Type != rawbson.TypeDocument || spec.Doc().IsEmpty() {
		return nil, mongoerr.New(mongoerr.FacetNotObject,
			"the $facet specification must be a non-empty object, but found: $facet: %s", spec)
	}
	if spec.Doc().Len() > maxStages {
		return nil, mongoerr.New(mongoerr.PipelineTooLong, "a $facet may have no more than %d pipelines", maxStages)
	}
	o.facets = min(max(o.facets, 1)*spec.Doc().Len(), maxStages)
	f := &facets{options: o}
	for name, pipeline := range spec.Doc().All() {
		stages, err := facetStages(string(name), pipeline)
		if err != nil {
			return nil, err
		}
		p, err := compileStages(stages, o)
		if err != nil {
			return nil, err
		}
		if len(p.operators) > 0 && searchesText(p.operators[0]) {
			return nil, mongoerr.New(mongoerr.MetadataUnavailable, "$text is not allowed in a $facet")
		}
		f.names = append(f.names, string(name))
		f.pipelines = append(f.pipelines, fuse(p.operators))
	}
	return f, nil
}

func facetStages(name string, pipeline rawbson.Value) ([]rawbson.Doc, error) {
	if err := expr.CheckFieldName(name); err != nil {
		return nil, err
	}
	if pipeline.Type != rawbson.TypeArray {
		return nil, mongoerr.New(mongoerr.FacetPipelineNotArray,
			"arguments to $facet must be arrays, %s is type %s", name, pipeline.Type)
	}
	for index, stage := range pipeline.Doc().All() {
		if stage.Type != rawbson.TypeDocument {
			return nil, mongoerr.New(mongoerr.FacetStageNotObject, "elements of arrays in $facet spec must be "+
				"non-empty objects, %s argument contained an element of type %s: %s: %s",
				name, stage.Type, index, stage)
		}
		inner := nameOf(stage.Doc())
		if isSource(inner) || isSink(inner) || inner == "$facet" || inner == geoNearStage {
			return nil, mongoerr.New(mongoerr.FacetStageNotAllowed,
				"%s is not allowed to be used within a $facet stage", inner)
		}
	}
	return splitStages(pipeline.Doc())
}

func (f *facets) open(db Database, in rawbson.Stream) rawbson.Stream {
	return lazyStream(in, func() (rawbson.Stream, error) {
		t := &tee{results: make([]rawbson.Builder, len(f.pipelines)), options: f.options}
		if err := t.run(db, in, f.pipelines); err != nil {
			return nil, err
		}
		var b rawbson.Builder
		for i, name := range f.names {
			b.Value(name, rawbson.Array(t.results[i].Doc()))
		}
		doc, err := project.CheckLimits(b.Doc())
		return rawbson.StreamOf(doc), err
	})
}

// A tee feeds one input to several pipelines, without keeping any of it. Each
// pipeline is a coroutine that pauses whenever it wants the next document.
type tee struct {
	current rawbson.Doc // nil after the last
	meta    []byte      // its metadata, which a pipeline may change
	results []rawbson.Builder
	size    int // of the results
	options Options
	err     error // the first of any pipeline
}

func (t *tee) run(db Database, in rawbson.Stream, pipelines [][]operator) error {
	var paused []func() (struct{}, bool)
	for i, operators := range pipelines {
		resume, stop := iter.Pull(t.branch(db, operators, &t.results[i]))
		defer stop()
		paused = append(paused, resume)
	}
	for {
		paused = slices.DeleteFunc(paused, func(resume func() (struct{}, bool)) bool {
			_, alive := resume()
			return !alive
		})
		if len(paused) == 0 || t.err != nil {
			return t.err
		}
		var err error
		meta := t.options.Scope.Meta()
		meta.Restore(t.meta) // The stage before may have more documents to make of the last.
		t.current, err = in.Next()
		if err != nil {
			return err
		}
		t.meta = meta.Append(t.meta[:0])
	}
}

var errAbandoned = errors.New("another part of the $facet failed")

// branch returns the coroutine that runs one pipeline into result.
func (t *tee) branch(db Database, operators []operator, result *rawbson.Builder) iter.Seq[struct{}] {
	return func(pause func(struct{}) bool) {
		in := funcStream{close: closeNothing, next: func() (rawbson.Doc, error) {
			if !pause(struct{}{}) {
				return nil, errAbandoned
			}
			t.options.Scope.Meta().Restore(t.meta)
			return t.current, nil
		}}
		result.ResetArray()
		err := rawbson.ForEach(t.options.openAll(operators, db, in), func(doc rawbson.Doc) error {
			t.size += len(doc)
			if t.size > t.options.memory() {
				return mongoerr.New(mongoerr.ExceededMemoryLimit,
					"document constructed by $facet is %d bytes, which exceeds the limit of %d bytes",
					t.size, t.options.memory())
			}
			result.Document("", doc)
			return nil
		})
		t.err = cmp.Or(t.err, err)
	}
}
