package audit

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/tools/lib/idtext"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// A ledger sorts ids and references so that those that are equal, or nearly, meet.
//
//	key    collection (4), loose key | role (1), sort key unless it is the loose key
//	value  length of the key up to the bar (4), detail (8), type (1), data
//
// The loose key ignores case, spaces and Unicode form, inside a compound id too,
// and whether the whole is an ObjectId, UUID or integer spelled as text. An id's
// detail is a hash of its document.
type ledger struct {
	sorter  *backgroundSorter
	entries int64
	filter  *bloom
	seed    maphash.Seed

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
	collection uint32
	group      []byte // the same for entries that loosely match
	role       role
	exact      []byte // the same within a group for equal values
	detail     uint64
	value      rawbson.Value
}

func newLedger() *ledger {
	return &ledger{sorter: newBackgroundSorter(), filter: &bloom{words: make([]uint64, bloomWords)}, seed: maphash.MakeSeed()}
}

func (l *ledger) close() error { return l.sorter.close() }

func (l *ledger) addID(c *collection, id rawbson.Value, doc rawbson.Doc) error {
	// Ids that are equal may be spelled differently, as 1 and 1.0 are.
	rest := []byte(doc)
	if first := doc.First(); string(first.Name) == "_id" {
		rest = doc[4+1+len("_id")+1+len(first.Data):]
	}
	l.setGroup(c, id)
	l.filter.add(maphash.Bytes(l.seed, l.key))
	return l.add(roleID, id, maphash.Bytes(l.seed, rest))
}

func (l *ledger) addReference(target *collection, v rawbson.Value, detail uint64) error {
	l.setGroup(target, v)
	return l.add(roleReference, v, detail)
}

// mayHold reports whether v may loosely match an id of c. Its no is certain.
func (l *ledger) mayHold(c *collection, v rawbson.Value) bool {
	l.setGroup(c, v)
	return l.filter.mayHold(maphash.Bytes(l.seed, l.key))
}

const collectionBytes = 4

func (l *ledger) setGroup(c *collection, v rawbson.Value) {
	if v.IsText() && !isObjectIDCall(v.TextBytes()) || v.Type == rawbson.TypeDocument {
		l.folded = appendFoldedValue(l.folded[:0], v)
		v.Data = l.folded
	}
	l.key = links.AppendKey(binary.BigEndian.AppendUint32(l.key[:0], c.number), v)
}

// isObjectIDCall reports whether text is like new ObjectId("…"), which is not to lose its space.
func isObjectIDCall(text []byte) bool {
	if !bytes.HasSuffix(text, []byte(")")) {
		return false
	}
	_, _, ok := idtext.MatchBytes(text)
	return ok
}

// add enters the value whose group was just set.
func (l *ledger) add(r role, v rawbson.Value, detail uint64) error {
	group := len(l.key)
	l.key = append(l.key, byte(r))
	if v.IsText() || v.Type == rawbson.TypeDocument && !bytes.Equal(v.Data, l.folded) {
		if l.key = sortkey.Append(l.key, v); bytes.Equal(l.key[collectionBytes:group], l.key[group+1:]) {
			l.key = l.key[:group+1]
		}
	}
	l.value = binary.LittleEndian.AppendUint32(l.value[:0], uint32(group))
	l.value = binary.LittleEndian.AppendUint64(l.value, detail)
	l.value = append(append(l.value, byte(v.Type)), v.Data...)
	l.entries++
	return l.sorter.add(l.key, l.value)
}

func (l *ledger) next() (e entry, ok bool, err error) {
	key, value, ok, err := l.sorter.next()
	if !ok {
		return entry{}, false, err
	}
	group := binary.LittleEndian.Uint32(value)
	return entry{
		collection: binary.BigEndian.Uint32(key),
		group:      key[:group], role: role(key[group]), exact: key[group+1:],
		detail: binary.LittleEndian.Uint64(value[4:]),
		value:  rawbson.Value{Type: rawbson.Type(value[12]), Data: value[13:]},
	}, true, nil
}

// appendFoldedValue appends the data of v with its text, or that of its fields, folded.
func appendFoldedValue(dst []byte, v rawbson.Value) []byte {
	start := len(dst)
	switch {
	case v.IsText():
		dst = append(appendFolded(append(dst, 0, 0, 0, 0), v.TextBytes()), 0)
		binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	case v.Type == rawbson.TypeDocument:
		dst = append(dst, 0, 0, 0, 0)
		for it := v.Doc().Iter(); it.Next(); {
			dst = appendFoldedValue(append(append(append(dst, byte(it.Type)), it.Name...), 0), it.Value)
		}
		dst = append(dst, 0)
		binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start))
	default:
		dst = append(dst, v.Data...)
	}
	return dst
}

// appendFolded appends text in one case and one Unicode form, without spaces or invisible characters.
func appendFolded(dst, text []byte) []byte {
	start := len(dst)
	for _, c := range text {
		switch {
		case c >= utf8.RuneSelf:
			if !utf8.Valid(text) {
				return append(dst[:start], text...)
			}
			return append(dst[:start], withoutSpaces(norm.NFKC.Bytes(cases.Fold().Bytes(norm.NFKC.Bytes(text))))...)
		case 'A' <= c && c <= 'Z':
			dst = append(dst, c+'a'-'A')
		case c != ' ' && (c < '\t' || c > '\r'):
			dst = append(dst, c)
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
