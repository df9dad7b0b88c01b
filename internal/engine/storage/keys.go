package storage

import (
	"encoding/binary"
	"errors"
)

// Every key starts with the 4-byte, big-endian number of a table. A collection
// is a table, and so is each of its indexes but the one on _id, which is the
// collection itself. Numbers are never reused. This is format 2:
//
//	key                           value
//	0                             the last table number given out (4 bytes)
//	0, 'c', table                 a collection's catalog entry (BSON; see catalog.go)
//	0, 'p', table                 empty: the table is being built, and Open deletes it
//	collection, id key            the document
//	collection, FF                the number of documents and their bytes (two uvarints)
//	collection, FF, ...           the order of a capped collection; see capped.go
//	unique index, key             the id key, type hints
//	other index, key, id key      the length of the id key (uvarint), type hints
//	FFFFFF00                      a time that no commit has passed (8 bytes)
//	FFFFFF01, session, slot       a receipt; see receipt.go
//	FFFFFF02                      the number of the last record of the log (8 bytes); see journal.go
//	FFFFFF10                      the state of the history; see history.go
//	FFFFFF11, position            an event; see event.go
//
// Id keys and index keys come from package sortkey. For those of a time series, see timeseries.go.
// Type hints come from package index. Only an index that the catalog calls hinted has them.
type table uint32

const (
	catalogTable table = 0

	// No collection or index gets a number from here on.
	firstReservedTable table = 0xFFFFFF00
	clockTable               = firstReservedTable
	receiptTable             = firstReservedTable + 1
	positionTable            = firstReservedTable + 2
	historyTable             = firstReservedTable + 0x10
	eventTable               = historyTable + 1
)

const (
	tableSize = 4

	entryMark   = 'c'
	pendingMark = 'p'
	sizeMark    = 0xFF // after every sortkey class, ascending or descending
)

var errDamagedEntry = errors.New("a stored entry is damaged; run dozen check")

// key appends the table's number and then rest to dst.
func (t table) key(dst []byte, rest ...byte) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(t)), rest...)
}

func (t table) entryKey() []byte   { return t.key(catalogTable.key(nil, entryMark)) }
func (t table) pendingKey() []byte { return t.key(catalogTable.key(nil, pendingMark)) }

// bounds returns the range that holds all keys of the table.
func (t table) bounds() (start, end []byte) { return t.key(nil), (t + 1).key(nil) }

// A CollectionSize is the size of a collection.
type CollectionSize struct{ Documents, Bytes int64 }

func (t CollectionSize) append(dst []byte) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, uint64(t.Documents)), uint64(t.Bytes))
}

func parseSize(b []byte) (CollectionSize, error) {
	documents, n := binary.Uvarint(b)
	if n <= 0 {
		return CollectionSize{}, errDamagedEntry
	}
	bytes, m := binary.Uvarint(b[n:])
	if m <= 0 {
		return CollectionSize{}, errDamagedEntry
	}
	return CollectionSize{int64(documents), int64(bytes)}, nil
}

// entry appends to keyBuf and valueBuf the entry of a secondary index for one key of a document.
func (ix *Index) entry(keyBuf, valueBuf, key, id, hints []byte) (k, v []byte) {
	hints = hints[:ix.hintsSize()]
	k = ix.table.key(keyBuf, key...)
	if ix.Unique {
		return k, append(append(valueBuf, id...), hints...)
	}
	return append(k, id...), append(binary.AppendUvarint(valueBuf, uint64(len(id))), hints...)
}

func (ix *Index) hintsSize() int {
	if !ix.Hinted {
		return 0
	}
	return ix.HintsSize()
}

// Hints returns the type hints of the current entry, for which ID has succeeded.
func (s *Scanner) Hints() []byte {
	return s.value[len(s.value)-s.index.hintsSize():]
}

// entryID returns the id key of the document that an entry of ix stands for. The key lacks its table.
func (ix *Index) entryID(key, value []byte) ([]byte, error) {
	switch {
	case ix.Primary():
		return key, nil
	case len(value) <= ix.hintsSize():
		return nil, errDamagedEntry
	case ix.Unique:
		return value[:len(value)-ix.hintsSize()], nil
	}
	n, _ := binary.Uvarint(value)
	if n == 0 || n > uint64(len(key)) {
		return nil, errDamagedEntry
	}
	return key[len(key)-int(n):], nil
}
