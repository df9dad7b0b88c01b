package command

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/aggregate"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/plan"
	"github.com/dozen/dozen/internal/engine/storage"
)

// An aggregation is a parsed aggregate command, and the database that its pipeline sees.
type aggregation struct {
	*call
	ns        storage.Namespace // what it starts on, beneath any view; its Collection is "" for {aggregate: 1}
	stages    rawbson.Doc       // with those of the view
	pipeline  *aggregate.Pipeline
	hint      rawbson.Value
	collation *collation.Collation // of every collection that the pipeline reads
	noSpill   bool
	tx        *storage.Tx
}

// aggregatedNamespace returns what an aggregate command reads, which has no collection for {aggregate: 1}.
func (c *call) aggregatedNamespace() storage.Namespace {
	first := c.Body.First()
	if !first.IsNumber() {
		return c.namespace()
	}
	if n, _ := first.AsInt64(); n != 1 {
		c.fail(mongoerr.BadValue, "Invalid command format: the 'aggregate' field must specify a collection name or 1")
	}
	return storage.Namespace{DB: c.DB}
}

func (c *call) parseAggregation() (*aggregation, error) {
	ns := c.aggregatedNamespace()
	c.require("pipeline")
	c.keep(c.checkStablePipeline(c.array("pipeline")))
	return c.newAggregation(ns, c.expandServerStage(c.array("pipeline")), c.hint())
}

func (c *call) newAggregation(ns storage.Namespace, stages rawbson.Doc, hint rawbson.Value) (*aggregation, error) {
	g := &aggregation{call: c, ns: ns, stages: stages, hint: hint, noSpill: c.forbidsDiskUse()}
	g.collation = c.collationOption().or(c.defaultCollation(ns))
	c.keep(g.enterView())
	scope, err := c.collatedScope(g.collation)
	if err != nil {
		return nil, err
	}
	options := aggregate.Options{
		Scope: scope, AllowDiskUse: !g.noSpill, SpillDir: c.store.SpillDir(), Resolve: g.resolveForeign,
	}
	g.pipeline, err = aggregate.Compile(g.stages, options)
	return g, err
}

func aggregateCommand(c *call) error {
	size, explaining := c.batchSize(firstBatchSize), c.boolean("explain")
	if !explaining && !c.has("cursor") && c.has("pipeline") {
		c.fail(mongoerr.FailedToParse,
			"The 'cursor' option is required, except for aggregate with the explain argument")
	}
	c.checkStages(c.array("pipeline"))
	if c.err != nil && c.txn != nil {
		return c.err
	}
	if explaining {
		return explainAggregation(c, false)
	}
	if aggregate.WatchesChanges(c.array("pipeline")) {
		if err := c.checkStablePipeline(c.array("pipeline")); err != nil {
			return err
		}
		return c.watch(size)
	}
	g, err := c.parseAggregation()
	if err != nil {
		return err
	}
	if g.pipeline.Writes() && c.readLevel == "linearizable" {
		return mongoerr.New(mongoerr.InvalidOptions,
			"$out and $merge cannot be used with a 'linearizable' read concern")
	}
	if g.pipeline.Writes() {
		size = unlimited // It returns nothing, and must run now.
	}
	cur := c.newCursor(c.aggregatedNamespace())
	if g.ns.Collection == "" {
		cur.ns.Collection = "$cmd.aggregate"
	}
	return g.open(cur, size)
}

// open replies with the first results, and keeps the rest in cur.
func (g *aggregation) open(cur *cursor, size int64) error {
	return g.openCursor(cur, size, func(tx *storage.Tx) (rawbson.Stream, error) {
		cur.source = tx.Collection(cur.ns)
		return g.run(tx)
	})
}

func (g *aggregation) run(tx *storage.Tx) (rawbson.Stream, error) {
	g.tx = tx
	return g.pipeline.Run(g, g.ns.Collection)
}

func (g *aggregation) namespaceOf(db, collection string) storage.Namespace {
	return storage.Namespace{DB: cmp.Or(db, g.DB), Collection: collection}
}

func (g *aggregation) plan(collection string, s aggregate.Scan) (*plan.Plan, error) {
	q := plan.Query{Filter: s.Filter, Sort: s.Sort, Skip: s.Skip, Limit: s.Limit, CountOnly: s.CountOnly}
	q.NoSpill, q.Scope = g.noSpill, s.Scope
	if needs := s.Needs; needs != nil {
		q.Fields, q.Unordered, q.Distinct, q.Pick = needs.Fields, needs.Unordered, needs.GroupBy, plan.PickFirst
		q.Sample = needs.Sample
		if needs.Last {
			q.Pick = plan.PickLast
		}
	}
	if s.Leading {
		q.Hint = g.hint
	}
	return g.planRead(g.tx, g.namespaceOf("", collection), q)
}

