//go:build peers

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
	"github.com/dozen/dozen/internal/testkit/peer"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
)

// TestPeerEveryKind moves a database with every kind of collection and index between mongod and dozen,
// with MongoDB's tools and with dozen's. Each copy is a database of its own.
func TestPeerEveryKind(t *testing.T) {
	mongod, store := peer.Mongod(t).URI(), served(t)
	original := peer.Connect(t, mongod).Database("shop")
	commands, err := os.ReadFile(filepath.Join("testdata", "everykind.txt"))
	noError(t, err)
	for command := range strings.Lines(string(commands)) {
		noError(t, original.RunCommand(t.Context(), bson.Raw(awkward.Doc(command))).Err())
	}
	want := inventory(t, original)
	wantCopy := func(uri, name string) {
		t.Helper()
		got := inventory(t, peer.Connect(t, uri).Database(name))
		if !slices.Equal(got, want) {
			t.Errorf("%s has\n%.4000s\nand lacks\n%.4000s", name, onlyIn(got, want), onlyIn(want, got))
		}
	}
	restore := func(archive []byte, uri, name string, args ...string) {
		t.Helper()
		args = append(args, "--uri", uri, "--stopOnError", "--bypassDocumentValidation",
			"--nsFrom", "shop.*", "--nsTo", name+".*")
		toolOutput(t, archive, "mongorestore", args...)
		wantCopy(uri, name)
	}
	dozenImport := func(path, uri, name string, args ...string) {
		t.Helper()
		toolOutput(t, nil, "dozen", append([]string{"import", path, "--store", uri, "-d", name}, args...)...)
		wantCopy(uri, name)
	}

	archive := toolOutput(t, nil, "mongodump", "--uri", mongod, "--db", "shop", "--archive")
	restore(archive, store, "shop", "--archive")
	folder := t.TempDir()
	toolOutput(t, nil, "mongodump", "--uri", store, "--db", "shop", "--out", folder)
	restore(nil, mongod, "back", "--dir", folder)

	archiveFile := filepath.Join(t.TempDir(), "shop.archive")
	noError(t, os.WriteFile(archiveFile, archive, 0o600))
	dozenImport(archiveFile, store, "imported")
	dozenImport(folder, mongod, "back", "--drop")

	exported := t.TempDir()
	toolOutput(t, nil, "dozen", "export", "--store", store, "-d", "shop", "--format", "dump", "-o", exported)
	restore(nil, mongod, "exported", "--dir", exported)
	toolOutput(t, nil, "dozen", "check", "--store", store)
}

// inventory lists the options, the indexes and the documents of every collection and view.
func inventory(t *testing.T, db *mongo.Database) (lines []string) {
	t.Helper()
	collections, err := catalog.Collections(t.Context(), db)
	noError(t, err)
	for _, c := range collections {
		if strings.HasPrefix(c.Name, "system.") {
			continue
		}
		lines = append(lines, fmt.Sprintf("%s is a %s with %s", c.Name, c.Type, bson.Raw(c.Options)))
		if c.Type != "view" {
			indexes, err := catalog.AllIndexes(t.Context(), db, c.Name)
			noError(t, err)
			for _, index := range indexes {
				lines = append(lines, fmt.Sprintf("%s has the index %s", c.Name, sortedFields(index)))
			}
		}
		lines = append(lines, documentLines(t, db, c)...)
	}
	slices.Sort(lines)
	return lines
}

func documentLines(t *testing.T, db *mongo.Database, c catalog.Collection) (lines []string) {
	t.Helper()
	cursor, err := db.Collection(c.Name).Find(t.Context(), bson.D{})
	noError(t, err)
	var docs []bson.Raw
	noError(t, cursor.All(t.Context(), &docs))
	for i, doc := range docs {
		text := doc.String()
		switch {
		case c.Type == "timeseries": // The order of a measurement's fields depends on its bucket.
			text = sortedFields(rawbson.Doc(doc))
		case c.Options.Get("capped").Truthy():
			text += fmt.Sprint(" in place ", i)
		}
		lines = append(lines, c.Name+" holds "+text)
	}
	return lines
}

func sortedFields(doc rawbson.Doc) string {
	var fields []string
	for name, v := range doc.All() {
		fields = append(fields, fmt.Sprintf("%s: %s", name, v.Raw()))
	}
	slices.Sort(fields)
	return strings.Join(fields, ", ")
}

func onlyIn(lines, others []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		_, found := slices.BinarySearch(others, line)
		return found
	}), "\n")
}
