package rekey

import (
	"context"
	"fmt"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/console"
)

// A database is the read-only side of a rekey. Writing takes a [session].
// Every command goes to the primary, whatever the URI's read preference.
type database struct {
	Options
	name      string
	db, admin *mongo.Database
}

func newDatabase(client *mongo.Client, name string, o Options) *database {
	return &database{Options: o, name: name, db: client.Database(name), admin: client.Database("admin")}
}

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

// call runs a command and returns its reply.
func call(ctx context.Context, db *mongo.Database, cmd *rawbson.Builder) (rawbson.Doc, error) {
	doc := cmd.Doc()
	reply, err := db.RunCommand(ctx, bson.Raw(doc)).Raw()
	return rawbson.Doc(reply), failure(doc, err)
}

// each runs a command and visits the documents of its cursor, each of which is
// valid during its visit.
func (d *database) each(ctx context.Context, cmd *rawbson.Builder, visit func(rawbson.Doc) error) error {
	doc := cmd.Doc()
	cursor, err := d.db.RunCommandCursor(ctx, bson.Raw(doc))
	if err != nil {
		return failure(doc, err)
	}
	defer cursor.Close(ctx)             //nolint:errcheck // The server drops an abandoned cursor by itself.
	cursor.SetBatchSize(batchCount / 4) // smaller than the default, to keep memory low
	for cursor.Next(ctx) {
		if err := visit(rawbson.Doc(cursor.Current)); err != nil {
			return err
		}
	}
	return failure(doc, cursor.Err())
}

// scan visits every document of a collection, and shows its progress.
func (d *database) scan(ctx context.Context, doing, collection string, visit func(rawbson.Doc) error) error {
	total := int64(console.UnknownTotal)
	if d.Progress != nil && !strings.Contains(collection, mappingKind) {
		if n, err := d.count(ctx, collection); err == nil {
			total = n
		}
	}
	bar := d.Progress.Documents(fmt.Sprintf("%s %q", doing, collection), total)
	defer bar.Clear()
	return d.each(ctx, command("find", collection), func(doc rawbson.Doc) error {
		bar.Tick()
		return visit(doc)
	})
}

// count estimates the number of documents in a collection.
func (d *database) count(ctx context.Context, collection string) (int64, error) {
	reply, err := call(ctx, d.db, command("count", collection))
	n, _ := reply.Get("n").AsInt64()
	return n, err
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

// The limits of a batch of documents in one command. A larger document goes alone.
const (
	batchSize  = 4 << 20
	batchCount = 20_000
)

// A batch collects documents for one command.
type batch struct {
	array rawbson.Builder
	count int
}

func (b *batch) hasRoomFor(size int) bool {
	return b.count == 0 || b.count < batchCount && b.array.Size()+size <= batchSize
}

func (b *batch) add(doc rawbson.Doc) {
	if b.count == 0 {
		b.array.ResetArray()
	}
	b.array.Document("", doc)
	b.count++
}

// take empties a batch that has documents, and returns them as an array that is
// valid until the next add.
func (b *batch) take() rawbson.Value {
	b.count = 0
	return rawbson.Array(b.array.Doc())
}

func indexName(spec rawbson.Doc) string { return spec.Get("name").Text() }
