package storage

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/google/uuid"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/collopt"
	"github.com/dozen/dozen/internal/engine/index"
)

// Create adds an empty collection with the given options. The name must be free.
// It returns ErrStale if another writer has taken it since. A long transaction learns that at its commit.
func (tx *Tx) Create(ns Namespace, options collopt.Options) (*Collection, error) {
	if err := tx.RefuseView(ns); err != nil {
		return nil, err
	}
	if !tx.long && !tx.exclusive {
		if err := tx.claimName(ns); err != nil {
			return nil, err
		}
	}
	c, err := tx.newCollection(ns)
	if err != nil {
		return nil, err
	}
	c.setOptions(options)
	tx.publish(c, Change{Kind: Created, Details: describeCreation(c)})
	return c, nil
}

// IsNew reports whether c is one that the transaction has made and not yet committed.
func (tx *Tx) IsNew(c *Collection) bool { return tx.catalog[c.Namespace] == nil }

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
	c.cache.loaded.Store(true)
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

// publish makes c, which nobody else has yet, the description of its namespace at the next flush, and logs why.
func (tx *Tx) publish(c *Collection, changes ...Change) {
	c.revision++
	tx.edit(c.Namespace, c)
	for _, change := range changes {
		change.Collection = c
		tx.log = append(tx.log, change)
	}
	for _, ix := range c.Indexes {
		tx.finishBuilding(ix.table)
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

func (tx *Tx) finishBuilding(t table) {
	if i := slices.Index(tx.building, t); i >= 0 {
		tx.delete(t.pendingKey())
		tx.building = slices.Delete(tx.building, i, i+1)
	}
}

// Drop removes a collection with its documents and indexes.
func (tx *Tx) Drop(c *Collection) {
	tx.dropListed(c)
	tx.log = append(tx.log, Change{Kind: Dropped, Collection: c})
	tx.remove(c)
}

func (tx *Tx) remove(c *Collection) {
	tx.edit(c.Namespace, nil)
	tx.delete(c.table.entryKey())
	for _, ix := range c.Indexes {
		deleteTable(tx.writes(), ix.table)
	}
}

// DropDatabase drops the collections in the transaction's namespaces, which are those of db.
func (tx *Tx) DropDatabase(db string) {
	for _, l := range tx.locks {
		if c := tx.Collection(l.ns); c != nil {
			tx.Drop(c)
		}
	}
	if len(tx.log) > 0 {
		tx.log = append(tx.log, Change{Kind: DatabaseDropped, Collection: &Collection{Namespace: Namespace{DB: db}}})
	}
}

// Rename moves c, with its UUID, documents and indexes, in place of whatever has the name to.
func (tx *Tx) Rename(c *Collection, to Namespace) error {
	if err := cmp.Or(tx.catalog.checkCase(to.DB), tx.RefuseView(to)); err != nil {
		return err
	}
	target := tx.Collection(to)
	if target != nil {
		tx.remove(target)
	}
	tx.edit(c.Namespace, nil)
	renamed := c.clone()
	renamed.Namespace = to
	tx.publish(renamed, Change{Kind: Renamed, Previous: c, Details: describeRename(to, target)})
	return nil
}

// Stage returns an empty collection with the options and indexes of ns, which others see only in the
// history, under a temporary name. Fill it with Insert and put it in place with Exclude and Rename.
func (tx *Tx) Stage(ns Namespace) (*Collection, error) {
	old := tx.Collection(ns)
	if old == nil {
		return tx.StageNew(ns.DB, collopt.Options{}, nil)
	}
	var specs []*index.Spec
	for _, ix := range old.secondary() {
		specs = append(specs, ix.Spec)
	}
	return tx.StageNew(ns.DB, old.Options, specs)
}

// StageNew is like Stage, with the given options and secondary indexes.
func (tx *Tx) StageNew(db string, options collopt.Options, specs []*index.Spec) (*Collection, error) {
	staged, err := tx.newCollection(Namespace{db, "tmp.agg_out." + uuid.NewString()})
	if err != nil {
		return nil, err
	}
	tx.startBuilding(staged.table)
	staged.setOptions(options)
	tx.log = append(tx.log, Change{Kind: Created, Collection: staged, Details: describeCreation(staged)})
	for _, spec := range specs {
		added, err := tx.newIndex(spec)
		if err != nil {
			return nil, err
		}
		staged.Indexes = append(staged.Indexes, added)
		tx.log = append(tx.log, Change{Kind: IndexCreated, Collection: staged, Details: describeIndexes(spec)})
	}
	return staged, nil
}

func (tx *Tx) newIndex(spec *index.Spec) (*Index, error) {
	t, err := tx.store.newTable()
	if err != nil {
		return nil, err
	}
	tx.startBuilding(t)
	ix := newIndex(spec, t)
	ix.Hinted = spec.Kind == nil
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
	tx.publish(c, Change{Kind: IndexDropped, Details: describeIndexes(ix.Spec)})
	return c
}

// Modify replaces the options of c. Unless spec is nil, it also gives that to the
// index of the same name, which must have the same entries. The history gets the request and the earlier state.
func (tx *Tx) Modify(c *Collection, options collopt.Options, spec *index.Spec, request, earlier rawbson.Doc) {
	next := c.clone()
	next.setOptions(options)
	for i, ix := range next.Indexes {
		if spec != nil && ix.Name == spec.Name {
			altered := *ix
			altered.Spec = spec
			next.Indexes[i] = &altered
		}
	}
	tx.publish(next, Change{Kind: Modified, Details: request, Before: earlier})
}
