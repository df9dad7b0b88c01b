// Package audit examines the ids of collections, in files or behind the official
// driver, and changes nothing.
//
// An audit has three steps.
//
//  1. It reads every document. Most rules need only counts and bounded samples.
//     Each id also goes into a merge join, which sorts on disk. The samples of a
//     collection's fields then wait on a [shelf], which is on disk too.
//  2. It finds which collections hold each field's sampled values. That shows the
//     families of collections that share ids, and the fields that may be references.
//     It reads those fields again, and adds each of their values to the join.
//  3. It reads the join in order. That brings equal ids, nearly equal ids and
//     the references to them together, so those counts are exact. On a database,
//     which may have changed meanwhile, it confirms what it found.
//
// A source may read several collections at once, each on its own [worker].
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/extsort"
	"github.com/dozen/dozen/internal/tools/audit/report"
	"github.com/dozen/dozen/internal/tools/lib/console"
)

// DefaultMaxRisk is the chance of a repeated id that is accepted unless the user says otherwise.
const DefaultMaxRisk = 0.00009

// Options say what to audit and how. The zero Options audit everything.
type Options struct {
	Collection string  // the only one to report on; others are read as far as its references need
	Sample     int64   // if positive, read at most this many documents of each collection
	MaxRisk    float64 // 0 means DefaultMaxRisk
	Reveal     bool    // do not mask what comes from the data
	Ignore     []Ignore
	Baseline   *report.Baseline // if set, the findings that it lacks are marked as new
	Now        time.Time        // against which ObjectIds are dated; zero means the clock

	// Store is the --store to put in suggested commands, if any.
	Store string

	Progress *console.Progress
	Warn     func(message string) // is told of input that was skipped; may be nil
}

// A source reads collections, as often as it is asked, and registers each with
// the auditor when it first meets it.
type source interface {
	read(ctx context.Context, pass pass) error
	// confirm takes a second look at the suspects, if the source can have changed.
	confirm(ctx context.Context) error
}

// A pass is one reading of a source.
type pass struct {
	verb  string // for the progress bar
	want  func(*collection) extent
	visit func(*worker, *collection, rawbson.Doc) error
	done  func(*collection) error // called when no more of a collection will come
}

type auditor struct {
	Options
	report      report.Report
	collections []*collection
	audited     []*collection
	databases   map[string]*namespace
	equalities  map[string]*equality // by the bytes of their collations
	join        *mergeJoin
	index       *idIndex
	shelf       *shelf
	suspects    *extsort.Sorter // nil unless the source can change
	workers     []*worker
	linking     sync.Mutex // guards links, and each collection's unread, while the workers run
	links       []*link
	rekeys      []leftover
	planFiles
	spansDatabases bool // it is known from the start to be of several
	// wholeDatabases holds those in which a collection that was not seen does not exist.
	wholeDatabases map[string]bool
}

func newAuditor(name string, o Options, workers int) *auditor {
	o.MaxRisk = cmp.Or(o.MaxRisk, DefaultMaxRisk)
	if o.Now.IsZero() {
		o.Now = time.Now()
	}
	if o.Warn == nil {
		o.Warn = func(string) {}
	}
	a := &auditor{
		Options: o, wholeDatabases: map[string]bool{},
		report: report.Report{
			Version: report.Version, Source: name, Masked: !o.Reveal, Collections: []report.Collection{},
		},
		databases: map[string]*namespace{}, equalities: map[string]*equality{},
		planFiles: planFiles{byCommand: map[string]string{}, uses: map[string]int{}},
	}
	for range workers {
		a.workers = append(a.workers, &worker{auditor: a})
	}
	return a
}

// register adds a collection to the audit.
func (a *auditor) register(o origin) *collection {
	c := newCollection(o, uint32(len(a.collections)), a.Now)
	c.audited = !o.missing && (a.Collection == "" || a.Collection == o.name)
	order, err := collation.Of(o.options)
	if err != nil {
		a.report.Notes = append(a.report.Notes,
			fmt.Sprintf("The ids of %s were compared byte by byte, without its collation: %v.", o.name, err))
	}
	spec := string(order.Doc())
	if a.equalities[spec] == nil {
		a.equalities[spec] = newEquality(order)
	}
	c.equality = a.equalities[spec]
	a.collections = append(a.collections, c)
	if c.audited {
		a.audited = append(a.audited, c)
	}
	return c
}

