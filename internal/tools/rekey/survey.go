package rekey

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// A survey searches the plan's database for the ids, and the other databases that are tied to it.
type survey struct {
	*server
	plan    *Plan
	ids     *links.Table
	answers Answers
	// standIns are read in place of collections. One that is named "" is not read at all.
	standIns  map[namespace]string
	unmatched *unmatched // nil unless ids may be added

	fields  []Field // undecided, unless something keeps them from being rewritten
	sources []*searched
	// searches are those of the databases that were searched.
	searches  map[string]links.Search
	documents map[namespace]int64 // how many each collection had
	listing   listing
	named     map[string]bool // the databases that DBRefs in the plan's name
}

// A searched is a collection in which a survey has looked for ids.
type searched struct {
	namespace namespace
	search    *links.Search
	finder    *links.Finder
	specs     []rawbson.Doc
}

func (s *server) newSurvey(plan *Plan, ids *links.Table) *survey {
	return &survey{
		server: s, plan: plan, ids: ids, standIns: map[namespace]string{},
		searches: map[string]links.Search{}, listing: listing{}, named: map[string]bool{},
		documents: map[namespace]int64{},
	}
}

func (s *survey) run(ctx context.Context) error {
	if err := s.searchDatabase(ctx, ""); err != nil {
		return err
	}
	names, err := s.client.ListDatabaseNames(ctx, bson.D{}, options.ListDatabases().SetAuthorizedDatabases(true))
	if err != nil {
		return fmt.Errorf("list the databases: %w", err)
	}
	for _, name := range s.plan.AlsoDatabases {
		if isPlanning := s.plan.Fields == nil; isPlanning && !slices.Contains(names, name) {
			return refusef("--also-db %q: there is no such database, or you may not read it", name)
		}
	}
	slices.Sort(names)
	for _, name := range names {
		tied, err := s.isTied(ctx, name)
		if err == nil && tied {
			err = s.searchDatabase(ctx, name)
		}
		if err != nil {
			return err
		}
	}
	s.gather()
	return nil
}

// gather makes the fields from what the finders have counted so far.
func (s *survey) gather() {
	s.fields = []Field{}
	for _, source := range s.sources {
		for _, t := range source.finder.Found() {
			s.fields = append(s.fields, s.newField(source.search, t, source.specs))
		}
	}
	s.linkReferents()
}

func (s *survey) source(ns namespace) *searched {
	if i := slices.IndexFunc(s.sources, func(source *searched) bool { return source.namespace == ns }); i >= 0 {
		return s.sources[i]
	}
	return nil
}

// counter returns a function that goes on with the search of a collection, in documents written since.
// Its database must have been searched.
func (s *survey) counter(ns namespace) (func(rawbson.Doc) error, error) {
	if source := s.source(ns); source != nil {
		return source.finder.Count, nil
	}
	search := s.searchOf(ns)
	result, err := search.Collection(ns, func(func(rawbson.Doc) error) error { return nil })
	if err != nil {
		return nil, err
	}
	s.sources = append(s.sources, &searched{namespace: ns, search: search, finder: result.Finder})
	return result.Finder.Count, nil
}

func (s *survey) searchOf(ns namespace) *links.Search {
	search := s.searches[ns.Database]
	search.Known = s.answers.namedPlaces(ns)
	if s.unmatched != nil {
		search.Unmatched = s.unmatched.recorder(ns)
	}
	for _, f := range s.plan.Fields {
		if f.namespace() == ns {
			search.Known = append(search.Known, f.place())
		}
	}
	return &search
}

// isTied reports whether another database is to be searched. Unless it was named, that takes reading it.
func (s *survey) isTied(ctx context.Context, database string) (bool, error) {
	isSkipped := slices.ContainsFunc(s.plan.SkipDatabases, func(pattern string) bool {
		matches, _ := path.Match(pattern, database) // The request has been checked.
		return matches
	})
	switch {
	case database == s.home:
		return false, nil
	case slices.Contains(s.plan.AlsoDatabases, database),
		slices.ContainsFunc(s.plan.Fields, func(f Field) bool { return f.Database == database }):
		return true, nil
	case isSkipped || database == "admin" || database == "config" || database == "local":
		return false, nil
	case s.named[database]:
		return true, nil
	}
	list, err := catalog.Collections(ctx, s.database(database))
	for i := 0; err == nil && i < len(list); i++ {
		if isSearchable(list[i]) {
			err = s.findTie(ctx, namespace{Database: database, Collection: list[i].Name})
		}
	}
	switch {
	case errors.Is(err, errTied):
		return true, nil
	case err != nil:
		return false, fmt.Errorf("look for DBRefs in the database %q, which --skip-db would leave out: %w",
			database, err)
	}
	return false, nil
}

func isSearchable(c catalog.Collection) bool { return !catalog.IsInternal(c.Name) && c.Type != "view" }

var errTied = errors.New("a DBRef leads to the plan's database")

