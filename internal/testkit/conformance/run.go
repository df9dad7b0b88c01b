package conformance

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

const stepTimeout = 30 * time.Second

// Record runs c on a server, and returns it with that server's replies as its expectations.
func Record(client *mongo.Client, c Case) (_ Case, err error) {
	names := newPlaceholders("replay_"+strings.ToLower(rand.Text()[:16]), c)
	defer func() {
		if _, dropErr := send(client.Database(names.db), rawbson.Field("dropDatabase", rawbson.Int32(1))); err == nil {
			err = dropErr
		}
	}()
	c.Steps = slices.Clone(c.Steps)
	for i, step := range c.Steps {
		if c.Steps[i].Want, err = run(client, names, step); err != nil {
			return c, fmt.Errorf("step %d: %w\n  run:  %.2000s", i+1, err, step.Run)
		}
	}
	return c, nil
}

// Check runs c on a server, and returns an error for the first reply that is not the recorded one.
func Check(client *mongo.Client, c Case) error {
	got, err := Record(client, c)
	if err != nil {
		return err
	}
	for i, step := range c.Steps {
		if !Same(got.Steps[i].Want, step.Want) {
			return fmt.Errorf("step %d: wrong reply\n  run:  %.2000s\n  got:  %s\n  want: %s", i+1, step.Run, got.Steps[i].Want, step.Want)
		}
	}
	return nil
}

func run(client *mongo.Client, names *placeholders, step Step) ([]byte, error) {
	db := names.db
	if step.DB == "admin" {
		db = step.DB
	} else if step.DB != "" {
		return nil, errors.New(`"db" may only be "admin"`)
	}
	var command bson.Raw
	if err := bson.UnmarshalExtJSON([]byte(names.expand(string(step.Run))), false, &command); err != nil {
		return nil, fmt.Errorf("bad command: %w", err)
	}
	r, err := send(client.Database(db), rawbson.Doc(command))
	if err != nil {
		return nil, err
	}
	return names.reduce(rawbson.Doc(command), r)
}

// A reply is a server's answer: a document, or the contents of a cursor.
type reply struct {
	body bson.Raw // nil for a cursor
	docs []bson.Raw
}

// send runs one command and drains its cursor. A refusal by the server is a
// reply like any other; an error means that no usable reply came.
func send(db *mongo.Database, command rawbson.Doc) (r reply, err error) {
	// Cancel rather than set a deadline, which the driver would send as maxTimeMS.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer time.AfterFunc(stepTimeout, cancel).Stop()

	switch string(command.First().Name) {
	case "find", "aggregate", "listIndexes", "listCollections":
		var cursor *mongo.Cursor
		if cursor, err = db.RunCommandCursor(ctx, bson.Raw(command)); err == nil {
			err = cursor.All(ctx, &r.docs)
		}
	default:
		r.body, err = db.RunCommand(ctx, bson.Raw(command)).Raw()
	}
	if refusal, ok := errors.AsType[mongo.CommandError](err); ok && len(refusal.Raw) > 0 {
		return reply{body: refusal.Raw}, nil
	}
	if refusal, ok := errors.AsType[mongo.WriteException](err); ok && len(refusal.Raw) > 0 {
		return reply{body: refusal.Raw}, nil
	}
	if ctx.Err() != nil {
		return r, fmt.Errorf("no reply within %v", stepTimeout)
	}
	return r, err
}
