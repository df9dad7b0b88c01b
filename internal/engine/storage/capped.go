package storage

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A capped collection is stored like any other, and gives each document a serial number as it is inserted.
// These keys follow the size in its table:
//
//	key                               value
//	collection, FF, 'o', serial       the id key
//	collection, FF, 'p', id key       the serial (8 bytes, big-endian)
//	collection, FF, 's'               head and next (8 bytes each); see order
//
// Its writers take turns, by claiming the last of these keys. So serials become visible in ascending
// order, and a reader that has seen one can never miss a smaller one.
const (
	orderMark  = 'o'
	serialMark = 'p'
	stateMark  = 's'
	serialSize = 8
)

// An order says which serials are in use.
type order struct {
	// head is not above any document's serial. Readers and eviction start there, and so never walk
	// over the deletions that a long-lived collection leaves behind in Pebble.
	head uint64
	next uint64
}

// A cappedBatch is what the writer whose turn it is knows of its own batch.
type cappedBatch struct {
	order
	inserting bool   // a batch holds either inserts with their evictions, or other changes
	committed uint64 // the documents from this serial on are only in the batch
	unevicted int    // and in the transaction's log, from this position on
}

func (c *Collection) orderKey(dst []byte, serial uint64) []byte {
	return binary.BigEndian.AppendUint64(c.table.key(dst, sizeMark, orderMark), serial)
}

func (c *Collection) serialKey(dst, id []byte) []byte {
	return append(c.table.key(dst, sizeMark, serialMark), id...)
}

func parseOrder(value []byte) (order, error) {
	switch len(value) {
	case 0:
		return order{}, nil
	case 2 * serialSize:
		return order{binary.BigEndian.Uint64(value), binary.BigEndian.Uint64(value[serialSize:])}, nil
	}
	return order{}, errDamagedEntry
}

// Natural returns the index that has the documents in their natural order. For a capped
// collection that is the order of insertion, in an index that is not among Indexes.
func (c *Collection) Natural() *Index { return cmp.Or(c.insertions, c.Indexes[0]) }

// ScanAfter returns a scanner over the documents that were inserted into a capped collection after the one whose
// [Scanner.Key] was position, or over all if that is nil. It returns nil if that document has been deleted.
func (tx *Tx) ScanAfter(c *Collection, position []byte) (*Scanner, error) {
	var start []byte
	if position != nil {
		if id, err := tx.get(nil, c.table.key(nil, position...)); id == nil {
			return nil, err
		}
		start = append(bytes.Clone(position), 0)
	}
	return tx.Scan(c.insertions, []Range{{Start: start}}, false), nil
}

// insertionRange returns the keys from start on, of a capped collection's index of insertions.
func (tx *Tx) insertionRange(t table, start []byte) (Range, error) {
	o, err := tx.storedOrder(t)
	head := binary.BigEndian.AppendUint64([]byte{sizeMark, orderMark}, o.head)
	if bytes.Compare(start, head) < 0 {
		start = head
	}
	return Range{Start: start, End: []byte{sizeMark, orderMark + 1}}, err
}

func (tx *Tx) storedOrder(t table) (order, error) {
	value, err := tx.get(nil, t.key(nil, sizeMark, stateMark))
	if err != nil {
		return order{}, err
	}
	return parseOrder(value)
}

// CheckWritable returns the error for a write to c, which may be nil, if the transaction cannot make one.
func (tx *Tx) CheckWritable(c *Collection) error {
	if c == nil || c.Options.Capped == nil || !tx.IsLong() {
		return nil
	}
	return mongoerr.New(mongoerr.OperationNotSupportedInTransaction,
		"Collection '%s' is a capped collection. Writes in transactions are not allowed on capped collections.",
		c.Namespace)
}

// writeCapped is writeDocument for a capped collection. As on mongod, only an insert evicts, and it spares itself.
func (tx *Tx) writeCapped(kind ChangeKind, c *Collection, old, doc, delta rawbson.Doc) error {
	err := cmp.Or(tx.CheckWritable(c), tx.takeTurn(c, kind == Inserted))
	if err == nil && kind == Inserted {
		err = tx.shrink(c)
	}
	if err == nil {
		err = tx.writeDocument(kind, c, old, doc, delta)
	}
	switch {
	case err != nil:
		return err
	case kind == Deleted:
		return tx.unlinkDeleted(c)
	case kind != Inserted:
		return nil
	}
	tx.link(c)
	for err == nil && tx.exceeds(c, CollectionSize{}) {
		err = tx.evict(c)
	}
	tx.storeOrder(c)
	return err
}

// takeTurn claims the collection until the next flush, and readies c.cache.capped.
func (tx *Tx) takeTurn(c *Collection, inserting bool) error {
	if tx.long {
		return nil
	}
	if tx.hasChanged(c) {
		if c.cache.capped.inserting == inserting {
			return nil
		}
		if err := tx.Flush(); err != nil {
			return err
		}
	}
	key := c.table.key(nil, sizeMark, stateMark)
	if _, err := tx.claimIn(c, key); err != nil {
		return err
	}
	value, err := tx.store.get(tx.store.db, nil, key)
	if err != nil {
		return err
	}
	o, err := parseOrder(value)
	c.cache.capped = cappedBatch{order: o, inserting: inserting, committed: o.next, unevicted: len(tx.log)}
	return err
}

