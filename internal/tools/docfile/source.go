// Package docfile finds, recognises, reads and writes files of documents: JSON,
// shell text and scripts, CSV, BSON, and mongodump's folders and archives.
//
//	sources, err := docfile.Find(paths, options)
//	for _, source := range sources {
//		for record, err := range source.Records(ctx) {
//			// An error ends the source. Otherwise record.Doc is a document,
//			// or nil if record.Cause says why the record is none.
//		}
//	}
//
// Readers do not judge ids: a document may lack one, or have one that MongoDB refuses.
package docfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"sync/atomic"

	"github.com/dozen/dozen/internal/rawbson"
	"github.com/dozen/dozen/internal/tools/docfile/sheet"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Options say how to read. The zero Options read files and decide everything from their content.
type Options struct {
	Stdin    io.Reader
	Reread   bool          // copy a pipe to a temporary file, so that it too can be read again
	Encoding string        // of text that is neither UTF-8 nor UTF-16, such as "windows-1252"
	Table    sheet.Options // for CSV

	// Notice, if set, is told what was skipped or decided, during the first reading of a source.
	Notice func(Notice)
}

// A Notice is a line for the user.
type Notice struct {
	Text string
	Loss bool // the user's own data was left out
}

// A Collection is where records belong. Each of a source's collections has one address.
type Collection struct {
	Database string // "" unless a dump or script names it
	Name     string // "" for standard input, unless its content names it
	Declared bool   // a dump or script gives the name, which is not just a file's

	Options rawbson.Doc   // those of the create command, or nil
	Indexes []rawbson.Doc // specifications for createIndexes, _id_ included if a dump lists it
}

// A Place is where a record starts.
type Place struct {
	File   string
	Line   int   // from 1; 0 in a binary file
	Offset int64 // in a binary file, after decompression
}

