package docfile

import (
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Limits on compressed input.
const (
	maxLayers     = 2 // as from mongodump --gzip | gzip
	freeExpansion = 64 << 20
	maxExpansion  = 500 // times the stored size, once past freeExpansion
	maxZstdWindow = 128 << 20
)

// A stream is a source's content, decompressed and, if it is text, in UTF-8.
type stream struct {
	*window
	format  inputFormat
	closers []io.Closer
}

func (s *stream) close() {
	for _, c := range s.closers {
		_ = c.Close() // It was only read, and a decompressor's faults came from Read.
	}
}

// decode recognises what stored holds. The stream must be closed even after an error.
func decode(stored *countingReader, path, encodingName string) (*stream, error) {
	s := &stream{window: newWindow(stored)}
	for layer := 0; !startsWithDocument(s.rest); layer++ {
		name, inner, err := decompressor(s.window)
		if name == "" {
			break
		}
		if err != nil {
			return s, explainCompression(name, err)
		}
		s.closers = append(s.closers, inner)
		if layer == maxLayers {
			return s, fmt.Errorf("the file is compressed more than %d times over", maxLayers)
		}
		s.window = newWindow(&expansionLimiter{name: name, from: inner, stored: stored})
	}
	err := s.recognise(path, encodingName)
	if s.err != nil && (err != nil || len(s.rest) == 0) {
		err = s.err
	}
	return s, err
}

// decompressor returns the name of w's compression, or "" if it has none.
func decompressor(w *window) (name string, r io.ReadCloser, err error) {
	switch head := w.rest; {
	case hasPrefix(head, "\x1f\x8b\x08"):
		r, err = gzip.NewReader(w)
		return "gzip", r, err
	case hasPrefix(head, "\x28\xb5\x2f\xfd"), hasPrefix(head, "\x50\x2a\x4d\x18"):
		d, err := zstd.NewReader(w, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return "zstd", nil, err
		}
		return "zstd", d.IOReadCloser(), nil
	case hasPrefix(head, "BZh") && len(head) > 4 && hasPrefix(head[4:], "1AY&SY"):
		return "bzip2", io.NopCloser(bzip2.NewReader(w)), nil
	}
	return "", nil, nil
}

// An expansionLimiter reads from a decompressor, and stops one that gives too much.
type expansionLimiter struct {
	name   string
	from   io.Reader
	stored *countingReader
	total  int64
}

func (e *expansionLimiter) Read(p []byte) (int, error) {
	if err := e.stored.ctx.Err(); err != nil {
		return 0, err
	}
	if e.total > freeExpansion && e.total > maxExpansion*e.stored.count.Load() {
		return 0, fmt.Errorf("the %s data expands to more than %d times its size; if you trust it, decompress it first",
			e.name, maxExpansion)
	}
	n, err := e.from.Read(p)
	e.total += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		err = explainCompression(e.name, err)
	}
	return n, err
}

func explainCompression(name string, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return fmt.Errorf("the file is cut off: its %s data ends early", name)
	}
	return fmt.Errorf("the %s data cannot be read: %w", name, err)
}
