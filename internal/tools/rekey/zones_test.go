package rekey

import (
	"fmt"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
	"github.com/dozen/dozen/internal/tools/rekey/shard"
)

// The embedded store has no zones, so the rewriter is given them.
func TestZonesOfOldIDs(t *testing.T) {
	t.Parallel()
	const (
		low, high = "1f0000000000000000000000", "af0000000000000000000000"
		highID    = `{"$oid": "` + high + `"}`
		addresses = `"ann@example.com", "bob@example.com", "zoe@example.com"`
		least     = `{"$minKey": 1}`
		greatest  = `{"$maxKey": 1}`
	)
	uri := embedded(t)
	for _, c := range []struct {
		name     string
		to       IDType
		ids      string
		min, max string
		want     string // which of the ids the zone holds afterwards, or the refusal
	}{
		{"one id", ToObjectID, addresses, `"bob@example.com"`, `"bob@example.com"`, "-+-"},
		{"all ids", ToUUID, addresses, `""`, `{}`, "+++"},
		{"some addresses", ToObjectID, addresses, `"a"`, `"m"`, "no range of new ids"},
		{"no id", ToObjectID, addresses, `"zz"`, `"zzz"`, "no range of new ids"},
		{"hex digits", ToObjectID, `"` + low + `", "` + high + `"`, `"8"`, greatest, "-+"},
		{"capitals", ToObjectID, `"` + low + `", "` + strings.ToUpper(high) + `"`, `"a"`, greatest, "gain or lose"},
		{"ObjectIds", ToString, `{"$oid": "` + low + `"}, ` + highID, least, highID, "+-"},
		{"counters", ToObjectID, `1, 2, 30, 400`, `2`, `100`, "-++-"},
		{"counters as text", ToString, `1, 2, 30, 400`, `2`, `100`, "no range of new ids"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, uri)
			var docs []rawbson.Doc
			for _, id := range awkward.Value("[" + c.ids + "]").Doc().Values() {
				docs = append(docs, rawbson.Field("_id", id))
				_, err := f.db.Collection("users").InsertOne(f.Context(), bson.Raw(rawbson.Field("_id", id)))
				f.must(err)
			}
			plan := f.plan(Request{Collection: "users", To: c.to})
			key := func(id, rest string) bson.Raw {
				return bson.Raw(awkward.Value(fmt.Sprintf(`{"_id": %s, "n": %s}`, id, rest)).Doc())
			}
			zone := shard.Zone{Name: "z", Min: key(c.min, least), Max: key(c.max, least)}
			if c.min == c.max {
				zone.Max = key(c.max, greatest)
			}
			got, err := f.zonesAfter(plan, &shard.Layout{Key: key("1", "1"), Zones: []shard.Zone{zone}}, docs)
			if strings.Contains(c.want, " ") {
				f.wantError(err, c.want)
			} else if got != c.want || err != nil {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
		})
	}
}

// zonesAfter has a + for each document that is in a zone once it is rewritten, and a - for each other.
func (f *fixture) zonesAfter(plan *Plan, layout *shard.Layout, docs []rawbson.Doc) (marks string, err error) {
	mapped, err := f.mapIDs(f.Context(), plan)
	f.must(err)
	defer func() { f.must(mapped.table.Close()) }()
	found := f.newSurvey(plan, mapped.table)
	f.must(found.run(f.Context()))
	r, err := found.newRewriter(plan.target())
	f.must(err)
	if err := r.rezone(plan, layout); err != nil {
		return "", err
	}
	for _, doc := range docs {
		after, _, err := r.document(doc)
		if err != nil {
			return "", err
		}
		marks += map[string]string{"": "-", "z": "+"}[r.zoning.after.ZoneOf(after)]
	}
	return marks, nil
}
