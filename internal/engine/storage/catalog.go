package storage

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/collopt"
	"github.com/dozen/dozen/internal/engine/index"
)

// A Namespace names a collection.
type Namespace struct{ DB, Collection string }

func (ns Namespace) String() string { return ns.DB + "." + ns.Collection }

func (ns Namespace) compare(other Namespace) int {
	return cmp.Or(strings.Compare(ns.DB, other.DB), strings.Compare(ns.Collection, other.Collection))
}

// A Collection describes a collection at one moment. It never changes: a change
// of name or indexes makes a new Collection with the same UUID.
type Collection struct {
	Namespace Namespace
	UUID      rawbson.Value
	Options   collopt.Options
	Indexes   []*Index // the first is the primary one: on _id, or on the time of a time series

	table    table
	revision int // counts the changes of name, options and indexes since Open
	cache    *writerCache
	outdated bool // its keys are those of other collation tables; see recollate.go

	insertions *Index // nil unless it is capped; see Natural
}

// An Index is an index of a Collection, and like it never changes.
type Index struct {
	*index.Spec
	// Multikey has bit i set if some document has had an array on the path of field i.
	Multikey uint32
	// Hinted says that its entries have type hints, as those of an ordinary index have since format 2.
	Hinted bool
	Usage  *Usage // shared with the versions of the index before and after

	table table
	bloom *scalableBloom // nil unless it is unique and was made since Open

	insertions bool // it is the order of a capped collection, in the table of that
}

// Usage counts the queries that have read an index since it was made or the store was opened.
type Usage struct {
	Queries atomic.Int64
	Since   time.Time
}

func newIndex(spec *index.Spec, t table) *Index {
	return &Index{Spec: spec, Usage: &Usage{Since: time.Now()}, table: t}
}

// Index returns the index with the given name, or nil.
func (c *Collection) Index(name string) *Index {
	for _, ix := range c.Indexes {
		if ix.Name == name {
			return ix
		}
	}
	return nil
}

func (c *Collection) secondary() []*Index { return c.Indexes[1:] }

func (c *Collection) clone() *Collection {
	changed := *c
	changed.Indexes = slices.Clone(c.Indexes)
	return &changed
}

// withMultikeyOf returns c with the arrays that other writers have marked in current, which may be nil.
func (c *Collection) withMultikeyOf(current *Collection) *Collection {
	if current == nil {
		return c
	}
	for i, ix := range c.Indexes {
		for _, other := range current.Indexes {
			if other.table == ix.table && other.Multikey&^ix.Multikey != 0 {
				marked := *ix
				marked.Multikey |= other.Multikey
				c = c.clone()
				c.Indexes[i] = &marked
			}
		}
	}
	return c
}

// entry returns {db, name, uuid, options, ordering, indexes: [{table, multikey, hinted, spec}]},
// without the index on _id.
func (c *Collection) entry() rawbson.Doc {
	var b rawbson.Builder
	b.String("db", c.Namespace.DB)
	b.String("name", c.Namespace.Collection)
	b.Value("uuid", c.UUID)
	if options := c.Options.Doc(); !options.IsEmpty() {
		b.Document("options", options)
	}
	if ordering := c.ordering(); ordering != "" {
		b.String("ordering", ordering)
	}
	b.StartArray("indexes")
	for _, ix := range c.secondary() {
		b.StartDoc("")
		b.Int64("table", int64(ix.table))
		b.Int64("multikey", int64(ix.Multikey))
		b.Bool("hinted", ix.Hinted)
		b.Document("spec", ix.Doc())
		b.End()
	}
	b.End()
	return b.Doc()
}

