package command

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/bucket"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/engine/storage"
	"github.com/dozen/dozen/internal/engine/timeseries"
)

const maxIndexes = 64

// indexSpecs reads the indexes that are wanted for coll, which may be nil.
func (a *args) indexSpecs(coll *storage.Collection) []*index.Spec {
	a.require("indexes")
	lenient := a.flag("ignoreUnknownIndexOptions")
	var specs []*index.Spec
	for _, doc := range a.docs("indexes") {
		var known rawbson.Builder
		for name, v := range doc.All() {
			if !lenient || index.KnownOption(string(name)) {
				known.Element(name, v)
			}
		}
		spec, err := parseIndex(coll, known.Doc())
		a.keep(err)
		specs = append(specs, spec)
	}
	if len(specs) == 0 {
		a.fail(mongoerr.BadValue, "Must specify at least one index to create")
	}
	return specs
}

// checkCommitQuorum accepts a quorum that one member of a replica set meets. A standalone mongod refuses them all.
func (c *call) checkCommitQuorum() {
	quorum := c.get("commitQuorum")
	members, numeric := quorum.AsFloat64()
	switch {
	case quorum.Missing():
	case !numeric && quorum.Type != rawbson.TypeString:
		c.wrongType("commitQuorum", quorum, "number or string")
	case members < 0 || members > maxMembers:
		c.fail(mongoerr.FailedToParse,
			"commitQuorum has to be a non-negative number and not greater than %d", maxMembers)
	case !c.isReplicaSet():
		c.fail(mongoerr.BadValue, "Standalones can't specify commitQuorum")
	case members >= 2:
		c.fail(mongoerr.UnsatisfiableCommitQuorum, "Not enough data-bearing nodes to satisfy commit quorum")
	case !numeric && quorum.Text() != "majority" && quorum.Text() != "votingMembers":
		c.keep(errUnknownMode(quorum))
	}
}

func createIndexes(c *call) error {
	ns := c.writableNamespace()
	c.checkCommitQuorum()
	for _, spec := range c.docs("indexes") {
		c.keep(c.checkStableIndex(spec))
	}
	specs := c.indexSpecs(c.store.Collection(ns))
	c.checkSchemaChange()
	if c.txn != nil {
		return c.writing(ns, func(tx *storage.Tx) error { return c.addIndexes(tx, ns, specs) })
	}
	c.keep(c.makeWayInSeries(ns, specs))
	return c.alteringLater(func(tx *storage.Tx) error {
		if tx.Collection(ns) == nil {
			if err := tx.Exclude(); err != nil {
				return err
			}
		}
		return c.addIndexes(tx, ns, specs)
	}, ns)
}

func (c *call) addIndexes(tx *storage.Tx, ns storage.Namespace, specs []*index.Spec) error {
	isNew := tx.Collection(ns) == nil
	coll, err := ensure(tx, ns)
	if err != nil {
		return err
	}
	added, err := newSpecs(tx, coll, specs)
	if err != nil {
		return err
	}
	c.reply.Int("numIndexesBefore", coll.IndexCount())
	c.reply.Int("numIndexesAfter", coll.IndexCount()+int64(len(added)))
	if len(added) == 0 && !isNew {
		c.reply.String("note", "all indexes already exist")
		return nil
	}
	if c.txn != nil {
		size, err := tx.Size(coll)
		if err != nil {
			return err
		}
		if !tx.IsNew(coll) || size.Documents > 0 {
			return notInTransaction("Cannot create new indexes on existing or non-empty collection %s "+
				"in a multi-document transaction.", ns)
		}
	}
	c.reply.Bool("createdCollectionAutomatically", isNew)
	return tx.CreateIndexes(coll, added)
}

// newSpecs returns those of wanted that coll does not have yet.
func newSpecs(tx *storage.Tx, coll *storage.Collection, wanted []*index.Spec) ([]*index.Spec, error) {
	var all []*index.Spec
	for _, ix := range coll.Indexes {
		all = append(all, ix.Spec)
	}
	for _, spec := range wanted {
		spec, err := spec.In(coll.Collation())
		if err != nil {
			return nil, err
		}
		if spec.Primary() {
			continue
		}
		present, err := among(spec, all)
		if !present && err == nil && coll.IsTimeSeries() {
			err = timeseries.CheckIndex(tx, coll, spec)
		}
		if err != nil {
			return nil, err
		}
		if !present {
			all = append(all, spec)
		} else if coll.Index(spec.Name) == nil {
			return nil, askedTwice(tx, coll, spec)
		}
		if len(all) > maxIndexes {
			return nil, mongoerr.New(mongoerr.CannotCreateIndex,
				"add index fails, too many indexes for %s key:%s", coll.Namespace, spec.Key)
		}
	}
	return all[len(coll.Indexes):], nil
}

