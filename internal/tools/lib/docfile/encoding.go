package docfile

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

// decoderNamed returns what turns the named encoding into UTF-8. UTF-8 itself passes unchanged,
// so that a reader can reject the one record that holds a stray byte.
func decoderNamed(name string) (transform.Transformer, error) {
	named, err := htmlindex.Get(name)
	switch {
	case name == "" || named == unicode.UTF8:
		return transform.Nop, nil
	case err != nil:
		return nil, fmt.Errorf("unknown encoding %q; some known ones are windows-1252, utf-16le and shift_jis", name)
	}
	return transform.Chain(named.NewDecoder(), replacementCheck{encoding: name}), nil
}

// decodeText turns text into UTF-8, by its byte order mark or else from the named encoding.
func decodeText(w *window, name string) (io.Reader, error) {
	if isUTF8BeyondASCII(w.rest) { // The name may be meant for other files; a file of refused records is always UTF-8.
		name = ""
	}
	decoder, err := decoderNamed(name)
	return transform.NewReader(w, unicode.BOMOverride(decoder)), err
}

func isUTF8BeyondASCII(head []byte) bool {
	head = head[:1+bytes.LastIndexFunc(head, func(r rune) bool { return r < utf8.RuneSelf })] // The end may be cut.
	return utf8.Valid(head) && utf8.RuneCount(head) < len(head)
}

// isUTF16 reports whether text is known to be full of zeros, which otherwise show that a file is binary.
func isUTF16(head []byte, name string) bool {
	isMarked := hasPrefix(head, "\xff\xfe") || hasPrefix(head, "\xfe\xff")
	return isMarked || strings.HasPrefix(strings.ToLower(name), "utf-16")
}

// A replacementCheck ends decoded text at a U+FFFD, which a decoder puts in place of bytes that it cannot read.
type replacementCheck struct {
	transform.NopResetter
	encoding string
}

func (c replacementCheck) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	sound, _, damaged := bytes.Cut(src, []byte(string(utf8.RuneError)))
	n := copy(dst, sound)
	if n < len(sound) {
		err = transform.ErrShortDst
	} else if damaged {
		err = fmt.Errorf("the text is not %s; name another encoding", c.encoding)
	}
	return n, n, err
}
