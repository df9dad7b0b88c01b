package peer

import (
	"context"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

// ReplicaSet starts a replica set of one member, and waits until that is its primary.
func ReplicaSet(t testing.TB, name string, args ...string) *Server {
	t.Helper()
	server := Mongod(t, append([]string{"--replSet", name, "--wiredTigerCacheSizeGB", "0.25"}, args...)...)
	admin := Connect(t, server.URI()).Database("admin")
	run(t, admin, "replSetInitiate", bson.M{"_id": name, "members": bson.A{bson.M{"_id": 0, "host": server.Addr}}})
	await(t, "a primary", func() bool { return run(t, admin, "hello", 1).Lookup("isWritablePrimary").Boolean() })
	return server
}

// Cluster starts a sharded cluster with shards of the given names, and returns its mongos.
func Cluster(t testing.TB, shards ...string) *Server {
	t.Helper()
	config := ReplicaSet(t, "config", "--configsvr")
	mongos, err := Start(Program(t, "mongos"), t.TempDir(), "--configdb", "config/"+config.Addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(mongos.Kill)
	admin := Connect(t, mongos.URI()).Database("admin")
	for _, name := range shards {
		run(t, admin, "addShard", name+"/"+ReplicaSet(t, name, "--shardsvr").Addr)
	}
	return mongos
}

func run(t testing.TB, db *mongo.Database, command string, argument any) bson.Raw {
	t.Helper()
	reply, err := try(db, command, argument)
	if err != nil {
		t.Fatalf("%s: %v", command, err)
	}
	return reply
}

// try does not use the test's context, since that has ended when the cleanups run.
func try(db *mongo.Database, command string, argument any) (bson.Raw, error) {
	return db.RunCommand(context.Background(), bson.M{command: argument}).Raw()
}

// await polls until something is true.
func await(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(startTimeout)
	for !done() {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s", startTimeout, what)
		}
		time.Sleep(50 * time.Millisecond)
	}
}
