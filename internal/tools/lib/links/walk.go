// Package links finds, with no schema, the places that hold a collection's ids.
// The audit reports them, and rekey rewrites them.
//
// A [Walker] visits every site of a document that could hold an id. A [Search] looks each
// one up in a [Table] of the ids, and counts what it finds for each [Place]. Values alone
// decide what is found. Names only suggest, through [Evidence], which places are references.
package links

import (
	"encoding/binary"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A Site is a value or a map key that could be an id. It and its bytes are valid during one visit.
type Site struct {
	// Path names the field: names joined by dots, without array positions. A map key is
	// written *, so that a map's entries share a path. A backslash precedes a name's own
	// dots, stars and backslashes. The path of a DBRef or a MapKey is that of the document
	// that holds it, which is empty for a key at the top level.
	Path  []byte
	Form  Form          // never Text, which only a Finder can tell
	Value rawbson.Value // for a MapKey, the name as a string
	// Offset is where the value of the site's element starts in the document.
	Offset int
	// Slot is a hash of the site's position, which stays the same when values and keys are replaced.
	Slot    uint64
	InID    bool // the site is the document's _id, or lies inside it
	InArray bool // Value is itself an element of an array
	// Collection and Database are the $ref and the optional $db of a DBRef whose $id holds the site.
	Collection, Database []byte

	holder, outer rawbson.Doc // the document with the site's field, and the one around that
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

// A NameClass says how a [Walker] treats the name of a field.
type NameClass uint8

// The classes of names.
const (
	SchemaName  NameClass = iota // spelled out in paths
	KeyName                      // written * in paths, and visited as a MapKey
	SpelledName                  // spelled out in paths, and visited as a MapKey too
)

// A Walker visits the sites of documents. It allocates only until its buffers have
// grown. The zero Walker is ready, and is not for concurrent use.
type Walker struct {
	// Documents makes each embedded document a site too, visited before its
	// contents, for finding references to compound ids.
	Documents bool
	// InsideDBRefs makes the parts of a DBRef's compound $id sites too, with paths such as owner.$id.user.
	InsideDBRefs bool
	// Classify judges the name of a field of the document at parent. If it is nil,
	// a name is a key when it looks like an id.
	Classify func(parent []byte, field rawbson.Element) NameClass

	visit func(*Site)
	site  Site // holds what is the same for all sites below the current field
	path  []byte
	key   []byte
}

// Walk calls visit for each site of doc, in document order. Null, empty text, and
// types that nobody uses as ids are passed over.
func (w *Walker) Walk(doc rawbson.Doc, visit func(*Site)) {
	w.visit, w.path, w.site = visit, w.path[:0], Site{}
	w.document(doc, location{}, true)
}

const lengthSize = 4

// headerSize returns the size of an element's type tag and name.
func headerSize(name []byte) int { return 1 + len(name) + 1 }

// A location is a site's Offset and Slot.
type location struct {
	offset int
	slot   uint64
}

// start returns the location from which [location.next] finds the first element of the document at l.
func (l location) start() location {
	const multiplier = 0x9e3779b97f4a7c15
	return location{l.offset + lengthSize, (l.slot + 1) * multiplier}
}

// next returns the location of an element's value, and moves l past it.
func (l *location) next(e rawbson.Element) location {
	at := location{l.offset + headerSize(e.Name), l.slot}
	l.offset, l.slot = at.offset+len(e.Data), l.slot+1
	return at
}

func (w *Walker) document(doc rawbson.Doc, at location, isTop bool) {
	holder, outer, parent := w.site.holder, w.site.outer, len(w.path)
	w.site.holder, w.site.outer = doc, holder
	isRef := !isTop && isDBRef(doc)
	cursor := at.start()
	for it := doc.Iter(); it.Next(); w.path = w.path[:parent] {
		at := cursor.next(it.Element)
		if isTop {
			w.site.InID = string(it.Name) == "_id"
		}
		switch {
		case isRef && string(it.Name) == "$id":
			w.dbRef(doc, it.Value, at)
		case isRef && (string(it.Name) == "$ref" || string(it.Name) == "$db"):
		default:
			w.field(it.Element, at, isTop)
		}
	}
	w.site.holder, w.site.outer = holder, outer
}

func (w *Walker) field(e rawbson.Element, at location, isTop bool) {
	class := SchemaName
	switch {
	case isTop && w.site.InID:
	case w.Classify != nil:
		class = w.Classify(w.path, e)
	case LooksLikeID(e.Name):
		class = KeyName
	}
	if class != SchemaName {
		w.key = appendString(w.key[:0], e.Name)
		w.emit(MapKey, rawbson.Value{Type: rawbson.TypeString, Data: w.key}, at, false)
	}
	if !isTop {
		w.path = append(w.path, '.')
	}
	if class == KeyName {
		w.path = append(w.path, '*')
	} else {
		w.path = AppendName(w.path, e.Name)
	}
	w.value(e.Value, at, false)
}

func (w *Walker) value(v rawbson.Value, at location, inArray bool) {
	switch {
	case v.Type == rawbson.TypeArray:
		cursor := at.start()
		for it := v.Doc().Iter(); it.Next(); {
			w.value(it.Value, cursor.next(it.Element), true)
		}
	case v.Type == rawbson.TypeDocument:
		if w.Documents && !v.Doc().IsEmpty() && !isDBRef(v.Doc()) {
			w.emit(Plain, v, at, inArray)
		}
		w.document(v.Doc(), at, false)
	case mayBeID(v):
		w.emit(Plain, v, at, inArray)
	}
}

func (w *Walker) dbRef(doc rawbson.Doc, id rawbson.Value, at location) {
	if !mayBeID(id) && id.Type != rawbson.TypeDocument {
		return
	}
	collection, database := w.site.Collection, w.site.Database
	w.site.Collection, w.site.Database = doc.Get("$ref").TextBytes(), nil
	if db := doc.Get("$db"); db.Type == rawbson.TypeString {
		w.site.Database = db.TextBytes()
	}
	w.emit(DBRef, id, at, false)
	if w.InsideDBRefs && id.Type == rawbson.TypeDocument {
		w.path = append(w.path, dbRefID...)
		w.document(id.Doc(), at, false)
	}
	w.site.Collection, w.site.Database = collection, database
}

// dbRefID is the piece of a path that leads into a DBRef's $id.
const dbRefID = ".$id"

func (w *Walker) emit(form Form, v rawbson.Value, at location, inArray bool) {
	s := &w.site
	s.Path, s.Form, s.Value, s.Offset, s.Slot, s.InArray = w.path, form, v, at.offset, at.slot, inArray
	w.visit(s)
}

// isDBRef does not ask for $ref to come first, since DBRefs that applications
// build often have their fields in another order.
func isDBRef(doc rawbson.Doc) bool {
	return rawbson.HasDollar(doc.First().Name) &&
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

// appendString appends the bytes of a BSON string.
func appendString(dst, text []byte) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(text)+1))
	return append(append(dst, text...), 0)
}
