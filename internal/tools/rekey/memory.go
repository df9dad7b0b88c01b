package rekey

import (
	"encoding/binary"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/extsort"
)

const (
	memoryLimit   = 16 << 20
	recentEntries = 1 << 16
)

// An idKind says in which collection of a twin an id is.
type idKind byte

const (
	sourceID idKind = iota // in the source, and so in the mirror
	shadowID
)

func (k idKind) other() idKind { return sourceID + shadowID - k }

// An entry names a document in temporary files:
//
//	twin's number (4 bytes) | idKind | BSON type of the id | its bytes
type entry []byte

const entryHeader = 4 + 1 + 1

func (t *twin) entry(kind idKind, id rawbson.Value) entry {
	return t.appendEntry(make([]byte, 0, entryHeader+len(id.Data)), kind, id)
}

func (t *twin) appendEntry(dst []byte, kind idKind, id rawbson.Value) entry {
	e := binary.BigEndian.AppendUint32(dst, uint32(t.number))
	return append(append(e, byte(kind), byte(id.Type)), id.Data...)
}

func (e entry) twin() int    { return int(binary.BigEndian.Uint32(e)) }
func (e entry) kind() idKind { return idKind(e[4]) }

func (e entry) id() rawbson.Value {
	return rawbson.Value{Type: rawbson.Type(e[5]), Data: e[entryHeader:]}
}

// An idSet holds ids by their sort keys.
type idSet map[string]rawbson.Value

// add copies an id into the set, and reports whether it is new there.
func (s idSet) add(id rawbson.Value) bool {
	key := sortkey.Append(nil, id)
	_, known := s[string(key)]
	if !known {
		s[string(key)] = id.Clone()
	}
	return !known
}

func (s idSet) sorted() []rawbson.Value {
	ids := make([]rawbson.Value, 0, len(s))
	for _, key := range slices.Sorted(maps.Keys(s)) {
		ids = append(ids, s[key])
	}
	return ids
}

// A memory is what a follower knows of the documents that it has written. It lies in a temporary file, and is
// made anew by each follower. It only ever points to documents that may need writing again, so an entry that is
// out of date, or whose hash collides, does no harm. It holds two things:
//
//   - Under the hashes of the values that fit no id exactly, the documents that hold them. A later id may be
//     what they refer to.
//   - Where ids change, each id that a document has had in the shadow, and the other way round. A document's id
//     there can change with the mapping, and two documents can lay claim to one.
type memory struct {
	entries *extsort.Multimap
	seed    maphash.Seed
	recent  []uint64 // hashes of the latest entries for values, so that a busy document is not entered over and over
	key     []byte
}

func newMemory() *memory {
	return &memory{
		entries: extsort.NewMultimap(memoryLimit), seed: maphash.MakeSeed(), recent: make([]uint64, recentEntries),
	}
}

// remember enters a document that the twin's rewriter has just rewritten.
func (m *memory) remember(t *twin, before, after rawbson.Value) error {
	if !t.rewriter.changesIDs() && len(t.rewriter.unsettled) == 0 {
		return nil
	}
	source := t.entry(sourceID, before)
	for _, hash := range t.rewriter.unsettled {
		t.isUnsettled = true
		both := hash ^ maphash.Bytes(m.seed, source)
		if m.recent[both%recentEntries] == both {
			continue
		}
		m.recent[both%recentEntries] = both
		if err := m.entries.Add(hash, source); err != nil {
			return err
		}
	}
	if !t.rewriter.changesIDs() {
		return nil
	}
	if t.isRemembered {
		known := false
		err := m.counterparts(t, sourceID, before, func(id rawbson.Value) { known = known || id.Identical(after) })
		if known || err != nil {
			return err
		}
	}
	if err := m.entries.Add(m.hash(t, sourceID, before), t.entry(shadowID, after)); err != nil {
		return err
	}
	return m.entries.Add(m.hash(t, shadowID, after), source)
}

func (m *memory) hash(t *twin, kind idKind, id rawbson.Value) uint64 {
	m.key = sortkey.Append(append(binary.BigEndian.AppendUint32(m.key[:0], uint32(t.number)), byte(kind)), id)
	return maphash.Bytes(m.seed, m.key)
}

// counterparts visits the ids that an id of a twin has had in its other collection.
func (m *memory) counterparts(t *twin, kind idKind, id rawbson.Value, visit func(rawbson.Value)) error {
	if !t.rewriter.changesIDs() {
		visit(id)
		return nil
	}
	return m.entries.Each(m.hash(t, kind, id), func(e []byte) error {
		visit(entry(e).id())
		return nil
	})
}

// complete adds to the ids of both kinds all their counterparts, and theirs in turn.
func (m *memory) complete(t *twin, ids [2]idSet) error {
	unvisited := [2][]rawbson.Value{
		slices.Collect(maps.Values(ids[sourceID])), slices.Collect(maps.Values(ids[shadowID])),
	}
	for kind := sourceID; len(unvisited[sourceID])+len(unvisited[shadowID]) > 0; kind = kind.other() {
		for _, id := range unvisited[kind] {
			err := m.counterparts(t, kind, id, func(other rawbson.Value) {
				if ids[kind.other()].add(other) {
					unvisited[kind.other()] = append(unvisited[kind.other()], other.Clone())
				}
			})
			if err != nil {
				return err
			}
		}
		unvisited[kind] = nil
	}
	return nil
}
