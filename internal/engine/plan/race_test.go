package plan_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/dozentest"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

const skewedSize = 6000

// skewed returns a database whose collection c has fields that mislead a planner. The field late
// goes with u, so a scan by either finds the other's high values last. Nothing indexes plain.
func skewed(t *testing.T) *mongo.Database {
	db := dozentest.New(t)
	docs := make([]bson.D, skewedSize)
	for i := range docs {
		u := i * 104729 % skewedSize
		docs[i] = bson.D{
			{Key: "_id", Value: i}, {Key: "u", Value: u}, {Key: "late", Value: u / 10}, {Key: "flag", Value: i % 2},
			{Key: "zipf", Value: skewedSize / (i*31%skewedSize + 1)}, {Key: "k", Value: i % 200},
			{Key: "tags", Value: []int{i % 7, 7 + u%300}}, {Key: "plain", Value: u % 500},
		}
	}
	if _, err := db.Collection("c").InsertMany(t.Context(), docs); err != nil {
		t.Fatal(err)
	}
	run(t, db, `{"createIndexes":"c","indexes":[{"name":"u","key":{"u":1}}, {"name":"late","key":{"late":1}},
		{"name":"flag","key":{"flag":1}}, {"name":"zipf_u","key":{"zipf":1,"u":-1}}, {"name":"k_u","key":{"k":1,"u":1}},
		{"name":"tags","key":{"tags":1}}]}`)
	return db
}

func randomCondition(r *rand.Rand) string {
	ends := map[string]int{"_id": skewedSize, "u": skewedSize, "late": skewedSize / 10, "flag": 2, "zipf": 8,
		"k": 200, "tags": 20, "plain": 500}
	field := []string{"_id", "u", "late", "flag", "zipf", "k", "tags", "plain"}[r.IntN(len(ends))]
	end := ends[field]
	near := end >> r.IntN(8)
	switch r.IntN(4) {
	case 0:
		return fmt.Sprintf(`{%q:{"$gte":%d}}`, field, end-near-1)
	case 1:
		return fmt.Sprintf(`{%q:{"$lte":%d}}`, field, near)
	case 2:
		return fmt.Sprintf(`{%q:{"$in":[%d,%d]}}`, field, r.IntN(end), r.IntN(end))
	}
	return fmt.Sprintf(`{%q:%d}`, field, r.IntN(end))
}

func randomConjunction(r *rand.Rand, first string) string {
	parts := []string{first}
	for range r.IntN(3) {
		parts = append(parts, randomCondition(r))
	}
	return `{"$and":[` + strings.Join(parts, ",") + `]}`
}

func randomFilter(r *rand.Rand) string {
	if r.IntN(4) > 0 {
		return randomConjunction(r, randomCondition(r))
	}
	return randomConjunction(r,
		fmt.Sprintf(`{"$or":[%s,%s]}`, randomConjunction(r, randomCondition(r)), randomCondition(r)))
}

// cost runs a find, and counts its keys and, four times each, its documents.
// A key of a trial counts half, since most are only counted.
func cost(t *testing.T, db *mongo.Database, options string) int64 {
	stats := run(t, db, `{"explain":{"find":"c",`+options+`}}`).Get("executionStats").Doc()
	count := func(name string) int64 {
		n, _ := stats.Get(name).AsInt64()
		return n
	}
	return count("totalKeysExamined") + count("trialKeysExamined")/2 + 4*count("totalDocsExamined")
}

// bestCost returns the least that a find costs with a hint.
func bestCost(t *testing.T, db *mongo.Database, query string) int64 {
	best := cost(t, db, query+`,"hint":{"$natural":1}`)
	for _, name := range []string{"_id_", "u", "late", "flag", "zipf_u", "k_u", "tags"} {
		field, _, _ := strings.Cut(strings.TrimSuffix(name, "_"), "_u")
		if strings.Contains(query, `"`+field+`"`) {
			best = min(best, cost(t, db, query+`,"hint":"`+name+`"`))
		}
	}
	return best
}

// A query may cost factor times its best plan, and startUp more.
const factor, startUp = 4, 300

var sorts = []string{`{}`, `{"u":1}`, `{"u":-1}`, `{"late":1}`, `{"_id":-1}`, `{"flag":1}`, `{"k":-1}`}

