// Package transfer moves documents between files and a store, through the driver.
package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/tools/lib/docfile"
)

// A Mode says what becomes of a document whose _id the collection already has.
type Mode string

// The modes.
const (
	Insert Mode = "insert" // it is refused as a duplicate
	Upsert Mode = "upsert" // it replaces the stored one
	Merge  Mode = "merge"  // its top-level fields replace or join those of the stored one
)

// ParseMode returns the mode of that name.
func ParseMode(name string) (Mode, error) {
	switch m := Mode(name); m {
	case Insert, Upsert, Merge:
		return m, nil
	}
	return "", fmt.Errorf("unknown mode %q; want insert, upsert or merge", name)
}

// Counts say what became of the records. Read is always the sum of the others.
type Counts struct {
	Read       int64 `json:"read"`
	Inserted   int64 `json:"inserted"`
	Replaced   int64 `json:"replaced"`
	Duplicates int64 `json:"duplicates"`
	Rejected   int64 `json:"rejected"`
}

// A Loaded is one collection's part of an import.
type Loaded struct {
	Database string `json:"db"`
	Name     string `json:"name"`
	Counts
}

// A Summary is the result of an import.
type Summary struct {
	Counts
	Collections []Loaded `json:"collections"`
}

// An Import loads sources into a store. Its functions are called one at a time.
type Import struct {
	// Connect is first called when there is something to store.
	Connect         func(context.Context) (*mongo.Client, error)
	WriteConcern    bson.D // for every write; nil leaves it to the server
	RetryWrites     bool   // send a write again after an election or a network error
	DefaultDatabase string
	Database        string // in place of the one that the input names, or the default
	Collection      string // in place of the one that the input names, or the file's name

	Mode   Mode
	Drop   bool // load into staging collections, and replace each collection once all input has been read
	DryRun bool // only read from the store

	Rejects  io.Writer // if set, gets the text of each refused record
	Refused  func(place docfile.Place, cause string)
	Notice   func(docfile.Notice)
	Progress func(bytes int64) // of the sources, since the last call
}

func (im *Import) notef(format string, args ...any) {
	im.Notice(docfile.Notice{Text: fmt.Sprintf(format, args...)})
}

// An importer is a running Import. It fills one batch while another is being stored.
type importer struct {
	*store
	dry     dryRun
	rejects rejectsFile

	filling, spare *batch
	stored         chan error // gives the result of storing spare; nil if that is idle
}

// Run imports the sources. The summary is true even after an error: it counts
// what went in. A source that cannot be read to its end does not keep the next from being read.
func (im Import) Run(ctx context.Context, sources []*docfile.Source) (Summary, error) {
	r := &importer{store: &store{Import: &im}, filling: new(batch), spare: new(batch)}
	r.routes = map[*docfile.Collection]*destination{}
	r.dry = dryRun{store: r.store, seed: maphash.MakeSeed(), seen: map[uint64]struct{}{}}
	r.dry.collations = map[*destination]*collation.Collation{}
	r.rejects.w = im.Rejects
	if err := r.setConcern(); err != nil {
		return r.summary(), err
	}
	err := r.run(ctx, sources)
	if err != nil && im.Drop && !im.DryRun {
		err = errors.Join(err, r.abandon(ctx))
	}
	return r.summary(), err
}

func (r *importer) run(ctx context.Context, sources []*docfile.Source) error {
	for _, source := range sources {
		if err := r.routeAll(source); err != nil {
			return err
		}
	}
	// What was read goes in even after Ctrl-C, so that the counts are known.
	writing, stop := withGrace(ctx)
	defer stop()
	var damage []error
	for _, source := range sources {
		readErr, err := r.load(ctx, writing, source)
		if err = errors.Join(err, r.drain(writing)); err != nil {
			return errors.Join(append(damage, readErr, err)...)
		}
		damage = append(damage, readErr)
		if readErr != nil && (r.Drop || ctx.Err() != nil) {
			return errors.Join(damage...)
		}
	}
	if r.Drop {
		if err := r.checkReplacements(ctx); err != nil {
			return err
		}
	}
	if r.DryRun {
		return errors.Join(damage...)
	}
	return errors.Join(append(damage, r.finish(ctx))...)
}

