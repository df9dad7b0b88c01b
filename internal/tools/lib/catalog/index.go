package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// Indexes returns the specifications of a collection's indexes, except that on _id.
func Indexes(ctx context.Context, db *mongo.Database, collection string) ([]rawbson.Doc, error) {
	specs, err := AllIndexes(ctx, db, collection)
	return slices.DeleteFunc(specs, IsIDIndex), err
}

// AllIndexes is like [Indexes], with that on _id.
func AllIndexes(ctx context.Context, db *mongo.Database, collection string) ([]rawbson.Doc, error) {
	specs, err := documents(ctx, db, rawbson.Field("listIndexes", rawbson.String(collection)))
	if err != nil {
		return nil, fmt.Errorf("list the indexes of %q: %w", collection, err)
	}
	return specs, nil
}

// IsIDIndex reports whether a listed index is the one that a collection is created with.
func IsIDIndex(spec rawbson.Doc) bool {
	return spec.Get("name").TextOrEmpty() == idrule.IndexName || spec.Get("clustered").Truthy()
}

// optionsFromIDIndex returns a collection's collation, which its _id index always shares.
// It returns nil if there is none, or if the user may not list the indexes.
func optionsFromIDIndex(ctx context.Context, db *mongo.Database, collection string) (rawbson.Doc, error) {
	specs, err := AllIndexes(ctx, db, collection)
	if mongoerr.Received(err, mongoerr.Unauthorized, mongoerr.NamespaceNotFound) {
		return nil, nil
	}
	for _, spec := range specs {
		if collation := spec.Get("collation"); IsIDIndex(spec) && !collation.Missing() {
			return rawbson.Field("collation", collation), nil
		}
	}
	return nil, err
}

// CreateIndexesCommand returns the command that gives a collection the indexes that were listed
// for another, which has the given options. The caller may add fields, such as a write concern.
func CreateIndexesCommand(
	ctx context.Context, db *mongo.Database, collection string, options rawbson.Doc, specs []rawbson.Doc,
) (*rawbson.Builder, error) {
	quorum, err := commitQuorum(ctx, db)
	if err != nil {
		return nil, err
	}
	command := new(rawbson.Builder)
	command.String("createIndexes", collection)
	command.StartArray("indexes")
	for _, spec := range specs {
		command.StartDoc("")
		for name, v := range spec.All() {
			if string(name) != "ns" {
				command.Element(name, v)
			}
		}
		// A listed index without a collation has none, but a new one would inherit the collection's.
		if spec.Get("collation").Missing() && !options.Get("collation").Missing() {
			command.Document("collation", rawbson.Field("locale", rawbson.String("simple")))
		}
		command.End()
	}
	command.End()
	command.Value("commitQuorum", quorum)
	return command, nil
}

// commitQuorum returns how many members an index build is to wait for, or a missing value if the
// server takes no such number. By default a build waits for all, and so hangs while one is down.
func commitQuorum(ctx context.Context, db *mongo.Database) (rawbson.Value, error) {
	const commitQuorumWireVersion = 9 // MongoDB 4.4
	server, err := DescribeServer(ctx, db)
	switch {
	case err != nil || !server.Replicated || server.WireVersion < commitQuorumWireVersion:
		return rawbson.Value{}, err
	case server.HasArbiter: // An arbiter builds no index, so a majority of the others may not be up.
		return rawbson.Int32(1), nil
	}
	return rawbson.String("majority"), nil
}

// A SearchIndex is an index of Atlas Search or Vector Search. It is bound to its
// collection's UUID, so a collection that takes that one's name does not get it.
type SearchIndex struct {
	Name       string
	Type       string // search or vectorSearch; older servers do not say
	Definition rawbson.Doc
}

// SearchIndexes lists a collection's search indexes. A server that lacks them, or
// refuses the question, has none. A search service that does not answer is an error.
func SearchIndexes(ctx context.Context, db *mongo.Database, collection string) ([]SearchIndex, error) {
	stage := rawbson.Field("$listSearchIndexes", rawbson.Document(rawbson.Empty()))
	var command rawbson.Builder
	command.String("aggregate", collection)
	command.Value("pipeline", rawbson.ArrayOf(rawbson.Document(stage)))
	command.Document("cursor", rawbson.Empty())
	entries, err := documents(ctx, db, command.Doc())
	if lacksSearch(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("list the search indexes of %q: %w", collection, err)
	}
	var indexes []SearchIndex
	for _, entry := range entries {
		index := SearchIndex{Name: entry.Get("name").TextOrEmpty(), Type: entry.Get("type").TextOrEmpty()}
		if definition := entry.Get("latestDefinition"); definition.Type == rawbson.TypeDocument {
			index.Definition = definition.Doc()
		}
		indexes = append(indexes, index)
	}
	return indexes, nil
}

// lacksSearch recognises the ways in which servers of different versions refuse $listSearchIndexes.
func lacksSearch(err error) bool {
	return mongoerr.Received(err,
		mongoerr.Unauthorized, mongoerr.NamespaceNotFound, mongoerr.CommandNotFound, mongoerr.NotImplemented,
		mongoerr.CommandNotSupported, mongoerr.CommandNotSupportedOnView, mongoerr.APIStrictError, mongoerr.AtlasError,
		mongoerr.UnknownStage, mongoerr.SearchNotEnabled, mongoerr.SearchOnlyOnAtlas)
}

// DefaultIndexName returns the name that drivers give an index with this key: a_1_b_-1.
func DefaultIndexName(key rawbson.Doc) string {
	var parts []string
	for name, kind := range key.All() {
		if kind.Type == rawbson.TypeString {
			parts = append(parts, string(name), kind.Text())
		} else {
			parts = append(parts, string(name), strings.TrimSuffix(kind.String(), ".0"))
		}
	}
	return strings.Join(parts, "_")
}
