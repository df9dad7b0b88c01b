//go:build peers

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
	"github.com/dozen/dozen/internal/testkit/peer"
)

// served returns the URI of a new dozen serve, which must end cleanly with the test.
func served(t *testing.T) string {
	t.Helper()
	server := startServer(t, t.TempDir())
	t.Cleanup(func() {
		if err := server.Stop(); err != nil {
			t.Error(err)
		}
	})
	return server.URI()
}

func TestPeerClients(t *testing.T) {
	uri := served(t)
	for name, cmd := range map[string]*exec.Cmd{
		"mongosh":  peer.Mongosh(t, uri, clientScript("mongosh")),
		"driver":   exec.Command(peer.Program(t, "node"), clientScript("driver"), uri),
		"mongoose": exec.Command(peer.Program(t, "node"), clientScript("mongoose"), uri),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantPassed(t, cmd)
		})
	}
}

// TestPeerSessions uses transactions and change streams on both forms of the server.
func TestPeerSessions(t *testing.T) {
	for name, uri := range map[string]string{
		"standalone":  "mongodb://" + startServer(t, t.TempDir()).Addr,
		"replica set": "mongodb://" + startServer(t, t.TempDir(), "--replica-set", "rs0").Addr + "/?replicaSet=rs0",
	} {
		t.Run(name, func(t *testing.T) {
			wantPassed(t, exec.CommandContext(t.Context(), peer.Program(t, "node"), clientScript("sessions"), uri))
			wantPassed(t, peer.Mongosh(t, uri, clientScript("mongosh-sessions")))
		})
	}
}

func clientScript(name string) string { return filepath.Join("testdata", "clients", name+".js") }

func wantPassed(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if out, err := cmd.CombinedOutput(); err != nil || !strings.HasSuffix(string(out), "passed\n") {
		t.Errorf("%s: %v\n%s", cmd, err, out)
	}
}

// TestPeerTools moves a database from dozen to mongod and back with MongoDB's own tools.
func TestPeerTools(t *testing.T) {
	first, mongod, second := served(t), peer.Mongod(t).URI(), served(t)
	db := peer.Connect(t, first).Database("shop")
	fillWithAwkwardValues(t, db)
	want := contents(t, db)
	tool := func(stdin []byte, program, uri string, args ...string) []byte {
		return toolOutput(t, stdin, program, append([]string{"--uri", uri}, args...)...)
	}

	folder := t.TempDir()
	tool(nil, "mongodump", first, "--out", folder)
	tool(nil, "mongorestore", mongod, "--stopOnError", "--dir", folder)
	archive := tool(nil, "mongodump", mongod, "--archive", "--db", "shop")
	tool(archive, "mongorestore", second, "--stopOnError", "--archive")
	for name, uri := range map[string]string{"mongod": mongod, "dozen again": second} {
		if got := contents(t, peer.Connect(t, uri).Database("shop")); !slices.Equal(got, want) {
			t.Errorf("in %s:\n%s\nwant\n%s", name, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}

	export := func(uri, collection string) []byte {
		return tool(nil, "mongoexport", uri, "-d", "shop", "-c", collection,
			"--sort", `{"_id":1}`, "--jsonFormat", "canonical")
	}
	exported := export(mongod, "values")
	tool(exported, "mongoimport", second, "--stopOnError", "-d", "shop", "-c", "imported")
	wantSameOutput(t, "mongoimport and mongoexport", export(second, "imported"), exported)
}

func fillWithAwkwardValues(t *testing.T, db *mongo.Database) {
	t.Helper()
	var docs []bson.D
	for i, v := range awkward.Values() {
		docs = append(docs, bson.D{{Key: "_id", Value: i}, {Key: "n", Value: i}, {Key: "v", Value: v.Raw()}})
	}
	if _, err := db.Collection("values").InsertMany(t.Context(), docs); err != nil {
		t.Fatal(err)
	}
	for _, command := range []string{`{"create":"empty"}`, `{"createIndexes":"values","indexes":[
		{"name":"unique","key":{"n":1},"unique":true}, {"name":"compound","key":{"v":-1,"n":1}},
		{"name":"sparse","key":{"v.a":1},"sparse":true}, {"name":"ttl","key":{"at":1},"expireAfterSeconds":60},
		{"name":"partial","key":{"v":1},"partialFilterExpression":{"n":{"$gt":5}}}]}`} {
		noError(t, db.RunCommand(t.Context(), bson.Raw(awkward.Doc(command))).Err())
	}
}

// contents lists the bytes of every document and the options of every index.
func contents(t *testing.T, db *mongo.Database) (lines []string) {
	t.Helper()
	all := func(cursor *mongo.Cursor, err error) (docs []bson.Raw) {
		if err == nil {
			err = cursor.All(t.Context(), &docs)
		}
		noError(t, err)
		return docs
	}
	for _, info := range all(db.ListCollections(t.Context(), bson.D{}, options.ListCollections().SetNameOnly(true))) {
		c := db.Collection(info.Lookup("name").StringValue())
		for _, doc := range all(c.Find(t.Context(), bson.D{})) {
			lines = append(lines, fmt.Sprintf("%s %x", c.Name(), []byte(doc)))
		}
		for _, index := range all(c.Indexes().List(t.Context())) {
			for option, v := range rawbson.Doc(index).All() {
				lines = append(lines, fmt.Sprintf("%s %s %s: %s", c.Name(), index.Lookup("name"), option, v))
			}
		}
	}
	slices.Sort(lines)
	return lines
}
