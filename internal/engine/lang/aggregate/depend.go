package aggregate

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/project"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

// Needs says how little of the documents of a [Scan] will do, so that an index may answer it alone.
type Needs struct {
	// Fields, unless it is nil, has all the paths whose values will be read.
	Fields []string
	// Unordered says that the result does not depend on the order of the documents.
	Unordered bool
	// GroupBy, if set, is a path. For each value there only the first document is needed, or if
	// Last is set the last. Null and a missing field are one value.
	GroupBy string
	Last    bool
	// Sample, if not 0, says that so many documents are enough, if they are picked at random.
	Sample int64
}

// needs works out what the operators after the scan read of it, or returns nil for all. It comes before fuse.
func (p *Pipeline) needs() *Needs {
	if s, ok := first[*sample](p.operators); ok && p.scan == (Scan{}) {
		return &Needs{Sample: s.size}
	}
	var needs Needs
	ordered := p.scan.Skip > 0 || p.scan.Limit > 0
	if g, ok := first[*grouping](p.operators); ok && !ordered {
		needs.GroupBy, needs.Last = g.byEnds(p.scan.Sort != nil)
	}
	paths := []string{}
	note := func(path string) bool {
		paths = append(paths, path)
		return true
	}
	for i, op := range p.operators {
		stage := p.stages[p.folded+i]
		known, last := noteInputs(op, stage, note)
		if known && last {
			needs.Fields, needs.Unordered = paths, !ordered && ignoresOrder(op, stage)
		}
		if !known || last {
			break
		}
		ordered = ordered || isWindow(op)
	}
	if needs.Fields == nil && needs.GroupBy == "" {
		return nil
	}
	return &needs
}

// noteInputs gives note the paths that a stage reads. It reports whether those are all,
// and whether nothing else of its input is left in its output.
func noteInputs(op operator, stage rawbson.Doc, note func(path string) bool) (known, last bool) {
	switch op := op.(type) {
	case skip, limit:
		return true, false
	case *count:
		return true, true
	case *match:
		return op.filter.Condition().ReadsPaths(note), false
	case *sorting:
		return !slices.ContainsFunc(op.by.Fields(), func(f query.SortField) bool { return !note(f.Path) }), false
	}
	switch spec := stage.First().Value; nameOf(stage) {
	case "$group", "$sortByCount", "$bucket", "$replaceRoot", "$replaceWith":
		return expr.ReadsPaths(spec, note), true
	case "$set", "$addFields", "$unset":
		return expr.ReadsPaths(spec, note), false
	case "$project":
		return project.ReadsPaths(op.(reshape).Transform, spec.Doc(), note), true
	}
	return false, false
}

// ignoresOrder reports whether a stage gives the same documents for its input in any order.
func ignoresOrder(op operator, stage rawbson.Doc) bool {
	if g, ok := op.(*grouping); ok {
		return g.usesOnly("$sum", "$count", "$avg", "$min", "$max", "$addToSet", "$stdDevPop", "$stdDevSamp")
	}
	return is[*count](op) || nameOf(stage) == "$sortByCount"
}

func (g *grouping) usesOnly(accumulators ...string) bool {
	return !slices.ContainsFunc(g.outputs, func(o output) bool { return !slices.Contains(accumulators, o.operator) })
}

// byEnds returns the path that g groups by, if the first document of each group is enough, or the last.
func (g *grouping) byEnds(sorted bool) (path string, last bool) {
	path, ok := expr.FieldPath(g.key.parts[0])
	switch {
	case !ok || g.key.names != nil:
	case len(g.outputs) == 0, sorted && g.usesOnly("$first"):
		return path, false
	case sorted && g.usesOnly("$last"):
		return path, true
	}
	return "", false
}
