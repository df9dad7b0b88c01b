package target

import (
	"cmp"
	"context"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// RunCommand runs a user's command in a database of the target's client. Unlike the driver's
// RunCommand, it follows the URI's readPreference, readConcernLevel, retryReads and retryWrites.
// A write in a session of the caller's is sent only once.
func (t *Target) RunCommand(ctx context.Context, db *mongo.Database, command rawbson.Doc) (bson.Raw, error) {
	switch name := string(command.First().Name); {
	case t.RetriesWrites() && isRetryableWrite(command) && mongo.SessionFromContext(ctx) == nil:
		return t.retrier.Write(ctx, db, command)
	case name != "count" && name != "distinct": // The user's own getMore would not find a cursor on a secondary.
		return db.RunCommand(ctx, bson.Raw(command)).Raw()
	}
	var reply bson.Raw
	err := t.query(ctx, command, func(query bson.Raw, where *options.RunCmdOptionsBuilder) (err error) {
		reply, err = db.RunCommand(ctx, query, where).Raw()
		return err
	})
	return reply, err
}

// RunCommandCursor is like RunCommand, for a command that returns a cursor.
func (t *Target) RunCommandCursor(ctx context.Context, db *mongo.Database, command rawbson.Doc) (*mongo.Cursor, error) {
	if !readsCollection(command) {
		return db.RunCommandCursor(ctx, bson.Raw(command))
	}
	var cursor *mongo.Cursor
	err := t.query(ctx, command, func(query bson.Raw, where *options.RunCmdOptionsBuilder) (err error) {
		cursor, err = db.RunCommandCursor(ctx, query, where)
		return err
	})
	return cursor, err
}

// query has run send a read with the URI's options.
func (t *Target) query(
	ctx context.Context, command rawbson.Doc, run func(bson.Raw, *options.RunCmdOptionsBuilder) error,
) error {
	if session := mongo.SessionFromContext(ctx); session != nil && session.TransactionRunning() {
		return run(bson.Raw(command), options.RunCmd()) // The transaction has options of its own, and is retried whole.
	}
	if level := t.readConcern().Level; level != "" && command.Get("readConcern").Missing() {
		command = withField(command, "readConcern", rawbson.Document(rawbson.Field("level", rawbson.String(level))))
	}
	where := options.RunCmd().SetReadPreference(cmp.Or(t.readPreference, readpref.Primary()))
	send := func() error { return run(bson.Raw(command), where) }
	if uri := t.uri(); !t.IsURI() || uri.RetryReadsSet && !uri.RetryReads {
		return send()
	}
	return Retry(ctx, send)
}

// readsCollection recognises a find, and an aggregation of a collection that writes nothing.
func readsCollection(command rawbson.Doc) bool {
	first := command.First()
	if string(first.Name) != "aggregate" {
		return string(first.Name) == "find"
	}
	return first.Type == rawbson.TypeString && !anyIn(command.Get("pipeline"), func(stage rawbson.Doc) bool {
		return !stage.Get("$out").Missing() || !stage.Get("$merge").Missing()
	})
}

func isRetryableWrite(command rawbson.Doc) bool {
	if !command.Get("txnNumber").Missing() {
		return false
	}
	switch string(command.First().Name) {
	case "insert", "findAndModify":
		return true
	case "update":
		return !anyIn(command.Get("updates"), func(update rawbson.Doc) bool { return update.Get("multi").Truthy() })
	case "delete":
		return !anyIn(command.Get("deletes"), func(del rawbson.Doc) bool { return !del.Get("limit").Truthy() })
	}
	return false
}

// anyIn reports whether v is an array with a document that matches.
func anyIn(v rawbson.Value, matches func(rawbson.Doc) bool) bool {
	return v.Type == rawbson.TypeArray && slices.ContainsFunc(v.Doc().Values(), func(item rawbson.Value) bool {
		return item.Type == rawbson.TypeDocument && matches(item.Doc())
	})
}
