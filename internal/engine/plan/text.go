package plan

import (
	"cmp"
	"errors"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/engine/lang/text"
	"github.com/dozen/dozen/internal/engine/storage"
)

// textRoute returns the route of a query with $text, or nil if that decides nothing.
func (p *Plan) textRoute(conditions []query.Condition) (route, error) {
	i := slices.IndexFunc(p.collection.Indexes, func(ix *storage.Index) bool { return ix.Text() != nil })
	if i < 0 {
		return nil, errNoTextIndex()
	}
	ix := p.collection.Indexes[i]
	matcher, err := p.Filter.SearchIn(ix.Text().Spec)
	switch {
	case err != nil:
		return nil, err
	case p.Filter.HasNear():
		return nil, mongoerr.New(mongoerr.BadValue, "text and geoNear not allowed in same query")
	case !p.Hint.Missing(), p.HasMinMax():
		return nil, mongoerr.New(mongoerr.BadValue, "$text allows no hint, min, max or $natural sort order")
	case negatesText(p.Filter.Condition()):
		return nil, mongoerr.New(mongoerr.BadValue, "text expression not allowed in nor")
	case !p.Filter.Condition().NeedsText():
		return nil, nil
	case ix.Hidden, p.Scope.IsStrict(): // The Stable API has no text indexes.
		return nil, mongoerr.New(mongoerr.NoQueryExecutionPlans, "need exactly one text index for $text query")
	}
	r, err := p.routeToText(&textSource{matcher: matcher}, ix, conditions)
	if len(r) == 1 && p.Sort != nil {
		by := p.Sort.Fields()
		r[0].sorts = len(by) == 1 && (by[0].Meta == "textScore" || by[0].Meta == "score")
	}
	return r, err
}

func errNoTextIndex() error {
	return mongoerr.New(mongoerr.IndexNotFound, "text index required for $text query")
}

func hasText(c query.Condition) bool { return c.Has(query.OpText) }

func negatesText(c query.Condition) bool {
	return c.Op == query.OpNone && hasText(c) || slices.ContainsFunc(c.Children, negatesText)
}

// routeToText returns a route for conditions of which one is $text, or an $or that holds it.
// The search comes first, so that each document that it finds has its score.
func (p *Plan) routeToText(s *textSource, ix *storage.Index, conditions []query.Condition) (route, error) {
	c := conditions[slices.IndexFunc(conditions, hasText)]
	if c.Op == query.OpText {
		return p.search(s, ix, conditions)
	}
	i := slices.IndexFunc(c.Children, hasText)
	r, err := p.routeToText(s, ix, conjuncts(nil, c.Children[i]))
	if err != nil {
		return nil, err
	}
	for _, branch := range slices.Concat(c.Children[:i], c.Children[i+1:]) {
		more, err := p.routeOfBranches([]query.Condition{branch}, nil, false)
		if more == nil {
			return nil, cmp.Or(err, mongoerr.New(mongoerr.NoQueryExecutionPlans, "Failed to produce a solution for "+
				"TEXT under OR - other non-TEXT clauses under OR have to be indexed as well."))
		}
		r = append(r, more...)
	}
	return r, nil
}

// search gives s a scan for each term, within what the conditions say of the index's other fields.
func (p *Plan) search(s *textSource, ix *storage.Index, conditions []query.Condition) (route, error) {
	conditions, builder := p.forIndex(ix, conditions, &boundsBuilder{check: p.tx.Checker()})
	term := ix.Text().Term
	shape := &access{index: ix}
	var prefix rawbson.Builder
	for i, f := range ix.Fields {
		b, ok := builder.indexField(conditions, f.Path, false)
		isEquality := func(c query.Condition) bool { return c.Path == f.Path && isOneValue(c) }
		switch equality := slices.IndexFunc(conditions, isEquality); {
		case i < term && (equality < 0 || !ok):
			return nil, errTextIndexUnusable()
		case i < term:
			shape.bounds = append(shape.bounds, b)
			prefix.Value(f.Path, oneValueOf(conditions[equality]))
		case i == term:
			shape.bounds = append(shape.bounds, only(rawbson.String("")))
		case ok && f.Plugin == "" && !f.Positional():
			shape.narrow(i, b)
		}
	}
	if ix.Partial != nil && !implies(conditions, ix.Condition) {
		return nil, errTextIndexUnusable()
	}
	s.prefix = prefix.Doc()
	for _, t := range s.matcher.IndexTerms() {
		scan := &access{index: ix, bounds: slices.Clone(shape.bounds), later: shape.later}
		scan.bounds[term] = only(rawbson.String(t))
		s.scans = append(s.scans, scan)
	}
	return route{{index: ix, source: s}}, nil
}

