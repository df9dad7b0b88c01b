package rekey

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/rekey/fence"
)

func TestOnlineHazards(t *testing.T) {
	t.Parallel()
	runCases(t, embedded(t), hazardCases)
}

var hazardCases = map[string]func(*fixture){
	// The documents that are to be read again are too large for one refresh, and only the shadow has the deleted one.
	"a delete while apply is dead, among large updates": func(f *fixture) {
		plan := f.shop()
		f.follow(f.client, plan).stop()
		f.do(remove("users", `{nick: "cy"}`))
		var scans atomic.Int32
		busy := f.watched(func(name string, cmd rawbson.Doc) {
			if name == "count" && cmd.First().TextOrEmpty() == "users" {
				f.write(update("users", `{}`, fmt.Sprintf(`{$set: {n: %d}}, multi: true`, scans.Add(1))))
			}
		})
		r := f.start(busy, plan, Options{refreshMemory: 1})
		r.awaitReady()
		r.cutOver()
		if n, err := f.db.Collection("users").CountDocuments(f.Context(), bson.M{"nick": "cy"}); n != 0 || err != nil {
			f.Errorf("the deleted user is there %d times; error %v", n, err)
		}
	},
	"a validator that is set just before the fence": func(f *fixture) {
		plan := f.shop()
		var isAsked atomic.Bool
		var marks atomic.Int32
		lastCatchUp := func(name string, cmd rawbson.Doc) bool {
			if name == "findAndModify" && strings.Contains(cmd.String(), "request.taken") &&
				strings.Contains(cmd.String(), "request.id") {
				isAsked.Store(true)
			}
			return isAsked.Load() && isMarker(name, cmd) && marks.Add(1) == 2
		}
		r := f.follow(f.at(lastCatchUp, func() { f.write(`{collMod: "orders", validator: {qty: {$ne: -1}}}`) }), plan)
		r.cutOver()
		f.invalid(insert("orders", `{qty: -1}`))
	},
	"a validator that is replaced after the cut-over stays strict": func(f *fixture) {
		plan := f.shop()
		f.follow(f.client, plan).cutOver()
		f.do(`{collMod: "orders", validator: {qty: {$gte: 0}}}`)
		f.steps(plan, finish)
		listed, err := f.list(f.Context())
		f.must(err)
		c, _ := listed.get(namespace{Collection: "orders"})
		if rules, _ := fence.Split(c.Options); rules.Level != "strict" {
			f.Errorf("the options are %s", c.Options)
		}
	},
	"more unique keys move at once than there may be obstacles": func(f *fixture) {
		reversal := []string{
			update("ranks", `{}`, `{$mul: {rank: -1}}, multi: true`),
			update("ranks", `{}`, fmt.Sprintf(`{$inc: {rank: %d}}, multi: true`, ranked+1)),
		}
		plan := f.ranks()
		var isReady atomic.Bool
		catchingUp := func(name string, cmd rawbson.Doc) bool { return isReady.Load() && isMarker(name, cmd) }
		tight := Options{refreshMemory: 1, maxObstacles: 2}
		r := f.start(f.at(catchingUp, func() { f.write(reversal...) }), plan, tight)
		r.awaitReady()
		isReady.Store(true)
		r.cutOver()
		f.likeOffline(plan, (*fixture).ranks, reversal...)
	},
	"more firm obstacles than there may be": func(f *fixture) {
		r := f.start(f.client, f.shop(), Options{maxObstacles: 2})
		r.awaitReady()
		f.do(update("users", `{}`, `{$set: {was: "something else"}}, multi: true`))
		f.wantError(r.wait(), "more than 2 documents cannot be copied")
	},
}

func isMarker(name string, cmd rawbson.Doc) bool {
	return name == "insert" && strings.Contains(cmd.First().TextOrEmpty(), markerKind)
}

const ranked = 12

// ranks is like shop, with a collection whose documents have the unique ranks from 1 to ranked.
func (f *fixture) ranks() *Plan {
	f.Helper()
	f.shop()
	for rank := 1; rank <= ranked; rank++ {
		f.insert("ranks", fmt.Sprintf(`{_id: %d, rank: %[1]d, user: "ann@example.com"}`, rank))
	}
	f.do(`{createIndexes: "ranks", indexes: [{key: {rank: 1}, name: "rank", unique: true}]}`)
	return f.plan(Request{Collection: "users", KeepAs: "was"})
}
