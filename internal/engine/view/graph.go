package view

import (
	"maps"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/collopt"
)

// Check reports whether all the views of a database, by their names, can stand together. None may read itself,
// or a view with another collation, or go beyond the limits. Their pipelines must have been compiled before.
func Check(views map[string]*collopt.Options) error {
	g := graph{views: views, measured: map[string]extent{}}
	for _, name := range slices.Sorted(maps.Keys(views)) {
		if _, err := g.measure(name); err != nil {
			return err
		}
	}
	return nil
}

type graph struct {
	views    map[string]*collopt.Options
	measured map[string]extent
	path     []string // the views that are being measured, each of which reads the next
}

// An extent is the size of a view with all that it reads.
type extent struct {
	depth int
	bytes int // a view counts each time that it is read, as it is compiled each time
}

func (g *graph) measure(name string) (extent, error) {
	if e, known := g.measured[name]; known {
		return e, nil
	}
	if i := slices.Index(g.path, name); i >= 0 {
		return extent{}, mongoerr.New(mongoerr.GraphContainsCycle,
			"View cycle detected: %s => %s", strings.Join(g.path[i:], " => "), name)
	}
	g.path = append(g.path, name)
	options := g.views[name]
	e := extent{depth: 1, bytes: len(options.View.Pipeline)}
	for _, read := range appendReads([]string{options.View.On}, options.View.Pipeline) {
		if g.views[read] == nil {
			continue
		}
		if !g.views[read].Collation.Same(options.Collation) {
			return e, mongoerr.New(mongoerr.OptionNotSupportedOnView,
				"View %s has conflicting collation with view %s", name, read)
		}
		below, err := g.measure(read)
		if err != nil {
			return e, err
		}
		e.depth = max(e.depth, 1+below.depth)
		e.bytes += below.bytes
	}
	g.path = g.path[:len(g.path)-1]
	g.measured[name] = e
	return e, e.check()
}

func (e extent) check() error {
	switch {
	case e.depth > maxDepth:
		return errTooDeep()
	case e.bytes > maxBytes:
		return mongoerr.New(mongoerr.ViewPipelineMaxSizeExceeded,
			"Operation would result in a resolved view pipeline that exceeds the maximum size of %d bytes", maxBytes)
	}
	return nil
}

// appendReads appends the names of the other collections and views that a valid pipeline reads.
func appendReads(names []string, pipeline rawbson.Doc) []string {
	for _, stage := range pipeline.All() {
		switch spec := stage.Doc().First(); string(spec.Name) {
		case "$lookup", "$graphLookup":
			names = appendForeign(names, spec.Doc(), "from")
		case "$unionWith":
			if spec.Type == rawbson.TypeString {
				names = append(names, spec.Text())
			} else {
				names = appendForeign(names, spec.Doc(), "coll")
			}
		case "$facet":
			for _, facet := range spec.Doc().All() {
				names = appendReads(names, facet.Doc())
			}
		}
	}
	return names
}

func appendForeign(names []string, spec rawbson.Doc, field string) []string {
	if name := spec.Get(field).TextOrEmpty(); name != "" {
		names = append(names, name)
	}
	if pipeline := spec.Get("pipeline"); pipeline.Type == rawbson.TypeArray {
		return appendReads(names, pipeline.Doc())
	}
	return names
}