func (g *aggregation) Scan(collection string, s aggregate.Scan) (rawbson.Stream, error) {
	p, err := g.plan(collection, s)
	if err != nil {
		return nil, err
	}
	return p.Run(), nil
}

func (g *aggregation) Count(collection string) (int64, error) {
	if g.hint.Missing() || collection != g.ns.Collection {
		return g.countAll(g.tx, g.namespaceOf("", collection))
	}
	// A hinted index must exist, and may leave documents out.
	s := selection{Query: plan.Query{Hint: g.hint}}
	return g.countSelected(g.tx, g.ns, &s)
}

func (g *aggregation) Indexed(collection, path string) bool {
	coll := g.tx.Collection(g.namespaceOf("", collection))
	return coll != nil && slices.ContainsFunc(coll.Indexes, func(ix *storage.Index) bool {
		return ix.Kind == nil && ix.Fields[0].Path == path &&
			!ix.Hidden && ix.Partial == nil && ix.Collation.Same(g.collation)
	})
}

func (g *aggregation) Stats(collection string, spec rawbson.Doc) (rawbson.Doc, error) {
	return g.stageStats(g.tx, g.namespaceOf("", collection), spec)
}

func (g *aggregation) Merge(db, collection string, on []string) (aggregate.Merger, error) {
	ns := g.namespaceOf(db, collection)
	if err := cmp.Or(checkWritable(ns), g.tx.RefuseView(ns), refuseMergeToSeries(g.store.Collection(ns))); err != nil {
		return nil, err
	}
	unique, sparse := identifies(g.store.Collection(ns), on, g.collation)
	if !unique {
		return nil, mongoerr.New(mongoerr.MergeOnNotUnique,
			"Cannot find index to verify that join fields will be unique")
	}
	return &merger{call: g.call, ns: ns, scope: expr.NewScope(&g.check).Collated(g.collation), sparse: sparse}, nil
}

// identifies reports whether a unique index of coll, which may be nil, has exactly
// the given fields and collation, and whether every such index is sparse.
func identifies(coll *storage.Collection, paths []string, order *collation.Collation) (unique, sparse bool) {
	if coll == nil {
		return slices.Equal(paths, []string{idrule.Field}), false
	}
	sparse = true
	for _, ix := range coll.Indexes {
		if ix.Unique && ix.Partial == nil && ix.Kind == nil &&
			len(ix.Fields) == len(paths) && ix.Collation.Same(order) &&
			!slices.ContainsFunc(paths, func(path string) bool { return ix.Key.Get(path).Missing() }) {
			unique, sparse = true, sparse && ix.Sparse
		}
	}
	return unique, sparse
}

// A merger is a writer of the target of a $merge from its first write to its end.
type merger struct {
	*call
	ns     storage.Namespace
	scope  *expr.Scope
	tx     *storage.Tx
	sparse bool
}

func (m *merger) Sparse() bool { return m.sparse }

func (m *merger) Insert(doc rawbson.Doc) error {
	return m.write(func() error { return m.insert(doc) })
}

func (m *merger) Upsert(filter rawbson.Doc, decide aggregate.Decision) error {
	s := selection{Query: plan.Query{Limit: 1}, filter: filter}
	if err := s.compile(m.scope); err != nil {
		return err
	}
	return m.write(func() error { return m.upsert(&s, decide) })
}

func (m *merger) write(statement func() error) (err error) {
	if m.tx == nil {
		if m.tx, err = m.store.Write(&m.check, m.ns); err != nil {
			return err
		}
	}
	if err := m.tx.Refresh(); err != nil {
		return err
	}
	if err := retrying(m.tx, statement); err != nil {
		return err
	}
	return m.tx.Flush()
}

func (m *merger) upsert(s *selection, decide aggregate.Decision) error {
	matched := false
	err := s.change(m.tx, m.ns, func(coll *storage.Collection, old rawbson.Doc) error {
		if err := refuseMergeToSeries(coll); err != nil { // It may have been made since the start.
			return err
		}
		matched = true
		doc, delta, err := decide(old)
		if doc == nil || err != nil {
			return err
		}
		doc, err = idrule.Replace(old.First().Value, doc)
		if err != nil || bytes.Equal(doc, old) {
			return err
		}
		return m.storeUpdate(m.tx, coll, old, doc, delta)
	})
	if matched || err != nil {
		return err
	}
	doc, _, err := decide(nil)
	if doc == nil || err != nil {
		return err
	}
	return m.insert(doc)
}

func (m *merger) insert(doc rawbson.Doc) error {
	_, err := m.insertInto(m.tx, m.ns, fillTimestamps(doc, &m.clock))
	return err
}

func (m *merger) Close() error {
	tx := m.tx
	m.tx = nil
	if tx == nil {
		return nil
	}
	return errors.Join(tx.Commit(), tx.Close())
}
