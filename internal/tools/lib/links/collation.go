package links

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
)

// A Collation tells which values a collection takes for equal. The nil Collation is
// MongoDB's simple one, which compares text byte by byte. It is not for concurrent use.
//
// MongoDB uses ICU, and x/text has an older edition of the same tables. The two can
// differ on letters that Unicode added after version 6.2.
type Collation struct {
	collator     *collate.Collator // nil at strength 5, where only the Unicode form is ignored
	caseLevel    bool              // case counts, whatever the strength
	ignoreSpaces bool              // x/text can ignore them only together with punctuation
	buffer       collate.Buffer
	data         []byte
}

// NewCollation returns the collation in the options of a collection, as listCollections
// and a dump's metadata give them. It returns nil for the simple collation.
func NewCollation(options rawbson.Doc) *Collation {
	value := options.Get("collation")
	if value.Type != rawbson.TypeDocument {
		return nil
	}
	spec := value.Doc()
	locale, variant, _ := strings.Cut(spec.Get("locale").TextOrEmpty(), "@collation=")
	if locale == "simple" || locale == "" {
		return nil
	}
	strength, ok := spec.Get("strength").AsInt64()
	if !ok {
		strength = 3
	}
	if strength >= 5 {
		return &Collation{}
	}
	tag := fmt.Sprintf("%s-u-ks-level%d", locale, strength)
	if variant == "phonebook" {
		tag += "-co-phonebk"
	}
	if spec.Get("numericOrdering").Truthy() {
		tag += "-kn-true"
	}
	shifted := spec.Get("alternate").TextOrEmpty() == "shifted"
	onlySpaces := spec.Get("maxVariable").TextOrEmpty() == "space"
	if shifted && !onlySpaces {
		tag += "-ka-shifted"
	}
	return &Collation{
		collator:     collate.New(language.Make(tag)),
		caseLevel:    spec.Get("caseLevel").Truthy(),
		ignoreSpaces: shifted && onlySpaces && strength <= 3,
	}
}

// AppendKey appends a key that two values share if the collation takes them for equal.
// The keys of the nil Collation are sort keys.
func (c *Collation) AppendKey(dst []byte, v rawbson.Value) []byte {
	if c != nil {
		c.data = AppendMapped(c.data[:0], v, c.appendText)
		v.Data = c.data
	}
	return sortkey.Append(dst, v)
}

func (c *Collation) appendText(dst, text []byte) []byte {
	if c.collator == nil {
		return append(dst, norm.NFD.Bytes(text)...)
	}
	if c.ignoreSpaces {
		text = bytes.Join(bytes.Fields(text), nil)
	}
	c.buffer.Reset()
	dst = append(dst, c.collator.Key(&c.buffer, text)...)
	if c.caseLevel {
		dst = appendCases(dst, text)
	}
	return dst
}

// appendCases appends which letters of text are capitals. The case level of x/text is of
// no use for this, since it lets accents count too.
func appendCases(dst, text []byte) []byte {
	dst = append(dst, 0)
	for _, r := range string(norm.NFKD.Bytes(text)) {
		switch {
		case unicode.IsUpper(r):
			dst = append(dst, 'A')
		case unicode.IsLetter(r):
			dst = append(dst, 'a')
		}
	}
	return bytes.TrimRight(dst, "a")
}

// AppendMapped appends the data of v, with each text in it replaced by what appendText
// makes of it. Names of fields, and text that is not UTF-8, stay as they are.
func AppendMapped(dst []byte, v rawbson.Value, appendText func(dst, text []byte) []byte) []byte {
	start := len(dst)
	switch {
	case v.IsText() && utf8.Valid(v.TextBytes()):
		dst = append(dst, 0, 0, 0, 0)
		dst = append(appendText(dst, v.TextBytes()), 0)
		binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	case v.Type == rawbson.TypeDocument || v.Type == rawbson.TypeArray:
		dst = append(dst, 0, 0, 0, 0)
		for it := v.Doc().Iter(); it.Next(); {
			dst = append(dst, byte(it.Type))
			dst = append(append(dst, it.Name...), 0)
			dst = AppendMapped(dst, it.Value, appendText)
		}
		dst = append(dst, 0)
		binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start))
	default:
		dst = append(dst, v.Data...)
	}
	return dst
}
