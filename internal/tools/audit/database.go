package audit

import (
	"context"
	"errors"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/extsort"
	"github.com/dozen/dozen/internal/tools/audit/report"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/console"
)

// Database audits the collections of db, whose server or directory the report
// calls location. Through a mongos it sees the documents of every shard, and so
// the ids that two shards share.
func Database(ctx context.Context, db *mongo.Database, location string, o Options) (_ *report.Report, err error) {
	a := newAuditor(fmt.Sprintf("the database %s in %s", db.Name(), location), o)
	const suspectMemory = 8 << 20
	a.suspects = extsort.New(extsort.Options{MemoryLimit: suspectMemory})
	defer func() { err = errors.Join(err, a.suspects.Close()) }()
	d := &database{auditor: a, db: db}
	if err := d.list(ctx); err != nil {
		return nil, err
	}
	if len(a.audited) == 0 {
		if o.Collection != "" {
			return nil, a.noSuchCollection()
		}
		a.report.Notes = append(a.report.Notes, "The database "+db.Name()+" has no collections; -d names another.")
	}
	return a.run(ctx, d)
}

// database is the source for a store or a server.
type database struct {
	*auditor
	db         *mongo.Database
	readable   []*collection // those under audit first
	restricted bool          // the user may see only some collections, and not their options
}

func (d *database) list(ctx context.Context) error {
	embedded, err := catalog.IsEmbedded(ctx, d.db)
	if err != nil {
		return err
	}
	list, err := catalog.Collections(ctx, d.db)
	if err != nil {
		return err
	}
	d.restricted = len(list) > 0 && list[0].Restricted
	d.wholeDatabase = !d.restricted
	if d.restricted {
		d.report.Notes = append(d.report.Notes,
			"References to collections that this user may not read were not checked.")
	}
	var others []*collection
	for _, entry := range list {
		if catalog.IsInternal(entry.Name) {
			continue
		}
		c := d.register(origin{
			database: d.db.Name(), name: entry.Name, options: entry.Options,
			clustered: embedded || isClustered(entry.Options),
		})
		switch {
		case entry.Type != "collection":
			if why := d.skip(c, entry.Type); c.name == d.Collection {
				return errors.New(why)
			}
		case c.audited:
			d.readable = append(d.readable, c)
		default:
			others = append(others, c)
		}
	}
	d.readable = append(d.readable, others...)
	return nil
}

func (d *database) read(ctx context.Context, p pass) error {
	for _, c := range d.readable {
		err := d.readCollection(ctx, c, p)
		if mongoerr.Received(err, mongoerr.Unauthorized) && !c.audited {
			c.unread = true
		} else if err != nil {
			return fmt.Errorf("read %s: %w", console.Escape(c.name), err)
		}
		p.done(c)
	}
	return nil
}

func (d *database) readCollection(ctx context.Context, c *collection, p pass) error {
	e := p.want(c)
	if e == nothing {
		return nil
	}
	collection := d.db.Collection(c.name)
	size, err := collection.EstimatedDocumentCount(ctx)
	if err == nil && !c.finished {
		err = d.prepare(ctx, c)
	}
	if err != nil {
		return err
	}
	var cursor *mongo.Cursor
	if d.Sample > 0 && size > d.Sample {
		c.total, size = size, d.Sample
		sample := mongo.Pipeline{{{Key: "$sample", Value: bson.D{{Key: "size", Value: size}}}}}
		cursor, err = collection.Aggregate(ctx, sample, options.Aggregate().SetAllowDiskUse(true))
	} else {
		cursor, err = collection.Find(ctx, bson.D{}, findOptions(e))
	}
	if err != nil {
		return err
	}
	bar := d.Progress.Documents(p.verb+" "+console.Escape(c.name), size)
	defer bar.Clear()
	return visitAll(ctx, cursor, func(doc rawbson.Doc) error {
		bar.Tick()
		return p.visit(c, doc)
	})
}

// prepare reads a collection's indexes. If only its ids will be read, it also looks at
// the fields of a few documents, which the advice on its family depends on.
func (d *database) prepare(ctx context.Context, c *collection) (err error) {
	c.indexes, err = catalog.Indexes(ctx, d.db, c.name)
	// A collection that was just dropped reads as empty, and a role may allow find alone.
	if mongoerr.Received(err, mongoerr.NamespaceNotFound, mongoerr.Unauthorized) {
		err = nil
	}
	if err != nil || c.audited {
		return err
	}
	const documents = 100
	cursor, err := d.db.Collection(c.name).Find(ctx, bson.D{}, options.Find().SetLimit(documents))
	if err != nil {
		return err
	}
	return visitAll(ctx, cursor, func(doc rawbson.Doc) error {
		c.sampleFields(doc)
		c.topLevel.observe(doc.Get("_id"), doc)
		return nil
	})
}

func findOptions(e extent) *options.FindOptionsBuilder {
	if e == onlyIDs {
		return options.Find().SetProjection(bson.D{{Key: "_id", Value: 1}})
	}
	return options.Find()
}

// visitAll visits each document of a cursor, and closes it.
func visitAll(ctx context.Context, cursor *mongo.Cursor, visit func(rawbson.Doc) error) (err error) {
	defer func() { err = errors.Join(err, cursor.Close(context.WithoutCancel(ctx))) }()
	for cursor.Next(ctx) {
		const deepest = 2 * rawbson.MaxDepth // Old servers stored deeper documents than today's do.
		if err := rawbson.Validate(cursor.Current, deepest); err != nil {
			return err
		}
		if err := visit(rawbson.Doc(cursor.Current)); err != nil {
			return err
		}
	}
	return cursor.Err()
}
