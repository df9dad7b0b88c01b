//go:build peers

package transfer

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/dozentest"
	"github.com/dozen/dozen/internal/testkit/peer"
	"github.com/dozen/dozen/internal/tools/rekey/shard"
)

func TestPeerDropOfOtherKinds(t *testing.T) {
	t.Parallel()
	uri := peer.Mongod(t).URI()
	for _, r := range replacements() {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			testReplacement(t, uri, r, 15)
		})
	}
}

func TestPeerDropKeepsSharding(t *testing.T) {
	t.Parallel()
	client := peer.Connect(t, peer.Cluster(t, "east", "west").URI())
	admin := client.Database("admin")
	send(t, admin, `{"addShardToZone": "west", "zone": "w"}`)
	for name, c := range map[string]struct {
		key    string
		mode   Mode
		zone   bool
		spread bool
	}{
		"range":  {key: `{"k": 1}, "unique": true`, mode: Insert, spread: true},
		"hashed": {key: `{"_id": "hashed"}`, mode: Insert, spread: true},
		"zones":  {key: `{"k": 1}`, mode: Insert, zone: true, spread: true},
		"upsert": {key: `{"k": 1}`, mode: Upsert, zone: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := client.Database(name)
			send(t, admin, `{"enableSharding": "`+name+`", "primaryShard": "east"}`)
			if c.zone {
				send(t, admin, `{"updateZoneKeyRange": "`+name+`.c", "min": {"k": 90}, "max": {"k": 200}, "zone": "w"}`)
			}
			send(t, admin, `{"shardCollection": "`+name+`.c", "key": `+c.key+`}`)
			_, err := run(t.Context(), into(db), keyed(100))
			noError(t, err)
			want, err := shard.Read(t.Context(), db, "c")
			noError(t, err)

			im := into(db)
			im.Drop, im.Mode = true, c.mode
			_, err = run(t.Context(), im, io.MultiReader(keyed(50), strings.NewReader(strings.Repeat("{oops}\n", 60))))
			left, zonesErr := shard.Zones(t.Context(), client, name+"."+stagingPrefix+"c")
			if err == nil || count(t, db) != 100 || len(left) > 0 || zonesErr != nil {
				t.Fatalf("bad input: %v; left %d documents, and the zones %v, %v", err, count(t, db), left, zonesErr)
			}
			_, err = run(t.Context(), im, keyed(110))
			noError(t, err)
			got, err := shard.Read(t.Context(), db, "c")
			if err != nil || !got.Equal(want) || count(t, db) != 110 {
				t.Errorf("%d documents, sharded as %+v, %v; want %+v", count(t, db), got, err, want)
			}
			if n := leastOnAShard(t, db); c.spread && n < 20 {
				t.Errorf("a shard has only %d documents", n)
			}
		})
	}
	t.Run("time series", func(t *testing.T) {
		t.Parallel()
		r, db := replacements()[2], client.Database("series")
		send(t, db, r.old...)
		send(t, admin, `{"shardCollection": "series.c", "key": {"m": 1, "t": 1}}`)
		before := stateOf(t, db, "c")
		_, err := importDump(t, db, dumpOf(t, dozentest.New(t), r.new))
		if err == nil || !strings.Contains(err.Error(), "unsharded") || stateOf(t, db, "c") != before {
			t.Errorf("%v; left %s", err, stateOf(t, db, "c"))
		}
	})
}

func keyed(n int) *strings.Reader {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "{_id: %d, k: %[1]d}\n", i)
	}
	return strings.NewReader(text.String())
}

func leastOnAShard(t *testing.T, db *mongo.Database) int {
	t.Helper()
	var stats struct {
		Shards map[string]struct{ Count int }
	}
	noError(t, db.RunCommand(t.Context(), bson.D{{Key: "collStats", Value: "c"}}).Decode(&stats))
	return min(stats.Shards["east"].Count, stats.Shards["west"].Count)
}
