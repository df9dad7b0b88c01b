// Package aggregate compiles and runs aggregation pipelines.
//
// Each stage is a stream that pulls from the one before it. The stages at the
// head that an index can serve are handed to the [Database] as one [Scan]. A
// stage that must see all its input first keeps within a memory limit, past which
// it spills to disk or fails.
package aggregate

import (
	"cmp"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

// MongoDB's limits on the shape of a pipeline, and on the memory of one stage.
const (
	maxStages          = 1000
	maxNesting         = 20
	defaultMemoryLimit = query.SortMemory
)

// Options are what a command gives its stages.
type Options struct {
	Scope        *expr.Scope
	AllowDiskUse bool
	SpillDir     string // "" is the system's temporary directory
	// Resolve says what $lookup and its like read under a name. If it is nil, there are no views.
	Resolve func(name string) (Foreign, error)

	memoryLimit int  // of one stage; 0 is the default
	nesting     int  // how many pipelines are around this one
	facets      int  // how many pipelines run side by side with this one, itself included
	held        *int // see [metered]
}

func (o Options) memory() int { return cmp.Or(o.memoryLimit, defaultMemoryLimit) }

// spillAt returns how much a sort or a group may hold. The pipelines of a wide
// $facet run together, so they share what four of them could have.
func (o Options) spillAt() int { return o.memory() / max(1, (o.facets+3)/4) }

// A Pipeline is a compiled pipeline, for one run at a time.
type Pipeline struct {
	options   Options
	stages    []rawbson.Doc
	folded    int // how many of the stages are part of scan
	scan      Scan
	reads     *Needs // of scan
	source    source // in place of scan, if not nil
	operators []operator
	sink      sink // or nil
}

// Compile compiles an array of stages, of which it keeps no bytes.
func Compile(pipeline rawbson.Doc, o Options) (*Pipeline, error) {
	stages, err := splitStages(pipeline.Clone())
	if err != nil {
		return nil, err
	}
	o.held = new(int)
	p, err := compile(stages, o)
	if err != nil {
		return nil, err
	}
	p.scan.Leading = true
	return p, nil
}

// compile compiles stages, and folds those at the head into the scan.
func compile(stages []rawbson.Doc, o Options) (*Pipeline, error) {
	p, err := compileStages(stages, o)
	if err != nil {
		return nil, err
	}
	if p.source == nil {
		p.foldIntoScan()
		p.reads = p.needs()
	}
	p.operators = fuse(p.operators)
	return p, nil
}

// compileStages compiles stages, in the order in which they are to run.
func compileStages(stages []rawbson.Doc, o Options) (*Pipeline, error) {
	if o.nesting > maxNesting {
		return nil, mongoerr.New(mongoerr.MaxSubPipelineDepthExceeded,
			"Maximum number of nested sub-pipelines exceeded. Limit is %d", maxNesting)
	}
	p := &Pipeline{options: o, stages: stages}
	for i, stage := range stages {
		name := nameOf(stage)
		switch {
		case (isSource(name) || name == changeStreamStage) && i > 0:
			return nil, errNotFirst(name)
		case name == splitEventStage:
			return nil, mongoerr.New(mongoerr.IllegalOperation, "%s can only be used in a $changeStream pipeline", name)
		case isSink(name) && i < len(stages)-1:
			return nil, mongoerr.New(mongoerr.StageNotLast, "%s can only be the final stage in the pipeline", name)
		}
		if err := cmp.Or(o.Scope.Checker().Check(), p.add(name, stage.First().Value, o)); err != nil {
			return nil, err
		}
	}
	if err := p.checkText(); err != nil {
		return nil, err
	}
	p.forgetMeta()
	return p, cmp.Or(p.checkGeoNear(), p.pushDown())
}

func errNotFirst(name string) error {
	return mongoerr.New(mongoerr.StageNotFirst, "%s is only valid as the first stage in a pipeline", name)
}

// Writes reports whether the pipeline ends in $out or $merge.
func (p *Pipeline) Writes() bool { return p.sink != nil }

// Rest returns the stages that are not part of the leading [Scan].
func (p *Pipeline) Rest() []rawbson.Doc { return p.stages[p.folded:] }

// Run starts the pipeline on a collection, or on none if that is "". A pipeline
// that writes has finished when Run returns, and its stream is empty.
func (p *Pipeline) Run(db Database, collection string) (rawbson.Stream, error) {
	if err := p.checkCollection(collection); err != nil {
		return nil, err
	}
	in, operators, err := p.start(db, collection)
	if err != nil {
		return nil, err
	}
	out := p.options.openAll(operators, db, in)
	if p.sink == nil {
		return out, nil
	}
	if err := cmp.Or(p.sink(db, out), out.Close()); err != nil {
		return nil, err
	}
	return rawbson.StreamOf(), nil
}

func startsWithDocuments(stages []rawbson.Doc) bool {
	return len(stages) > 0 && nameOf(stages[0]) == "$documents"
}

func (p *Pipeline) checkCollection(collection string) error {
	switch standsAlone := startsWithDocuments(p.stages); {
	case standsAlone == (collection == ""):
		return nil
	case standsAlone:
		return mongoerr.New(mongoerr.InvalidNamespace,
			"'$documents' can only be run with database or cluster-level aggregation {aggregate: 1}")
	case len(p.stages) == 0:
		return mongoerr.New(mongoerr.InvalidNamespace, "{aggregate: 1} is not valid for an empty pipeline.")
	}
	return mongoerr.New(mongoerr.InvalidNamespace,
		"{aggregate: 1} is not valid for '%s'; a collection is required.", nameOf(p.stages[0]))
}

// start returns the pipeline's first documents, and the operators that they have yet to pass.
func (p *Pipeline) start(db Database, collection string) (rawbson.Stream, []operator, error) {
	if p.source != nil {
		in, err := p.source(db, collection)
		return in, p.operators, err
	}
	c, counts := first[*count](p.operators)
	if counts && p.scan == (Scan{Leading: p.scan.Leading}) {
		n, err := db.Count(collection)
		return c.result(n), p.operators[1:], err
	}
	scan := p.scan
	scan.CountOnly, scan.Scope, scan.Needs = counts, p.options.Scope, p.reads
	if g, ok := first[*geoNear](p.operators); ok {
		var err error
		if scan.Filter, err = g.filter(); err != nil {
			return nil, nil, err
		}
	}
	in, err := db.Scan(collection, scan)
	if counts && err == nil { // Nothing comes between them, so the scan can count in bulk.
		return c.open(db, in), p.operators[1:], nil
	}
	return in, p.operators, err
}

// A Database is what a pipeline reads, all from one snapshot, and writes to.
type Database interface {
	// Scan reads a collection, through an index if one helps. A missing collection is empty.
	Scan(collection string, s Scan) (rawbson.Stream, error)
	// Count returns the number of documents in a collection without reading them.
	Count(collection string) (int64, error)
	// Indexed reports whether an index can find the documents of a collection by the value at path.
	Indexed(collection, path string) bool
	// Stats returns the one document of {$collStats: spec}.
	Stats(collection string, spec rawbson.Doc) (rawbson.Doc, error)
	// IndexStats returns the documents of $indexStats.
	IndexStats(collection string) []rawbson.Doc
	// Replace atomically makes docs the contents of a collection. An empty db is the current one.
	// Unless timeSeries is nil, the collection is to be a time series with those options.
	Replace(db, collection string, timeSeries rawbson.Doc, docs rawbson.Stream) error
	// Merge prepares to write to a collection, which must have a unique index on the given fields.
	Merge(db, collection string, on []string) (Merger, error)
}

// A Scan is the work at the head of a pipeline that indexes can help with. Its
// parts apply in the order below; one that is nil or 0 is absent.
type Scan struct {
	Filter      *query.Filter
	Sort        *query.Sort
	Skip, Limit int64
	// Scope says what metadata of the documents is wanted.
	Scope *expr.Scope
	// CountOnly says that the documents will not be read, so empty ones may stand for them.
	CountOnly bool
	// Needs, unless it is nil, says that less than all the documents in their order will do.
	Needs *Needs
	// Leading marks the top pipeline's own scan, to which the command's hint and explain apply.
	Leading bool
}

// A Decision returns the document to put in place of a stored one, and the delta of that update, if it has one.
type Decision func(stored rawbson.Doc) (doc, delta rawbson.Doc, err error)

// A Merger writes the results of $merge.
type Merger interface {
	// Upsert calls decide with the stored document that matches filter, or with nil.
	// Unless decide returns nil, it stores the result in that document's place under
	// the _id rules. Each call is atomic.
	Upsert(filter rawbson.Doc, decide Decision) error
	// Insert stores doc, unless a unique index has its key.
	Insert(doc rawbson.Doc) error
	// Sparse reports whether the unique index leaves out documents that lack its fields.
	Sparse() bool
	Close() error
}
