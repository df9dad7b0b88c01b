package docfile

import (
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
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
	format  format
	closers []io.Closer
}

func (s *stream) close() {
	for _, c := range s.closers {
		_ = c.Close() // It was only read, and a decompressor's faults came from Read.
	}
}

// decode recognises what stored holds. The stream must be closed even after an error.
func decode(stored *meter, path, encodingName string) (*stream, error) {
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
		s.window = newWindow(&expansion{name: name, from: inner, stored: stored})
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

func hasPrefix(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix
}

// An expansion reads from a decompressor, and stops one that gives too much.
type expansion struct {
	name   string
	from   io.Reader
	stored *meter
	total  int64
}

func (e *expansion) Read(p []byte) (int, error) {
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

func (s *stream) recognise(path, encodingName string) error {
	wide := wideEncoding(s.rest)
	switch {
	case hasPrefix(s.rest, archiveMagic):
		s.format = formatArchive
		return nil
	case startsWithDocument(s.rest):
		s.format = formatBSON
		return nil
	case wide != nil:
		s.window = newWindow(wide.NewDecoder().Reader(s.window))
		if isBinary(s.rest) {
			return errors.New("this is a binary file that was re-encoded as UTF-16, as > does in PowerShell, " +
				"and that cannot be undone; make it again with mongodump --archive=FILE or --out, without a redirect")
		}
	case foreignFormat(s.rest) != nil:
		return foreignFormat(s.rest)
	case couldBeBSON(s.rest, path):
		s.format = formatBSON
		return nil
	case isBinary(s.rest) && !startsDocumentLines(s.rest):
		return errors.New("this is a binary file, but not BSON, a mongodump archive, gzip or zstd; if it was one, it is damaged")
	case encodingName != "" && !hasPrefix(s.rest, byteOrderMark):
		named, err := encodingNamed(encodingName)
		if err != nil {
			return err
		}
		s.window = newWindow(named.NewDecoder().Reader(s.window))
	}
	for hasPrefix(s.rest, byteOrderMark) {
		s.advance(len(byteOrderMark))
	}
	s.line, s.format = 1, textFormat(s.rest)
	return foreignText(s.rest)
}

const byteOrderMark = "\ufeff"

func encodingNamed(name string) (encoding.Encoding, error) {
	named, err := htmlindex.Get(name)
	if err != nil {
		return nil, fmt.Errorf("unknown encoding %q; some known ones are windows-1252, windows-1251, macintosh, shift_jis and gbk", name)
	}
	return named, nil
}

// wideEncoding recognises UTF-16 and UTF-32 by a byte order mark, or UTF-16 by
// the zeros that pad its ASCII.
func wideEncoding(head []byte) encoding.Encoding {
	var zeros [2]int
	head = head[:min(len(head), 256)]
	for i, c := range head {
		if c == 0 {
			zeros[i%2]++
		}
	}
	padded := func(side int) bool { return zeros[side] > len(head)/4 && zeros[1-side] <= len(head)/64 }
	switch {
	case hasPrefix(head, "\xff\xfe\x00\x00") && len(head) > 8 && head[4] != 0 && hasPrefix(head[6:], "\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case hasPrefix(head, "\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case hasPrefix(head, "\xff\xfe"), padded(1):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case hasPrefix(head, "\xfe\xff"), padded(0):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

// isBinary reports whether head has more zeros, or its first line more control characters, than a stray one in text.
func isBinary(head []byte) bool {
	head = head[:min(len(head), 256)]
	controls, firstLine := 0, lineLength(head)
	for i, c := range head {
		if c == 0 || i < firstLine && c < ' ' && c != '\t' {
			controls++
		}
	}
	return controls > 1+len(head)/64
}
