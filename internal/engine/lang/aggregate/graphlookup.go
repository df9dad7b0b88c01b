package aggregate

import (
	"math"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

// A graphLookup is $graphLookup.
type graphLookup struct {
	from                   Foreign
	startWith              expr.Expr
	connectFrom, connectTo string
	as, depthField         []string
	maxDepth               int64
	restriction            rawbson.Doc
	options                Options
}

func compileGraphLookup(spec rawbson.Value, o Options) (*graphLookup, error) {
	if spec.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.FailedToParse,
			"the $graphLookup stage specification must be an object, but found %s", spec.Type)
	}
	if spec.Doc().Get("from").Missing() {
		return nil, mongoerr.New(mongoerr.FailedToParse,
			"missing 'from' option to $graphLookup stage specification: %s", spec)
	}
	g := &graphLookup{maxDepth: math.MaxInt64, restriction: rawbson.Empty(), options: o}
	for name, v := range spec.Doc().All() {
		if err := g.setOption(string(name), v); err != nil {
			return nil, err
		}
	}
	if g.as == nil || g.startWith == nil || g.connectFrom == "" || g.connectTo == "" {
		return nil, mongoerr.New(mongoerr.GraphLookupMissingArgument, "$graphLookup requires 'from', 'as', "+
			"'startWith', 'connectFromField', and 'connectToField' to be specified.")
	}
	return g, nil
}

func (g *graphLookup) setOption(name string, v rawbson.Value) (err error) {
	switch name {
	case "from":
		g.from, err = g.options.foreign("$graphLookup", v, nil)
	case "startWith":
		g.startWith, err = expr.Compile(v, g.options.Scope)
	case "maxDepth":
		err = g.setMaxDepth(v)
	case "restrictSearchWithMatch":
		if v.Type != rawbson.TypeDocument {
			return mongoerr.New(mongoerr.GraphLookupFilterNotObject,
				"restrictSearchWithMatch must be an object, found %s", v.Type)
		}
		g.restriction = v.Doc()
		_, err = query.CompileFilter(g.restriction, g.options.Scope)
	case "as", "depthField", "connectFromField", "connectToField":
		err = g.setPath(name, v)
	default:
		err = mongoerr.New(mongoerr.GraphLookupUnknownArgument, "Unknown argument to $graphLookup: %s", name)
	}
	return err
}

func (g *graphLookup) setMaxDepth(v rawbson.Value) error {
	f, isNumber := v.AsFloat64()
	n, exact := v.AsInt64()
	switch {
	case !isNumber:
		return mongoerr.New(mongoerr.GraphLookupDepthNotNumber, "maxDepth must be numeric, found type: %s", v.Type)
	case f <= -1:
		return mongoerr.New(mongoerr.GraphLookupDepthNegative, "maxDepth requires a nonnegative argument, found: %s", v)
	case !exact:
		return mongoerr.New(mongoerr.GraphLookupDepthNotLong, "maxDepth could not be represented as a long long: %s", v)
	}
	g.maxDepth = n
	return nil
}

func (g *graphLookup) setPath(name string, v rawbson.Value) error {
	if v.Type != rawbson.TypeString {
		return mongoerr.New(mongoerr.GraphLookupArgumentNotString,
			"expected string as argument for %s, found: %s", name, v.Type)
	}
	path, err := expr.SplitPath(v.Text())
	switch name {
	case "as":
		g.as = path
	case "depthField":
		g.depthField = path
	case "connectFromField":
		g.connectFrom = v.Text()
	default:
		g.connectTo = v.Text()
	}
	return err
}

func (g *graphLookup) open(db Database, in rawbson.Stream) rawbson.Stream {
	var out rawbson.Builder
	return rawbson.MapStream(in, func(doc rawbson.Doc) (rawbson.Doc, error) {
		start, err := g.startWith.Eval(doc)
		if err != nil {
			return nil, err
		}
		s := &search{graphLookup: g, visited: map[string]bool{}, asked: map[string]bool{}}
		s.found.ResetArray()
		s.follow(rawbson.Field("start", start), "start")
		for ; len(s.frontier) > 0 && s.depth <= g.maxDepth; s.depth++ {
			if err := s.step(db); err != nil {
				return nil, err
			}
		}
		return withField(&out, doc, g.as, rawbson.Array(s.found.Doc()))
	})
}

// A search is the breadth-first search for one document.
type search struct {
	*graphLookup
	depth          int64
	frontier       []rawbson.Value
	visited, asked map[string]bool // the keys of _ids, and of values that have been in the frontier
	size           int             // of the two maps
	found, scratch rawbson.Builder
}

// isNew adds v to set, and reports whether it was absent.
func (s *search) isNew(set map[string]bool, v rawbson.Value) bool {
	const perEntry = 64
	key := sortkey.Append(nil, v)
	if set[string(key)] {
		return false
	}
	set[string(key)] = true
	s.size += perEntry + len(key)
	return true
}

// follow adds the values at path in doc to the frontier.
func (s *search) follow(doc rawbson.Doc, path string) {
	query.Values(doc, path, func(v rawbson.Value) {
		if s.isNew(s.asked, s.options.Scope.Collation().Comparable(v)) {
			s.frontier = append(s.frontier, v.Clone())
		}
	})
}

func (s *search) step(db Database) error {
	// On mongod, unlike in $lookup, a regular expression joins the text that it
	// matches, and null does not join a missing field.
	connected := condition(s.connectTo, "$in", rawbson.ArrayOf(s.frontier...))
	present := condition(s.connectTo, "$exists", rawbson.Bool(true))
	conditions := rawbson.ArrayOf(rawbson.Document(connected), rawbson.Document(present),
		rawbson.Document(s.restriction))
	s.frontier = nil
	docs, err := s.from.run(db, s.options, matchStage(rawbson.Field("$and", conditions)))
	if err != nil {
		return err
	}
	return rawbson.ForEach(docs, s.visit)
}

func (s *search) visit(doc rawbson.Doc) (err error) {
	if !s.isNew(s.visited, doc.Get("_id")) {
		return nil
	}
	s.follow(doc, s.connectFrom)
	if s.depthField != nil {
		doc, err = withField(&s.scratch, doc, s.depthField, rawbson.Int64(s.depth))
		if err != nil {
			return err
		}
	}
	if s.size+s.found.Size()+len(doc) > s.options.memory() {
		return mongoerr.New(mongoerr.GraphLookupTooLarge, "$graphLookup reached maximum memory consumption")
	}
	s.found.Document("", doc)
	return nil
}
