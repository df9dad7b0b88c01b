package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/audit/report"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/console"
)

// Database audits the collections of db, whose server or directory the report
// calls location. Through a mongos it sees the documents of every shard, and so
// the ids that two shards share.
func Database(ctx context.Context, db *mongo.Database, location string, o Options) (*report.Report, error) {
	a := newAuditor(fmt.Sprintf("the database %s in %s", db.Name(), location), o)
	a.wholeDatabase = true
	d := &database{auditor: a, db: db}
	if err := d.list(ctx); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(d.readable, isAudited) {
		if o.Collection != "" {
			return nil, a.noSuchCollection()
		}
		a.report.Notes = append(a.report.Notes, fmt.Sprintf("The database %s has no collections; -d names another.", db.Name()))
	}
	return a.run(ctx, d)
}

// database is the source for a store or a server.
type database struct {
	*auditor
	db       *mongo.Database
	readable []*collection // those under audit first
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
	var others []*collection
	for _, entry := range list {
		if catalog.IsInternal(entry.Name) {
			continue
		}
		c := d.register(origin{database: d.db.Name(), name: entry.Name, clustered: embedded || isClustered(entry.Options)})
		switch {
		case entry.Type != "collection":
			if why := d.skip(c, entry.Type); c.name == d.Collection {
				return errors.New(why)
			}
		case c.audited:
			d.readable = append(d.readable, c)
			c.indexes, err = catalog.Indexes(ctx, d.db, c.name)
			if err != nil && !mongoerr.Received(err, mongoerr.NamespaceNotFound) { // One that was just dropped reads as empty.
				return err
			}
		default:
			others = append(others, c)
		}
	}
	d.readable = append(d.readable, others...)
	return nil
}

func (d *database) read(ctx context.Context, p pass) error {
	for _, c := range d.readable {
		if e := p.want(c); e != nothing {
			if err := d.readCollection(ctx, c, e, p); err != nil {
				return fmt.Errorf("read %s: %w", console.Escape(c.name), err)
			}
		}
		p.done(c)
	}
	return nil
}

func (d *database) readCollection(ctx context.Context, c *collection, e extent, p pass) (err error) {
	collection := d.db.Collection(c.name)
	size, err := collection.EstimatedDocumentCount(ctx)
	if err != nil {
		return err
	}
	var cursor *mongo.Cursor
	switch {
	case d.Sample > 0 && size > d.Sample:
		if c.total = size; !c.audited {
			return nil
		}
		size = d.Sample
		cursor, err = collection.Aggregate(ctx, mongo.Pipeline{{{Key: "$sample", Value: bson.D{{Key: "size", Value: size}}}}},
			options.Aggregate().SetAllowDiskUse(true))
	case e == onlyIDs:
		cursor, err = collection.Find(ctx, bson.D{}, options.Find().SetProjection(bson.D{{Key: "_id", Value: 1}}))
	default:
		cursor, err = collection.Find(ctx, bson.D{})
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cursor.Close(context.WithoutCancel(ctx))) }()
	bar := d.Progress.Documents(p.verb+" "+console.Escape(c.name), size)
	defer bar.Clear()
	for cursor.Next(ctx) {
		const deepest = 2 * rawbson.MaxDepth // Old servers stored deeper documents than today's do.
		if err := rawbson.Validate(cursor.Current, deepest); err != nil {
			return err
		}
		if err := p.visit(c, rawbson.Doc(cursor.Current)); err != nil {
			return err
		}
		bar.Tick()
	}
	return cursor.Err()
}