// hasChanged reports whether the batch changes a document of c.
func (tx *Tx) hasChanged(c *Collection) bool {
	return slices.ContainsFunc(tx.sizeChanges, func(s sizeChange) bool { return s.collection.table == c.table })
}

// exceeds reports whether c, with the changes in the batch, is past a limit by more than the given margin.
func (tx *Tx) exceeds(c *Collection, margin CollectionSize) bool {
	size, limits := c.cache.size, c.Options.Capped
	if tx.hasChanged(c) {
		size.Documents += tx.sizeChange(c).Documents
		size.Bytes += tx.sizeChange(c).Bytes
	}
	tooMany := limits.Max > 0 && size.Documents > limits.Max+margin.Documents
	return size.Documents > 1 && (tooMany || size.Bytes > limits.Size+margin.Bytes)
}

// shrink brings a collection whose limits were lowered close to them, in batches of bounded size.
// The rest goes with the insert that is to follow, and so only if that succeeds.
func (tx *Tx) shrink(c *Collection) error {
	for tx.exceeds(c, CollectionSize{Documents: 1000, Bytes: flushSize}) {
		if err := tx.evict(c); err != nil {
			return err
		}
		tx.storeOrder(c)
		if err := cmp.Or(tx.FlushIfLarge(), tx.check.Check()); err != nil {
			return err
		}
		if err := tx.takeTurn(c, true); err != nil {
			return err
		}
	}
	return nil
}

// link gives the next serial to the document tx.id.
func (tx *Tx) link(c *Collection) {
	o := &c.cache.capped.order
	tx.key = c.orderKey(tx.key[:0], o.next)
	tx.set(tx.key, tx.id)
	tx.key, tx.value = c.serialKey(tx.key[:0], tx.id), binary.BigEndian.AppendUint64(tx.value[:0], o.next)
	tx.set(tx.key, tx.value)
	o.next++
}

// unlink takes the document tx.id out of the order.
func (tx *Tx) unlink(c *Collection, serial uint64) {
	tx.key = c.orderKey(tx.key[:0], serial)
	tx.delete(tx.key)
	tx.key = c.serialKey(tx.key[:0], tx.id)
	tx.delete(tx.key)
	if o := &c.cache.capped.order; serial == o.head {
		o.head++
	}
}

func (tx *Tx) unlinkDeleted(c *Collection) error {
	tx.key = c.serialKey(tx.key[:0], tx.id)
	serial, err := tx.store.get(tx.store.db, nil, tx.key)
	if len(serial) != serialSize {
		return cmp.Or(err, errDamagedEntry)
	}
	tx.unlink(c, binary.BigEndian.Uint64(serial))
	tx.storeOrder(c)
	return nil
}

func (tx *Tx) storeOrder(c *Collection) {
	o := c.cache.capped.order
	tx.key = c.table.key(tx.key[:0], sizeMark, stateMark)
	tx.value = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(tx.value[:0], o.head), o.next)
	tx.set(tx.key, tx.value)
}

// evict deletes the oldest document.
func (tx *Tx) evict(c *Collection) error {
	doc, err := tx.oldest(c)
	if err != nil {
		return err
	}
	tx.id = c.appendKeyOf(tx.id[:0], doc)
	tx.key = c.table.key(tx.key[:0], tx.id...)
	// Nobody else has the document. The claim tells those who have read it that it is gone.
	if _, err := tx.claimIn(c, tx.key); err != nil {
		return err
	}
	if err := tx.reindex(c, doc, nil); err != nil {
		return err
	}
	tx.putDocument(Deleted, c, doc, nil, nil)
	tx.unlink(c, c.cache.capped.head)
	return nil
}

// oldest moves the head to the oldest document, and returns that.
func (tx *Tx) oldest(c *Collection) (doc rawbson.Doc, err error) {
	s, b := tx.store, &c.cache.capped
	for ; b.head < b.committed; b.head++ {
		tx.key = c.orderKey(tx.key[:0], b.head)
		key, err := s.get(s.db, c.table.key(tx.value[:0]), tx.key)
		if err != nil {
			return nil, err
		}
		if key == nil { // A client has deleted it.
			continue
		}
		if doc, err = s.get(s.db, nil, key); doc == nil {
			return nil, cmp.Or(err, errDamagedEntry)
		}
		return doc, nil
	}
	for b.unevicted < len(tx.log) {
		change := &tx.log[b.unevicted]
		b.unevicted++
		if change.Kind == Inserted {
			return change.After, nil
		}
	}
	return nil, errDamagedEntry
}

// verifyOrder checks that each document of a capped collection has one serial, and is found by it.
func (tx *Tx) verifyOrder(c *Collection, v *Validation) error {
	o, err := tx.storedOrder(c.table)
	if err != nil {
		return err
	}
	var entries, sound int64
	err = tx.each(c.insertions, func(s *Scanner) error {
		entries++
		id := s.value
		doc, docErr := tx.Get(nil, c, id)
		serial, serialErr := tx.get(nil, c.serialKey(nil, id))
		if doc != nil && len(serial) == serialSize {
			if n := binary.BigEndian.Uint64(serial); n < o.next && bytes.Equal(s.key, c.orderKey(nil, n)[tableSize:]) {
				sound++
			}
		}
		return errors.Join(docErr, serialErr)
	})
	if err == nil {
		v.report(v.Documents-sound, "%d documents are missing from the order of insertion")
		v.report(entries-sound, "%d places in the order of insertion belong to no document")
	}
	return err
}
