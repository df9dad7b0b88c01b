package command

import (
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/collopt"
	"github.com/dozen/dozen/internal/engine/lang/aggregate"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/engine/storage"
	"github.com/dozen/dozen/internal/engine/view"
)

// Whatever reads a view is a pipeline: the view's stages, and then the command's own.
// As on mongod, it takes the views as they are now, even in a transaction.

// resolveView returns nil unless name is that of a view in the command's database.
func (c *call) resolveView(name string) (*view.Resolved, error) {
	return view.Resolve(func(name string) *collopt.Options {
		if v := c.store.View(storage.Namespace{DB: c.DB, Collection: name}); v != nil {
			return &v.Options
		}
		return nil
	}, name)
}

// enterView turns g to the collection beneath its view, if it is on one. $collStats is about the view itself.
func (g *aggregation) enterView() error {
	resolved, err := g.resolveView(g.ns.Collection)
	if first := g.stages.First(); resolved == nil || first.IsContainer() && !first.Doc().Get("$collStats").Missing() {
		return err
	}
	g.ns.Collection, g.collation = resolved.Collection, g.collationOption().or(resolved.Collation)
	var all rawbson.Builder
	all.ResetArray()
	for _, stage := range resolved.Stages {
		g.keep(g.checkStableStage(stage))
		all.Document("", stage)
	}
	all.Elements(g.stages)
	g.stages = all.Doc()
	return resolved.CheckCollation(g.collation)
}

// resolveForeign is [aggregate.Options.Resolve].
func (g *aggregation) resolveForeign(name string) (aggregate.Foreign, error) {
	resolved, err := g.resolveView(name)
	if resolved == nil {
		return aggregate.Foreign{Collection: name}, err
	}
	foreign := aggregate.Foreign{Collection: resolved.Collection, View: resolved.Stages}
	return foreign, resolved.CheckCollation(g.collation)
}

// selectFromView returns the pipeline that stands for the selection of a find, a count or a distinct.
func (c *call) selectFromView(ns storage.Namespace, s *selection) (*aggregation, error) {
	if c.name != "find" && c.name != "count" && c.name != "distinct" {
		return nil, storage.ErrIsView(ns) // It is a write that is being explained.
	}
	c.refuseCursorOptions(s)
	c.refuseText(ns, s)
	var stages rawbson.Builder
	stages.ResetArray()
	add := func(name string, v rawbson.Value, wanted bool) {
		if wanted {
			stages.Document("", rawbson.Field(name, v))
		}
	}
	hint, sorted := s.Hint, !s.sort.IsEmpty()
	if !s.sort.Get("$natural").Missing() {
		hint, sorted = rawbson.Document(s.sort), false
	}
	projection := c.doc("projection")
	add("$match", rawbson.Document(s.filter), !s.filter.IsEmpty())
	add("$sort", rawbson.Document(s.sort), sorted)
	add("$skip", rawbson.Int64(s.Skip), s.Skip > 0)
	add("$limit", rawbson.Int64(s.Limit), s.Limit > 0)
	add("$project", rawbson.Document(projection), !projection.IsEmpty())
	return c.newAggregation(ns, stages.Doc(), hint)
}

// refuseText refuses $text in a find or a distinct, for which mongod wants a text index on the view itself.
func (c *call) refuseText(view storage.Namespace, s *selection) {
	if c.name == "count" || s.filter.IsEmpty() {
		return
	}
	// The pipeline reports any other fault of the filter.
	if filter, _ := query.CompileQuery(s.filter, nil); filter.HasText() {
		c.fail(mongoerr.IndexNotFound, "text index required for $text query, and the view %s can have none", view)
	}
}

// refuseCursorOptions refuses the options of find for which a pipeline has no counterpart.
func (a *args) refuseCursorOptions(s *selection) {
	for _, name := range names("min max returnKey showRecordId tailable awaitData noCursorTimeout " +
		"allowPartialResults singleBatch") {
		if !asksNothing(a.get(name)) && (name != "singleBatch" || s.Limit != 1) {
			a.fail(mongoerr.InvalidPipelineOperator, "Option %s not supported in aggregation.", name)
		}
	}
}
