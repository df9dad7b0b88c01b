package audit

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// This file picks, from samples, the collections that each field may refer to.

// A candidate is a collection that holds some of a field's sampled values.
type candidate struct {
	target *collection
	naming links.Naming
	held   uint64 // a bit for each value of the sample that it holds
	byHint bool   // see hint.go
}

func (c candidate) hits() int { return bits.OnesCount64(c.held) }

// A namespace finds the collections of one database by their names.
type namespace struct {
	byName map[string][]*collection // Two files may have one name.
	kinds  links.Names
	nouns  links.NameIndex
	number uint32
}

func (a *auditor) indexNames() {
	clear(a.databases)
	names := map[string][]string{}
	for _, c := range a.collections {
		if a.databases[c.database] == nil {
			a.databases[c.database] = &namespace{byName: map[string][]*collection{}, number: uint32(len(a.databases))}
		}
		c.databaseNumber = a.databases[c.database].number
		byName := a.databases[c.database].byName
		byName[c.name] = append(byName[c.name], c)
		names[c.database] = append(names[c.database], c.name)
	}
	for database, n := range a.databases {
		n.kinds, n.nouns = links.NewNames(names[database]...), links.NewNameIndex(names[database])
	}
}

func (a *auditor) named(database, name string) []*collection {
	if n := a.databases[database]; n != nil {
		return n.byName[name]
	}
	return nil
}

// findCandidates gives each field its candidates, and keeps only the fields that may be references.
func (a *auditor) findCandidates(ctx context.Context) error {
	a.indexNames()
	bar := a.Progress.Items("finding references", "collections", int64(len(a.collections)))
	defer bar.Clear()
	for rest := a.collections; len(rest) > 0; {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		batch, err := a.takeBatch(rest)
		if err != nil {
			return err
		}
		if err := a.findCandidatesIn(batch); err != nil {
			return err
		}
		rest = rest[len(batch):]
		bar.Add(int64(len(batch)))
	}
	a.index.holders = nil
	return nil
}

// takeBatch takes the first collections from the shelf, as many as may be in memory at once.
func (a *auditor) takeBatch(collections []*collection) ([]*collection, error) {
	const mostValues, mostBytes = 150_000, 8 << 20
	values, bytes := 0, 0
	for i, c := range collections {
		if values >= mostValues || bytes >= mostBytes {
			return collections[:i], nil
		}
		size, err := a.shelf.take(c)
		if err != nil {
			return nil, err
		}
		bytes += size
		for _, f := range c.fields.list {
			values += len(f.sample.values)
		}
	}
	return collections, nil
}

func (a *auditor) findCandidatesIn(batch []*collection) error {
	for _, c := range batch {
		if c.fields.overflow {
			c.notes = append(c.notes, "It has too many different fields; only the first "+
				humanize.Comma(maxFields)+" were searched for references.")
		}
		for _, f := range c.fields.list {
			f.traits, f.candidates = traitsOf(f), a.namedCandidates(c, f)
			for _, found := range f.candidates {
				if next := claimOf(c, f, found); compareClaims(next, f.bestClaim) > 0 {
					f.bestClaim = next
				}
			}
		}
	}
	if err := a.search(batch, a.searchOwnDatabase); err != nil {
		return err
	}
	if len(a.databases) > 1 {
		if err := a.search(batch, a.searchOtherDatabases); err != nil {
			return err
		}
	}
	if err := a.search(batch, a.searchByHints); err != nil {
		return err
	}
	for _, c := range batch {
		c.shrink(a.databases[c.database].kinds)
	}
	return nil
}

// A search looks for the collections that hold a field's sample.
type search struct {
	questions []valueQuestion
	accepts   func(target *collection) bool
	byHint    bool
}

// A valueQuestion is about the value at an index of the sample.
type valueQuestion struct {
	question
	value int
}

func (s *search) ask(value int, q question) {
	s.questions = append(s.questions, valueQuestion{q, value})
}

// asked returns a bit for each value of the sample that is asked about.
func (s *search) asked() (values uint64) {
	for _, q := range s.questions {
		values |= 1 << q.value
	}
	return values
}

// search makes a search for each field for which plan gives one. It asks the index a bounded number
// of questions at a time, since there are many for each field of each collection.
func (a *auditor) search(collections []*collection, plan func(*collection, *field) (search, bool)) error {
	const mostQuestions = 200_000
	for rest := collections; len(rest) > 0; {
		var waiting []func()
		for asked := 0; len(rest) > 0 && asked < mostQuestions; rest = rest[1:] {
			c := rest[0]
			for _, f := range c.fields.list {
				s, ok := plan(c, f)
				if !ok {
					continue
				}
				for _, q := range s.questions {
					a.index.ask(q.question)
				}
				asked += len(s.questions)
				waiting = append(waiting, func() { f.candidates = a.heldCandidates(c, f, s) })
			}
		}
		if err := a.index.answer(a.collections); err != nil {
			return err
		}
		for _, choose := range waiting {
			choose()
		}
		clear(a.index.holders)
	}
	return nil
}

