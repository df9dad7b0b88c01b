package docfile

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/docfile/sheet"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// A Format is one that documents can be written in.
type Format string

// The formats.
const (
	JSONLines Format = "jsonl"
	JSONArray Format = "json"
	CSV       Format = "csv"
	BSON      Format = "bson"
)

// ParseFormat returns the format of that name.
func ParseFormat(name string) (Format, error) {
	switch f := Format(strings.ToLower(name)); f {
	case JSONLines, JSONArray, CSV, BSON:
		return f, nil
	}
	return "", fmt.Errorf("unknown format %q; want jsonl, json, csv or bson", name)
}

// FormatFor returns the format that a file's name asks for. For .json that is JSON
// Lines, which is what mongoexport puts in such files.
func FormatFor(path string) (Format, error) {
	switch _, extension := splitName(path); extension {
	case ".csv":
		return CSV, nil
	case ".bson":
		return BSON, nil
	case ".tsv", ".xls", ".xlsx", ".ods", ".archive", ".parquet":
		return "", fmt.Errorf("%s files cannot be written; end the name in .jsonl, .csv or .bson", extension)
	}
	return JSONLines, nil
}

// Style is how to write documents.
type Style struct {
	Format Format
	Mode   extjson.Mode
	Fields []string // the columns of CSV; without them, every field that occurs

	// Lost, if set, is told once of each top-level field that will not be read back as it is, and why.
	Lost func(field, cause string)
}

const writeBuffer = 256 << 10

type documents = iter.Seq2[rawbson.Doc, error]

// Write writes docs to w and returns how many there were. Each need only be valid until the next.
func Write(ctx context.Context, w io.Writer, docs documents, style Style) (int64, error) {
	lost := &losses{report: style.Lost, named: map[string]bool{}}
	appendJSON := lost.watch(func(dst []byte, doc rawbson.Doc) []byte {
		return extjson.AppendDoc(dst, doc, style.Mode)
	})
	switch style.Format {
	case BSON:
		return writeEach(w, docs, appendBSON)
	case CSV:
		return writeTable(ctx, w, docs, style, lost)
	case JSONArray:
		return writeArray(w, docs, appendJSON)
	}
	return writeEach(w, docs, func(dst []byte, doc rawbson.Doc) []byte { return append(appendJSON(dst, doc), '\n') })
}

// An appender appends the text or the bytes of a document.
type appender func(dst []byte, doc rawbson.Doc) []byte

func appendBSON(dst []byte, doc rawbson.Doc) []byte { return append(dst, doc...) }

// losses reports each field that a format cannot hold, once.
type losses struct {
	report func(field, cause string)
	named  map[string]bool
}

func (l *losses) add(field, cause string) {
	const most = 100
	if l.report != nil && !l.named[field] && len(l.named) < most {
		l.named[field] = true
		l.report(field, cause)
	}
}

// watch makes an appender report bytes that are not UTF-8. Package extjson writes each as \ufffd.
func (l *losses) watch(appendDoc appender) appender {
	return func(dst []byte, doc rawbson.Doc) []byte {
		start := len(dst)
		dst = appendDoc(dst, doc)
		if !bytes.Contains(dst[start:], []byte(`\ufffd`)) {
			return dst
		}
		for name, v := range doc.All() {
			text := extjson.AppendDoc(nil, rawbson.Field(string(name), v), extjson.Canonical)
			if bytes.Contains(bytes.ReplaceAll(text, []byte(`\\`), nil), []byte(`\ufffd`)) {
				l.add(string(name), "it holds text that is not UTF-8, whose stray bytes were written as U+FFFD")
			}
		}
		return dst
	}
}

func writeEach(w io.Writer, docs documents, appendDoc appender) (int64, error) {
	out := bufio.NewWriterSize(w, writeBuffer)
	var count int64
	for doc, err := range docs {
		if err == nil {
			_, err = out.Write(appendDoc(out.AvailableBuffer(), doc))
		}
		if err != nil {
			return count, err
		}
		count++
	}
	return count, out.Flush()
}

func writeArray(w io.Writer, docs documents, appendJSON appender) (int64, error) {
	before, end := "[\n", "[]\n"
	count, err := writeEach(w, docs, func(dst []byte, doc rawbson.Doc) []byte {
		dst = append(dst, before...)
		before, end = ",\n", "\n]\n"
		return appendJSON(dst, doc)
	})
	if err == nil {
		_, err = io.WriteString(w, end)
	}
	return count, err
}

// writeTable keeps the documents in a temporary file, since the header and the
// spelling of ids depend on all of them, and a second query might find others.
func writeTable(ctx context.Context, w io.Writer, docs documents, style Style, lost *losses) (_ int64, err error) {
	layout := sheet.NewLayout(style.Fields, style.Mode, lost.add)
	kept, err := newTempFile()
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, kept.Close()) }()
	observed := func(yield func(rawbson.Doc, error) bool) {
		for doc, err := range docs {
			if !yield(doc, cmp.Or(err, layout.Observe(doc))) {
				return
			}
		}
	}
	if _, err := writeEach(kept, observed, appendBSON); err != nil {
		return 0, err
	}
	if _, err := w.Write(layout.AppendHeader(nil)); err != nil {
		return 0, err
	}
	return writeEach(w, kept.docs(ctx), lost.watch(layout.AppendRow))
}
