// Package conformance records a server's replies to commands, and checks a
// server against such records. README.md describes the file format.
package conformance

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A Case is a sequence of commands on one fresh database.
type Case struct {
	Name  string `json:"name"`
	Steps []Step `json:"steps"`
}

// A Step is a command and its reduced reply.
type Step struct {
	DB   string          `json:"db,omitempty"` // "admin", or empty for the case's database
	Run  json.RawMessage `json:"run"`
	Want json.RawMessage `json:"want,omitempty"`
}

// Line returns c as a line of a case file.
func (c Case) Line() ([]byte, error) {
	var line bytes.Buffer
	enc := json.NewEncoder(&line)
	enc.SetEscapeHTML(false)
	err := enc.Encode(c)
	return line.Bytes(), err
}

// Load reads a case file.
func Load(path string) ([]Case, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var cases []Case
	for i, line := range bytes.Split(data, []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var c Case
		if err := json.Unmarshal(line, &c); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		if c.Name == "" || len(c.Steps) == 0 {
			return nil, fmt.Errorf("%s:%d: a case needs a name and steps", path, i+1)
		}
		cases = append(cases, c)
	}
	if len(cases) == 0 {
		return nil, fmt.Errorf("%s: no cases", path)
	}
	return cases, nil
}

// Save replaces a case file.
func Save(path string, cases []Case) error {
	var data []byte
	for _, c := range cases {
		line, err := c.Line()
		if err != nil {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
		data = append(data, line...)
	}
	if err := os.WriteFile(path+".tmp", data, 0o644); err != nil {
		return err
	}
	return os.Rename(path+".tmp", path)
}

// Same reports whether two reduced replies are the same. Spacing and escapes do
// not matter, but the order of keys does.
func Same(a, b json.RawMessage) bool { return bytes.Equal(a, b) || slices.Equal(tokens(a), tokens(b)) }

func tokens(text []byte) []json.Token {
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	var all []json.Token
	for t, err := dec.Token(); err == nil; t, err = dec.Token() {
		all = append(all, t)
	}
	return all
}

const stepTimeout = 30 * time.Second

// Record runs c on a server, and returns it with that server's replies as its expectations.
func Record(client *mongo.Client, c Case) (_ Case, err error) {
	names := newPlaceholders("replay_"+strings.ToLower(rand.Text()[:16]), c)
	defer func() {
		if _, dropErr := send(client.Database(names.db), rawbson.Field("dropDatabase", rawbson.Int32(1))); err == nil {
			err = dropErr
		}
	}()
	if strings.Contains(names.commands, startPlaceholder) {
		if names.start, err = nextClusterTime(client.Database(names.db)); err != nil {
			return c, err
		}
	}
	c.Steps = slices.Clone(c.Steps)
	for i, step := range c.Steps {
		c.Steps[i].Want, err = run(client, names, step)
		if err != nil {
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
			return fmt.Errorf("step %d: wrong reply\n  run:  %.2000s\n  got:  %s\n  want: %s",
				i+1, step.Run, got.Steps[i].Want, step.Want)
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

	switch name := string(command.First().Name); {
	case opensChangeStream(command):
		r.docs, err = firstEvents(ctx, db, command)
	case slices.Contains([]string{"find", "aggregate", "listIndexes", "listCollections"}, name):
		var cursor *mongo.Cursor
		cursor, err = db.RunCommandCursor(ctx, bson.Raw(command))
		if err == nil {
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