// namedCandidates returns the collections that a field's name, or its $ref, points to.
func (a *auditor) namedCandidates(c *collection, f *field) (found []candidate) {
	if f.form == links.DBRef {
		for _, target := range a.referents(c, f) {
			found = append(found, candidate{target: target})
		}
		return found
	}
	for _, name := range a.databases[c.database].nouns.Named(c.name, f.path) {
		for _, target := range a.named(c.database, name) {
			found = append(found, candidate{target: target, naming: links.NamingOf(c.name, f.path, name)})
		}
	}
	return found
}

// referents returns what a DBRef names. A dropped collection is given an empty one to dangle from.
func (a *auditor) referents(c *collection, f *field) []*collection {
	database := cmp.Or(f.database, c.database)
	if a.wholeDatabases[database] && a.databases[database] != nil && a.named(database, f.target) == nil {
		dropped := a.register(origin{database: database, name: f.target, missing: true})
		a.databases[database].byName[f.target] = []*collection{dropped}
	}
	if found := a.named(database, f.target); found != nil {
		return found
	}
	return a.named("", f.target) // A loose file is in whichever database its DBRefs say.
}

// searchOwnDatabase asks about each sampled value of a field. Numbers and short codes match by
// chance, so they are sought only in the collections that the field is named for.
func (a *auditor) searchOwnDatabase(c *collection, f *field) (s search, ok bool) {
	if f.form == links.DBRef {
		return search{}, false
	}
	named, holdsFormerIDs := f.candidates, f.holdsFormerIDs()
	f.candidates = nil
	s.accepts = func(target *collection) bool { return target != c || !f.isWholeID() }
	wanted := f.distinctive
	if len(named) > 0 || holdsFormerIDs || f.isKey() {
		wanted = math.MaxUint64
	}
	a.eachHash(f, wanted, func(i int, v rawbson.Value, e *equality, hash uint64) {
		for _, found := range named {
			if found.target.equality == e {
				s.ask(i, question{hash, oneCollection, found.target.number})
			}
		}
		switch {
		case f.distinctive&(1<<i) != 0, f.isWholeID() && isWord(v), holdsFormerIDs:
			s.ask(i, question{hash, oneDatabase, c.databaseNumber})
		case f.isKey():
			s.ask(i, question{hash, personalInDatabase, c.databaseNumber})
		}
	})
	return s, true
}

// searchOtherDatabases asks about the distinctive values of a field that its own database does not explain.
// Unrelated databases have the same numbers and words, so those are never sought.
func (a *auditor) searchOtherDatabases(c *collection, f *field) (s search, ok bool) {
	explains := func(found candidate) bool {
		return found.naming != links.Unnamed || f.isWholeID() || found.hits() == len(f.sample.values)
	}
	if f.form == links.DBRef || c.database == "" || slices.ContainsFunc(f.candidates, explains) {
		return search{}, false
	}
	// Databases that have a collection's name in common are tenants or copies of one application.
	s.accepts = func(target *collection) bool {
		isCopy := a.named(c.database, target.name) != nil || f.isWholeID() && a.named(target.database, c.name) != nil
		return target.database != "" && !isCopy
	}
	a.eachHash(f, f.distinctive, func(i int, _ rawbson.Value, _ *equality, hash uint64) {
		s.ask(i, question{hash: hash, among: allDatabases})
	})
	return s, true
}

// eachHash visits each sampled value of a field whose bit is set in wanted, with its hash in each collation.
func (a *auditor) eachHash(f *field, wanted uint64, visit func(i int, v rawbson.Value, e *equality, hash uint64)) {
	for i, v := range f.sample.values {
		if wanted&(1<<i) == 0 {
			continue
		}
		if f.form == links.MapKey {
			v = links.UnescapeKey(v)
		}
		for _, e := range a.equalities {
			visit(i, v, e, a.workers[0].hash(e, v))
		}
	}
}

// isWord reports whether v is text that is more than a number or a short code.
func isWord(v rawbson.Value) bool {
	const shortest = 4
	return v.IsText() && len(v.TextBytes()) >= shortest &&
		slices.ContainsFunc(v.TextBytes(), func(c byte) bool { return c > ':' && c != 'T' && c != 'Z' })
}

// heldCandidates returns a field's candidates with those that a search has found, the likeliest first.
func (a *auditor) heldCandidates(c *collection, f *field, s search) []candidate {
	found := f.candidates
	held := map[*collection]uint64{}
	for _, q := range s.questions {
		for _, holder := range a.index.holders[q.question] {
			held[holder] |= 1 << q.value
		}
	}
	asked := s.asked()
	for target, values := range held {
		if s.accepts(target) && (!s.byHint || values == asked) {
			found = append(found, candidate{target, links.NamingOf(c.name, f.path, target.name), values, s.byHint})
		}
	}
	slices.SortFunc(found, func(x, y candidate) int {
		return cmp.Or(cmp.Compare(y.naming, x.naming), cmp.Compare(y.hits(), x.hits()),
			compareSeniority(y.target, x.target))
	})
	const most = 8
	if len(found) > most && !f.isWholeID() {
		return slices.Clone(found[:most])
	}
	return found
}
