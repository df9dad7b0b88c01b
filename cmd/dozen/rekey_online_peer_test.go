//go:build peers

package main

import (
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/testkit/peer"
)

// Each run after a kill must wait for the dead one's lock to run out, so the two clusters work at once.
func TestPeerRekeyOnlineOnThreeMembers(t *testing.T) {
	t.Parallel()
	set := peer.ThreeMembers(t)
	s := newLiveShop(t, set.URI("w=majority"), 3000)
	s.fill(true)
	s.run(planUsers...)
	writers := startWriters(t, s.db, 3, 10*time.Millisecond)

	slow := set.Admin(set.Secondary(t))
	s.admin(slow, bson.D{{Key: "configureFailPoint", Value: "stopReplProducer"}, {Key: "mode", Value: "alwaysOn"}})
	apply := s.applyOnline("--max-rate", "1000", "--max-lag", "1s")
	apply.awaitNote("replication lag")
	s.admin(slow, bson.D{{Key: "configureFailPoint", Value: "stopReplProducer"}, {Key: "mode", Value: "off"}})
	set.Elect(t)
	apply.awaitNote(`copying "orders"`)
	apply.kill()

	apply = s.applyOnline()
	apply.awaitReady()
	const trialsAndOneFence = 3
	s.killBehindFence(apply, writers, trialsAndOneFence)

	apply = s.applyOnline()
	apply.awaitReady()
	set.Elect(t)
	s.cutOver(apply, writers)
}

func TestPeerRekeyOnlineOnTwoShards(t *testing.T) {
	t.Parallel()
	cluster := peer.Cluster(t, "east", "west")
	s := newShardedShop(t, cluster, 3000)
	s.run(planUsers...)
	writers := startWriters(t, s.db, 3, 10*time.Millisecond)

	apply := s.applyOnline("--max-rate", "1000")
	apply.awaitNote(`copying "orders"`)
	s.admin(s.db.Client().Database("admin"), bson.D{
		{Key: "moveChunk", Value: "test.orders"}, {Key: "find", Value: bson.M{"user": "user3"}},
		{Key: "to", Value: "west"},
	})
	apply.awaitReady()
	s.killBehindFence(apply, writers, 1)

	apply = s.applyOnline()
	apply.awaitNote("stop deletes for the cut-over")
	apply.awaitReady()
	peer.StepDown(t, cluster, "west")
	s.cutOver(apply, writers)
	s.run("rekey", "finish", "plan.json")
	s.checkGuard()
}

// checkGuard installs a guard and takes it off again. It tries enough bad ids to meet every shard.
func (s *liveShop) checkGuard() {
	s.Helper()
	// The writers have left references to users that were refused.
	_, err := s.db.Collection("orders").DeleteMany(s.Context(), bson.M{"user": bson.M{"$type": "string"}})
	noError(s, err)
	insertBadIDs := func(wantRefusal bool) {
		for n := range 8 {
			for collection, field := range map[string]string{"users": "_id", "orders": "user"} {
				_, err := s.db.Collection(collection).InsertOne(s.Context(), bson.M{field: address(n)})
				isRefused := mongoerr.Received(err, mongoerr.DocumentValidationFailure)
				if isRefused != wantRefusal || !isRefused && err != nil {
					s.Errorf("an address in %s: %v", collection, err)
				}
			}
		}
	}
	s.run("guard", "-c", "users", "--apply")
	insertBadIDs(true)
	s.run("guard", "-c", "users", "--remove")
	insertBadIDs(false)
}

// newShardedShop shards users by their ids, hashed, and orders by their references.
func newShardedShop(t testing.TB, cluster *peer.Server, size int) *liveShop {
	s := newLiveShop(t, cluster.URI(), size)
	admin := s.db.Client().Database("admin")
	s.admin(admin, bson.D{{Key: "enableSharding", Value: "test"}, {Key: "primaryShard", Value: "east"}})
	s.admin(admin, bson.D{{Key: "shardCollection", Value: "test.users"}, {Key: "key", Value: bson.M{"_id": "hashed"}}})
	s.admin(admin, bson.D{{Key: "shardCollection", Value: "test.orders"}, {Key: "key", Value: bson.M{"user": 1}}})
	s.admin(admin, bson.D{{Key: "split", Value: "test.orders"}, {Key: "middle", Value: bson.M{"user": "user2"}}})
	s.fill(false)
	return s
}

func (s *liveShop) admin(db *mongo.Database, command bson.D) {
	s.Helper()
	noError(s, db.RunCommand(s.Context(), command).Err())
}

// killBehindFence kills apply when one fence is up, after some collMods, and the server turns the other away.
// The cut-over must then let the writers in again.
func (s *liveShop) killBehindFence(apply *background, writers *crowd, collMods int) {
	s.Helper()
	failCollMods := func(mode any) {
		s.admin(s.db.Client().Database("admin"), bson.D{
			{Key: "configureFailPoint", Value: "failCommand"}, {Key: "mode", Value: mode},
			{Key: "data", Value: bson.M{"failCommands": bson.A{"collMod"}, "errorCode": mongoerr.LockBusy}},
		})
	}
	failCollMods(bson.M{"skip": collMods})
	cutover := s.start("rekey", "cutover", "plan.json", "--timeout", "5m")
	apply.await("a fence", func() bool {
		fenced := bson.M{"options.validator": bson.M{"$exists": true}, "name": bson.M{"$in": bson.A{"users", "orders"}}}
		listed, _ := s.db.ListCollectionSpecifications(s.Context(), fenced) // It is asked again.
		return len(listed) > 0
	})
	apply.kill()
	failCollMods("off")
	cutover.want(exitFailed, "no fence is up")
	cutover.want(exitFailed, "apply --online is silent")
	writers.await(s, 50)
}
