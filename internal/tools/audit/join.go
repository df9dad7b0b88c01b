package audit

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"unicode"
	"unicode/utf8"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/tools/lib/idtext"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// A mergeJoin sorts ids and references so that those that are equal, or nearly, meet.
//
//	key    collection (4), loose key | role (1), exact key unless it is the loose key
//	value  length of the key up to the bar (4), detail (8), type (1), data
//
// The loose key ignores case, spaces and Unicode form, inside a compound id too,
// and whether the whole is an ObjectId, UUID or integer spelled as text. An id's
// detail is a hash of its document. Before the type of a reference comes the id
// of the document that holds it: length (4), type (1), data.
type mergeJoin struct {
	sorter *backgroundSorter
	seed   maphash.Seed
}

// A joinWriter adds entries to a mergeJoin, for one goroutine.
type joinWriter struct {
	batch   sortBatch
	seed    maphash.Seed
	entries int64

	key, value, folded []byte // reused
}

// A role is what an entry is. Ids sort before the references to them.
type role byte

const (
	roleID role = iota
	roleReference
)

// An entry is an id or a reference, read back. Its bytes last until the next.
type entry struct {
	collection    uint32
	group         []byte // the same for entries that loosely match
	role          role
	exact         []byte // the same within a group for equal values
	detail        uint64
	value, holder rawbson.Value
}

// An equality is a collation, with what it takes to make loose keys that agree with it.
type equality struct {
	collation   *collation.Collation
	ignoresCase bool // Its own rules for case may differ from Unicode's, as in Turkish.
	numeric     bool // "007" equals "7".
}

func newEquality(c *collation.Collation) *equality {
	equal := func(a, b string) bool { return c.Equal(rawbson.String(a), rawbson.String(b)) }
	return &equality{collation: c, ignoresCase: equal("a", "A"), numeric: equal("07", "7")}
}

// keyOf returns a key that values share if the collection takes them for equal.
func (c *collection) keyOf(v rawbson.Value) string {
	return string(c.equality.collation.AppendKey(nil, v))
}

func newMergeJoin() *mergeJoin {
	return &mergeJoin{sorter: newBackgroundSorter(), seed: maphash.MakeSeed()}
}

func (j *mergeJoin) newWriter() joinWriter {
	return joinWriter{batch: sortBatch{to: j.sorter}, seed: j.seed}
}

const collectionBytes = 4

// addID enters an id, and returns its [joinWriter.hash].
func (j *joinWriter) addID(c *collection, id rawbson.Value, doc rawbson.Doc) (hash uint64, err error) {
	j.setGroup(c.number, c.equality, id)
	hash = maphash.Bytes(j.seed, j.key[collectionBytes:])
	j.startEntry(c, roleID, id, maphash.Bytes(j.seed, withoutID(doc)))
	return hash, j.endEntry(id)
}

// withoutID returns the bytes of a document after its id. Equal ids may be spelled differently, as 1 and 1.0 are.
func withoutID(doc rawbson.Doc) []byte {
	if first := doc.First(); string(first.Name) == "_id" {
		return doc[4+1+len("_id")+1+len(first.Data):]
	}
	return doc
}

// addReference enters a reference. Its holder may be missing.
func (j *joinWriter) addReference(target *collection, v, holder rawbson.Value, detail uint64) error {
	j.setGroup(target.number, target.equality, v)
	j.startEntry(target, roleReference, v, detail)
	j.value = binary.LittleEndian.AppendUint32(j.value, uint32(len(holder.Data)))
	j.value = append(append(j.value, byte(holder.Type)), holder.Data...)
	return j.endEntry(v)
}

// hash returns a hash that values share if they loosely match.
func (j *joinWriter) hash(e *equality, v rawbson.Value) uint64 {
	j.setGroup(0, e, v)
	return maphash.Bytes(j.seed, j.key[collectionBytes:])
}

func (j *joinWriter) setGroup(collection uint32, e *equality, v rawbson.Value) {
	if v.IsText() && !isObjectIDCall(v.TextBytes()) || v.Type == rawbson.TypeDocument {
		j.folded = collation.AppendMapped(j.folded[:0], v, e.appendFolded)
		v.Data = j.folded
	}
	j.key = binary.BigEndian.AppendUint32(j.key[:0], collection)
	j.key = links.AppendKey(j.key, v)
	// Text that spells an ObjectId, a UUID or an integer keeps the key of that.
	if e.collation != nil && bytes.Equal(j.key[collectionBytes:], sortkey.Append(nil, v)) {
		j.key = e.collation.AppendKey(j.key[:collectionBytes], v)
	}
}

// isObjectIDCall reports whether text is like new ObjectId("…"), which is not to lose its space.
func isObjectIDCall(text []byte) bool {
	if !bytes.HasSuffix(text, []byte(")")) {
		return false
	}
	_, _, ok := idtext.MatchBytes(text)
	return ok
}

// startEntry begins the entry of the value whose group was just set.
func (j *joinWriter) startEntry(c *collection, r role, v rawbson.Value, detail uint64) {
	group := len(j.key)
	j.key = append(j.key, byte(r))
	if v.IsText() || v.Type == rawbson.TypeDocument {
		j.key = c.equality.collation.AppendKey(j.key, v)
		if bytes.Equal(j.key[collectionBytes:group], j.key[group+1:]) {
			j.key = j.key[:group+1]
		}
	}
	j.value = binary.LittleEndian.AppendUint32(j.value[:0], uint32(group))
	j.value = binary.LittleEndian.AppendUint64(j.value, detail)
}

func (j *joinWriter) endEntry(v rawbson.Value) error {
	j.value = append(append(j.value, byte(v.Type)), v.Data...)
	j.entries++
	return j.batch.add(j.key, j.value)
}

func (j *mergeJoin) next() (e entry, ok bool, err error) {
	key, value, ok, err := j.sorter.next()
	if !ok {
		return entry{}, false, err
	}
	group := binary.LittleEndian.Uint32(value)
	e = entry{
		collection: binary.BigEndian.Uint32(key),
		group:      key[:group], role: role(key[group]), exact: key[group+1:],
		detail: binary.LittleEndian.Uint64(value[4:]),
	}
	value = value[12:]
	if e.role == roleReference {
		end := 5 + binary.LittleEndian.Uint32(value)
		e.holder = rawbson.Value{Type: rawbson.Type(value[4]), Data: value[5:end]}
		value = value[end:]
	}
	e.value = rawbson.Value{Type: rawbson.Type(value[0]), Data: value[1:]}
	return e, true, nil
}

// appendFolded appends text in one case and one Unicode form, without spaces or invisible characters.
func (e *equality) appendFolded(dst, text []byte) []byte {
	if !utf8.Valid(text) {
		return append(dst, text...)
	}
	if e.numeric && len(text) > 0 && len(bytes.Trim(text, "0123456789")) == 0 {
		text = text[len(text)-max(1, len(bytes.TrimLeft(text, "0"))):]
	}
	start := len(dst)
	if e.ignoresCase {
		dst = append(dst, text...)
	} else {
		dst = links.AppendFolded(dst, text)
	}
	for _, c := range dst[start:] {
		if c <= ' ' || c >= utf8.RuneSelf {
			return append(dst[:start], withoutSpaces(dst[start:])...)
		}
	}
	return dst
}

func withoutSpaces(text []byte) []byte {
	return bytes.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, text)
}