// findTie returns errTied if a collection has a DBRef to the plan's database.
func (s *survey) findTie(ctx context.Context, ns namespace) error {
	var walker links.Walker
	tied, marker := false, []byte("$db\x00")
	visit := func(site *links.Site) { tied = tied || string(site.Database) == s.home }
	err := s.scan(ctx, "looking for DBRefs in", ns, func(doc rawbson.Doc) error {
		if bytes.Contains(doc, marker) {
			walker.Walk(doc, visit)
		}
		if tied {
			return errTied
		}
		return nil
	})
	switch {
	case mongoerr.Received(err, mongoerr.Unauthorized):
		s.notef("%q was not searched for DBRefs, because you may not read it", qualifiedName(ns))
		return nil
	case mongoerr.Received(err, mongoerr.QueryPlanKilled): // It was dropped meanwhile.
		return nil
	}
	return err
}

func (s *survey) searchDatabase(ctx context.Context, database string) error {
	if err := s.listing.load(ctx, s.server, database); err != nil {
		return err
	}
	if database != "" {
		other, err := s.readState(ctx, database)
		if err == nil {
			err = other.checkSettled("")
		}
		if err != nil {
			return fmt.Errorf("search the database %q: %w", database, err)
		}
	}
	collections := s.collectionsOf(database)
	s.searches[database] = links.Search{
		IDs: s.ids, Database: s.home, Target: s.plan.Collection,
		Names:         links.NewNames(slices.Concat(collections, s.collectionsOf(""))...),
		KnownAreWhole: s.plan.Version == firstPlanVersion,
	}
	for _, name := range collections {
		if err := s.searchCollection(ctx, namespace{Database: database, Collection: name}); err != nil {
			return err
		}
	}
	return nil
}

// collectionsOf returns the collections of a database, with those that are absent in the middle of a swap.
func (s *survey) collectionsOf(database string) []string {
	names := map[string]bool{}
	for _, c := range s.listing[database] {
		if isSearchable(c) {
			names[c.Name] = true
		}
	}
	for ns := range s.standIns {
		if ns.Database == database {
			names[ns.Collection] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

func (s *survey) searchCollection(ctx context.Context, ns namespace) error {
	source := ns
	if standIn, ok := s.standIns[ns]; ok {
		source.Collection = standIn
	}
	if source.Collection == "" {
		return nil
	}
	search := s.searchOf(ns)
	result, err := search.SharedCollection(ns, func(newVisitor func() func(rawbson.Doc) error) error {
		workers := s.newWorkers(func() worker { return worker{prepare: newVisitor()} })
		return s.scanWith(ctx, "searching", source, workers)
	})
	if err != nil {
		return err
	}
	s.documents[ns] = result.Documents
	s.sources = slices.DeleteFunc(s.sources, func(earlier *searched) bool { return earlier.namespace == ns })
	for _, name := range result.Databases {
		s.named[name] = s.named[name] || ns.Database == ""
	}
	if len(result.Tallies)+len(search.Known) == 0 && ns != s.plan.target() {
		return nil
	}
	specs, err := s.indexes(ctx, source)
	s.sources = append(s.sources, &searched{ns, search, result.Finder, specs})
	return err
}

func (s *survey) newField(search *links.Search, t *links.Tally, specs []rawbson.Doc) Field {
	f := Field{
		Database: t.Database, Collection: t.Collection, Path: t.Path, Form: t.Form, Counts: t.Counts,
		tally: t, isOldIDKey: hasKeepIndex(specs, topName(t.Path)),
	}
	if t.Sibling != "" {
		f.When = map[string]string{t.Sibling: t.Kind}
	}
	named := search.Named(t)
	f.namesOther = named != "" && named != s.plan.Collection
	f.Suggest = !f.isOldIDKey && search.Suggests(t)
	if obstacle := s.plan.obstacle(f); obstacle != "" {
		f.Suggest = false
		f.decide(false, "", obstacle)
	}
	return f
}

// linkReferents ties each DBRef to another collection to that collection's _id. If that _id holds
// none of the ids, the DBRef's match is chance, and it is dropped.
func (s *survey) linkReferents() {
	index := fieldsByPlace(s.fields)
	for i := range s.fields {
		f := &s.fields[i]
		if place, _ := f.place().Referent(); index[place] != nil && f.Rewrite == nil {
			f.Proof, f.Suggest = byReferent, index[place].Suggest
			f.Reason = fmt.Sprintf("it is a DBRef, and does as %q does", index[place])
		}
	}
	s.fields = slices.DeleteFunc(s.fields, func(f Field) bool {
		place, isRef := f.place().Referent()
		return isRef && f.Proof != byReferent && s.listing.has(place.Namespace)
	})
}

// finder returns the finder of the places in a collection that the plan rewrites.
func (s *survey) finder(ns namespace) (*links.Finder, error) {
	source := s.source(ns)
	if source == nil {
		return nil, refusef("the collection %q has been dropped", qualifiedName(ns))
	}
	return source.finder.Select(s.plan.rewritten(ns)), nil
}
