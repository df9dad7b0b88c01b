package command

import (
	"slices"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/aggregate"
	"github.com/dozen/dozen/internal/engine/plan"
	"github.com/dozen/dozen/internal/engine/storage"
)

// explain describes how a command would find its documents. It never writes.
func explain(c *call) error {
	body, verbosity := c.doc("explain"), c.text("verbosity")
	c.oneOf("verbosity", "", "queryPlanner", "executionStats", "allPlansExecution")
	if c.err != nil {
		return c.err
	}
	c.conn.mu.Lock() // currentOp may be reading the body.
	c.Body = body
	c.conn.mu.Unlock()
	cmd, err := c.identify()
	if err == nil {
		err = c.parseCommon(cmd)
	}
	if err != nil {
		return err
	}
	c.check.Reset(c.ctx, c.deadline(c.timeLimit))
	if cmd.name == "aggregate" {
		return explainAggregation(c, verbosity != "queryPlanner")
	}
	return explainSelection(c, verbosity != "queryPlanner")
}

func explainSelection(c *call, run bool) error {
	s := c.explainedSelection()
	scope, err := c.compile(&s)
	if err != nil {
		return err
	}
	if s.view != nil {
		return s.view.explain(run)
	}
	if c.name == "find" {
		if _, err := c.compileShaper(&s, scope); err != nil {
			return err
		}
	}
	ns := c.namespace()
	return c.reading(func(tx *storage.Tx) error {
		p, err := c.planRead(tx, ns, s.Query)
		tallied := c.name == "count" && s.takesAll()
		if err == nil && run && !tallied {
			err = drain(p.Run())
		}
		if err != nil {
			return err
		}
		c.reply.String("explainVersion", "1")
		c.reply.Elements(c.describe(ns, s.filter, p, run, c.consumer(tallied)))
		c.reply.Document("command", c.Body)
		return nil
	})
}

func (c *call) explainedSelection() (s selection) {
	switch c.name {
	case "find":
		return c.findSelection()
	case "count":
		return c.countSelection()
	case "distinct":
		return c.distinctSelection()
	case "findAndModify":
		return c.findModifySelection()
	case "update":
		return c.parseUpdate(c.onlyStatement("updates")).selection
	case "delete":
		return c.parseDelete(c.onlyStatement("deletes"))
	}
	c.fail(mongoerr.IllegalOperation, "Cannot explain cmd: %s", c.name)
	return s
}

func (a *args) onlyStatement(field string) rawbson.Doc {
	statements := a.docs(field)
	if len(statements) != 1 {
		a.fail(mongoerr.InvalidLength, "explained write batches must be of size 1")
		return nil
	}
	return statements[0]
}

func drain(docs rawbson.Stream) error {
	return rawbson.ForEach(docs, func(rawbson.Doc) error { return nil })
}

// A consumer is the stage that takes a plan's documents, for a command that does not return them.
type consumer struct {
	stage   string // "" if there is none
	counter string // the name of the number that it took; "" if it does without the plan
}

func (c *call) consumer(tallied bool) consumer {
	switch {
	case tallied:
		return consumer{stage: "RECORD_STORE_FAST_COUNT"}
	case c.name == "count":
		return consumer{"COUNT", "nCounted"}
	case c.name == "update":
		return consumer{"UPDATE", "nMatched"}
	case c.name == "delete":
		return consumer{"DELETE", "nWouldDelete"}
	}
	return consumer{}
}

func (top consumer) stages(p *plan.Plan, ran bool) rawbson.Doc {
	if top.stage == "" {
		return p.Stages(ran)
	}
	var b rawbson.Builder
	b.String("stage", top.stage)
	if top.counter == "" {
		return b.Doc()
	}
	if ran {
		b.Int(top.counter, p.Returned())
	}
	b.Document("inputStage", p.Stages(ran))
	return b.Doc()
}

// describe returns the fields queryPlanner and, for a plan that has run, executionStats.
func (c *call) describe(ns storage.Namespace, filter rawbson.Doc, p *plan.Plan, ran bool, top consumer) rawbson.Doc {
	var b rawbson.Builder
	b.StartDoc("queryPlanner")
	b.String("namespace", ns.String())
	b.Document("parsedQuery", filter)
	b.Value("collation", p.Collation().Value())
	b.Document("winningPlan", top.stages(p, false))
	b.Value("rejectedPlans", rawbson.ArrayOf(p.Rejected()...))
	b.End()
	if ran {
		keys, docs := p.Examined()
		b.StartDoc("executionStats")
		b.Bool("executionSuccess", true)
		b.Int("nReturned", p.Returned())
		b.Int("executionTimeMillis", time.Since(c.began).Milliseconds())
		b.Int("totalKeysExamined", keys)
		b.Int("totalDocsExamined", docs)
		b.Int("trialKeysExamined", p.TrialKeys())
		b.Document("executionStages", top.stages(p, true))
		b.End()
	}
	return b.Doc()
}