// askedTwice returns the error for a new index that a command has twice. mongod's
// code depends on whether there are documents to index.
func askedTwice(tx *storage.Tx, coll *storage.Collection, spec *index.Spec) error {
	tally, err := tx.Size(coll)
	if err != nil {
		return err
	}
	code := mongoerr.OperationFailed
	if tally.Documents == 0 {
		code = mongoerr.IndexAlreadyExists
	}
	return mongoerr.New(code, "Cannot build two identical indexes: %s", spec.Name)
}

// among reports whether one of the others is the same index as spec. One that is nearly the same is an error.
func among(spec *index.Spec, others []*index.Spec) (bool, error) {
	if i := slices.IndexFunc(others, func(other *index.Spec) bool { return other.Name == spec.Name }); i >= 0 {
		switch other := others[i]; {
		case !other.SameEntries(spec):
			return false, mongoerr.New(mongoerr.IndexKeySpecsConflict,
				"An existing index has the same name as the requested index. Requested index: %s, existing index: %s",
				spec.Doc(), other.Doc())
		case other.ExpireAfter != spec.ExpireAfter || other.Hidden != spec.Hidden || !other.SameGrid(spec),
			!other.StorageEngine.Identical(spec.StorageEngine), !other.SameText(spec),
			other.PrepareUnique != spec.PrepareUnique:
			return false, mongoerr.New(mongoerr.IndexOptionsConflict,
				"An equivalent index already exists with the same name but different options. "+
					"Requested index: %s, existing index: %s", spec.Doc(), other.Doc())
		}
		return true, nil
	}
	if i := slices.IndexFunc(others, spec.SameEntries); i >= 0 {
		return false, mongoerr.New(mongoerr.IndexOptionsConflict,
			"Index already exists with a different name: %s", others[i].Name)
	}
	isText := func(s *index.Spec) bool { return s.Text() != nil }
	if i := slices.IndexFunc(others, isText); i >= 0 && isText(spec) {
		return false, mongoerr.New(mongoerr.CannotCreateIndex,
			"only one text index per collection allowed, found existing text index %q", others[i].Name)
	}
	return false, nil
}

func listIndexes(c *call) error {
	ns, size := c.namespace(), c.batchSize(unlimited)
	return c.openCursor(c.newCursor(ns), size, func(tx *storage.Tx) (rawbson.Stream, error) {
		coll, err := existingHolder(tx, ns)
		if err != nil {
			return nil, err
		}
		var docs []rawbson.Doc
		for _, ix := range coll.ListedIndexes() {
			switch {
			case namesBuckets(ns):
				docs = append(docs, timeseries.IndexOfBuckets(coll, ix.Spec))
			case c.conn.appName == "mongodump" && bucket.IsUnportableIndex(coll.Options.Doc(), ix.Doc()):
			default:
				docs = append(docs, ix.Doc())
			}
		}
		return rawbson.StreamOf(docs...), nil
	})
}

// findIndex returns the index that a name or a key pattern stands for, or nil.
func findIndex(coll *storage.Collection, which rawbson.Value) (*storage.Index, error) {
	if which.Type == rawbson.TypeString {
		return coll.Index(which.Text()), nil
	}
	var found *storage.Index
	for _, ix := range coll.Indexes {
		if !ix.HasKey(which.Doc()) {
			continue
		}
		if found != nil {
			return nil, mongoerr.New(mongoerr.AmbiguousIndexKeyPattern,
				"several indexes found for key: %s, identify by name instead", which)
		}
		found = ix
	}
	return found, nil
}

func (a *args) indexesToDrop() []rawbson.Value {
	a.require("index")
	v := a.get("index")
	if v.Type == rawbson.TypeString || v.Type == rawbson.TypeDocument {
		return []rawbson.Value{v}
	}
	list := a.array("index").Values()
	for _, name := range list {
		if name.Type != rawbson.TypeString {
			a.wrongType("index", name, "string")
		}
	}
	return list
}

func dropIndexes(c *call) error {
	ns := c.writableNamespace()
	which := c.indexesToDrop()
	all := len(which) == 1 && which[0].Identical(rawbson.String("*"))
	return c.altering(func(tx *storage.Tx) error {
		coll, err := existing(tx, ns)
		if err != nil {
			return err
		}
		c.reply.Int("nIndexesWas", coll.IndexCount())
		if all {
			c.reply.String("msg", "non-_id indexes dropped for collection")
			for _, ix := range coll.Indexes[1:] {
				coll = tx.DropIndex(coll, ix)
			}
			return nil
		}
		for _, v := range which {
			switch ix, err := findIndex(coll, v); {
			case err != nil:
				return err
			case ix == nil: // As on mongod 8, where dropping is idempotent.
			case ix.Primary():
				return refuseDropOfPrimary(coll)
			default:
				coll = tx.DropIndex(coll, ix)
			}
		}
		return nil
	}, ns)
}