// skip leaves out the collection that was registered last, a view or a time series, and says why.
func (a *auditor) skip(c *collection, kind string) (why string) {
	why = c.name + " was not audited: a view has no ids of its own"
	if kind == "timeseries" {
		why = c.name + " was not audited, nor searched for references: a time series does not keep its ids unique"
	}
	if a.spansDatabases {
		why = c.database + "." + why
	}
	if c.audited {
		a.audited = a.audited[:len(a.audited)-1]
		a.report.Notes = append(a.report.Notes, why+".")
	}
	c.audited, c.unread = false, true
	return why
}

// leaveOutDenied replaces the collections that the user may not read with a note for each database.
func (a *auditor) leaveOutDenied() {
	byDatabase := map[string]int{}
	for _, c := range a.audited {
		if c.denied {
			c.audited = false
			byDatabase[c.database]++
			a.report.Denied++
		}
	}
	a.audited = slices.DeleteFunc(a.audited, func(c *collection) bool { return c.denied })
	for _, database := range slices.Sorted(maps.Keys(byDatabase)) {
		some := console.Count(byDatabase[database], "collection") + " of " + database
		a.report.Notes = append(a.report.Notes, some+" went unaudited: this user lacks the find privilege.")
	}
}

func (a *auditor) run(ctx context.Context, from source) (_ *report.Report, err error) {
	a.join, a.index, a.shelf = newMergeJoin(), newIDIndex(), newShelf()
	defer func() { err = errors.Join(err, a.join.sorter.close(), a.index.spool.Close(), a.shelf.spool.Close()) }()
	for _, w := range a.workers {
		w.joinWriter = a.join.newWriter()
	}

	first := pass{"reading", a.firstExtent, (*worker).observe, a.finish}
	if err := a.readAll(ctx, from, first); err != nil {
		return nil, err
	}
	a.attachLeftovers()
	a.leaveOutDenied()
	if a.Collection != "" && len(a.audited) == 0 {
		return nil, a.noSuchCollection()
	}
	if err := a.findCandidates(ctx); err != nil {
		return nil, err
	}
	a.findFamilies()
	if err := a.countReferences(ctx, from); err != nil {
		return nil, err
	}
	for _, c := range a.collections {
		if leader := c.rekeyedWith(); leader != c {
			leader.followers = append(leader.followers, c)
		}
	}
	a.findOtherDatabases()
	for _, c := range a.audited {
		a.report.Collections = append(a.report.Collections, a.describe(c))
	}
	if a.Baseline != nil {
		a.report.Compare(a.Baseline)
	}
	return &a.report, nil
}

// finish ends the first reading of a collection. If the names of all collections are
// known already, it frees the samples of the fields that can refer to none of them.
func (a *auditor) finish(c *collection) error {
	c.finish()
	if names := a.databases[c.database]; names != nil {
		c.fields.drop(func(f *field) bool {
			return !f.mayReferUnnamed() && len(names.nouns.Named(c.name, f.path)) == 0 &&
				len(names.nouns.Hinted(c.name, f.hints())) == 0
		})
	}
	if c.audited && a.Collection != "" { // Its fields decide which others are read.
		return nil
	}
	return a.shelf.put(c)
}

// readAll makes a pass over a source, and takes from the workers what they still hold.
func (a *auditor) readAll(ctx context.Context, from source, p pass) error {
	if err := from.read(ctx, p); err != nil {
		return err
	}
	for _, w := range a.workers {
		if err := w.flush(); err != nil {
			return err
		}
	}
	return nil
}

// countReferences reads the fields that may be references again, and then the join.
func (a *auditor) countReferences(ctx context.Context, from source) error {
	for _, c := range a.audited {
		a.proposeLinks(c)
	}
	linked := func(c *collection) extent {
		if c.hasLinks {
			return everything
		}
		return nothing
	}
	release := func(c *collection) error {
		c.releaseDocument()
		return nil
	}
	second := pass{"rereading", linked, (*worker).recordReferences, release}
	if err := a.readAll(ctx, from, second); err != nil {
		return err
	}
	if err := a.reconcile(ctx); err != nil {
		return err
	}
	for _, c := range a.audited {
		c.chooseReferences()
	}
	return from.confirm(ctx)
}

func (a *auditor) noSuchCollection() error {
	return fmt.Errorf("%s has no collection %q", a.report.Source, a.Collection)
}
