// Package links finds, with no schema, the fields that refer to a collection's
// ids. The audit reports what it finds, and rekey rewrites it.
//
// A [Walker] visits the possible references of a document. The caller looks each
// up among the ids, by its sort key and then by [AppendKey], and counts what it
// finds per field in an [Evidence], which gives the [Verdict].
package links

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A Form is the way in which a document holds a possible reference.
type Form uint8

// The forms of a reference.
const (
	Plain  Form = iota // the value of a field, or an element of an array
	DBRef              // the $id of a document that has $ref and $id
	MapKey             // the name of a field in an embedded document
)

// A Site is one possible reference. It and its bytes are valid during one visit.
type Site struct {
	// Path names the field: names joined by dots, without array positions. A
	// name that looks like an id is written *, so that a map's entries share a
	// path that holds no ids. A backslash precedes a name's own dots, stars
	// and backslashes. The path of a DBRef or MapKey is that of the document
	// that holds it.
	Path  []byte
	Form  Form
	Value rawbson.Value // for a MapKey, the name as a string
	// Offset is where Value.Data starts in the document, unless Form is MapKey.
	Offset int
	// InID reports that the site is the document's _id or lies inside it.
	InID bool
	// InArray reports that Value is itself an element of an array.
	InArray bool
	// Collection and Database are a DBRef's $ref and its optional $db.
	Collection, Database []byte
}

// A Position is what a document says of a site's value, in few enough bits to be
// kept beside the value when the document is gone.
type Position uint8

const (
	inAnArray Position = 1 << iota
	copyOfID           // the value equals its document's _id, and lies outside it

	// PositionBits is the number of bits that a Position uses.
	PositionBits = iota
)

// Position returns the position of a site, whose value may equal its document's _id.
func (s *Site) Position(equalsID bool) (p Position) {
	if s.InArray {
		p |= inAnArray
	}
	if equalsID && !s.InID {
		p |= copyOfID
	}
	return p
}

// A Walker visits possible references. It allocates only until its buffers have
// grown. The zero Walker is ready, and is not for concurrent use.
type Walker struct {
	// Documents makes each embedded document a site too, visited before its
	// contents, for finding references to compound ids.
	Documents bool
	// Names makes every name in an embedded document a MapKey, not only one
	// that looks like an id, for finding keys such as user names.
	Names bool
	// IsID, if set, picks more names in embedded documents to be written * in a
	// path: those that look like words, but are known to be ids.
	IsID func(name rawbson.Value) bool

	visit func(*Site)
	site  Site
	path  []byte
	key   []byte
	inID  bool
}

// Walk calls visit for each possible reference in doc, in document order.
// Null, empty text, and types that nobody uses as ids are passed over.
func (w *Walker) Walk(doc rawbson.Doc, visit func(*Site)) {
	w.visit = visit
	end := lengthSize
	for it := doc.Iter(); it.Next(); {
		offset := end + headerSize(it.Name)
		end = offset + len(it.Data)
		w.inID = string(it.Name) == "_id"
		w.path = appendSegment(w.path[:0], it.Name, looksLikeID(it.Name))
		w.value(it.Value, offset, false)
	}
}

const lengthSize = 4

// headerSize returns the size of an element's type tag and name.
func headerSize(name []byte) int { return 1 + len(name) + 1 }

func (w *Walker) value(v rawbson.Value, offset int, inArray bool) {
	switch {
	case v.Type == rawbson.TypeArray:
		w.contents(v, offset)
	case v.Type == rawbson.TypeDocument:
		if w.Documents && !v.Doc().IsEmpty() && !isDBRef(v.Doc()) {
			w.emit(Site{Value: v, Offset: offset, InArray: inArray})
		}
		w.contents(v, offset)
	case mayBeID(v):
		w.emit(Site{Value: v, Offset: offset, InArray: inArray})
	}
}

