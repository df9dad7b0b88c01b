package docfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"unicode"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// An inputFormat is what the content of a file is recognised as. A [Format] is for writing.
type inputFormat int

const (
	formatText inputFormat = iota // JSON, shell text and scripts, in any mixture
	formatTable
	formatBSON
	formatArchive
)

// recognise sets the stream's format, and turns text into UTF-8.
func (s *stream) recognise(path, encodingName string) error {
	wide, foreign := isUTF16(s.rest, encodingName), foreignFormat(s.rest)
	switch {
	case hasPrefix(s.rest, archiveMagic):
		s.format = formatArchive
		return nil
	case startsWithDocument(s.rest), !wide && foreign == nil && couldBeBSON(s.rest, path):
		s.format = formatBSON
		return nil
	case foreign != nil:
		return foreign
	case !wide && isBinary(s.rest) && !startsDocumentLines(s.rest) && !hasPrefix(s.rest, "_id,"):
		return errors.New("this is a binary file, but not BSON, a mongodump archive, gzip or zstd; " +
			"if it was one, it is damaged; if it is UTF-16 without a byte order mark, give --encoding utf-16le")
	}
	text, err := decodeText(s.window, encodingName)
	if err != nil {
		return err
	}
	s.window = newWindow(text)
	if wide && isBinary(s.rest) {
		return errors.New("this is UTF-32, which cannot be read, or a binary file that was re-encoded as UTF-16, " +
			"as > does in PowerShell; make a dump again with mongodump --archive=FILE or --out, without a redirect")
	}
	for hasPrefix(s.rest, byteOrderMark) {
		s.advance(len(byteOrderMark))
	}
	s.line, s.format = 1, textFormat(s.rest)
	return foreignText(s.rest)
}

// isBinary reports whether head has more zeros, or its first line more control characters, than a stray one in text.
// A table's quoted cells may hold any number of zeros.
func isBinary(head []byte) bool {
	head = head[:min(len(head), 256)]
	controls, firstLine, quoted := 0, lineLength(head), false
	for i, c := range head {
		quoted = quoted != (c == '"' && i >= firstLine)
		if c == 0 && !quoted || i < firstLine && c < ' ' && c != '\t' {
			controls++
		}
	}
	return controls > 1+len(head)/64
}

// startsWithDocument is asked first, since a document's length can look like any magic number.
func startsWithDocument(head []byte) bool {
	doc, _, ok := rawbson.Split(head)
	return ok && rawbson.Validate(doc, rawbson.MaxDepth) == nil
}

// couldBeBSON accepts a file whose first document is long, damaged or cut off.
func couldBeBSON(head []byte, path string) bool {
	if _, extension := splitName(path); extension == ".bson" && (len(head) < 5 || isBinary(head)) {
		return true
	}
	if len(head) < 5 {
		return false
	}
	size := binary.LittleEndian.Uint32(head)
	return head[4] != 0 && rawbson.Type(head[4]).String() != "" && size > 0 && size <= rawbson.MaxSize
}

// foreignFormat explains the files that people mistake for ones that can be read.
func foreignFormat(head []byte) error {
	const tarMagicAt = 257
	isZip := hasPrefix(head, "PK\x03\x04")
	unpack := func(what string) error { return fmt.Errorf("this is %s; unpack it first", what) }
	switch {
	case hasPrefix(head, "\xd0\xcf\x11\xe0"),
		isZip && (bytes.Contains(head, []byte("xl/workbook")) || bytes.Contains(head, []byte("opendocument"))):
		return errors.New("this is a spreadsheet's own format; save it as CSV in UTF-8")
	case isZip:
		return unpack("a zip archive")
	case len(head) > tarMagicAt && hasPrefix(head[tarMagicAt:], "ustar") && isBinary(head):
		return unpack("a tar archive")
	case hasPrefix(head, "\xfd7zXZ"):
		return unpack("compressed with xz")
	case hasPrefix(head, "7z\xbc\xaf"), hasPrefix(head, "Rar!\x1a"):
		return unpack("a 7z or RAR archive")
	}
	return nil
}

// foreignText explains what a failed download leaves in place of a file.
func foreignText(head []byte) error {
	switch start := bytes.ToLower(bytes.TrimSpace(head[:min(len(head), 64)])); {
	case hasPrefix(start, "version https://git-lfs"):
		return errors.New("this is a Git LFS pointer, not the file itself; fetch that with: git lfs pull")
	case startsDocumentLines(head):
	case hasPrefix(start, "<!doctype"), hasPrefix(start, "<html"), hasPrefix(start, "<?xml"):
		return errors.New("this is HTML or XML, not data that can be read; if it was downloaded, fetch the raw file")
	}
	return nil
}

// textFormat tells documents from a table. A few lines of something else, such as
// a tool's log, may come before the documents.
func textFormat(head []byte) inputFormat {
	text := head[extjson.Space(head):]
	if n := fenceLength(text); n > 0 {
		text = text[n+extjson.Space(text[n:]):]
	}
	if len(text) == 0 || hasPrefix(text, "/*") || opensDocuments(text) || opensDocuments(text[promptLength(text):]) {
		return formatText
	}
	first := text[:lineLength(text)]
	if hasPrefix(first, "_id") && !bytes.ContainsAny(first, "{}") {
		return formatTable
	}
	if script().declaration.Match(first) {
		return formatText
	}
	const lines = 30
	inCell := false
	for i := range lines {
		line := text[:lineLength(text)]
		// Under a header, a call is only a cell.
		isCall := (i == 0 || !bytes.ContainsAny(first, ",\t")) && startsStatement(text[promptLength(text):])
		// A quoted cell would have doubled the quotes around a name.
		if isCall && !inCell || isDocumentLine(text) && (!inCell || bytes.Contains(line, []byte(`":`))) {
			return formatText
		}
		inCell = inCell || bytes.Count(line, []byte{'"'})%2 == 1
		text = afterLine(text)
	}
	return formatTable
}

// startsDocumentLines recognises JSON Lines, whatever one line of them holds,
// such as the zeros that a crash leaves.
func startsDocumentLines(head []byte) bool {
	return isDocumentLine(head) || isDocumentLine(afterLine(head))
}

// fenceLength returns the length of a Markdown fence, which comes along with text copied from a page.
func fenceLength(text []byte) int {
	if !hasPrefix(text, "```") {
		return 0
	}
	line := text[:lineLength(text)]
	if len(bytes.TrimFunc(line[len("```"):], unicode.IsLetter)) > 0 {
		return 0
	}
	return len(line)
}

func opensDocuments(text []byte) bool { return len(text) > 0 && (text[0] == '{' || opensArray(text)) }

func opensArray(text []byte) bool {
	if text[0] != '[' {
		return false
	}
	inner := text[1+extjson.Space(text[1:]):]
	return len(inner) == 0 || bytes.IndexByte([]byte(`{[]"'-0123456789`), inner[0]) >= 0
}