// withGrace returns a context that ends a few seconds after ctx does. That lets a write
// finish, yet one that waits for a member that is down does not keep the process alive.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	const grace = 5 * time.Second
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return later, func() {
		stop()
		cancel()
	}
}

// checkReplacements decides whether the input may replace each collection. Only a dump may empty one: an empty
// file is what a failed export leaves, and a script may fill a collection by code that is not run.
func (r *importer) checkReplacements(ctx context.Context) error {
	for _, d := range r.destinations {
		switch c := d.counts.report(); {
		case c.Inserted > 0 && c.Rejected > c.Inserted:
			if err := r.checkNothingToLose(ctx, d); err != nil {
				return err
			}
		case !d.listed || c.Inserted > 0:
		case c.Read > 0 || !d.declared:
			return fmt.Errorf("the input has no document that could replace those of %s", d)
		case !d.isDumped():
			d.kept = true
			r.notef("%s: not replaced, since the script has no document for it", d)
		}
	}
	return nil
}

// load reads a source's records while ctx lasts, and stores them while writing does.
// A readErr means that the source is damaged, and an err that the import cannot go on.
func (r *importer) load(ctx, writing context.Context, source *docfile.Source) (readErr, err error) {
	var from *docfile.Collection
	var to *destination
	var reported int64
	progress := func() {
		read := source.BytesRead()
		r.Progress(read - reported)
		reported = read
	}
	defer progress()
	for record, readErr := range source.Records(ctx) {
		if readErr != nil {
			return readErr, nil
		}
		if record.Collection != from {
			if err := r.routeAll(source); err != nil {
				return nil, err
			}
			from = record.Collection
			to, err = r.route(from)
			if err != nil {
				return nil, err
			}
		}
		if !r.filling.takes(to, record) {
			if err := r.flush(writing); err != nil {
				return nil, err
			}
			progress()
		}
		r.filling.add(to, record, r.Rejects != nil)
	}
	return nil, r.routeAll(source)
}

// flush starts to store the batch that was being filled, once the one before it is done.
func (r *importer) flush(ctx context.Context) error {
	b := r.filling
	err := r.awaitBatch()
	if err == nil && len(b.sent) > 0 {
		err = r.prepare(ctx, b.to)
	}
	if err != nil || len(b.entries) == 0 {
		b.reset()
		return err
	}
	if b.to.refusal != "" {
		b.rejectAll(b.to.refusal)
	}
	stored := make(chan error, 1)
	r.filling, r.spare, r.stored = r.spare, b, stored
	switch {
	case len(b.sent) == 0:
		stored <- nil
	case r.DryRun:
		stored <- r.dry.try(ctx, b)
	default:
		go func() { stored <- b.send(ctx, r.store) }()
	}
	return nil
}

// drain stores all that has been read.
func (r *importer) drain(ctx context.Context) error {
	if err := r.flush(ctx); err != nil {
		return err
	}
	return r.awaitBatch()
}

// awaitBatch waits for the batch that is being stored, and counts and reports its records.
func (r *importer) awaitBatch() error {
	if r.stored == nil {
		return nil
	}
	b, err := r.spare, <-r.stored
	r.stored = nil
	defer b.reset()
	if err != nil {
		return fmt.Errorf("%s: store the records from here on in %s, of which some may be there: %w",
			b.entries[0].place, b.to, err)
	}
	for i := range b.entries {
		e := &b.entries[i]
		b.to.counts[e.outcome]++
		if e.outcome == duplicate || e.outcome == rejected {
			r.Refused(e.place, e.cause)
			err = cmp.Or(err, r.rejects.keep(b, e, len(r.destinations) > 1))
		}
	}
	return err
}

// A tally counts records by their outcome.
type tally [rejected + 1]int64

func (t tally) report() Counts {
	read := t[inserted] + t[replaced] + t[duplicate] + t[rejected]
	return Counts{read, t[inserted], t[replaced], t[duplicate], t[rejected]}
}

func (r *importer) summary() Summary {
	s := Summary{Collections: []Loaded{}}
	var total tally
	for _, d := range r.destinations {
		for outcome, n := range d.counts {
			total[outcome] += n
		}
		c := d.counts.report()
		if d.declared || d.prepared || r.DryRun && c.Read > c.Rejected {
			s.Collections = append(s.Collections, Loaded{d.database, d.name, c})
		}
	}
	s.Counts = total.report()
	return s
}