func (p Place) String() string {
	if p.Line > 0 {
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s: byte %d", p.File, p.Offset)
}

// A Record is a document, or a piece of input that should have been one. The
// Record and its bytes are valid until the next is read.
type Record struct {
	Collection *Collection
	Place      Place
	Doc        rawbson.Doc // valid BSON, or nil if the record is rejected
	Cause      string      // why it is rejected
	Text       []byte      // the record in the file, as UTF-8; nil for valid BSON, and JSON that holds damaged BSON
	Header     []byte      // the header line that a CSV record needs; it outlives the Record
}

// A Source is one file, or standard input. Only BytesRead is for concurrent use.
type Source struct {
	Path string
	Size int64 // in bytes as stored, or 0 if that is unknown

	options     Options
	own         *Collection // the collection of records that name none
	collections []*Collection
	pipe        bool     // it can be opened only once
	noData      bool     // a dump has the collection's metadata and nothing else
	spool       *scratch // the copy of a pipe
	readings    int
	bytesRead   atomic.Int64
}

// Name returns what messages call the source.
func (s *Source) Name() string {
	if s.Path == Stdin {
		return "stdin"
	}
	return s.Path
}

// Collections returns the source's collections, the empty ones too. Those of a
// dump's files are known at once, and the others as the source is read.
func (s *Source) Collections() []*Collection { return s.collections }

// BytesRead returns how much of Size the current reading has covered.
func (s *Source) BytesRead() int64 { return s.bytesRead.Load() }

// Close removes the copy that [Options.Reread] made of a pipe.
func (s *Source) Close() error {
	if s.spool == nil {
		return nil
	}
	return s.spool.Close()
}

// errStopped unwinds a reader whose consumer has left the loop.
var errStopped = errors.New("stopped")

// Records reads the source from its start. An error, which names the place and
// the cause, means that the rest cannot be read, and comes last.
func (s *Source) Records(ctx context.Context) iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		s.readings++
		r := &reading{Source: s, ctx: ctx, yield: yield}
		err := r.run()
		if err != nil && ctx.Err() != nil && !errors.Is(err, errStopped) {
			err = context.Cause(ctx)
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

// collection returns the declared collection of that name, adding it if it is new.
func (s *Source) collection(database, name string) *Collection {
	for _, c := range s.collections {
		if c.Declared && c.Database == database && c.Name == name {
			return c
		}
	}
	c := &Collection{Database: database, Name: name, Declared: true}
	s.collections = append(s.collections, c)
	return c
}

// A reading is one pass over a source.
type reading struct {
	*Source
	ctx    context.Context
	yield  func(*Record, error) bool
	in     *window
	record Record
	listed bool // own is in collections
}

func (r *reading) run() error {
	if r.noData {
		return nil
	}
	stream, err := r.open()
	if err != nil {
		return err
	}
	defer stream.close()
	r.in = stream.window
	if table := r.options.Table; stream.format != formatTable && len(r.in.rest) > 0 && (table.ID != "" || len(table.Types)+len(table.Fields) > 0) {
		return fmt.Errorf("%s: --id, --types and --fields are for CSV, which this is not", r.Name())
	}
	switch stream.format {
	case formatArchive:
		return r.readArchive()
	case formatBSON:
		return r.readBSON()
	case formatTable:
		return r.readTable()
	}
	return r.readText(isJSONLines(r.in.rest))
}

// open starts to read the source's bytes, and recognises them.
func (r *reading) open() (*stream, error) {
	raw, err := r.openRaw()
	if err != nil {
		return nil, err
	}
	r.bytesRead.Store(0)
	s, err := decode(&meter{ctx: r.ctx, from: raw, count: &r.bytesRead}, r.Path, r.options.Encoding)
	s.closers = append(s.closers, raw)
	if err != nil {
		s.close()
		return nil, fmt.Errorf("%s: %w", r.Name(), err)
	}
	return s, nil
}

func (r *reading) openRaw() (io.ReadCloser, error) {
	switch {
	case r.spool != nil:
		return io.NopCloser(r.spool.Reader()), nil
	case !r.pipe:
		return os.Open(r.Path)
	case r.readings > 1:
		return nil, fmt.Errorf("%s cannot be read twice", r.Name())
	}
	pipe := interruptible(r.ctx, r.copyPipe)
	if !r.options.Reread {
		return pipe, nil
	}
	spool, err := spoolOf(pipe)
	if err = errors.Join(err, pipe.Close()); err != nil {
		return nil, fmt.Errorf("%s: %w", r.Name(), err)
	}
	r.spool = spool
	return r.openRaw()
}

func (s *Source) copyPipe(to io.Writer) error {
	if s.Path == Stdin {
		_, err := io.Copy(to, s.options.Stdin)
		return err
	}
	f, err := os.Open(s.Path)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, f)
	return errors.Join(err, f.Close())
}

// interruptible returns what produce writes. A read from a pipe or terminal cannot
// be cancelled, so after Close or the end of ctx the goroutine ends at its next write.
func interruptible(ctx context.Context, produce func(io.Writer) error) io.ReadCloser {
	out, in := io.Pipe()
	stop := context.AfterFunc(ctx, func() { in.CloseWithError(ctx.Err()) })
	go func() {
		in.CloseWithError(produce(in))
		stop()
	}()
	return out
}

// A meter counts the bytes that pass, until its context ends.
type meter struct {
	ctx   context.Context
	from  io.Reader
	count *atomic.Int64
}

func (m *meter) Read(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.from.Read(p)
	m.count.Add(int64(n))
	return n, err
}

// ownCollection returns the collection of records that name none, and lists it.
func (r *reading) ownCollection() *Collection {
	if !r.listed {
		r.listed = true
		if !slices.Contains(r.collections, r.own) {
			r.collections = append(r.collections, r.own)
		}
	}
	return r.own
}

// place returns where the window stands.
func (r *reading) place() Place { return Place{File: r.Name(), Line: r.in.line, Offset: r.in.offset} }

// emit hands over a record that starts at the window and takes n bytes, and moves past it.
func (r *reading) emit(record Record, n int) error {
	r.record = record
	r.record.Place = r.place()
	if !r.yield(&r.record, nil) {
		return errStopped
	}
	r.in.advance(n)
	return nil
}

// failf ends the reading at the window.
func (r *reading) failf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", r.place(), fmt.Errorf(format, args...))
}

// cutOff ends a reading that needs more input than there is.
func (r *reading) cutOff(where string) error {
	if r.in.err != nil {
		return r.finish()
	}
	return r.failf("the file is cut off: it ends %s", where)
}

// finish ends a reading that has used all its input.
func (r *reading) finish() error {
	if r.in.err != nil {
		return r.failf("%w", r.in.err)
	}
	return nil
}

func (r *reading) noticef(format string, args ...any) {
	r.notify(Notice{Text: fmt.Sprintf(format, args...)})
}

func (r *reading) notify(n Notice) {
	if r.readings == 1 {
		r.options.notify(r.Name(), n)
	}
}

func (o Options) notify(path string, n Notice) {
	if o.Notice != nil {
		n.Text = path + ": " + n.Text
		o.Notice(n)
	}
}
