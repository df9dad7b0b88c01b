package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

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
func Database(ctx context.Context, db *mongo.Database, location string, o Options) (*report.Report, error) {
	a := newAuditor(fmt.Sprintf("the database %s in %s", db.Name(), location), o, 1)
	r, err := a.runOn(ctx, db)
	if err == nil && len(r.Collections) == 0 {
		r.Notes = append(r.Notes, "The database "+db.Name()+" has no collections; -d names another.")
	}
	return r, err
}

// Databases is like [Database] for several databases of one server. It reads a few collections at a
// time, and follows the references between databases too. It cannot be limited to one collection.
func Databases(ctx context.Context, dbs []*mongo.Database, location string, o Options) (*report.Report, error) {
	const workers = 4 // More would weigh on a server that is in use.
	if o.Collection != "" {
		return nil, errors.New("an audit of several databases cannot be limited to one collection")
	}
	a := newAuditor("all databases in "+location, o, workers)
	a.spansDatabases = true
	return a.runOn(ctx, dbs...)
}

// DatabaseNames lists the databases that the user may see, but for the server's own.
func DatabaseNames(ctx context.Context, client *mongo.Client) ([]string, error) {
	names, err := client.ListDatabaseNames(ctx, bson.D{})
	if err != nil {
		return nil, fmt.Errorf("list the databases: %w", err)
	}
	slices.Sort(names)
	return slices.DeleteFunc(names, belongsToServer), nil
}

func belongsToServer(database string) bool {
	return database == "admin" || database == "config" || database == "local"
}

func (a *auditor) runOn(ctx context.Context, dbs ...*mongo.Database) (_ *report.Report, err error) {
	const suspectMemory = 8 << 20
	a.suspects = extsort.New(extsort.Options{MemoryLimit: suspectMemory})
	defer func() { err = errors.Join(err, a.suspects.Close()) }()
	d := &database{auditor: a, byName: map[string]*mongo.Database{}}
	if err := d.listAll(ctx, dbs); err != nil {
		return nil, err
	}
	if len(a.audited) == 0 && a.Collection != "" {
		return nil, a.noSuchCollection()
	}
	a.indexNames()
	return a.run(ctx, d)
}

// database is the source for a store or a server.
type database struct {
	*auditor
	byName   map[string]*mongo.Database
	readable []*collection // in each database, those under audit first
}

func (d *database) handle(c *collection) *mongo.Collection {
	return d.byName[c.database].Collection(c.name)
}

func (d *database) listAll(ctx context.Context, dbs []*mongo.Database) error {
	bar := d.Progress.Items("listing collections", "databases", int64(len(dbs)))
	defer bar.Clear()
	for _, db := range dbs {
		if err := d.list(ctx, db); err != nil {
			return err
		}
		bar.Add(1)
	}
	return nil
}

func (d *database) list(ctx context.Context, db *mongo.Database) error {
	embedded, err := catalog.IsEmbedded(ctx, db)
	if err != nil {
		return err
	}
	list, err := catalog.Collections(ctx, db)
	if err != nil {
		return err
	}
	// A restricted user sees only some collections, and not their options.
	restricted := len(list) > 0 && list[0].Restricted
	d.byName[db.Name()], d.wholeDatabases[db.Name()] = db, !restricted
	if restricted {
		d.report.Notes = append(d.report.Notes,
			"References to collections of "+db.Name()+" that this user may not read were not checked.")
	}
	var others []*collection
	for _, entry := range list {
		d.noteRekeyCollection(db.Name(), entry.Name)
		if catalog.IsInternal(entry.Name) {
			continue
		}
		c := d.register(origin{
			database: db.Name(), name: entry.Name, options: entry.Options,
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
	if list.Has(rekeyState) {
		return d.readRekeyState(ctx, db)
	}
	return nil
}

func (d *database) readRekeyState(ctx context.Context, db *mongo.Database) error {
	cursor, err := db.Collection(rekeyState).Find(ctx, bson.D{})
	if err == nil {
		err = visitAll(ctx, cursor, func(doc rawbson.Doc) error {
			d.noteRekeyState(db.Name(), doc)
			return nil
		})
	}
	if err != nil && !mongoerr.Received(err, mongoerr.Unauthorized) {
		return fmt.Errorf("read %s.%s: %w", console.Escape(db.Name()), rekeyState, err)
	}
	return nil
}
