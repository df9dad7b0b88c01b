package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/target"
)

// A Verdict is the result of checking one collection.
type Verdict struct {
	Namespace string   `bson:"ns"`
	Documents int64    `bson:"nrecords"`
	Indexes   int      `bson:"nIndexes"`
	Valid     bool     `bson:"valid"`
	Faults    []string `bson:"errors"`
	// NonCompliant counts the documents that fail the validator, as older ones may. That is no damage.
	NonCompliant int64 `bson:"nNonCompliantDocuments"`

	Shards map[string]Verdict `bson:"raw"` // A mongos gives the counts and faults only here.
}

func (v *Verdict) addUpShards() {
	for _, name := range slices.Sorted(maps.Keys(v.Shards)) {
		shard := v.Shards[name]
		v.Documents += shard.Documents
		v.NonCompliant += shard.NonCompliant
		v.Indexes = max(v.Indexes, shard.Indexes)
		for _, fault := range shard.Faults {
			v.Faults = append(v.Faults, name+": "+fault)
		}
	}
}

// A FilesVerdict is the result of checking a store's files.
type FilesVerdict struct {
	Files  int      `bson:"files"`
	Faults []string `bson:"errors"`
}

// CheckFiles verifies the checksums of all of a store's files. A MongoDB, like a
// store in memory, has no files to report.
func CheckFiles(ctx context.Context, client *mongo.Client) (FilesVerdict, error) {
	var v FilesVerdict
	err := client.Database("admin").RunCommand(ctx, bson.D{{Key: "dozenCheckFiles", Value: 1}}).Decode(&v)
	if err != nil && !mongoerr.Received(err, mongoerr.CommandNotFound) {
		return v, fmt.Errorf("check the files: %w", err)
	}
	return v, nil
}

// Check validates every collection of the named database, or of all if the name is "".
func Check(ctx context.Context, client *mongo.Client, database string, report func(Verdict)) error {
	databases, err := client.ListDatabaseNames(ctx, bson.D{})
	if err != nil {
		return fmt.Errorf("list the databases: %w", err)
	}
	if database != "" {
		if !slices.Contains(databases, database) {
			return fmt.Errorf("there is no database %q", database)
		}
		databases = []string{database}
	}
	for _, name := range databases {
		db := client.Database(name)
		collections, err := catalog.Collections(ctx, db)
		if err != nil {
			return err
		}
		for _, c := range collections {
			if c.Type != "collection" {
				continue
			}
			v := Verdict{Namespace: name + "." + c.Name}
			validate := bson.D{{Key: "validate", Value: c.Name}}
			err := target.Retry(ctx, func() error { return db.RunCommand(ctx, validate).Decode(&v) })
			if mongoerr.Received(err, mongoerr.NamespaceNotFound) {
				continue // It was dropped a moment ago.
			}
			if err != nil {
				return fmt.Errorf("check %s: %w", v.Namespace, err)
			}
			v.addUpShards()
			report(v)
		}
	}
	return nil
}

// Backup has the store copy itself into dir.
func Backup(ctx context.Context, client *mongo.Client, dir string) error {
	if dir == "" {
		return errors.New("back up: no directory was named")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	err = client.Database("admin").RunCommand(ctx, bson.D{{Key: "dozenBackup", Value: dir}}).Err()
	if mongoerr.Received(err, mongoerr.CommandNotFound) {
		return errors.New("back up: the server is a MongoDB, not a dozen store; use mongodump")
	}
	if refusal, ok := errors.AsType[mongo.CommandError](err); ok && refusal.Code != 0 {
		return errors.New("back up: " + refusal.Message)
	}
	return err
}
