package docfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
)

// A reading is one pass over a source.
type reading struct {
	*Source
	ctx    context.Context
	yield  func(*Record, error) bool
	in     *window
	record Record

	ownListed bool // own is in collections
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
	table := r.options.Table
	namesColumns := table.ID != "" || len(table.Types) > 0 || len(table.Fields) > 0
	if namesColumns && stream.format != formatTable && len(r.in.rest) > 0 {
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
	return r.readText(jsonLinesOpening(r.in.rest, r.Path))
}

// open starts to read the source's bytes, and recognises them.
func (r *reading) open() (*stream, error) {
	raw, err := r.openRaw()
	if err != nil {
		return nil, err
	}
	r.bytesRead.Store(0)
	s, err := decode(&countingReader{ctx: r.ctx, from: raw, count: &r.bytesRead}, r.Path, r.options.Encoding)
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
		return io.NopCloser(r.spool.fromStart()), nil
	case !r.pipe:
		return os.Open(r.Path)
	case r.readings > 1:
		return nil, fmt.Errorf("%s cannot be read twice", r.Name())
	}
	pipe := interruptible(r.ctx, r.copyPipe)
	if !r.options.Reread {
		return pipe, nil
	}
	defer func() { _ = pipe.Close() }() // Closing an io.Pipe cannot fail.
	spool, err := newTempFile()
	if err != nil {
		return nil, err
	}
	if _, err := io.Copy(spool, pipe); err != nil {
		return nil, fmt.Errorf("%s: %w", r.Name(), errors.Join(err, spool.Close()))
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

// A countingReader counts the bytes that pass, until its context ends.
type countingReader struct {
	ctx   context.Context
	from  io.Reader
	count *atomic.Int64
}

func (m *countingReader) Read(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.from.Read(p)
	m.count.Add(int64(n))
	return n, err
}

// ownCollection returns the collection of records that name none, and lists it.
func (r *reading) ownCollection() *Collection {
	if !r.ownListed && !slices.Contains(r.collections, r.own) {
		r.collections = append(r.collections, r.own)
	}
	r.ownListed = true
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
