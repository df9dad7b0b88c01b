package conformance

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// startPlaceholder stands, with its quotes, for the first cluster time after a case has begun.
const startPlaceholder = `"{{start}}"`

// opensChangeStream reports whether a command has a pipeline that starts with $changeStream.
func opensChangeStream(command rawbson.Doc) bool {
	_, err := bson.Raw(command).LookupErr("pipeline", "0", "$changeStream")
	return err == nil
}

// settle returns the cluster time, once change streams can see all that was written until then.
func settle(ctx context.Context, db *mongo.Database) (seconds, increment uint32, err error) {
	noWrite := bson.D{{Key: "drop", Value: "none"}, {Key: "writeConcern", Value: bson.M{"w": "majority"}}}
	reply, err := db.RunCommand(ctx, noWrite).Raw()
	if err != nil {
		return 0, 0, err
	}
	seconds, increment, _ = reply.Lookup("operationTime").TimestampOK()
	return seconds, increment, nil
}

// nextClusterTime returns the value of startPlaceholder, as Extended JSON.
func nextClusterTime(db *mongo.Database) (string, error) {
	seconds, increment, err := settle(context.Background(), db)
	return fmt.Sprintf(`{"$timestamp":{"t":%d,"i":%d}}`, seconds, increment+1), err
}

// firstEvents opens a change stream and returns its first batch, since the stream never ends.
func firstEvents(ctx context.Context, db *mongo.Database, command rawbson.Doc) ([]bson.Raw, error) {
	if _, _, err := settle(ctx, db); err != nil {
		return nil, err
	}
	cursor, err := db.RunCommandCursor(ctx, bson.Raw(command))
	if err != nil {
		return nil, err
	}
	var events []bson.Raw
	for cursor.RemainingBatchLength() > 0 && cursor.Next(ctx) {
		events = append(events, bson.Raw(rawbson.Doc(cursor.Current).Clone()))
	}
	return events, cursor.Close(ctx)
}

// maskEvents hides the parts of rendered change events that differ between two runs.
func maskEvents(text string) string {
	varying := regexp.MustCompile(`("_data"|"base64"):"[^"]*"|("clusterTime"|"wallTime"):\{"\$\w+":\{[^}]*\}\}`)
	text = varying.ReplaceAllString(text, `$1$2:"~"`)
	text = strings.ReplaceAll(text, `,"_typeBits":{"$binary":{"base64":"~","subType":"00"}}`, "") // part of some tokens
	return regexp.MustCompile(`tmp\.agg_out\.[0-9a-f-]+`).ReplaceAllString(text, "tmp.agg_out")
}
