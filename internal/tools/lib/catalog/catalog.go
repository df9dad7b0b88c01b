// Package catalog asks a store or a server what a database holds. Every question
// goes to the primary, and is asked once.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// RekeyPrefix begins the names of the collections that a rekey keeps for itself.
const RekeyPrefix = "_rekey."

// IsInternal reports whether a collection belongs to MongoDB or to a rekey.
func IsInternal(name string) bool {
	return strings.HasPrefix(name, "system.") || strings.HasPrefix(name, "enxcol_.") || strings.HasPrefix(name, RekeyPrefix)
}

// A Collection is an entry of listCollections.
type Collection struct {
	Name    string
	Type    string // collection, view or timeseries
	Options rawbson.Doc
}

// A List holds collections in the order of their names.
type List []Collection

// Collections lists the collections of db.
func Collections(ctx context.Context, db *mongo.Database) (List, error) {
	entries, err := documents(ctx, db, rawbson.Field("listCollections", rawbson.Int32(1)))
	if err != nil {
		return nil, fmt.Errorf("list the collections of %q: %w", db.Name(), err)
	}
	list := make(List, len(entries))
	for i, entry := range entries {
		list[i] = Collection{Name: entry.Get("name").Text(), Type: entry.Get("type").Text()}
		if options := entry.Get("options"); options.Type == rawbson.TypeDocument {
			list[i].Options = options.Doc()
		}
	}
	slices.SortFunc(list, func(a, b Collection) int { return strings.Compare(a.Name, b.Name) })
	return list, nil
}

// Get returns the collection of a name.
func (l List) Get(name string) (Collection, bool) {
	i, ok := slices.BinarySearchFunc(l, name, func(c Collection, name string) int { return strings.Compare(c.Name, name) })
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

// Indexes returns the specifications of a collection's indexes, except that on _id.
func Indexes(ctx context.Context, db *mongo.Database, collection string) ([]rawbson.Doc, error) {
	specs, err := documents(ctx, db, rawbson.Field("listIndexes", rawbson.String(collection)))
	if err != nil {
		return nil, fmt.Errorf("list the indexes of %q: %w", collection, err)
	}
	return slices.DeleteFunc(specs, func(spec rawbson.Doc) bool {
		return spec.Get("name").Text() == "_id_" || spec.Get("clustered").Truthy()
	}), nil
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
