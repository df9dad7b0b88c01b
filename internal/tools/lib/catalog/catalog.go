// Package catalog asks a store or a server what a database holds. Every question
// goes to the primary. None is retried.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// RekeyPrefix begins the names of the collections that a rekey keeps for itself.
const RekeyPrefix = "_rekey."

// IsInternal reports whether a collection belongs to MongoDB or to a rekey.
func IsInternal(name string) bool {
	return strings.HasPrefix(name, "system.") || strings.HasPrefix(name, "enxcol_.") ||
		strings.HasPrefix(name, RekeyPrefix)
}

// A Collection is an entry of listCollections.
type Collection struct {
	Name    string
	Type    string // collection, view or timeseries
	Options rawbson.Doc
	UUID    string // it stays the same through a rename; "" for a view

	// Restricted says that the user may not list collections. The database may then
	// hold others, and Options has at most the collation.
	Restricted bool
}

// A List holds collections in the order of their names.
type List []Collection

// Collections lists the collections of db. A user who may not list them gets
// those on which they have a privilege, each marked as Restricted.
func Collections(ctx context.Context, db *mongo.Database) (List, error) {
	return listMatching(ctx, db, nil)
}

// Find is like [Collections] for one name. If no collection has it, the result is the zero value.
func Find(ctx context.Context, db *mongo.Database, name string) (Collection, error) {
	list, err := listMatching(ctx, db, rawbson.Field("name", rawbson.String(name)))
	c, _ := list.Get(name)
	return c, err
}

func listMatching(ctx context.Context, db *mongo.Database, filter rawbson.Doc) (List, error) {
	var b rawbson.Builder
	b.Int32("listCollections", 1)
	b.Document("filter", filter)
	command := b.Doc()
	entries, err := documents(ctx, db, command)
	restricted := mongoerr.Received(err, mongoerr.Unauthorized)
	if restricted {
		var own rawbson.Builder
		own.Elements(command)
		own.Bool("nameOnly", true)
		own.Bool("authorizedCollections", true)
		entries, err = documents(ctx, db, own.Doc())
	}
	if err != nil {
		return nil, fmt.Errorf("list the collections of %q: %w", db.Name(), err)
	}
	list := make(List, len(entries))
	for i, entry := range entries {
		list[i] = Collection{Name: entry.Get("name").Text(), Type: entry.Get("type").Text(), Restricted: restricted}
		if options := entry.Get("options"); options.Type == rawbson.TypeDocument {
			list[i].Options = options.Doc()
		}
		if info := entry.Get("info"); info.Type == rawbson.TypeDocument && info.Doc().Get("uuid").IsUUID() {
			list[i].UUID = info.Doc().Get("uuid").UUIDText()
		}
		if restricted && list[i].Type == "collection" {
			list[i].Options, err = optionsFromIDIndex(ctx, db, list[i].Name)
		}
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(list, func(a, b Collection) int { return strings.Compare(a.Name, b.Name) })
	return list, nil
}

// Get returns the collection of a name.
func (l List) Get(name string) (Collection, bool) {
	i, ok := slices.BinarySearchFunc(l, name, func(c Collection, name string) int {
		return strings.Compare(c.Name, name)
	})
	if !ok {
		return Collection{}, false
	}
	return l[i], true
}

// Has reports whether there is a collection of a name.
func (l List) Has(name string) bool {
	_, ok := l.Get(name)
	return ok
}

// documents runs a command, and returns all that its cursor gives.
func documents(ctx context.Context, db *mongo.Database, command rawbson.Doc) (docs []rawbson.Doc, err error) {
	cursor, err := db.RunCommandCursor(ctx, bson.Raw(command))
	if err != nil {
		return nil, err
	}
	for cursor.Next(ctx) {
		docs = append(docs, rawbson.Doc(cursor.Current).Clone())
	}
	return docs, errors.Join(cursor.Err(), cursor.Close(ctx))
}

// IsEmbedded reports whether db is in dozen's own store, opened or served, and not in a MongoDB.
func IsEmbedded(ctx context.Context, db *mongo.Database) (bool, error) {
	build, err := db.RunCommand(ctx, bson.D{{Key: "buildInfo", Value: 1}}).Raw()
	if err != nil {
		return false, fmt.Errorf("ask the server what it is: %w", err)
	}
	return !rawbson.Doc(build).Get("dozen").Missing(), nil
}

// A Server is what answers for a database.
type Server struct {
	Replicated  bool // a replica set or a sharded cluster
	Sharded     bool
	HasArbiter  bool
	WireVersion int
}

// DescribeServer asks the primary what it is part of.
func DescribeServer(ctx context.Context, db *mongo.Database) (Server, error) {
	var hello struct {
		SetName        string   `bson:"setName"`
		Msg            string   `bson:"msg"`
		Arbiters       []string `bson:"arbiters"`
		MaxWireVersion int      `bson:"maxWireVersion"`
	}
	// Servers before 4.4.2 know hello only by this name.
	if err := db.RunCommand(ctx, bson.D{{Key: "isMaster", Value: 1}}).Decode(&hello); err != nil {
		return Server{}, fmt.Errorf("ask the server what it is: %w", err)
	}
	return Server{
		Replicated:  hello.SetName != "" || hello.Msg == "isdbgrid",
		Sharded:     hello.Msg == "isdbgrid",
		HasArbiter:  len(hello.Arbiters) > 0,
		WireVersion: hello.MaxWireVersion,
	}, nil
}
