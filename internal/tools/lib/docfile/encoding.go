package docfile

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

func encodingNamed(name string) (encoding.Encoding, error) {
	named, err := htmlindex.Get(name)
	if err != nil {
		return nil, fmt.Errorf("unknown encoding %q; some known ones are windows-1252, windows-1251, macintosh, shift_jis and gbk", name)
	}
	return named, nil
}

// isUTF8BeyondASCII recognises a file that is UTF-8 whatever encoding was named, such as
// one of refused records. Text in other encodings all but never passes for it.
func isUTF8BeyondASCII(head []byte) bool {
	if len(head) >= windowSize { // Its last character may be cut.
		head = bytes.TrimRightFunc(head, func(r rune) bool { return r == utf8.RuneError })
	}
	return hasPrefix(head, byteOrderMark) || utf8.Valid(head) && utf8.RuneCount(head) < len(head)
}

// decodeNamed turns text in the named encoding into UTF-8.
func decodeNamed(text io.Reader, name string) (io.Reader, error) {
	named, err := encodingNamed(name)
	if err != nil || named == unicode.UTF8 {
		return text, err
	}
	return transform.NewReader(named.NewDecoder().Reader(text), &replacementCheck{encoding: name}), nil
}

// A replacementCheck ends decoded text at a U+FFFD, which a decoder puts in place of bytes that it cannot read.
type replacementCheck struct {
	transform.NopResetter
	encoding string
}

func (c *replacementCheck) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for read < len(src) {
		r, size := utf8.DecodeRune(src[read:])
		switch {
		case !atEOF && !utf8.FullRune(src[read:]):
			return read, read, transform.ErrShortSrc
		case r == utf8.RuneError:
			return read, read, fmt.Errorf("the text is not %s; name another encoding", c.encoding)
		case read+size > len(dst):
			return read, read, transform.ErrShortDst
		}
		read += copy(dst[read:], src[read:read+size])
	}
	return read, read, nil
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
