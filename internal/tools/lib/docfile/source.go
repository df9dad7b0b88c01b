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
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync/atomic"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/docfile/sheet"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Options say how to read. The zero Options read files and decide everything from their content.
type Options struct {
	Stdin    io.Reader
	Reread   bool          // copy a pipe to a temporary file, so that it too can be read again
	Encoding string        // of text that is neither UTF-8 nor UTF-16, such as "windows-1252"
	Table    sheet.Options // for CSV

	// DescribeTables adds a notice of the separator and header of each CSV file.
	DescribeTables bool
	// NeedDatabase ends a script at an insert whose database only running it could tell.
	NeedDatabase bool

	// Notice, if set, is told what was skipped or decided, during the first reading of a source.
	Notice func(Notice)
}

// A Notice is a line for the user.
type Notice struct {
	Text    string
	Loss    bool // the user's own data was left out
	Columns bool // it says how a table's columns were read, and how to import them otherwise
}

// A Collection is where records belong. Each of a source's collections has one address.
type Collection struct {
	Database string // "" unless a dump or script names it
	Name     string // "" for standard input, unless its content names it
	Declared bool   // a dump or script gives the name, which is not just a file's
	Dumped   bool   // a dump holds it, so it has no documents but its records

	Options rawbson.Doc   // those of the create command, or nil
	Indexes []rawbson.Doc // specifications for createIndexes, _id_ included if a dump lists it

	BadMetadata bool // a dump's options and indexes could not be read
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
	pipe        bool      // it can be opened only once
	noData      bool      // a dump has the collection's metadata and nothing else
	spool       *tempFile // the copy of a pipe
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
		if err := r.run(); err != nil && !errors.Is(err, errStopped) {
			yield(nil, cmp.Or(context.Cause(ctx), err))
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

func (o Options) notify(path string, n Notice) {
	if o.Notice != nil {
		n.Text = path + ": " + n.Text
		o.Notice(n)
	}
}
