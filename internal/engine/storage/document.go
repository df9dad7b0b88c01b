package storage

import (
	"bytes"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/index"
)

// Insert adds a document that idrule has normalized, or a [StoredMeasurement]. Like Update and Delete, it changes
// nothing if it returns an error, which may be [ErrStale]. After an error a long transaction can only be closed.
func (tx *Tx) Insert(c *Collection, doc rawbson.Doc) error {
	return tx.write(Inserted, c, nil, doc, nil)
}

// Update stores doc in place of old, which has an equal id. The delta says what
// has changed, for the history. Without one, doc counts as a replacement.
func (tx *Tx) Update(c *Collection, old, doc, delta rawbson.Doc) error {
	if delta == nil {
		return tx.write(Replaced, c, old, doc, nil)
	}
	return tx.write(Updated, c, old, doc, delta)
}

// Delete removes the stored document old.
func (tx *Tx) Delete(c *Collection, old rawbson.Doc) error {
	return tx.write(Deleted, c, old, nil, nil)
}

func (tx *Tx) write(kind ChangeKind, c *Collection, old, doc, delta rawbson.Doc) error {
	if err := c.cache.load(tx.store, c.table); err != nil {
		return err
	}
	if c.Options.Capped != nil {
		return tx.writeCapped(kind, c, old, doc, delta)
	}
	return tx.writeDocument(kind, c, old, doc, delta)
}

// writeDocument leaves the id key of the document in tx.id.
func (tx *Tx) writeDocument(kind ChangeKind, c *Collection, old, doc, delta rawbson.Doc) error {
	claimed := len(tx.written)
	var err error
	if old == nil {
		err = tx.claimNew(c, doc)
	} else {
		err = tx.claimStored(c, old)
	}
	if err == nil {
		err = tx.reindex(c, old, doc)
	}
	if err != nil {
		tx.written = tx.written[:min(claimed, len(tx.written))]
		return err
	}
	tx.putDocument(kind, c, old, doc, delta)
	return tx.checkSize()
}

// putDocument adds the change of the document tx.id to the batch, once it is claimed and indexed.
func (tx *Tx) putDocument(kind ChangeKind, c *Collection, old, doc, delta rawbson.Doc) {
	tx.key = c.table.key(tx.key[:0], tx.id...)
	size := tx.sizeChange(c)
	size.Bytes += int64(len(doc) - len(old))
	change := Change{Kind: kind, Collection: c, Before: tx.keepOld(c, old), Details: tx.keep(delta)}
	switch {
	case old == nil:
		size.Documents++
		c.Indexes[0].bloom.add(tx.key)
		change.After = tx.setDocument(doc)
	case doc == nil:
		size.Documents--
		tx.delete(tx.key)
	case tx.patchDocument(old, doc):
		if kind == Replaced || c.Options.KeepsImages {
			change.After = tx.keep(doc)
		}
	default:
		change.After = tx.setDocument(doc)
	}
	tx.log = append(tx.log, change)
}

// setDocument stores doc under tx.key, and returns its copy in the batch.
func (tx *Tx) setDocument(doc rawbson.Doc) rawbson.Doc {
	tx.set(tx.key, doc)
	batch := tx.batch.Repr()
	return batch[len(batch)-len(doc):]
}

// patchDocument stores under tx.key only what has changed from old to doc, and reports whether that was worth it.
func (tx *Tx) patchDocument(old, doc rawbson.Doc) bool {
	if tx.long {
		return false
	}
	patch := makePatch(old, doc)
	if patch == nil || !tx.isLatest(old) {
		return false
	}
	_ = tx.writes().Merge(tx.key, patch, nil)
	return true
}

// isLatest reports whether old is sure to be the last version under tx.key. A patch would ruin any other.
func (tx *Tx) isLatest(old rawbson.Doc) bool {
	err := tx.indexBatch()
	if _, inBatch := tx.batchKeys[string(tx.key)]; inBatch || err != nil {
		return false
	}
	if tx.store.Now() == tx.refreshed {
		return true
	}
	stored, closer, err := tx.store.db.Get(tx.key)
	if err != nil {
		return false
	}
	same := bytes.Equal(stored, old)
	return closer.Close() == nil && same
}

// isPrivate reports whether c is still being built, so that nobody else can see it.
func (tx *Tx) isPrivate(c *Collection) bool { return slices.Contains(tx.building, c.table) }

// claimNew claims the id of doc, which must be free, and leaves its key in tx.id.
func (tx *Tx) claimNew(c *Collection, doc rawbson.Doc) error {
	tx.id = c.appendKeyOf(tx.id[:0], doc)
	if len(tx.id) > index.MaxKeySize {
		return index.KeyTooLong(idrule.IndexName, len(tx.id))
	}
	tx.key = c.table.key(tx.key[:0], tx.id...)
	taken, err := tx.claimFree(c, c.Indexes[0], tx.key, true)
	if taken {
		return duplicate(c, c.Indexes[0], doc, tx.id)
	}
	return err
}

