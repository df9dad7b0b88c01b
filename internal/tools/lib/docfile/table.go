package docfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/tools/lib/docfile/sheet"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// A tableReader reads CSV twice, since a column's type depends on all its cells.
type tableReader struct {
	*reading
	table *sheet.Table
	row   sheet.Row

	rows, short  int   // so far; those with fewer cells than the header
	firstNotUTF8 Place // of the first row that is not UTF-8; its Line is 0 if there is none
	provenUTF8   bool  // some row is UTF-8 beyond ASCII, so one that is not is only a stray
}

func (r *reading) readTable() error {
	t := tableReader{reading: r}
	header, err := sheet.FindHeader(r.in.rest, r.in.ended, r.options.Table)
	if err == nil {
		err = t.start(header)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", r.Name(), err)
	}
	headerText := bytes.Clone(r.in.rest[header.Start:header.End])
	again, err := t.firstPass()
	if err != nil {
		return err
	}
	defer again.close()
	notices, err := t.table.Decide()
	if err != nil {
		return fmt.Errorf("%s: %w", r.Name(), err)
	}
	if r.options.DescribeTables {
		r.noticef("read as CSV with %s", header)
	}
	for _, notice := range notices {
		r.notify(Notice{Text: notice, Columns: true})
	}
	r.in, t.rows, t.short = again.window, 0, 0
	r.ownCollection()
	return t.eachRow(func(text []byte) error { return t.emitRow(text, headerText) })
}

func (t *tableReader) start(header sheet.Header) (err error) {
	_, extension := splitName(t.Path)
	switch names := strings.Join(header.Names, ""); {
	case !utf8.ValidString(names):
		return errors.New(extjson.NotUTF8 + encodingAdvice)
	case extension == ".csv" || extension == ".tsv" || len(t.options.Table.Fields) > 0:
	case header.Names[0] == idrule.Field || t.options.Table.HeaderRow > 0:
	case header.Width == 1 && (strings.ContainsAny(names, " \t(){}=:") || header.End == len(t.in.rest)),
		strings.ContainsAny(names, "{}"):
		return errors.New("this is not JSON, shell text, CSV, BSON or a mongodump archive")
	}
	if header.Titles > 0 {
		t.noticef("skipped the title above the header, which is row %d; --header-row chooses another", header.Row)
	}
	t.table, err = sheet.NewTable(header, t.options.Table)
	return err
}

// firstPass shows the table every row, and returns the stream from its start again.
func (t *tableReader) firstPass() (*stream, error) {
	reopen := t.open
	if t.pipe && t.spool == nil {
		copied, err := newTempFile()
		if err != nil {
			return nil, err
		}
		_, copyErr := io.Copy(copied, t.in)
		reopen = func() (*stream, error) {
			w := newWindow(io.MultiReader(copied.fromStart(), failedReader{copyErr}))
			w.line = 1
			return &stream{window: w, closers: []io.Closer{copied}}, nil
		}
		first, _ := reopen()
		t.in = first.window
	}
	// Whatever stops this pass stops the next too, after the rows before it.
	_ = t.eachRow(t.observe)
	again, err := reopen()
	if err == nil && t.firstNotUTF8.Line > 0 && !t.provenUTF8 {
		again.close()
		return nil, fmt.Errorf("%s: %s%s", t.firstNotUTF8, extjson.NotUTF8, encodingAdvice)
	}
	return again, err
}

// A failedReader ends a stream as an earlier one ended.
type failedReader struct{ err error }

func (f failedReader) Read([]byte) (int, error) { return 0, cmp.Or(f.err, io.EOF) }

func (t *tableReader) observe(text []byte) error {
	switch {
	case !utf8.Valid(text):
		if t.firstNotUTF8.Line == 0 {
			t.firstNotUTF8 = t.place()
		}
	case !t.provenUTF8 && utf8.RuneCount(text) < len(text):
		t.provenUTF8 = true
	}
	t.table.Observe(&t.row)
	t.in.advance(t.row.End)
	return nil
}

func (t *tableReader) emitRow(text, header []byte) error {
	doc, err := t.table.Doc(&t.row)
	record := Record{Collection: t.own, Doc: doc, Text: text, Header: header}
	if t.firstNotUTF8.Line > 0 && !utf8.Valid(text) {
		record.Doc, record.Cause = nil, extjson.NotUTF8
	} else if err != nil {
		record.Cause = err.Error()
	}
	if t.row.End == t.row.Length && t.options.DescribeTables {
		t.noticef("the last row has no line end; if the file was cut off, that row's last cell is incomplete")
	}
	return t.emit(record, t.row.End)
}

// eachRow splits each row under the header into t.row. use must move past it.
func (t *tableReader) eachRow(use func(text []byte) error) error {
	t.in.advance(t.table.End)
	for t.in.need(1) {
		if err := t.split(); err != nil {
			return err
		}
		if t.row.IsEmpty() || t.table.Width > 1 && fenceLength(t.in.rest) > 0 || t.table.RepeatsHeader(&t.row) {
			t.in.advance(t.row.End)
			continue
		}
		// The last line's missing end means nothing alone, as spreadsheets leave it out.
		short, unended := len(t.row.Cells) < t.table.Width, t.row.End == t.row.Length
		firstShort := short && t.short == 0 && t.rows > 0
		if unended && (t.in.err != nil || firstShort || t.table.EndsInPartOfValue(&t.row)) {
			return t.cutOff("inside a row")
		}
		t.rows++
		if short {
			t.short++
		}
		if err := use(t.in.rest[:t.row.Length]); err != nil {
			return err
		}
	}
	return t.finish()
}

func (t *tableReader) split() error {
	for !t.table.Split(t.in.rest, t.in.ended, &t.row) {
		if t.in.ended {
			return t.cutOff("inside a quoted cell, unless a stray quote opened that")
		}
		if !t.in.more() {
			return t.failf("the row is longer than the limit of %d MiB; is a quote not closed?", maxRecord>>20)
		}
	}
	return nil
}