func parseEntry(t table, entry rawbson.Doc) (*Collection, error) {
	if err := rawbson.Validate(entry, 2*rawbson.MaxDepth); err != nil {
		return nil, err
	}
	db, name, uuid, indexes := entry.Get("db"), entry.Get("name"), entry.Get("uuid"), entry.Get("indexes")
	if db.Type != rawbson.TypeString || name.Type != rawbson.TypeString || uuid.Type != rawbson.TypeBinary ||
		indexes.Type != rawbson.TypeArray {
		return nil, errDamagedEntry
	}
	c := newCollection(Namespace{db.Text(), name.Text()}, t)
	c.UUID = uuid.Clone()
	if options := entry.Get("options"); options.Type == rawbson.TypeDocument {
		parsed, err := collopt.Parse(options.Doc())
		if err != nil {
			return nil, fmt.Errorf("the options of %s: %w", c.Namespace, err)
		}
		c.setOptions(parsed)
	}
	for _, v := range indexes.Doc().All() {
		if v.Type != rawbson.TypeDocument || v.Doc().Get("spec").Type != rawbson.TypeDocument {
			return nil, errDamagedEntry
		}
		spec, err := index.ParseSecondary(v.Doc().Get("spec").Doc())
		if err != nil {
			return nil, fmt.Errorf("an index of %s: %w", c.Namespace, err)
		}
		number, _ := v.Doc().Get("table").AsInt64()
		multikey, _ := v.Doc().Get("multikey").AsInt64()
		ix := newIndex(spec, table(number))
		ix.Multikey = uint32(multikey)
		ix.Hinted = v.Doc().Get("hinted").Truthy()
		c.Indexes = append(c.Indexes, ix)
	}
	c.outdated = entry.Get("ordering").TextOrEmpty() != c.ordering()
	return c, nil
}

func newCollection(ns Namespace, t table) *Collection {
	return &Collection{Namespace: ns, Indexes: []*Index{newIndex(index.Primary(), t)}, table: t, cache: &writerCache{}}
}

// A catalog holds every collection. It is replaced, never changed.
type catalog map[Namespace]*Collection

// with returns the catalog after changes, in which nil stands for a dropped collection.
// It checks new names again, for the collections that were made since the changes began.
func (c catalog) with(changes catalog) (catalog, error) {
	next := maps.Clone(c)
	for ns, coll := range changes {
		if coll == nil {
			delete(next, ns)
			continue
		}
		if c[ns] == nil {
			if err := c.checkCase(ns.DB); err != nil {
				return nil, err
			}
		}
		next[ns] = coll.withMultikeyOf(c[ns])
	}
	return next, nil
}

// checkCase refuses, as mongod does, a database whose name differs from another's only in case.
func (c catalog) checkCase(db string) error {
	for ns := range c {
		if ns.DB != db && strings.EqualFold(ns.DB, db) {
			return mongoerr.New(mongoerr.DatabaseDifferCase,
				"db already exists with different case already have: [%s] trying to create [%s]", ns.DB, db)
		}
	}
	return nil
}

// loadCatalog reads the catalog, and deletes the tables that were being built when the store last ended.
func (s *Store) loadCatalog() (err error) {
	start, end := catalogTable.bounds()
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: start, UpperBound: end})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, it.Close()) }()
	loaded := catalog{}
	for it.First(); it.Valid() && err == nil; it.Next() {
		err = s.loadEntry(loaded, it.Key()[tableSize:], it.Value())
	}
	s.catalog.Store(&loaded)
	return err
}

func (s *Store) loadEntry(into catalog, key, value []byte) error {
	if len(key) == 0 && len(value) == tableSize {
		s.lastTable.Store(binary.BigEndian.Uint32(value))
		return nil
	}
	if len(key) != 1+tableSize {
		return errDamagedEntry
	}
	t := table(binary.BigEndian.Uint32(key[1:]))
	if key[0] == pendingMark {
		if err := s.discard(t); s.health.check() == nil {
			return err
		}
		return nil // A store that takes no writes can leave it for the next Open.
	}
	c, err := parseEntry(t, value)
	if err != nil {
		return err
	}
	into[c.Namespace] = c
	return nil
}