func isOneValue(c query.Condition) bool {
	return c.Op == query.OpEq ||
		c.Op == query.OpIn && c.Value.Doc().Len() == 1 && c.Value.Doc().First().Type != rawbson.TypeRegex
}

func oneValueOf(c query.Condition) rawbson.Value {
	if c.Op == query.OpIn {
		return c.Value.Doc().First().Value
	}
	return c.Value
}

func errTextIndexUnusable() error {
	return mongoerr.New(mongoerr.NoQueryExecutionPlans, "failed to use text index to satisfy $text query "+
		"(if text index is compound, are equality predicates given for all prefix fields?)")
}

// A textSource finds the documents that match a $text.
type textSource struct {
	matcher *text.Matcher
	prefix  rawbson.Doc // the values of the fields before the term
	scans   []*access   // one for each term
}

func (s *textSource) answers() query.Op { return query.OpText }

func (s *textSource) open(p *Plan, a *access) entries {
	var found hits = &termHits{plan: p, access: a, pending: s.scans}
	switch {
	case len(s.scans) < 2: // Those of one term are distinct, and in the order of their scores.
	case !p.meta.Wants(expr.TextScore):
		found = &distinctHits{hits: found, plan: p}
	case a.sorts:
		found = &bestHits{sortedHits{in: &summedHits{sortedHits: sortedHits{in: found, plan: p}}, plan: p}}
	default:
		found = &summedHits{sortedHits: sortedHits{in: found, plan: p}}
	}
	return &textEntries{hits: found, plan: p, matcher: s.matcher, docs: p.tx.Fetcher(p.collection)}
}

// textEntries are the hits that pass the phrases, negations and sensitivities of the search.
type textEntries struct {
	hits
	plan    *Plan
	matcher *text.Matcher
	docs    storage.Fetcher
	id      []byte
	doc     rawbson.Doc // nil unless it had to be read
}

func (t *textEntries) next() (bool, error) {
	for {
		h, err := t.hit()
		if h.id == nil || err != nil {
			return false, err
		}
		t.id = h.id
		matches, err := t.refine()
		if matches && t.plan.meta.Wants(expr.TextScore) {
			t.plan.meta.Set(expr.TextScore, rawbson.Double(h.score))
		}
		if matches || err != nil {
			return err == nil, err
		}
		t.plan.docsExamined++
	}
}

func (t *textEntries) refine() (_ bool, err error) {
	if !t.matcher.Refines() {
		return true, nil
	}
	t.doc, _, err = t.docs.Get(nil, t.id)
	if t.doc == nil || err != nil {
		return true, err // The fetcher knows what it means if there is none.
	}
	return t.matcher.Refine(t.doc)
}

func (t *textEntries) Close() error { return errors.Join(t.docs.Close(), t.hits.Close()) }

func (t *textEntries) ID() ([]byte, error)  { return t.id, nil }
func (t *textEntries) fetched() rawbson.Doc { return t.doc }

func (s *textSource) stages(e explainer, a *access) rawbson.Doc {
	examined := e.count("docsExamined", e.docsExamined)
	var input rawbson.Doc
	switch {
	case len(s.scans) == 0:
		input = e.stage("EOF", 0, nil)
	case len(s.scans) == 1:
		input = e.stage("FETCH", e.docsExamined, e.indexScan(s.scans[0]), examined)
	case e.meta.Wants(expr.TextScore):
		input = e.combined("TEXT_OR", s.scans)
	default:
		input = e.stage("FETCH", e.docsExamined, e.combined("OR", s.scans), examined)
	}
	var b rawbson.Builder
	b.Document("indexPrefix", s.prefix)
	b.String("indexName", a.index.Name)
	b.Document("parsedTextQuery", s.matcher.Explain())
	b.Int("textIndexVersion", int64(a.index.Text().Version()))
	return e.stage("TEXT_MATCH", e.matched, input, b.Doc())
}