func TestNoQueryCostsMuchMoreThanItsBestPlan(t *testing.T) {
	t.Parallel()
	const seed = 1
	db, r := skewed(t), rand.New(rand.NewPCG(seed, 0))
	for range 100 {
		query := fmt.Sprintf(`"filter":%s,"sort":%s,"limit":%d`,
			randomFilter(r), sorts[r.IntN(len(sorts))], []int{0, 1, 10, 200}[r.IntN(4)])
		if got, best := cost(t, db, query), bestCost(t, db, query); got > factor*best+startUp {
			t.Errorf("seed %d: %s cost %d, and its best plan %d", seed, query, got, best)
		}
	}
}

// No hint gives each branch an index of its own, so the best plan is that of each branch alone.
func TestOrCostsLittleMoreThanItsBranches(t *testing.T) {
	t.Parallel()
	const seed = 3
	db, r := skewed(t), rand.New(rand.NewPCG(seed, 0))
	for range 20 {
		var branches []string
		var best int64
		for range 2 + r.IntN(2) {
			branch := fmt.Sprintf(`{"$and":[{"flag":%d},%s]}`, r.IntN(2), randomConjunction(r, randomCondition(r)))
			branches = append(branches, branch)
			best += bestCost(t, db, `"filter":`+branch)
		}
		query := `"filter":{"$or":[` + strings.Join(branches, ",") + `]}`
		if got := cost(t, db, query); got > factor*best+startUp {
			t.Errorf("seed %d: %s cost %d, and its branches %d", seed, query, got, best)
		}
	}
}

// ids returns those that a find gives. It reads them in batches of the given size.
func ids(t *testing.T, c *mongo.Collection, filter, sort string, skip, limit, batch int) (all []int32) {
	cursor, err := c.Find(t.Context(), bson.Raw(awkward.Doc(filter)), options.Find().
		SetSort(bson.Raw(awkward.Doc(sort))).SetSkip(int64(skip)).SetLimit(int64(limit)).SetBatchSize(int32(batch)))
	for err == nil && cursor.Next(t.Context()) {
		all = append(all, cursor.Current.Lookup("_id").Int32())
	}
	if err != nil || cursor.Err() != nil {
		t.Fatal(filter, err, cursor.Err())
	}
	return all
}

func TestPagesFitTogether(t *testing.T) {
	t.Parallel()
	const seed = 4
	c, r := skewed(t).Collection("c"), rand.New(rand.NewPCG(seed, 0))
	for range 50 {
		filter, sort, limit := randomFilter(r), `{}`, 0
		if r.IntN(2) == 0 {
			sort, limit = []string{`{"late":1}`, `{"flag":-1}`, `{"k":1}`, `{"plain":1}`, `{"tags":1}`}[r.IntN(5)], 1e6
		}
		all := ids(t, c, filter, sort, 0, limit, skewedSize)
		for range 4 {
			skip, limit := r.IntN(len(all)+1)>>r.IntN(6), 1+r.IntN(1<<r.IntN(10))
			want := all[skip:min(skip+limit, len(all))]
			if got := ids(t, c, filter, sort, skip, limit, 1+r.IntN(100)); !slices.Equal(got, want) {
				t.Errorf("seed %d: %s, sort %s: skip %d and limit %d give other documents than they have in the whole",
					seed, filter, sort, skip, limit)
			}
		}
	}
}

// Small batches make the cursor pause while routes take turns, and while one takes over.
func TestRacesReturnEachDocumentOnceAndInOrder(t *testing.T) {
	t.Parallel()
	const seed = 2
	c, r := skewed(t).Collection("c"), rand.New(rand.NewPCG(seed, 0))
	for range 60 {
		filter, sort := randomFilter(r), []string{`{}`, `{"u":1}`, `{"u":-1}`, `{"_id":-1}`}[r.IntN(4)]
		skip, limit := int64(r.IntN(2)*3), []int64{0, 20, 300}[r.IntN(3)]
		if sort == `{}` {
			skip, limit = 0, int64(r.IntN(2)*skewedSize)
		}
		projection := bson.Raw(awkward.Doc([]string{`{"u":1}`, `{"u":1,"plain":1}`}[r.IntN(2)]))
		read := func(hint any) (docs []string) {
			cursor, err := c.Find(t.Context(), bson.Raw(awkward.Doc(filter)), options.Find().SetHint(hint).
				SetSort(bson.Raw(awkward.Doc(sort))).SetSkip(skip).SetLimit(limit).SetProjection(projection).
				SetBatchSize(int32(7+r.IntN(200))))
			for err == nil && cursor.Next(t.Context()) {
				docs = append(docs, string(cursor.Current))
			}
			if err != nil || cursor.Err() != nil {
				t.Fatal(filter, err, cursor.Err())
			}
			if sort == `{}` {
				slices.Sort(docs)
			}
			return docs
		}
		if got, want := read(nil), read(bson.M{"$natural": 1}); !slices.Equal(got, want) {
			t.Errorf("seed %d: %s, sort %s, skip %d, limit %d: the %d documents differ from the %d of a scan",
				seed, filter, sort, skip, limit, len(got), len(want))
		}
	}
}