// contents visits the elements of the array or document v.
func (w *Walker) contents(v rawbson.Value, offset int) {
	doc, parent := v.Doc(), len(w.path)
	dbRef := v.Type == rawbson.TypeDocument && isDBRef(doc)
	end := offset + lengthSize
	for it := doc.Iter(); it.Next(); w.path = w.path[:parent] {
		offset := end + headerSize(it.Name)
		end = offset + len(it.Data)
		switch {
		case v.Type == rawbson.TypeArray:
			w.value(it.Value, offset, true)
		case dbRef && string(it.Name) == "$id":
			w.dbRef(doc, it.Value, offset)
		case dbRef && (string(it.Name) == "$ref" || string(it.Name) == "$db"):
		default:
			isID := looksLikeID(it.Name) || w.IsID != nil && w.IsID(w.nameValue(it.Name))
			if isID || w.Names && len(it.Name) > 0 {
				w.emit(Site{Form: MapKey, Value: w.nameValue(it.Name)})
			}
			w.path = appendSegment(append(w.path, '.'), it.Name, isID)
			w.value(it.Value, offset, false)
		}
	}
}

func (w *Walker) dbRef(doc rawbson.Doc, id rawbson.Value, offset int) {
	if !mayBeID(id) && id.Type != rawbson.TypeDocument {
		return
	}
	site := Site{Form: DBRef, Value: id, Offset: offset, Collection: doc.Get("$ref").TextBytes()}
	if db := doc.Get("$db"); db.Type == rawbson.TypeString {
		site.Database = db.TextBytes()
	}
	w.emit(site)
}

// nameValue returns a name as a string, which is valid until the next call.
func (w *Walker) nameValue(name []byte) rawbson.Value {
	w.key = appendString(w.key[:0], name)
	return rawbson.Value{Type: rawbson.TypeString, Data: w.key}
}

func (w *Walker) emit(s Site) {
	w.site = s
	w.site.Path, w.site.InID = w.path, w.inID
	w.visit(&w.site)
}

// isDBRef does not ask for $ref to come first, since DBRefs that applications
// build often have their fields in another order.
func isDBRef(doc rawbson.Doc) bool {
	name := doc.First().Name
	return rawbson.HasDollar(name) &&
		doc.Get("$ref").Type == rawbson.TypeString && !doc.Get("$id").Missing()
}

func mayBeID(v rawbson.Value) bool {
	switch v.Type {
	case rawbson.TypeString, rawbson.TypeSymbol:
		return len(v.TextBytes()) > 0
	case rawbson.TypeObjectID, rawbson.TypeBinary, rawbson.TypeDate, rawbson.TypeTimestamp:
		return true
	}
	return v.IsNumber()
}

// looksLikeID reports whether a field's name is data, not part of a schema.
func looksLikeID(name []byte) bool {
	if len(name) == 0 {
		return false
	}
	const mostInAName = 4 // digits; a token has more, and billingAddressLine2 fewer
	return isDigit(name[0]) && !isNumberedWord(name) || slices.Contains(name[1:], '@') ||
		len(name) >= minDistinctiveText && countDigits(name) > mostInAName || isObjectIDText(name)
}

// isNumberedWord reports whether a name is like 2faOwner or 3d_model: a digit or two, and then words.
func isNumberedWord(name []byte) bool {
	digits, rest := countDigits(name), bytes.TrimLeft(name, "0123456789")
	return digits <= 2 && len(rest) == len(name)-digits && len(rest) >= 2 &&
		!bytes.ContainsFunc(rest, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) })
}

func appendSegment(path, name []byte, isID bool) []byte {
	if isID {
		return append(path, '*')
	}
	for _, c := range name {
		if c == '.' || c == '*' || c == '\\' {
			path = append(path, '\\')
		}
		path = append(path, c)
	}
	return path
}

// appendString appends the bytes of a BSON string.
func appendString(dst, text []byte) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(text)+1))
	return append(append(dst, text...), 0)
}
