package docfile

import (
	"context"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// mongodump writes a folder like this, with .gz after each file's name under --gzip:
//
//	oplog.bson                   with --oplog
//	prelude.json                 versions; beside the collections if there is one database
//	shop/users.bson              the documents, back to back
//	shop/users.metadata.json     options and indexes; a view has only this
//	shop/system.buckets.ts.bson  in place of ts.bson, for a time series
const metadataExtension = ".metadata.json"

// dumpDatabase returns the database that a folder is the dump of, or "". The folder
// that the user named is one only if it has metadata: it may just hold some BSON files.
func dumpDatabase(dir string, entries []fs.DirEntry, named bool) (string, error) {
	for _, entry := range entries {
		if _, extension := splitName(entry.Name()); extension == metadataExtension || extension == ".bson" && !named {
			whole, err := filepath.Abs(dir)
			return filepath.Base(whole), err
		}
	}
	return "", nil
}

func isServerDatabase(name string) bool {
	return name == "admin" || name == "config" || name == "local"
}

func serverDatabaseNotice(name string) Notice {
	return Notice{Text: fmt.Sprintf("skipped the %s database, which belongs to the server", name)}
}

const oplogNotice = "skipped the oplog, which is a log of writes and not a collection"

// reasonToSkip returns what to say about a dump's collection that is not to be read.
func reasonToSkip(c *Collection) (n Notice, skip bool) {
	switch {
	case isServerDatabase(c.Database):
		return serverDatabaseNotice(c.Database), true
	case strings.HasPrefix(c.Name, BucketsPrefix):
		return Notice{Loss: true, Text: "left out " + c.Name + ", since its time series has no metadata"}, true
	case strings.HasPrefix(c.Name, "system."), strings.HasPrefix(c.Name, "$admin.system."):
		return Notice{Loss: c.Name == "system.js", Text: "skipped " + c.Name + ", which belongs to the server"}, true
	}
	return Notice{}, false
}

// isDumpFile goes by the name, unless the content says otherwise: archives are often called .bson.
func isDumpFile(s *Source) bool {
	stem, extension := splitName(s.Path)
	if extension != ".bson" && extension != metadataExtension {
		return false
	}
	if extension == ".bson" {
		_, kind, _ := s.peek()
		return kind != formatArchive
	}
	if sibling(s.Path, stem+".bson") != "" {
		return true
	}
	text, _ := metadataText(s.Path)
	doc, _ := extjson.ParseDoc(text)
	return !doc.Get("indexes").Missing() || !doc.Get("options").Missing()
}

// addDumpFile adds a collection's BSON file with the metadata beside it, or metadata that stands alone.
func (f *finder) addDumpFile(s *Source, database string) {
	stem, extension := splitName(s.Path)
	if series, ok := strings.CutPrefix(stem, BucketsPrefix); ok && sibling(s.Path, series+metadataExtension) != "" {
		stem = series
	}
	metadata := sibling(s.Path, stem+metadataExtension)
	s.noData = extension == metadataExtension
	if s.noData {
		if sibling(s.Path, stem+".bson") != "" || sibling(s.Path, BucketsPrefix+stem+".bson") != "" {
			return
		}
		metadata, s.Size = s.Path, 0
	}
	if metadata == "" && stem == "oplog" && isOplog(s) {
		f.skip(s.Path, Notice{Text: oplogNotice})
		return
	}
	c := s.own
	c.Database, c.Name = database, stem
	c.Declared, c.Dumped = database != "", database != "" || metadata != ""
	if unescaped, err := url.QueryUnescape(stem); err == nil && strings.Contains(stem, "%") {
		c.Name = unescaped
	}
	if metadata != "" {
		if err := readMetadata(metadata, c); err != nil {
			c.BadMetadata = true
			f.options.notify(metadata, Notice{Loss: true, Text: "left out its indexes and options: " + err.Error()})
		}
	}
	if n, skip := reasonToSkip(c); skip {
		f.skip(s.Path, n)
		return
	}
	if s.noData && c.Options.Get("viewOn").Missing() {
		f.options.notify(s.Path, Notice{Loss: true, Text: "no documents: " + stem + ".bson is missing"})
		return
	}
	s.collections = []*Collection{c}
	f.sources = append(f.sources, s)
}

// sibling returns the path of the file called name, compressed or not, beside path, or "".
func sibling(path, name string) string {
	for _, suffix := range []string{"", ".gz", ".zst"} {
		candidate := filepath.Join(filepath.Dir(path), name+suffix)
		if _, err := os.Stat(candidate); err == nil {
			return candidate
		}
	}
	return ""
}

func isOplog(s *Source) bool {
	head, _, err := s.peek()
	if !startsWithDocument(head) {
		return err == nil && len(head) == 0
	}
	first, _, _ := rawbson.Split(head)
	return first.Get("ts").Type == rawbson.TypeTimestamp && first.Get("op").Type == rawbson.TypeString
}

func isDumpPrelude(s *Source) bool {
	if name, extension := splitName(s.Path); name+extension != "prelude.json" {
		return false
	}
	head, _, _ := s.peek()
	doc, err := extjson.ParseDoc(head)
	return err == nil && !doc.Get("ToolVersion").Missing()
}

// metadataText returns the whole text of a metadata file, which may be compressed.
func metadataText(path string) ([]byte, error) {
	r := reading{Source: &Source{Path: path}, ctx: context.Background()}
	stream, err := r.open()
	if err != nil {
		return nil, err
	}
	defer stream.close()
	if stream.need(maxRecord) {
		return nil, fmt.Errorf("the metadata is larger than the limit of %d MiB", maxRecord>>20)
	}
	return stream.rest, stream.err
}

func readMetadata(path string, c *Collection) error {
	text, err := metadataText(path)
	if err != nil {
		return err
	}
	name, err := parseMetadata(text, c)
	// A long name is shortened in the file's. Otherwise the file's wins, as it may have been renamed.
	if stem, _ := splitName(path); name != "" && (strings.Contains(stem, "%24") || url.QueryEscape(name) == stem) {
		c.Name = name
	}
	return err
}

// parseMetadata sets c's options and indexes, and returns the name that the metadata gives, if any.
func parseMetadata(text []byte, c *Collection) (name string, err error) {
	if extjson.Space(text) == len(text) {
		return "", nil
	}
	doc, err := extjson.ParseDoc(text)
	if err != nil {
		return "", fmt.Errorf("the metadata cannot be read: %w", err)
	}
	if options := doc.Get("options"); options.Type == rawbson.TypeDocument {
		c.Options = options.Doc()
	}
	if indexes := doc.Get("indexes"); indexes.Type == rawbson.TypeArray {
		for _, index := range indexes.Doc().All() {
			if index.Type == rawbson.TypeDocument {
				c.Indexes = append(c.Indexes, index.Doc())
			}
		}
	}
	return doc.Get("collectionName").TextOrEmpty(), nil
}
