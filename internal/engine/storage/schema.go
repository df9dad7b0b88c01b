package storage

import (
	"errors"
	"math"
	"slices"

	"github.com/google/uuid"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/index"
)

// Create adds an empty collection. The name must be free.
func (tx *Tx) Create(ns Namespace) (*Collection, error) {
	c, err := tx.newCollection(ns)
	if err == nil {
		tx.publish(c)
	}
	return c, err
}

func (tx *Tx) newCollection(ns Namespace) (*Collection, error) {
	if err := tx.catalog.checkCase(ns.DB); err != nil {
		return nil, err
	}
	t, err := tx.store.newTable()
	if err != nil {
		return nil, err
	}
	c := newCollection(ns, t)
	id := uuid.New()
	c.UUID = rawbson.Binary(bson.TypeBinaryUUID, id[:])
	c.cache.loaded = true
	c.Indexes[0].bloom = newScalableBloom(&tx.store.bloomBytes)
	return c, nil
}

// newTable gives out a number, which is saved with the next change of the
// catalog. If a crash comes first, Open has emptied the table before it is given out again.
func (s *Store) newTable() (table, error) {
	if s.lastTable.Load() > math.MaxUint32-1<<16 {
		return 0, errors.New("the store has used up its table numbers; export its data and import it into a new one")
	}
	return table(s.lastTable.Add(1)), nil
}

// publish makes c the description of its namespace at the next flush.
func (tx *Tx) publish(c *Collection) {
	tx.edit(c.Namespace, c)
	tx.set(c.table.entryKey(), c.entry())
	for _, ix := range c.Indexes {
		if i := slices.Index(tx.building, ix.table); i >= 0 {
			tx.delete(ix.table.pendingKey())
			tx.building = slices.Delete(tx.building, i, i+1)
		}
	}
}

func (tx *Tx) edit(ns Namespace, c *Collection) {
	if tx.edited == nil {
		tx.edited = catalog{}
	}
	tx.edited[ns] = c
}

// startBuilding marks a table as one to delete unless it is published.
func (tx *Tx) startBuilding(t table) {
	tx.building = append(tx.building, t)
	tx.set(t.pendingKey(), nil)
}

// Drop removes a collection with its documents and indexes.
func (tx *Tx) Drop(c *Collection) {
	tx.edit(c.Namespace, nil)
	tx.delete(c.table.entryKey())
	for _, ix := range c.Indexes {
		deleteTable(tx.writes(), ix.table)
	}
}

// Rename moves c to a name that is free, with its UUID, documents and indexes.
func (tx *Tx) Rename(c *Collection, to Namespace) error {
	if err := tx.catalog.checkCase(to.DB); err != nil {
		return err
	}
	tx.edit(c.Namespace, nil)
	c = c.clone()
	c.Namespace = to
	tx.publish(c)
	return nil
}

// Stage returns an empty collection with the name, options and indexes of ns that nobody
// else can see. Fill it with Insert and put it in place with [Tx.Swap].
func (tx *Tx) Stage(ns Namespace) (*Collection, error) {
	staged, err := tx.newCollection(ns)
	if err != nil {
		return nil, err
	}
	tx.startBuilding(staged.table)
	if old := tx.Collection(ns); old != nil {
		staged.Options = old.Options
		for _, ix := range old.secondary() {
			added, err := tx.newIndex(ix.Spec)
			if err != nil {
				return nil, err
			}
			staged.Indexes = append(staged.Indexes, added)
		}
	}
	return staged, nil
}

// Swap puts a staged collection in place of the one with its name, if any.
func (tx *Tx) Swap(staged *Collection) {
	if old := tx.Collection(staged.Namespace); old != nil {
		tx.Drop(old)
	}
	tx.publish(staged)
}

func (tx *Tx) newIndex(spec *index.Spec) (*Index, error) {
	t, err := tx.store.newTable()
	if err != nil {
		return nil, err
	}
	tx.startBuilding(t)
	ix := newIndex(spec, t)
	if spec.Unique {
		ix.bloom = newScalableBloom(&tx.store.bloomBytes)
	}
	return ix, nil
}

// DropIndex removes an index other than the one on _id, and returns the changed collection.
func (tx *Tx) DropIndex(c *Collection, ix *Index) *Collection {
	c = c.clone()
	c.Indexes = slices.DeleteFunc(c.Indexes, func(other *Index) bool { return other.table == ix.table })
	deleteTable(tx.writes(), ix.table)
	tx.publish(c)
	return c
}

// SetOptions replaces the options of c, and takes over their bytes.
func (tx *Tx) SetOptions(c *Collection, options rawbson.Doc) {
	c = c.clone()
	c.Options = options
	tx.publish(c)
}

// AlterIndex gives an index a specification that has the same entries.
func (tx *Tx) AlterIndex(c *Collection, ix *Index, spec *index.Spec) {
	altered := *ix
	altered.Spec = spec
	c = c.clone()
	c.Indexes[slices.Index(c.Indexes, ix)] = &altered
	tx.publish(c)
}
