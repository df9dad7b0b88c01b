//go:build peers

package main

import (
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/testkit/peer"
)

// Each run after a kill must wait for the dead one's lock to run out.
func TestPeerRekeySurvivesKills(t *testing.T) {
	t.Parallel()
	s := newRekeyShop(t, peer.Mongod(t).URI(), 10_000)
	s.run(planUsers...)
	live := &liveShop{s, peer.Connect(t, s.store).Database("test")}
	live.applyOnline().want(exitFailed, "a standalone mongod has none")
	if names, err := live.db.ListCollectionNames(t.Context(), bson.D{}); len(names) != 2 || err != nil {
		t.Errorf("the collections are %q, %v", names, err)
	}

	started := time.Now()
	s.run("rekey", "apply", "plan.json")
	whole := time.Since(started)
	s.run("rekey", "undo", "plan.json")

	if !s.kill("apply", writersCue, whole/4) {
		t.Error("apply ended before the kill")
	}
	s.kill("apply", writersCue, whole/2)
	s.run("rekey", "apply", "plan.json")
	s.run("rekey", "finish", "plan.json")
	s.checkRekeyed()
}
