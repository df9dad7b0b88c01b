package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/internal/rawbson"
	"github.com/dozen/dozen/internal/tools/audit/report"
	"github.com/dozen/dozen/internal/tools/wording"
)

// A Store is a database to audit.
type Store struct {
	DB   *mongo.Database
	Name string // what the report calls its server or directory
	// Embedded is set for dozen's own store, where every index points at documents by id.
	Embedded bool
}

// Database audits the collections of a database. Through a mongos it sees the
// documents of every shard, and so the ids that two shards share.
func Database(ctx context.Context, s Store, o Options) (*report.Report, error) {
	a := newAuditor(fmt.Sprintf("the database %s in %s", s.DB.Name(), s.Name), o)
	a.wholeDatabase = true
	d := &database{auditor: a, store: s}
	if err := d.list(ctx); err != nil {
		return nil, fmt.Errorf("list the collections of %s: %w", s.DB.Name(), err)
	}
	audited := slices.ContainsFunc(d.readable, func(c *collection) bool { return c.audited })
	switch {
	case !audited && o.Collection != "" && len(a.report.Notes) > 0:
		return nil, errors.New(strings.TrimSuffix(a.report.Notes[0], "."))
	case !audited && o.Collection != "":
		return nil, fmt.Errorf("%s has no collection %q", a.report.Source, o.Collection)
	case !audited:
		a.report.Notes = append(a.report.Notes, fmt.Sprintf("The database %s has no collections; -d names another.", s.DB.Name()))
	}
	return a.run(ctx, d)
}

// database is the source for a store or a server.
type database struct {
	*auditor
	store    Store
	readable []*collection // those under audit first
}

// isInternal reports whether a collection belongs to MongoDB or to a rekey in progress.
func isInternal(name string) bool {
	return strings.HasPrefix(name, "system.") || strings.HasPrefix(name, "_rekey.") || strings.HasPrefix(name, "enxcol_.")
}

func (d *database) list(ctx context.Context) error {
	specs, err := d.store.DB.ListCollectionSpecifications(ctx, bson.D{})
	if err != nil {
		return err
	}
	slices.SortFunc(specs, func(a, b mongo.CollectionSpecification) int { return cmp.Compare(a.Name, b.Name) })
	var others []*collection
	for _, spec := range specs {
		if isInternal(spec.Name) {
			continue
		}
		clustered := d.store.Embedded || rawbson.Doc(spec.Options).Get("clusteredIndex").Truthy()
		c := d.register(origin{database: d.store.DB.Name(), name: spec.Name, clustered: clustered})
		switch {
		case spec.Type != "collection":
			if c.audited {
				d.report.Notes = append(d.report.Notes, fmt.Sprintf("%s was not audited: a %s has no ids of its own.", spec.Name, spec.Type))
			}
			c.audited, c.total = false, 1 // Unread, it is no target for references.
		case c.audited:
			d.readable = append(d.readable, c)
			if c.indexes, err = d.indexes(ctx, c.name); err != nil {
				return err
			}
		default:
			others = append(others, c)
		}
	}
	d.readable = append(d.readable, others...)
	return nil
}

func (d *database) indexes(ctx context.Context, name string) (indexes []rawbson.Doc, err error) {
	cursor, err := d.store.DB.Collection(name).Indexes().List(ctx)
	if err != nil {
		return nil, err
	}
	err = each(ctx, cursor, func(index rawbson.Doc) error {
		indexes = append(indexes, index.Clone())
		return nil
	})
	return indexes, err
}

func (d *database) read(ctx context.Context, p pass) error {
	for _, c := range d.readable {
		if e := p.want(c); e != nothing {
			if err := d.readCollection(ctx, c, e, p); err != nil {
				return fmt.Errorf("read %s: %w", wording.Escape(c.name), err)
			}
		}
		p.done(c)
	}
	return nil
}

func (d *database) readCollection(ctx context.Context, c *collection, e extent, p pass) error {
	const batch = 4096
	collection := d.store.DB.Collection(c.name)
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
	bar := d.Progress.Documents(p.verb+" "+wording.Escape(c.name), size)
	defer bar.Clear()
	n := 0
	return each(ctx, cursor, func(doc rawbson.Doc) error {
		if n++; n%batch == 0 {
			bar.Add(batch)
		}
		return p.visit(c, doc)
	})
}

// each visits the documents of a cursor, and closes it.
func each(ctx context.Context, cursor *mongo.Cursor, visit func(rawbson.Doc) error) (err error) {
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
