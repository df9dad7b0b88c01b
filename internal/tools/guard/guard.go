// Package guard makes validators that hold a collection's ids, and the references to them, to their present
// type and shape. They are plain MongoDB, so they go on working where no dozen runs.
//
// [Inspect] reads the data and returns a [Guard], [Guard.Install] puts that beside the validators that are
// there, and [Remove] takes it off. A guard is one clause for each place, and the validators are its only record.
//
// Nothing that this package returns holds a value from a document, except the names of fields and kinds.
package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/console"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// A Request says what to guard.
type Request struct {
	Database, Collection string
	// Include names places that hold references, though the data does not prove it. Leave names places,
	// or whole collections, that are not to be guarded.
	Include, Leave []string
	Progress       *console.Progress // may be nil
}

// A Guard is what [Inspect] has found.
type Guard struct {
	request Request
	db      *mongo.Database
	listed  catalog.List
	places  []*place // the ids themselves come first
}

// Inspect reads a database, decides which places to guard, and has the server judge every document
// that is there. It writes nothing.
func Inspect(ctx context.Context, client *mongo.Client, r Request) (_ *Guard, err error) {
	g := &Guard{request: r, db: onPrimary(client, r.Database)}
	if g.listed, err = list(ctx, g.db); err != nil {
		return nil, err
	}
	if err := checkNoRekey(g.listed); err != nil {
		return nil, err
	}
	target, ok := g.listed.Get(r.Collection)
	switch {
	case !ok:
		return nil, fmt.Errorf("there is no collection %q in the database %q", r.Collection, r.Database)
	case !takesValidator(target):
		return nil, fmt.Errorf("%q cannot have a validator: it is a view, a time series or internal", r.Collection)
	}
	order, err := collation.Of(target.Options)
	if err != nil {
		return nil, fmt.Errorf("the collation of %q: %w", r.Collection, err)
	}
	table := links.NewTable(links.Matching{Collation: order})
	defer func() { err = cmp.Or(err, table.Close()) }()
	ids, err := g.readIDs(ctx, table)
	if err != nil {
		return nil, err
	}
	if err := g.findPlaces(ctx, table, ids); err != nil {
		return nil, err
	}
	return g, g.judge(ctx)
}

func onPrimary(client *mongo.Client, database string) *mongo.Database {
	return client.Database(database, options.Database().SetReadPreference(readpref.Primary()))
}

func list(ctx context.Context, db *mongo.Database) (catalog.List, error) {
	listed, err := catalog.Collections(ctx, db)
	if len(listed) > 0 && listed[0].Restricted {
		return nil, fmt.Errorf("you may not list the collections of %q, so their validators cannot be read; "+
			"a guard needs the roles read and dbAdmin", db.Name())
	}
	return listed, err
}

func takesValidator(c catalog.Collection) bool {
	return c.Type == "collection" && !catalog.IsInternal(c.Name)
}

// readIDs fills a table with the ids, and returns what they look like.
func (g *Guard) readIDs(ctx context.Context, table *links.Table) (*profile, error) {
	ids := new(profile)
	var pair rawbson.Builder
	err := g.scan(ctx, g.request.Collection, doc("_id", 1), func(d rawbson.Doc) error {
		id := d.Get("_id").OrNull()
		ids.add(id, 0)
		return table.Add(links.MakePair(&pair, id, id))
	})
	if err != nil {
		return nil, err
	}
	if len(ids.types) == 0 {
		return nil, fmt.Errorf("%q has no id from which to learn a type and shape", g.request.Collection)
	}
	return ids, table.Seal(func(_ uint64, p links.Pair) (links.Pair, error) { return p, nil })
}

// scan visits the documents of a collection. An empty projection gives them whole.
func (g *Guard) scan(ctx context.Context, collection string, projection bson.D, visit func(rawbson.Doc) error) error {
	cursor, err := g.db.Collection(collection).Find(ctx, bson.D{}, options.Find().SetProjection(projection))
	if err != nil {
		return fmt.Errorf("read %q: %w", collection, err)
	}
	defer cursor.Close(ctx) //nolint:errcheck // The server drops an abandoned cursor by itself.
	bar := g.request.Progress.Documents(fmt.Sprintf("reading %q", collection), console.UnknownTotal)
	defer bar.Clear()
	for cursor.Next(ctx) {
		bar.Tick()
		if err := visit(rawbson.Doc(cursor.Current)); err != nil {
			return err
		}
	}
	if err := cursor.Err(); err != nil {
		return fmt.Errorf("read %q: %w", collection, err)
	}
	return nil
}

// collections returns the names of the collections that have a guarded place, that of the ids first.
func (g *Guard) collections() (names []string) {
	for _, p := range g.places {
		if p.clause != nil && !slices.Contains(names, p.Collection) {
			names = append(names, p.Collection)
		}
	}
	return names
}

// guarded returns the places of a collection that are guarded.
func (g *Guard) guarded(collection string) []*place {
	return slices.DeleteFunc(slices.Clone(g.places), func(p *place) bool {
		return p.clause == nil || p.Collection != collection
	})
}

// judge counts, for each guarded place, the documents that its clause would refuse.
func (g *Guard) judge(ctx context.Context) error {
	for _, collection := range g.collections() {
		places := g.guarded(collection)
		failing, err := g.countFailing(ctx, places...)
		if err != nil {
			return err
		}
		for i := 0; failing > 0 && i < len(places); i++ {
			if err := g.judgePlace(ctx, places[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *Guard) judgePlace(ctx context.Context, p *place) (err error) {
	p.failing, err = g.countFailing(ctx, p)
	if err != nil || p.failing == 0 || p.looser == nil {
		return err
	}
	p.clause, p.looser = p.looser, nil
	return g.judgePlace(ctx, p)
}

// countFailing counts the documents that fail at any of some places of one collection.
func (g *Guard) countFailing(ctx context.Context, places ...*place) (int64, error) {
	var clauses bson.A
	for _, p := range places {
		clauses = append(clauses, bson.Raw(p.clause))
	}
	collection := places[0].Collection
	n, err := g.db.Collection(collection).CountDocuments(ctx, doc("$nor", bson.A{doc("$and", clauses)}))
	if err != nil {
		return 0, fmt.Errorf("check the documents of %q: %w", collection, err)
	}
	return n, nil
}

// Obstacles returns why the guard cannot be installed, with what to do about each cause, or nil.
func (g *Guard) Obstacles() error {
	var obstacles []error
	for _, p := range g.places {
		if p.failing > 0 {
			obstacles = append(obstacles, g.failure(p))
		}
	}
	for _, name := range g.collections() {
		c, _ := g.listed.Get(name)
		obstacles = append(obstacles, checkEnforced(c))
	}
	return errors.Join(obstacles...)
}

func (g *Guard) failure(p *place) error {
	remedy := "mend them, or add --leave " + console.ShellWord(p.String())
	if p == g.places[0] {
		remedy = "dozen audit shows the odd ids, and dozen rekey gives all one type"
	}
	return fmt.Errorf("%s would fail, since %s is not %s there; %s",
		console.Count(p.failing, "document"), p, p.shape.name, remedy)
}

func doc(name string, value any) bson.D { return bson.D{{Key: name, Value: value}} }
