package storage

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A buildLog lists the documents that change while indexes are built from a snapshot. The builder
// catches up with them in rounds, each from one snapshot to the next, and keeps writers out only for the last.
//
// Each commit adds to it. Its keys are the round (4 bytes) and the id key, in a table that is never published.
type buildLog struct {
	collection, table table

	// Store.committing guards these.
	round   uint32
	pending int  // entries in this round
	used    bool // it has had an entry
}

// noteChanges adds to b the ids of the collection's documents that b changes.
func (l *buildLog) noteChanges(b *pebble.Batch) {
	var entry []byte
	for unread := b.Reader(); ; {
		_, key, _, ok, _ := unread.Next()
		if !ok {
			return
		}
		if len(key) > tableSize && table(binary.BigEndian.Uint32(key)) == l.collection && key[tableSize] != sizeMark {
			entry = append(binary.BigEndian.AppendUint32(l.table.key(entry[:0]), l.round), key[tableSize:]...)
			_ = b.Set(entry, nil, nil)
			l.pending++
			l.used = true
		}
	}
}

// An indexBuild is the state of the builder.
type indexBuild struct {
	tx         *Tx
	log        *buildLog
	collection *Collection // with the new indexes
	target     *Collection // private, with only the new indexes
	snapshot   *Tx         // what the new indexes agree with
}

// buildBesideWriters fills the added indexes of c. When it succeeds, they are up to date and writers are excluded.
func (tx *Tx) buildBesideWriters(c *Collection, added []*Index) (err error) {
	s := tx.store
	t, err := s.newTable()
	if err != nil {
		return err
	}
	tx.startBuilding(t)
	if err := tx.Flush(); err != nil { // The mark must be stored before any entry.
		return err
	}
	b := &indexBuild{tx: tx, log: &buildLog{collection: c.table, table: t}, collection: c}
	b.target = &Collection{Namespace: c.Namespace, table: t, Indexes: slices.Concat(c.Indexes[:1], added)}
	s.committing.Lock()
	s.builds = append(s.builds, b.log)
	s.committing.Unlock()
	defer func() { err = errors.Join(err, b.end(err == nil)) }()
	if _, err := b.nextRound(); err != nil {
		return err
	}
	for _, ix := range added {
		if err := tx.buildIndex(b.snapshot, c, ix); err != nil {
			return err
		}
	}
	if err := tx.exclude(b.closeIn); err != nil {
		return err
	}
	_, err = b.catchUp()
	return err
}

// nextRound replaces b.snapshot, and returns how many entries the round before it has.
func (b *indexBuild) nextRound() (entries int, err error) {
	s := b.tx.store
	s.committing.Lock()
	defer s.committing.Unlock()
	next, err := s.Read(b.tx.check)
	if err != nil {
		return 0, err
	}
	entries = b.log.pending
	b.snapshot, b.log.pending = next, 0
	b.log.round++
	return entries, nil
}

// closeIn catches up until little is left, or it no longer gains on the writers.
func (b *indexBuild) closeIn() error {
	const few = 100
	for previous := math.MaxInt; ; {
		entries, err := b.catchUp()
		if entries <= few || entries > previous/2 || err != nil {
			return err
		}
		previous = entries
	}
}

// catchUp brings the indexes to a new snapshot. The documents that change a unique key all leave
// the indexes before any comes back, so two collide only if they do in that snapshot.
func (b *indexBuild) catchUp() (entries int, err error) {
	tx, before := b.tx, b.snapshot
	entries, err = b.nextRound()
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, before.Close()) }()
	unique := slices.DeleteFunc(slices.Clone(b.target.secondary()), func(ix *Index) bool { return !ix.Unique })
	if len(unique) > 0 {
		err = b.eachChanged(before, func(old, doc rawbson.Doc) error {
			if moves, err := tx.changesKeys(unique, old, doc); !moves || err != nil {
				return err
			}
			return tx.reindex(b.target, old, nil)
		})
	}
	if err != nil {
		return 0, err
	}
	return entries, b.eachChanged(before, func(old, doc rawbson.Doc) error {
		moves, err := tx.changesKeys(unique, old, doc)
		if err := cmp.Or(err, tx.checkEntriesSize(b.collection, doc, tx.id)); err != nil {
			return err
		}
		if moves {
			old = nil
		}
		return tx.reindex(b.target, old, doc)
	})
}

// changesKeys reports whether old, a version of the document tx.id, has a key in some index that doc lacks.
func (tx *Tx) changesKeys(indexes []*Index, old, doc rawbson.Doc) (bool, error) {
	_, oldErr := tx.makeKeys(&tx.oldKeys, indexes, old, tx.id, maxStoredEntriesSize)
	_, newErr := tx.makeKeys(&tx.newKeys, indexes, doc, tx.id, maxStoredEntriesSize)
	if err := cmp.Or(oldErr, newErr); err != nil {
		return false, err
	}
	for i := range indexes {
		for range tx.oldKeys[i].Without(&tx.newKeys[i]) {
			return true, nil
		}
	}
	return false, nil
}

// eachChanged calls f with each document of the last round as it was before and is now, either of
// which may be nil. Its id key is then in b.tx.id.
func (b *indexBuild) eachChanged(before *Tx, f func(old, doc rawbson.Doc) error) (err error) {
	start, end := binary.BigEndian.AppendUint32(nil, b.log.round-1), binary.BigEndian.AppendUint32(nil, b.log.round)
	ids := b.snapshot.scanStored(&Index{table: b.log.table}, Range{start, end})
	defer func() { err = errors.Join(err, ids.Close()) }()
	var old, doc rawbson.Doc
	for {
		if found, err := ids.Next(); !found {
			return err
		}
		b.tx.id = append(b.tx.id[:0], ids.Key()[len(start):]...)
		old, err = before.Get(old[:0], b.collection, b.tx.id)
		if err == nil {
			doc, err = b.snapshot.Get(doc[:0], b.collection, b.tx.id)
		}
		if err == nil {
			err = f(old, doc)
		}
		if err := cmp.Or(err, b.tx.FlushIfLarge()); err != nil {
			return err
		}
	}
}

// end stops the log. After a success its table goes with the commit of the indexes, and otherwise at Close.
func (b *indexBuild) end(succeeded bool) error {
	tx := b.tx
	tx.store.committing.Lock()
	tx.store.builds = slices.DeleteFunc(tx.store.builds, func(l *buildLog) bool { return l == b.log })
	tx.store.committing.Unlock()
	if succeeded {
		if b.log.used { // A range deletion slows reads down until it is flushed.
			deleteTable(tx.writes(), b.log.table)
		}
		tx.finishBuilding(b.log.table)
	}
	if b.snapshot == nil {
		return nil
	}
	return b.snapshot.Close()
}
