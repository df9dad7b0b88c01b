package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/audit/report"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/console"
	"github.com/dozen/dozen/internal/tools/lib/docfile"
	"github.com/dozen/dozen/internal/tools/lib/docfile/sheet"
)

// Input says which files to audit.
type Input struct {
	Paths    []string // files, folders, or docfile.Stdin
	Stdin    io.Reader
	Encoding string        // of text that is not Unicode
	Table    sheet.Options // for CSV
	Database string        // if set, the only one of a dump to read
}

// Files audits files and dumps. A file is a collection, named after it.
func Files(ctx context.Context, in Input, o Options) (_ *report.Report, err error) {
	a := newAuditor(strings.Join(in.Paths, ", "), o, 1)
	f := &files{auditor: a, database: in.Database, known: map[*docfile.Collection]*collection{}}
	reading := docfile.Options{Stdin: in.Stdin, Reread: true, Encoding: in.Encoding, Table: in.Table, Notice: f.notice}
	f.sources, err = docfile.Find(in.Paths, reading)
	if err != nil {
		return nil, f.masked(err)
	}
	defer func() {
		for _, s := range f.sources {
			err = errors.Join(err, s.Close())
		}
	}()
	if o.Sample > 0 {
		if err := f.count(ctx); err != nil {
			return nil, err
		}
	}
	r, err := a.run(ctx, f)
	if err == nil && len(r.Collections) == 0 {
		return nil, fmt.Errorf("%s holds no collection%s", r.Source, f.inDatabase())
	}
	return r, err
}

// files is the source for files.
type files struct {
	*auditor
	database string
	sources  []*docfile.Source
	known    map[*docfile.Collection]*collection // nil for one that is left out
	readings int
	bar      *console.Bar // of the reading under way
}

func (f *files) inDatabase() string {
	if f.database == "" {
		return ""
	}
	return fmt.Sprintf(" of the database %q", f.database)
}

// notice leaves out advice on columns, whose flags the audit does not have.
func (f *files) notice(n docfile.Notice) {
	if !n.Columns {
		f.bar.Clear()
		f.Warn(console.Escape(f.showMessage(n.Text)))
	}
}

// count learns the size of each collection, to draw an even sample from it.
func (f *files) count(ctx context.Context) error {
	sizes := map[*collection]int64{}
	err := f.read(ctx, pass{
		verb:  "counting",
		want:  func(*collection) extent { return onlyIDs },
		visit: func(_ *worker, c *collection, _ rawbson.Doc) error { sizes[c]++; return nil },
		done:  func(*collection) error { return nil },
	})
	for c, size := range sizes {
		if size > f.Sample {
			c.total = size
		}
	}
	return err
}

func (f *files) collection(s *docfile.Source, in *docfile.Collection) *collection {
	c, ok := f.known[in]
	if !ok {
		internal := in.Declared && (belongsToServer(in.Database) || catalog.IsInternal(in.Name))
		if f.isWanted(in) && in.Declared {
			f.noteRekeyCollection(in.Database, in.Name)
		}
		if f.isWanted(in) && !internal {
			c = f.register(origin{
				database: in.Database, name: cmp.Or(in.Name, f.Collection, "stdin"), file: s.Name(),
				options: in.Options, indexes: in.Indexes, clustered: isClustered(in.Options),
			})
			if !in.Options.Get("viewOn").Missing() {
				f.skip(c, "view")
			} else if in.IsTimeSeries() {
				f.skip(c, "timeseries")
			}
		}
		f.known[in] = c
	}
	return c
}

func (f *files) isWanted(in *docfile.Collection) bool {
	return f.database == "" || in.Database == "" || in.Database == f.database
}

func (f *files) read(ctx context.Context, p pass) error {
	f.readings++
	wanted := slices.DeleteFunc(slices.Clone(f.sources), func(s *docfile.Source) bool {
		// Until it has been read, a file may turn out to hold any collection.
		return f.readings > 1 && !slices.ContainsFunc(s.Collections(), func(in *docfile.Collection) bool {
			c := f.collection(s, in)
			return c != nil && p.want(c) != nothing
		})
	})
	f.bar = f.barFor(p, wanted)
	defer f.bar.Clear()
	for _, s := range f.sources {
		if len(wanted) > 0 && wanted[0] == s {
			wanted = wanted[1:]
			if err := f.readSource(ctx, s, p); err != nil {
				return err
			}
		}
		for _, in := range s.Collections() {
			c := f.collection(s, in)
			if c == nil {
				continue
			}
			c.indexes = in.Indexes // A script may create them last.
			if err := p.done(c); err != nil {
				return err
			}
		}
	}
	return nil
}

// confirm has nothing to do, since files do not change.
func (f *files) confirm(context.Context) error { return nil }

// barFor returns one bar for all the files of a pass, since each may be too small to get one drawn.
func (f *files) barFor(p pass, sources []*docfile.Source) *console.Bar {
	subject := console.Count(len(sources), "file")
	if len(sources) == 1 {
		subject = console.Escape(sources[0].Name())
	}
	var total int64
	for _, s := range sources {
		total += s.Size
	}
	return f.Progress.Bytes(p.verb+" "+subject, total)
}

func (f *files) readSource(ctx context.Context, s *docfile.Source, p pass) error {
	const batch = 4096
	var (
		last            *docfile.Collection
		current         *selection
		selections      = map[*docfile.Collection]*selection{}
		records, passed int64
	)
	for record, err := range s.Records(ctx) {
		if err != nil {
			return f.masked(err)
		}
		records++
		if records%batch == 0 {
			f.bar.Add(s.BytesRead() - passed)
			passed = s.BytesRead()
		}
		if record.Doc == nil {
			f.bar.Clear()
			f.reject(record)
			continue
		}
		if record.Collection != last {
			last = record.Collection
			if selections[last] == nil {
				selections[last] = newSelection(f.collection(s, last), p, f.Sample)
			}
			current = selections[last]
		}
		if last.Name == rekeyState && f.readings == 1 && last.Declared && f.isWanted(last) {
			f.noteRekeyState(last.Database, record.Doc)
		}
		if current.takes() {
			if err := p.visit(f.workers[0], current.collection, record.Doc); err != nil {
				return err
			}
		}
	}
	f.bar.Add(s.BytesRead() - passed)
	return nil
}

func (f *files) reject(record *docfile.Record) {
	const mostShown = 10
	if f.readings > 1 {
		return
	}
	f.report.Rejected++
	if f.report.Rejected <= mostShown {
		f.Warn(console.Escape(record.Place.String() + ": " + f.showMessage(record.Cause)))
	}
}

// masked returns a reader's error without what it quotes from the data.
func (f *files) masked(err error) error {
	if text := console.Escape(f.showMessage(err.Error())); text != err.Error() {
		return errors.New(text)
	}
	return err
}

// A selection picks documents from a collection as they pass: none, all, or an
// even sample that is the same at every reading.
type selection struct {
	collection        *collection
	wanted, remaining int64 // remaining is 0 if all are wanted
	random            *rand.Rand
}

func newSelection(c *collection, p pass, sample int64) *selection {
	s := &selection{collection: c}
	if c != nil && p.want(c) != nothing {
		s.wanted, s.remaining, s.random = max(sample, 1), c.total, rand.New(rand.NewPCG(5, 6))
	}
	return s
}

func (s *selection) takes() bool {
	if s.wanted == 0 || s.remaining == 0 {
		return s.wanted > 0
	}
	taken := s.random.Int64N(s.remaining) < s.wanted
	s.remaining--
	if taken {
		s.wanted--
	}
	return taken
}
