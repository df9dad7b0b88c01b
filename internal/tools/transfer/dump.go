package transfer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/bucket"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/console"
	"github.com/dozen/dozen/internal/tools/lib/docfile"
)

// A Dump writes collections and views, with their options and indexes, into a folder as mongodump does.
type Dump struct {
	Dir        string
	Collection string // "" for all
	Progress   *console.Progress
	Wrote      func(path string, documents int64) // the documents of a time series are its buckets
}

// Run writes db into the subfolder of its name.
func (d Dump) Run(ctx context.Context, db *mongo.Database) error {
	list, err := d.choose(ctx, db)
	if err != nil {
		return err
	}
	dir := filepath.Join(d.Dir, db.Name())
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for _, c := range list {
		if err := d.write(ctx, db, c, dir); err != nil {
			return fmt.Errorf("export %s: %w", console.Escape(c.Name), err)
		}
	}
	return nil
}

func (d Dump) choose(ctx context.Context, db *mongo.Database) (catalog.List, error) {
	if d.Collection != "" {
		if err := checkExists(ctx, db.Collection(d.Collection)); err != nil {
			return nil, err
		}
	}
	list, err := catalog.Collections(ctx, db)
	if err != nil {
		return nil, err
	}
	list = slices.DeleteFunc(list, func(c catalog.Collection) bool {
		if d.Collection != "" {
			return c.Name != d.Collection
		}
		return strings.HasPrefix(c.Name, "system.") && c.Name != "system.js"
	})
	switch {
	case len(list) == 0:
		return nil, fmt.Errorf("the database %q has no collections; choose another with -d", db.Name())
	case list[0].Restricted:
		return nil, fmt.Errorf("this user may not list the collections of %q, so a dump would lack their options",
			db.Name())
	}
	return list, nil
}

func (d Dump) write(ctx context.Context, db *mongo.Database, c catalog.Collection, dir string) error {
	described, err := describe(ctx, db, c)
	if err != nil {
		return err
	}
	path := filepath.Join(dir, docfile.DumpStem(c.Name)+".bson")
	metadata, source := docfile.MetadataPath(path), c.Name
	if described.IsTimeSeries() {
		path, source = filepath.Join(dir, docfile.BucketsPrefix+filepath.Base(path)), docfile.BucketsPrefix+c.Name
	}
	if c.Type != "view" {
		export := Export{Style: docfile.Style{Format: docfile.BSON}, Progress: d.Progress}
		count, err := export.ToFile(ctx, db.Collection(source), path)
		if err != nil {
			return err
		}
		d.Wrote(path, count)
	}
	return docfile.WriteMetadata(metadata, described)
}

func describe(ctx context.Context, db *mongo.Database, c catalog.Collection) (_ docfile.Collection, err error) {
	described := docfile.Collection{Name: c.Name, Options: c.Options}
	if c.Type != "view" {
		described.Indexes, err = catalog.AllIndexes(ctx, db, c.Name)
	}
	described.Indexes = slices.DeleteFunc(described.Indexes, func(index rawbson.Doc) bool {
		return bucket.IsUnportableIndex(c.Options, index)
	})
	return described, err
}

// ToFile is like Run, for a file that is replaced only on success.
func (e Export) ToFile(ctx context.Context, collection *mongo.Collection, path string) (int64, error) {
	file, err := docfile.Create(path)
	if err != nil {
		return 0, err
	}
	count, err := e.Run(ctx, collection, file)
	if err != nil {
		return 0, errors.Join(err, file.Discard())
	}
	return count, file.Commit()
}

// AddMetadata writes the options and indexes of a collection beside the BSON file at path to which it was
// exported, and returns where. It writes nothing if there are none, for a view, or for some fields only.
func (e Export) AddMetadata(ctx context.Context, collection *mongo.Collection, path string) (string, error) {
	metadata := docfile.MetadataPath(path)
	if e.Format != docfile.BSON || metadata == "" || len(e.Fields) > 0 {
		return "", nil
	}
	c, err := catalog.Find(ctx, collection.Database(), collection.Name())
	if err != nil || c.Type == "" || c.Type == "view" || c.Restricted {
		return "", err
	}
	described, err := describe(ctx, collection.Database(), c)
	if err != nil || c.Options.IsEmpty() && len(described.Indexes) <= 1 {
		return "", err
	}
	return metadata, docfile.WriteMetadata(metadata, described)
}