// An observer is a database that notes what a pipeline reads, and writes nothing.
type observer struct {
	*aggregation
	run     bool
	leading *plan.Plan
	others  map[string]*reads // by collection
}

// reads sums up the scans of one collection by $lookup and its like.
type reads struct {
	keys, docs, collectionScans int64
	indexes                     []string
}

func (o *observer) Scan(collection string, s aggregate.Scan) (rawbson.Stream, error) {
	p, err := o.plan(collection, s)
	if err != nil {
		return nil, err
	}
	if s.Leading {
		o.leading = p
	}
	switch {
	case !o.run:
		return rawbson.StreamOf(), nil
	case s.Leading:
		return p.Run(), nil
	}
	if o.others[collection] == nil {
		o.others[collection] = &reads{}
	}
	return &observed{p.Run(), p, o.others[collection]}, nil
}

type observed struct {
	rawbson.Stream
	plan *plan.Plan
	sum  *reads
}

func (o *observed) Close() error {
	if p, sum := o.plan, o.sum; p != nil {
		keys, docs := p.Examined()
		indexes, scans := p.Indexes()
		o.plan = nil
		sum.keys += keys
		sum.docs += docs
		sum.indexes = slices.Compact(slices.Sorted(slices.Values(append(sum.indexes, indexes...))))
		if scans {
			sum.collectionScans++
		}
	}
	return o.Stream.Close()
}

func (*observer) Replace(_, _ string, _ rawbson.Doc, docs rawbson.Stream) error { return drain(docs) }

func (*observer) Merge(_, _ string, _ []string) (aggregate.Merger, error) { return discarder{}, nil }

type discarder struct{}

func (discarder) Upsert(rawbson.Doc, aggregate.Decision) error { return nil }
func (discarder) Insert(rawbson.Doc) error                     { return nil }
func (discarder) Sparse() bool                                 { return false }
func (discarder) Close() error                                 { return nil }

func explainAggregation(c *call, run bool) error {
	g, err := c.parseAggregation()
	if err != nil {
		return err
	}
	return g.explain(run)
}

func (g *aggregation) explain(run bool) error {
	return g.reading(func(tx *storage.Tx) error {
		g.tx = tx
		o := &observer{aggregation: g, run: run, others: map[string]*reads{}}
		docs, err := g.pipeline.Run(o, g.ns.Collection)
		if err != nil {
			return err
		}
		if err := drain(docs); err != nil {
			return err
		}
		g.reply.String("explainVersion", "1")
		o.write(&g.reply)
		g.reply.Document("command", g.Body)
		return nil
	})
}

func (o *observer) write(b *rawbson.Builder) {
	var cursor rawbson.Doc
	if o.leading != nil {
		var filter rawbson.Doc
		if first := o.stages.First().Doc().First(); string(first.Name) == "$match" {
			filter = first.Doc()
		}
		cursor = o.describe(o.ns, filter, o.leading, o.run, consumer{})
	}
	rest := o.pipeline.Rest()
	if len(rest) == 0 {
		b.Elements(cursor)
		return
	}
	b.StartArray("stages")
	if cursor != nil {
		b.Document("", rawbson.Field("$cursor", rawbson.Document(cursor)))
	}
	for _, stage := range rest {
		b.StartDoc("")
		b.Elements(stage)
		spec := stage.First()
		if spec.Type == rawbson.TypeDocument && spec.Doc().Get("from").Type == rawbson.TypeString {
			o.others[spec.Doc().Get("from").Text()].write(b)
		}
		b.End()
	}
	b.End()
}

func (r *reads) write(b *rawbson.Builder) {
	if r == nil {
		return
	}
	b.Int64("totalDocsExamined", r.docs)
	b.Int64("totalKeysExamined", r.keys)
	b.Int64("collectionScans", r.collectionScans)
	addStrings(b, "indexesUsed", r.indexes...)
}