// claimFree claims a key of a unique index, unless some document has taken it.
func (tx *Tx) claimFree(c *Collection, ix *Index, key []byte, inserting bool) (taken bool, err error) {
	exists := func() (bool, error) {
		if ix.Primary() && c.cache.raiseMaxKey(key) {
			return false, nil
		}
		return tx.exists(ix, key)
	}
	// As on mongod, a key that is plainly taken causes neither a conflict nor a wait for a session.
	if tx.long {
		if taken, err := exists(); taken || err != nil {
			return taken, err
		}
		_, err := tx.claim(key)
		return false, err
	}
	if taken, err := tx.isStoredUnderSession(key); taken || err != nil {
		return taken, err
	}
	stale, err := tx.claimIn(c, key)
	if err != nil {
		return false, err
	}
	taken, err = exists()
	if taken && stale && inserting {
		return false, ErrStale // An upsert should find the document, and update it.
	}
	return taken, err
}

// isStoredUnderSession reports whether key is claimed by an open long transaction,
// and was stored when tx began to read.
func (tx *Tx) isStoredUnderSession(key []byte) (bool, error) {
	s := tx.store
	if s.longSize.Load() == 0 || !s.claims.heldBySession(&tx.claimant, key) {
		return false, nil
	}
	value, err := s.get(s.db, nil, key)
	return value != nil && s.claims.heldBySession(&tx.claimant, key), err // The session may have committed it since.
}

// claimStored claims old, which must be the latest version of its document, and leaves its id key in tx.id.
func (tx *Tx) claimStored(c *Collection, old rawbson.Doc) error {
	tx.id = c.appendKeyOf(tx.id[:0], old)
	tx.key = c.table.key(tx.key[:0], tx.id...)
	if stale, err := tx.claimIn(c, tx.key); !stale {
		return err
	}
	latest, err := tx.store.get(tx.store.db, tx.value[:0], tx.key)
	if err == nil && !bytes.Equal(latest, old) {
		return ErrStale
	}
	return err
}

// claimIn is claim for a key of c or of one of its indexes.
func (tx *Tx) claimIn(c *Collection, key []byte) (stale bool, err error) {
	if tx.isPrivate(c) {
		return false, nil
	}
	stale, err = tx.claim(key)
	if stale {
		err = tx.closeLookups() // They may be older than the other writer's commit.
	}
	return stale && err == nil, err
}

// keep returns a copy of doc, which may be nil, that is valid until the next flush.
func (tx *Tx) keep(doc rawbson.Doc) rawbson.Doc {
	if doc == nil {
		return nil
	}
	tx.images = append(tx.images, doc...)
	return tx.images[len(tx.images)-len(doc):]
}

// keepOld is keep for a version that is outdated. Unless c keeps images, the history needs only its id.
func (tx *Tx) keepOld(c *Collection, old rawbson.Doc) rawbson.Doc {
	if old == nil || c.Options.KeepsImages {
		return tx.keep(old)
	}
	id := old.First()
	var b rawbson.Builder
	b.AppendTo(tx.images)
	b.Element(id.Name, id.Value)
	kept := b.Doc()
	tx.images = b.Bytes()
	tx.unkept += len(old) - len(kept)
	return kept
}

func (tx *Tx) sizeChange(c *Collection) *sizeChange {
	i := slices.IndexFunc(tx.sizeChanges, func(s sizeChange) bool { return s.collection.table == c.table })
	if i < 0 {
		i = len(tx.sizeChanges)
		tx.sizeChanges = append(tx.sizeChanges, sizeChange{collection: c})
	}
	return &tx.sizeChanges[i]
}

// exists reports whether key is stored or about to be. It seeks with an iterator
// because Pebble's Get does not consult the bloom filters of the bottom level.
func (tx *Tx) exists(ix *Index, key []byte) (bool, error) {
	if ix.bloom.lacks(key) {
		return false, nil
	}
	if tx.long {
		value, err := tx.get(nil, key)
		return value != nil, err
	}
	if err := tx.indexBatch(); err != nil {
		return false, err
	}
	if set, inBatch := tx.batchKeys[string(key)]; inBatch {
		return set, nil
	}
	if tx.lookups == nil {
		it, err := tx.store.db.NewIter(&pebble.IterOptions{UseL6Filters: true})
		if err != nil {
			return false, err
		}
		tx.lookups = it
	}
	return tx.lookups.SeekPrefixGE(key), tx.store.health.readError(tx.lookups.Error())
}

func (tx *Tx) closeLookups() error {
	lookups := tx.lookups
	tx.lookups = nil
	if lookups == nil {
		return nil
	}
	return lookups.Close()
}

// indexBatch brings tx.batchKeys up to date with the batch. A run of ascending ids never needs it.
func (tx *Tx) indexBatch() error {
	if tx.batch == nil {
		return nil
	}
	for unread := tx.batch.Reader()[tx.batchIndexed:]; ; {
		before := len(unread)
		kind, key, _, ok, err := unread.Next()
		if !ok {
			return err
		}
		tx.batchIndexed += before - len(unread)
		tx.batchKeys[string(key)] = kind == pebble.InternalKeyKindSet || kind == pebble.InternalKeyKindMerge
	}
}
