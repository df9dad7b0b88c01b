package docfile

import (
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// DumpStem returns a collection's name as it is in the names of a dump's files.
// One that would be too long is cut and ends in a hash, in the form that mongorestore knows.
func DumpStem(collection string) string {
	const longest, kept = 238, 208
	stem := url.QueryEscape(collection)
	if len(stem) <= longest {
		return stem
	}
	hash := sha1.Sum([]byte(collection))
	return stem[:kept] + "%24" + base64.RawURLEncoding.EncodeToString(hash[:])
}

// MetadataPath returns the file in which a dump has the options and indexes
// for the BSON file at path, or "" if that has another kind of name.
func MetadataPath(path string) string {
	stem, extension := splitName(path)
	if extension != ".bson" {
		return ""
	}
	name := strings.TrimPrefix(stem, BucketsPrefix) + metadataExtension
	if strings.HasSuffix(path, ".gz") { // mongorestore --gzip wants both compressed.
		name += ".gz"
	}
	return filepath.Join(filepath.Dir(path), name)
}

// WriteMetadata writes the name, options and indexes of c as mongodump does.
func WriteMetadata(path string, c Collection) error {
	kind := "collection"
	switch {
	case c.IsTimeSeries():
		kind = "timeseries"
	case !c.Options.Get("viewOn").Missing():
		kind = "view"
	}
	var b rawbson.Builder
	b.Document("options", c.Options)
	b.StartArray("indexes")
	for _, index := range c.Indexes {
		b.Document("", index)
	}
	b.End()
	b.String("collectionName", c.Name)
	b.String("type", kind)
	file, err := Create(path)
	if err != nil {
		return err
	}
	if _, err := file.Write(extjson.AppendDoc(nil, b.Doc(), extjson.Canonical)); err != nil {
		return errors.Join(err, file.Discard())
	}
	return file.Commit()
}
