package storage

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A Position is a place in the history. The events of a session's transaction share
// a time and differ in their index. Any other event has a time of its own.
type Position struct {
	Time  Timestamp
	Index uint32
}

// EndOf returns the position that follows every event up to the time t.
func EndOf(t Timestamp) Position { return Position{t, math.MaxUint32} }

// Compare orders positions as their events were committed.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Time, other.Time), cmp.Compare(p.Index, other.Index))
}

// PositionSize is the number of bytes that [Position.Append] writes.
const PositionSize = 12

// Append appends p in a form that sorts as positions do.
func (p Position) Append(dst []byte) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(dst, uint64(p.Time)), p.Index)
}

// ParsePosition reads what [Position.Append] wrote at the start of b.
func ParsePosition(b []byte) Position {
	return Position{Timestamp(binary.BigEndian.Uint64(b)), binary.BigEndian.Uint32(b[8:])}
}

func (p Position) key(dst []byte) []byte { return p.Append(eventTable.key(dst)) }

// keyAfter returns the first key that is above that of p.
func (p Position) keyAfter() []byte { return append(p.key(nil), 0) }

// An Event is a [Change] as the history keeps it.
type Event struct {
	Position
	Kind           ChangeKind
	WallMillis     int64
	DB, Collection []byte // before a rename
	UUID           []byte
	ID             rawbson.Value // of the document
	Details        rawbson.Doc   // as in Change
	// An insert and a replacement always have After. Otherwise only a collection that keeps images
	// has either. For Modified, Before describes what the collection was.
	Before, After rawbson.Doc
	Session       rawbson.Doc // nil outside a session's transaction
	TxnNumber     int64
}

// position returns the place of the change with the index i.
func (c *Commit) position(i int) Position {
	if c.Session != nil {
		return Position{c.Time, uint32(i)}
	}
	return Position{Time: c.Time + Timestamp(i)}
}

// An event is stored under its position. Its value is:
//
//	8 bytes    the size of its segment with it
//	8 bytes    the wall time, in milliseconds
//	8 bytes    the number of the session's transaction
//	1 byte     the kind
//	1 byte     the type of the id
//	8 parts    database, collection, UUID, id, details, before, after, session: each a uvarint and so many bytes
const (
	kindOffset      = 24
	eventHeaderSize = 26
)

// An eventEncoder writes the events of one commit. Most start as the one before did, so it keeps that start.
type eventEncoder struct {
	commit     *Commit
	collection *Collection
	images     bool
	start      []byte // up to the id
}

func (e *eventEncoder) reset(c *Commit) { e.commit, e.collection = c, nil }

func (e *eventEncoder) startCollection(coll *Collection) {
	var uuid []byte
	if !coll.UUID.Missing() && !coll.IsView() {
		_, uuid = coll.UUID.Binary()
	}
	start := binary.BigEndian.AppendUint64(e.start[:0], 0)
	start = binary.BigEndian.AppendUint64(start, uint64(e.commit.Wall.UnixMilli()))
	start = binary.BigEndian.AppendUint64(start, uint64(e.commit.TxnNumber))
	start = appendPart(append(start, 0, 0), coll.Namespace.DB)
	e.start = appendPart(appendPart(start, coll.historyName()), uuid)
	e.collection, e.images = coll, coll.Options.KeepsImages
}

// append appends the stored form of the change with the index i, with zero for the size of its segment.
func (e *eventEncoder) append(dst []byte, i int) []byte {
	change := &e.commit.Changes[i]
	coll, before, after := change.Collection, change.Before, change.After
	if change.Kind == Renamed {
		coll = change.Previous
	}
	if coll != e.collection {
		e.startCollection(coll)
	}
	var id rawbson.Value
	if change.Kind == Updated || change.Kind == Replaced || change.Kind == Deleted {
		id = before.First().Value
		if !e.images {
			before = nil
		}
		if !e.images && change.Kind == Updated {
			after = nil
		}
	}
	at := len(dst)
	dst = append(dst, e.start...)
	dst[at+kindOffset], dst[at+kindOffset+1] = byte(change.Kind), byte(id.Type)
	dst = appendPart(appendPart(dst, id.Data), change.Details)
	return appendPart(appendPart(appendPart(dst, before), after), e.commit.Session)
}

func appendPart[S ~string | ~[]byte](dst []byte, part S) []byte {
	if len(part) == 0 {
		return append(dst, 0)
	}
	return append(binary.AppendUvarint(dst, uint64(len(part))), part...)
}

// cutPart takes what appendPart wrote from the start of b. An empty part is nil.
func cutPart(b []byte) (part, rest []byte, ok bool) {
	size, n := binary.Uvarint(b)
	switch {
	case n <= 0 || size > uint64(len(b)-n):
		return nil, nil, false
	case size == 0:
		return nil, b[n:], true
	}
	return b[n : n+int(size)], b[n+int(size):], true
}

// parseEvent returns an event that points into value.
func parseEvent(key, value []byte) (Event, error) {
	if len(key) != tableSize+PositionSize || len(value) < eventHeaderSize {
		return Event{}, errDamagedEntry
	}
	var parts [8][]byte
	rest := value[eventHeaderSize:]
	for i := range parts {
		var ok bool
		parts[i], rest, ok = cutPart(rest)
		if !ok {
			return Event{}, errDamagedEntry
		}
	}
	e := Event{
		Position:   ParsePosition(key[tableSize:]),
		WallMillis: int64(binary.BigEndian.Uint64(value[8:])),
		TxnNumber:  int64(binary.BigEndian.Uint64(value[16:])),
		Kind:       ChangeKind(value[kindOffset]),
		DB:         parts[0], Collection: parts[1], UUID: parts[2],
		ID:      rawbson.Value{Type: rawbson.Type(value[kindOffset+1]), Data: parts[3]},
		Details: parts[4], Before: parts[5], After: parts[6], Session: parts[7],
	}
	if e.Kind == Inserted {
		e.ID = e.After.First().Value
	}
	return e, nil
}
