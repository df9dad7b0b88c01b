package peer

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

// A Set is a replica set of three members, which accept configureFailPoint.
// It lives as long as the test that started it, whose subtests may share it.
type Set struct {
	Members []*Server
	admins  map[*Server]*mongo.Database
	down    map[*Server]bool
}

// ThreeMembers starts a replica set, and waits until it has a primary and two secondaries.
func ThreeMembers(t testing.TB) *Set {
	t.Helper()
	s := &Set{admins: map[*Server]*mongo.Database{}, down: map[*Server]bool{}}
	var members bson.A
	for i := range 3 {
		member := Mongod(t, "--replSet", "three", "--wiredTigerCacheSizeGB", "0.25", "--oplogSize", "200",
			"--setParameter", "enableTestCommands=1", "--setParameter", "diagnosticDataCollectionEnabled=false")
		s.Members = append(s.Members, member)
		s.admins[member] = Connect(t, member.URI()).Database("admin")
		members = append(members, bson.M{"_id": i, "host": member.Addr})
	}
	config := bson.M{"_id": "three", "members": members, "settings": bson.M{"heartbeatIntervalMillis": 200}}
	run(t, s.admins[s.Members[0]], "replSetInitiate", config)
	for _, member := range s.Members {
		s.awaitReady(t, member)
	}
	s.Elect(t) // Left alone, the members would wait ten seconds.
	return s
}

// URI returns the set's connection string, with more options such as "w=majority".
func (s *Set) URI(options ...string) string {
	var hosts []string
	for _, member := range s.Members {
		hosts = append(hosts, member.Addr)
	}
	query := strings.Join(append([]string{"replicaSet=three"}, options...), "&")
	return "mongodb://" + strings.Join(hosts, ",") + "/?" + query
}

// Primary returns the member that takes writes, once there is one.
func (s *Set) Primary(t testing.TB) *Server { return s.awaitMember(t, "isWritablePrimary") }

// Secondary returns a secondary that is up.
func (s *Set) Secondary(t testing.TB) *Server { return s.awaitMember(t, "secondary") }

// Admin returns the admin database of one member.
func (s *Set) Admin(member *Server) *mongo.Database { return s.admins[member] }

// Elect makes a secondary the primary, and returns it. The old primary may be up or down.
func (s *Set) Elect(t testing.TB) *Server {
	t.Helper()
	var winner int
	await(t, "an election", func() bool {
		// Only a member that has the newest writes can win, so each is tried.
		winner = slices.IndexFunc(s.Members, func(member *Server) bool {
			if !s.is(member, "secondary") {
				return false
			}
			_, err := try(s.admins[member], "replSetStepUp", 1)
			return err == nil
		})
		return winner >= 0
	})
	await(t, "the new primary", func() bool { return s.is(s.Members[winner], "isWritablePrimary") })
	return s.Members[winner]
}

// Stop kills a member. It is started again when t ends, unless Restart has done that.
func (s *Set) Stop(t testing.TB, member *Server) {
	t.Helper()
	member.Kill()
	s.down[member] = true
	t.Cleanup(func() { s.Restart(t, member) })
}

// Restart starts a member that was stopped, and waits until it has rejoined the set.
func (s *Set) Restart(t testing.TB, member *Server) {
	t.Helper()
	if !s.down[member] {
		return
	}
	if err := member.Restart(); err != nil {
		t.Fatal(err)
	}
	s.down[member] = false
	s.awaitReady(t, member)
}

func (s *Set) awaitReady(t testing.TB, member *Server) {
	t.Helper()
	await(t, member.Addr+" to join", func() bool {
		return s.is(member, "secondary") || s.is(member, "isWritablePrimary")
	})
}

func (s *Set) awaitMember(t testing.TB, state string) *Server {
	t.Helper()
	var found int
	await(t, "a member with "+state, func() bool {
		found = slices.IndexFunc(s.Members, func(member *Server) bool { return s.is(member, state) })
		return found >= 0
	})
	return s.Members[found]
}

// is reports whether a member is up, and has this field true in its reply to hello.
func (s *Set) is(member *Server, state string) bool {
	if s.down[member] {
		return false
	}
	reply, _ := try(s.admins[member], "hello", 1) // A member that is starting may not answer.
	yes, _ := reply.Lookup(state).BooleanOK()
	return yes
}

// ReplicaSet starts a replica set of one member, and waits until that is its primary.
func ReplicaSet(t testing.TB, name string, args ...string) *Server {
	t.Helper()
	if !slices.Contains(args, "--wiredTigerCacheSizeGB") {
		args = append(slices.Clip(args), "--wiredTigerCacheSizeGB", "0.25")
	}
	server := Mongod(t, append([]string{"--replSet", name}, args...)...)
	admin := Connect(t, server.URI()).Database("admin")
	run(t, admin, "replSetInitiate", bson.M{"_id": name, "members": bson.A{bson.M{"_id": 0, "host": server.Addr}}})
	await(t, "a primary", func() bool { return run(t, admin, "hello", 1).Lookup("isWritablePrimary").Boolean() })
	return server
}

// Cluster starts a sharded cluster with shards of the given names, and returns its mongos,
// which accepts configureFailPoint.
func Cluster(t testing.TB, shards ...string) *Server {
	t.Helper()
	config := ReplicaSet(t, "config", "--configsvr")
	mongos, err := Start(Program(t, "mongos"), t.TempDir(), "--configdb", "config/"+config.Addr,
		"--setParameter", "enableTestCommands=1")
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

// StepDown makes the one member of a cluster's shard step down, and waits until it is the primary again.
func StepDown(t testing.TB, mongos *Server, shard string) {
	t.Helper()
	var listed struct{ Host string }
	shards := Connect(t, mongos.URI()).Database("config").Collection("shards")
	if err := shards.FindOne(t.Context(), bson.M{"_id": shard}).Decode(&listed); err != nil {
		t.Fatal(err)
	}
	_, addr, _ := strings.Cut(listed.Host, "/")
	admin := Connect(t, (&Server{Addr: addr}).URI()).Database("admin")
	stepDown := bson.D{{Key: "replSetStepDown", Value: 1}, {Key: "force", Value: true}}
	if err := admin.RunCommand(t.Context(), stepDown).Err(); err != nil {
		t.Fatal(err)
	}
	await(t, "a primary", func() bool { return run(t, admin, "hello", 1).Lookup("isWritablePrimary").Boolean() })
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
