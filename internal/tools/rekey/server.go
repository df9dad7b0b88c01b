package rekey

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// A namespace names a collection. Its database is "" if that is the plan's, so that a plan
// and a run still fit a copy that is restored under another name.
type namespace = links.Namespace

// qualifiedName returns a collection's name, after its database and a slash unless that is the plan's.
func qualifiedName(ns namespace) string {
	if ns.Database == "" {
		return ns.Collection
	}
	return ns.Database + "/" + ns.Collection
}

// A server is the read-only side of a rekey. Writing takes a [session].
// Data is read from the primary, whatever the URI's read preference.
type server struct {
	Options
	deployment
	client *mongo.Client
	home   string // the plan's database

	// These are set for an online rekey.
	reports   bool           // progress goes into notes if there is no terminal
	readAfter bson.Timestamp // see [server.find]
}

func newServer(client *mongo.Client, database string, o Options) *server {
	o.lease = cmp.Or(o.lease, defaultLease)
	o.leastRange = cmp.Or(o.leastRange, defaultLeastRange)
	o.leastShare = cmp.Or(o.leastShare, defaultLeastShare)
	o.refreshMemory = cmp.Or(o.refreshMemory, defaultRefreshMemory)
	o.maxObstacles = cmp.Or(o.maxObstacles, defaultMaxObstacles)
	return &server{Options: o, client: client, home: database}
}

func (s *server) database(name string) *mongo.Database {
	return s.client.Database(cmp.Or(name, s.home))
}

func (s *server) fullName(ns namespace) string {
	return s.database(ns.Database).Name() + "." + ns.Collection
}

// A listing holds the collections of some databases.
type listing map[string]catalog.List

// load lists a database.
func (l listing) load(ctx context.Context, s *server, database string) error {
	list, err := catalog.Collections(ctx, s.database(database))
	if len(list) > 0 && list[0].Restricted {
		return refusef("you may not list the collections of %q, so references could be missed; "+
			"a rekey needs the roles readWrite and dbAdmin there", s.database(database).Name())
	}
	l[database] = list
	return err
}

func (l listing) get(ns namespace) (catalog.Collection, bool) {
	return l[ns.Database].Get(ns.Collection)
}

func (l listing) has(ns namespace) bool { return l[ns.Database].Has(ns.Collection) }

// list lists the plan's database, and those of some collections.
func (s *server) list(ctx context.Context, collections ...namespace) (listing, error) {
	l := listing{}
	for _, ns := range append(collections, namespace{}) {
		if _, listed := l[ns.Database]; listed {
			continue
		}
		if err := l.load(ctx, s, ns.Database); err != nil {
			return nil, err
		}
	}
	return l, nil
}

func (s *server) indexes(ctx context.Context, ns namespace) ([]rawbson.Doc, error) {
	return catalog.Indexes(ctx, s.database(ns.Database), ns.Collection)
}

func indexName(spec rawbson.Doc) string { return spec.Get("name").Text() }

// command starts a command that acts on a collection.
func command(name, collection string) *rawbson.Builder {
	b := new(rawbson.Builder)
	b.String(name, collection)
	return b
}

// bareCommand starts a command that takes no argument.
func bareCommand(name string) *rawbson.Builder {
	b := new(rawbson.Builder)
	b.Int32(name, 1)
	return b
}

// field returns a document of one field.
func field(name string, v rawbson.Value) rawbson.Value {
	return rawbson.Document(rawbson.Field(name, v))
}

// call runs a command and returns its reply.
func (s *server) call(ctx context.Context, database string, cmd *rawbson.Builder) (rawbson.Doc, error) {
	return s.send(ctx, database, cmd.Doc())
}

func (s *server) send(ctx context.Context, database string, doc rawbson.Doc) (rawbson.Doc, error) {
	reply, err := s.database(database).RunCommand(ctx, bson.Raw(doc)).Raw()
	return rawbson.Doc(reply), failure(doc, err)
}

// each runs a command and visits the documents of its cursor, each of which is valid during its visit.
func (s *server) each(ctx context.Context, database string, cmd *rawbson.Builder, visit func(rawbson.Doc) error) error {
	return s.eachBatch(ctx, database, cmd, func(docs []byte) error { return visitAll(docs, visit) })
}

// eachBatch visits the documents of a command's cursor a batch at a time, and fetches the next meanwhile.
func (s *server) eachBatch(ctx context.Context, database string, cmd *rawbson.Builder, visit func([]byte) error) error {
	doc := cmd.Doc()
	cursor, err := s.database(database).RunCommandCursor(ctx, bson.Raw(doc))
	if err != nil {
		return failure(doc, err)
	}
	defer cursor.Close(ctx) //nolint:errcheck // The server drops an abandoned cursor by itself.
	fetch := func(batch []byte) []byte {
		for count := 1; cursor.Next(ctx); count++ {
			batch = append(batch, cursor.Current...)
			if cursor.RemainingBatchLength() == 0 {
				// The next batch is smaller than the default, to keep memory low.
				cursor.SetBatchSize(int32(min(s.batchSize()/2/(len(batch)/count)+1, batchCount/4)))
				break
			}
		}
		return batch
	}
	var current, next []byte
	for current = fetch(nil); len(current) > 0; current, next = next, current {
		var fetcher sync.WaitGroup
		fetcher.Go(func() { next = fetch(next[:0]) })
		err := visit(current)
		fetcher.Wait()
		if err != nil {
			return err
		}
	}
	return failure(doc, cursor.Err())
}

func visitAll(docs []byte, visit func(rawbson.Doc) error) error {
	for {
		doc, rest, ok := rawbson.Split(docs)
		if !ok {
			return nil
		}
		if err := visit(doc); err != nil {
			return err
		}
		docs = rest
	}
}

// A commandError is the failure of a command. Its text stops before any document
// that the server quoted, since that may hold old ids.
type commandError struct {
	step  string
	cause error
}

func (e commandError) Unwrap() error { return e.cause }

func (e commandError) Error() string {
	text, _, _ := strings.Cut(e.cause.Error(), "{")
	return e.step + ": " + strings.TrimSuffix(text, " dup key: ")
}

func failure(cmd rawbson.Doc, err error) error {
	if err == nil {
		return nil
	}
	first := cmd.First()
	step := string(first.Name)
	if first.Type == rawbson.TypeString {
		step += fmt.Sprintf(" %q", first.Text())
	}
	return commandError{step, err}
}
