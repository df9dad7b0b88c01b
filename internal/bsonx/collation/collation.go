// Package collation compares text by the rules of a language, as MongoDB's collations do.
//
// It is the Unicode Collation Algorithm with the weights of the ICU release that MongoDB has, and its keys are
// MongoDB's, byte for byte. x/text cannot serve: its tables are older, and it gets several options wrong.
package collation

import (
	"encoding/binary"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
)

// A Collation is an order of values: that of package sortkey, but for strings, at any depth. Names of
// fields are not collated. It never changes, and is safe for concurrent use.
//
// The nil Collation is MongoDB's simple one, which compares bytes. Every method takes it.
type Collation struct {
	settings
	locale locale
	doc    rawbson.Doc
}

// Doc returns the specification with every option spelled out, as MongoDB lists it.
func (c *Collation) Doc() rawbson.Doc {
	if c == nil {
		return rawbson.Field("locale", rawbson.String(simple))
	}
	return c.doc
}

// Value is like Doc, but missing for the simple collation, which a catalog does not list.
func (c *Collation) Value() rawbson.Value {
	if c == nil {
		return rawbson.Value{}
	}
	return rawbson.Document(c.doc)
}

// Same reports whether two collations have the same locale and options.
func (c *Collation) Same(other *Collation) bool {
	return c == other || c != nil && other != nil && c.settings == other.settings
}

// Fingerprint returns a text that changes whenever a release of dozen gives some string another key under c.
// Whoever stores keys stores this with them. It is "" for the simple collation, whose keys never change.
func (c *Collation) Fingerprint() string {
	if c == nil {
		return ""
	}
	return c.locale.fingerprint
}

// Compare returns -1, 0 or 1 as the key of a is before, equal to or after that of b.
func (c *Collation) Compare(a, b rawbson.Value) int {
	switch {
	case c == nil || sortkey.ClassOf(a.Type) != sortkey.ClassOf(b.Type):
		return sortkey.Compare(a, b)
	case a.IsText():
		return c.compareText(a.TextBytes(), b.TextBytes())
	}
	return sortkey.Compare(c.Comparable(a), c.Comparable(b))
}

// Equal reports whether a and b have the same key.
func (c *Collation) Equal(a, b rawbson.Value) bool {
	if c == nil {
		return sortkey.Equal(a, b)
	}
	return a.Identical(b) || c.Compare(a, b) == 0
}

// AppendKey is [sortkey.Append] under the collation.
func (c *Collation) AppendKey(dst []byte, v rawbson.Value) []byte {
	if c != nil {
		v = c.Comparable(v)
	}
	return sortkey.Append(dst, v)
}

// AppendDescending is [sortkey.AppendDescending] under the collation.
func (c *Collation) AppendDescending(dst []byte, v rawbson.Value) []byte {
	if c != nil {
		v = c.Comparable(v)
	}
	return sortkey.AppendDescending(dst, v)
}

// Comparable returns a value that package sortkey orders as c orders v. Its strings are
// keys, which are not UTF-8. If there are none to replace, it is v itself.
func (c *Collation) Comparable(v rawbson.Value) rawbson.Value {
	if c == nil || !Affects(v) {
		return v
	}
	const usualExcess = 16
	v.Data = AppendMapped(make([]byte, 0, len(v.Data)+usualExcess), v, c.appendText)
	return v
}

// Affects reports whether v is a string or holds one. Other values compare alike under all collations.
func Affects(v rawbson.Value) bool {
	if !v.IsContainer() {
		return v.IsText()
	}
	for it := v.Doc().Iter(); it.Next(); {
		if Affects(it.Value) {
			return true
		}
	}
	return false
}

// AppendMapped appends the data of v, with each string in it replaced by what appendText makes of it.
func AppendMapped(dst []byte, v rawbson.Value, appendText func(dst, text []byte) []byte) []byte {
	start := len(dst)
	switch {
	case v.IsText():
		dst = append(dst, 0, 0, 0, 0)
		dst = append(appendText(dst, v.TextBytes()), 0)
		binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	case v.IsContainer():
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
