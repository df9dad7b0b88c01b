package docfile

import (
	"fmt"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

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
