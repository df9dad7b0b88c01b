package peer

import (
	"slices"
	"strings"
	"testing"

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
func (s *Set) Primary(t testing.TB) *Server {
	t.Helper()
	return s.awaitMember(t, "isWritablePrimary")
}

// Secondary returns a secondary that is up.
func (s *Set) Secondary(t testing.TB) *Server {
	t.Helper()
	return s.awaitMember(t, "secondary")
}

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