func TestBadChoicesAreAbandoned(t *testing.T) {
	db := skewed(t)
	for query, want := range map[string]string{
		`"filter":{"late":{"$gte":570}},"sort":{"u":1},"limit":10`:             "LIMIT SORT FETCH IXSCAN late 10",
		`"filter":{"flag":1},"sort":{"u":1},"limit":10`:                        "LIMIT FETCH IXSCAN u 10",
		`"filter":{"plain":7},"sort":{"u":1}`:                                  "SORT COLLSCAN 12",
		`"filter":{"$or":[{"zipf":1},{"k":3}]},"sort":{"u":-1},"limit":5`:      "LIMIT FETCH SORT_MERGE zipf_u k_u 5",
		`"filter":{"$or":[{"u":{"$gt":5}},{"u":{"$gt":6},"k":1}]},"limit":100`: "LIMIT FETCH",
	} {
		if got := summary(run(t, db, `{"explain":{"find":"c",`+query+`}}`)); !strings.HasPrefix(got, want+" ") {
			t.Errorf("%s:\n got %s\nwant %s", query, got, want)
		}
	}
}

// The index that it starts with is abandoned, and has each changed document again further on.
func TestUpdateThatChangesItsPlanChangesEachDocumentOnce(t *testing.T) {
	db := skewed(t)
	update := func(ctx context.Context) (any, error) {
		filter := bson.Raw(awkward.Doc(`{"u":{"$gte":0},"plain":{"$lt":10}}`))
		result, err := db.Collection("c").UpdateMany(ctx, filter, bson.M{"$inc": bson.M{"u": skewedSize}})
		if err == nil && result.ModifiedCount != 120 {
			t.Errorf("changed %d documents, want 120", result.ModifiedCount)
		}
		return nil, err
	}
	session, err := db.Client().StartSession()
	if err != nil {
		t.Fatal(err)
	}
	defer session.EndSession(t.Context())
	_, inTransaction := session.WithTransaction(t.Context(), update)
	if _, err := update(t.Context()); err != nil || inTransaction != nil {
		t.Fatal(err, inTransaction)
	}
	twice := fmt.Sprintf(`{"count":"c","query":{"u":{"$gte":%d,"$lt":%d}}}`, 2*skewedSize, 3*skewedSize)
	if n := run(t, db, twice).Get("n").Int32(); n != 120 {
		t.Errorf("%d documents were changed by just the two updates, want 120", n)
	}
}

func TestEveryOrGetsItsIndexes(t *testing.T) {
	db := skewed(t)
	for filter, want := range map[string]string{
		`{"$or":[{"u":1},{"plain":2,"$or":[{"u":2},{"late":500}]}]}`:                 "FETCH OR u u late 3 12 12",
		`{"$and":[{"$or":[{"flag":1},{"zipf":1}]},{"$or":[{"u":729},{"late":-1}]}]}`: "FETCH OR u late",
	} {
		if got := summary(run(t, db, `{"explain":{"find":"c","filter":`+filter+`}}`)); !strings.HasPrefix(got, want) {
			t.Errorf("%s:\n got %s\nwant %s", filter, got, want)
		}
	}
}

func TestWideOrReadsOnlyItsDocuments(t *testing.T) {
	var branches []string
	for i := range 1000 {
		branches = append(branches, fmt.Sprintf(`{"k":%d,"u":%d}`, i%200, i*104729%skewedSize))
	}
	explained := run(t, skewed(t), `{"explain":{"find":"c","filter":{"$or":[`+strings.Join(branches, ",")+`]}}}`)
	stats := explained.Get("executionStats").Doc()
	for _, name := range []string{"nReturned", "totalKeysExamined", "totalDocsExamined"} {
		if !stats.Get(name).Identical(rawbson.Int32(1000)) {
			t.Errorf("%s is %s, want 1000", name, stats.Get(name))
		}
	}
}
