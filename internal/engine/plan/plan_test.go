package plan_test

import (
	"bytes"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/dozentest"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

func run(t *testing.T, db *mongo.Database, command string) rawbson.Doc {
	t.Helper()
	reply, err := db.RunCommand(t.Context(), bson.Raw(awkward.Doc(command))).Raw()
	if err != nil {
		t.Fatalf("%.200s: %v", command, err)
	}
	return rawbson.Doc(reply)
}

// filled returns a database whose collection c has 1000 documents, numbered by _id.
func filled(t *testing.T) *mongo.Database {
	db := dozentest.New(t)
	var docs []string
	for n := range 1000 {
		rare := ""
		if n%100 == 0 {
			rare = fmt.Sprintf(`,"rare":%d`, n)
		}
		docs = append(docs, fmt.Sprintf(`{"_id":%d,"n":%[1]d,"ten":%d,"half":%d,"s":"k%03[1]d","tags":[%[1]d,%[4]d],
			"p":%[1]d,"plain":%[1]d%[5]s,"items":[{"k":%[2]d,"v":%[1]d},{"k":-1,"v":%[4]d}]}`,
			n, n%10, n%2, n+1, rare))
	}
	run(t, db, `{"insert":"c","documents":[`+strings.Join(docs, ",")+`]}`)
	run(t, db, `{"createIndexes":"c","indexes":[
		{"name":"half","key":{"half":1}}, {"name":"ten_n","key":{"ten":1,"n":-1}},
		{"name":"s","key":{"s":1},"unique":true},
		{"name":"n","key":{"n":1}}, {"name":"tags","key":{"tags":1}}, {"name":"rare","key":{"rare":1},"sparse":true},
		{"name":"items","key":{"items.k":1,"items.v":1}},
		{"name":"p","key":{"p":1},"partialFilterExpression":{"p":{"$gte":500}}}]}`)
	return db
}

func texts(doc rawbson.Doc, path string) (all []string) {
	query.Values(doc, path, func(v rawbson.Value) { all = append(all, strings.Trim(v.String(), `"`)) })
	return all
}

// summary gives the stages from the top down, and how many documents were returned, keys read and documents read.
func summary(explained rawbson.Doc) string {
	if stages := explained.Get("stages"); !stages.Missing() {
		explained = stages.Doc().First().Doc().Get("$cursor").Doc()
	}
	var parts []string
	for path := "queryPlanner.winningPlan"; len(texts(explained, path)) > 0; path += ".inputStage" {
		parts = append(parts, texts(explained, path+".stage")...)
		parts = append(parts, texts(explained, path+".indexName")...)
		parts = append(parts, texts(explained, path+".inputStages.indexName")...)
	}
	for _, count := range []string{"nReturned", "totalKeysExamined", "totalDocsExamined"} {
		parts = append(parts, texts(explained, "executionStats."+count)...)
	}
	return strings.Join(parts, " ")
}

func TestPlans(t *testing.T) {
	db := filled(t)
	for options, want := range map[string]string{
		`"filter":{"_id":5.0}`:                                  "IDHACK 1 1 1",
		`"filter":{"_id":"5"}`:                                  "IDHACK 0 0 0",
		`"filter":{"_id":{"$gte":10,"$lt":20}}`:                 "FETCH IXSCAN _id_ 10 10 10",
		`"filter":{"_id":{"$in":[3,1,1.0,5000]}}`:               "FETCH IXSCAN _id_ 2 2 2",
		`"sort":{"_id":-1},"limit":3`:                           "LIMIT FETCH IXSCAN _id_ 3 3 3",
		`"filter":{"plain":5}`:                                  "COLLSCAN 1 0 1000",
		`"filter":{"half":1,"s":"k007"}`:                        "FETCH IXSCAN s 1 1 1",
		`"filter":{"half":1,"n":{"$lt":6}}`:                     "FETCH IXSCAN n 3 6 6",
		`"filter":{"s":{"$regex":"^k01"}}`:                      "FETCH IXSCAN s 10 10 10",
		`"filter":{"ten":3},"sort":{"n":1},"skip":1,"limit":2`:  "LIMIT SKIP FETCH IXSCAN ten_n 2 3 2",
		`"filter":{"ten":{"$in":[1,2]},"n":{"$gt":980}}`:        "FETCH IXSCAN ten_n 4 4 4",
		`"sort":{"ten":-1,"n":1},"limit":1`:                     "LIMIT FETCH IXSCAN ten_n 1 1 1",
		`"sort":{"ten":1,"n":1},"limit":1`:                      "LIMIT SORT COLLSCAN 1 0 1000",
		`"filter":{"tags":{"$elemMatch":{"$gte":5,"$lte":6}}}`:  "FETCH IXSCAN tags 3 4 3",
		`"filter":{"$or":[{"n":1},{"s":"k001"},{"tags":9}]}`:    "FETCH OR n s tags 3 4 3",
		`"filter":{"$or":[{"n":1},{"plain":2}]}`:                "COLLSCAN 2 0 1000",
		`"filter":{"$expr":{"$eq":["$n",4]}}`:                   "FETCH IXSCAN n 1 1 1",
		`"filter":{"$expr":{"$gte":["$n",997]}}`:                "FETCH IXSCAN n 3 3 3",
		`"filter":{"$expr":{"$gte":[2,"$n"]}}`:                  "FETCH IXSCAN n 3 3 3",
		`"filter":{"rare":{"$exists":true}}`:                    "FETCH IXSCAN rare 10 10 10",
		`"filter":{"rare":null}`:                                "COLLSCAN 990 0 1000",
		`"filter":{"p":{"$gt":997}}`:                            "FETCH IXSCAN p 2 2 2",
		`"filter":{"p":{"$gt":497}}`:                            "COLLSCAN 502 0 1000",
		`"filter":{"n":4},"hint":"half"`:                        "FETCH IXSCAN half 1 1000 1000",
		`"filter":{"n":4},"hint":{"$natural":1}`:                "COLLSCAN 1 0 1000",
		`"filter":{"n":{"$ne":4,"$gt":990}},"sort":{"plain":1}`: "SORT FETCH IXSCAN n 9 9 9",

		`"filter":{"ten":{"$gt":6},"n":{"$lt":30}},"hint":"ten_n"`: "FETCH IXSCAN ten_n 9 12 9",
		`"filter":{"ten":{"$in":[1,2]}},"sort":{"n":1},"limit":3,
			"hint":"ten_n"`: "LIMIT FETCH SORT_MERGE ten_n ten_n 3 4 3",
		`"filter":{"half":1,"$or":[{"n":1},{"s":"k003"}]}`: "FETCH OR n s 2 2 2",
		`"filter":{"half":1},"sort":{"_id":-1},"limit":2`:  "LIMIT FETCH IXSCAN half 2 2 2",
		`"sort":{"half":-1,"_id":-1},"limit":2`:            "LIMIT FETCH IXSCAN half 2 2 2",
		`"sort":{"half":1,"_id":-1},"limit":2`:             "LIMIT SORT COLLSCAN 2 0 1000",
		`"filter":{"n":{"$in":[7,3]}},"sort":{"_id":-1}`:   "FETCH SORT_MERGE n n 2 2 2",
		`"filter":{"half":{"$ne":1}}`:                      "FETCH IXSCAN half 500 500 500",
		`"filter":{"n":{"$not":{"$gt":2}}}`:                "FETCH IXSCAN n 3 3 3",
		`"filter":{"n":{"$exists":false}}`:                 "FETCH IXSCAN n 0 0 0",
		`"filter":{"rare":{"$ne":null}}`:                   "FETCH IXSCAN rare 10 10 10",
		`"filter":{"_id":{"$type":"string"}}`:              "FETCH IXSCAN _id_ 0 0 0",
		`"filter":{"tags":{"$all":[5,5000]}}`:              "FETCH IXSCAN tags 0 0 0",
		`"filter":{"items":{"$elemMatch":{"k":1,"v":11}}}`: "FETCH IXSCAN items 1 1 1",
		`"sort":{"tags":-1},"limit":1`:                     "LIMIT FETCH IXSCAN tags 1 1 1",
		`"sort":{"n":1},"skip":500,"limit":2`:              "LIMIT SKIP FETCH IXSCAN n 2 502 2",
	} {
		if got := summary(run(t, db, `{"explain":{"find":"c",`+options+`}}`)); got != want {
			t.Errorf("%s:\n got %s\nwant %s", options, got, want)
		}
	}
}

func TestPipelinesAndWritesUseIndexes(t *testing.T) {
	db := filled(t)
	for command, want := range map[string]string{
		`{"aggregate":"c","pipeline":[{"$match":{"ten":3}},{"$sort":{"n":-1}},
			{"$limit":2}],"cursor":{}}`: "LIMIT FETCH IXSCAN ten_n 2 2 2",
		`{"count":"c","query":{"n":{"$lt":3}}}`: "COUNT IXSCAN n 3 3 0",
		`{"count":"c"}`:                         "RECORD_STORE_FAST_COUNT 0 0 0",
		`{"aggregate":"c","pipeline":[{"$match":{"ten":3}},{"$count":"n"}],
			"cursor":{}}`: "IXSCAN ten_n 100 100 0",
		`{"aggregate":"c","pipeline":[{"$set":{"x":1}},{"$unwind":"$tags"},
			{"$match":{"n":3}}],"cursor":{}}`: "FETCH IXSCAN n 1 1 1",
		`{"aggregate":"c","pipeline":[{"$set":{"n.x":1}},{"$match":{"n":3}}],
			"cursor":{}}`: "COLLSCAN 1000 0 1000",
		`{"distinct":"c","key":"ten"}`: "PROJECTION_COVERED DISTINCT_SCAN ten_n 10 10 0",
		`{"update":"c","updates":[{"q":{"s":"k001"},"u":{"$set":{"s":"changed"}},
			"multi":true}]}`: "UPDATE FETCH IXSCAN s 1 1 1",
		`{"delete":"c","deletes":[{"q":{"s":"k001"},"limit":0}]}`: "DELETE FETCH IXSCAN s 1 1 1",
	} {
		if got := summary(run(t, db, `{"explain":`+command+`}`)); got != want {
			t.Errorf("%s:\n got %s\nwant %s", command, got, want)
		}
	}
	if n := run(t, db, `{"count":"c","query":{"s":"k001"}}`).Get("n").Int32(); n != 1 {
		t.Error("explain changed the collection")
	}
	for _, join := range []string{
		`"localField":"n","foreignField":"n"`,
		`"let":{"v":"$n"},"pipeline":[{"$match":{"$expr":{"$eq":["$n","$$v"]}}}]`,
	} {
		explained := run(t, db, `{"explain":{"aggregate":"c","cursor":{},"pipeline":[{"$limit":500},
			{"$lookup":{"from":"c","as":"j",`+join+`}}]}}`)
		got := fmt.Sprint(texts(explained, "stages.indexesUsed"), texts(explained, "stages.totalDocsExamined"))
		if got != "[n] [500]" {
			t.Errorf("$lookup with %s used %s, want [n] [500]", join, got)
		}
	}
}

func TestPlanningGrowsWithTheFilter(t *testing.T) {
	db := filled(t)
	list := func(n int, format string) string {
		items := make([]string, n)
		for i := range items {
			items[i] = fmt.Sprintf(format, i+1)
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	for filter, want := range map[string]int32{
		`{"n":{"$in":` + list(3000, `%d`) + `},"$or":` + list(1000, `{"plain":{"$lte":%d}}`) + `}`:       999,
		`{"n":{"$in":` + list(3000, `%d`) + `},"$or":` + list(1000, `{"s":"k%03d","plain":%[1]d}`) + `}`: 999,
		`{"$nor":` + list(3000, `{"n":%d}`) + `}`:                                                        1,
		`{"$and":` + list(3000, `{"n":{"$ne":%d}}`) + `}`:                                                1,
		`{"$and":` + list(3000, `{"$or":[{"plain":{"$lt":%d}},{"absent":1}]}`) + `}`:                     1,
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := run(t, db, `{"count":"c","query":`+filter+`}`).Get("n").Int32()
		runtime.ReadMemStats(&after)
		if megabytes := (after.TotalAlloc - before.TotalAlloc) >> 20; got != want || megabytes > 200 {
			t.Errorf("%.60s: counted %d, want %d, and allocated %d MB", filter, got, want, megabytes)
		}
	}
}

// allocated runs a command and returns its reply and how many bytes it took.
func allocated(t *testing.T, db *mongo.Database, command rawbson.Doc) (rawbson.Doc, uint64) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	reply, err := db.RunCommand(t.Context(), bson.Raw(command)).Raw()
	runtime.ReadMemStats(&after)
	if err != nil {
		t.Fatalf("%.200s: %v", command, err)
	}
	return rawbson.Doc(reply), after.TotalAlloc - before.TotalAlloc
}

// withList returns v with list in place of each string "LIST".
func withList(v, list rawbson.Value) rawbson.Value {
	if v.Identical(rawbson.String("LIST")) {
		return list
	}
	if v.Type != rawbson.TypeDocument && v.Type != rawbson.TypeArray {
		return v
	}
	var b rawbson.Builder
	for name, element := range v.Doc().All() {
		b.Element(name, withList(element, list))
	}
	return rawbson.Value{Type: v.Type, Data: b.Doc()}
}

func TestLongListCostsLittleMoreWithAnIndex(t *testing.T) {
	const length, bytesPerValue = 30_000, 100
	values := make([]rawbson.Value, length)
	for i := range values {
		values[i] = rawbson.Int32(int32(i * 7919 % length * 3))
	}
	list := rawbson.ArrayOf(values...)
	db := filled(t)
	for command, hint := range map[string]string{
		`"count":"c","query":{"n":{"$in":"LIST"}}`:                                                 "n",
		`"count":"c","query":{"_id":{"$in":"LIST"}}`:                                               "_id_",
		`"count":"c","query":{"tags":{"$in":"LIST"}}`:                                              "tags",
		`"count":"c","query":{"n":{"$nin":"LIST"}}`:                                                "n",
		`"count":"c","query":{"n":{"$in":"LIST","$gt":5,"$ne":9}}`:                                 "n",
		`"count":"c","query":{"$or":[{"n":{"$in":"LIST"}},{"n":null}]}`:                            "n",
		`"count":"c","query":{"ten":{"$in":"LIST"},"n":{"$in":"LIST"}}`:                            "ten_n",
		`"distinct":"c","key":"ten","query":{"n":{"$in":"LIST"}}`:                                  "n",
		`"find":"c","filter":{"n":{"$in":"LIST"}},"sort":{"n":-1},"limit":50`:                      "n",
		`"find":"c","filter":{"ten":{"$in":[1,2,3]},"n":{"$in":"LIST"}},"sort":{"n":1},"limit":50`: "ten_n",
	} {
		hinted := func(hint string) (rawbson.Doc, uint64) {
			return allocated(t, db, withList(awkward.Value(`{`+command+`,"hint":`+hint+`}`), list).Doc())
		}
		want, scanning := hinted(`{"$natural":1}`)
		for _, hint := range []string{`"` + hint + `"`, `{}`} {
			if got, size := hinted(hint); !bytes.Equal(got, want) || size > scanning+length*bytesPerValue {
				t.Errorf("%s, hint %s: got %.80s in %d bytes; a scan gives %.80s in %d",
					command, hint, got, size, want, scanning)
			}
		}
	}
}

func TestExplainShortensLongBounds(t *testing.T) {
	values := make([]rawbson.Value, 20_000)
	for i := range values {
		values[i] = rawbson.String(fmt.Sprintf("%0100d", i))
	}
	command := awkward.Value(`{"explain":{"find":"c","filter":{"s":{"$in":"LIST"}}}}`)
	explained, _ := allocated(t, filled(t), withList(command, rawbson.ArrayOf(values...)).Doc())
	listed := texts(explained, "queryPlanner.winningPlan.inputStage.indexBounds.s")
	last := len(listed) - 1
	if want := fmt.Sprintf("and %d more", len(values)-last); listed[last] != want {
		t.Errorf("the bounds end with %s, want %s", listed[last], want)
	}
}

// A write must not meet again a document that it has moved into a range that is still to be read.
func TestUpdateAlongAListChangesEachDocumentOnce(t *testing.T) {
	db := dozentest.New(t)
	run(t, db, `{"createIndexes":"c","indexes":[{"name":"n","key":{"n":1}}]}`)
	for n := range 8 { // They are large enough for the update to write some out before it ends.
		doc := bson.M{"n": n, "padding": make([]byte, 4<<20)}
		if _, err := db.Collection("c").InsertOne(t.Context(), doc); err != nil {
			t.Fatal(err)
		}
	}
	run(t, db, `{"update":"c","updates":[
		{"q":{"n":{"$in":[0,1,2,3,4,5,6,7,10,11,12,13,14,15]}},"u":{"$inc":{"n":10}},"multi":true}]}`)
	got := texts(run(t, db, `{"distinct":"c","key":"n"}`), "values")
	if fmt.Sprint(got) != "[10 11 12 13 14 15 16 17]" {
		t.Errorf("got %v", got)
	}
}

func TestHashedIndexServesRanges(t *testing.T) {
	db := filled(t)
	run(t, db, `{"createIndexes":"c","indexes":[{"name":"hashed","key":{"plain":"hashed"}}]}`)
	const want = "FETCH IXSCAN hashed 3 3 3"
	got := summary(run(t, db, `{"explain":{"find":"c","filter":{"plain":{"$lt":3}},"sort":{"plain":-1}}}`))
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestValuesDoNotDependOnThePlan(t *testing.T) {
	db := dozentest.New(t)
	run(t, db, `{"insert":"c","documents":[{"a":{"$symbol":"s"}},{}]}`)
	run(t, db, `{"createIndexes":"c","indexes":[{"name":"a","key":{"a":1}}]}`)
	for command, path := range map[string]string{
		`{"distinct":"c","key":"a"}`: "values",
		`{"aggregate":"c","pipeline":[{"$match":{"a":"s"}},{"$group":{"_id":"$a"}}],
			"cursor":{}}`: "cursor.firstBatch._id",
	} {
		var types []rawbson.Type
		query.Values(run(t, db, command), path, func(v rawbson.Value) { types = append(types, v.Type) })
		if len(types) != 1 || types[0] != rawbson.TypeSymbol {
			t.Errorf("%s gave %v, want one symbol", command, types)
		}
	}
}

func TestLeapsAndMergesGoOnAcrossBatches(t *testing.T) {
	c := filled(t).Collection("c")
	for _, filter := range []string{`{"ten":{"$in":[1,2,7]}}`, `{"ten":{"$gt":4},"n":{"$in":[5,16,17,500,998,999]}}`} {
		for _, sort := range []string{`{"n":1}`, `{"n":-1}`, `{"ten":1,"n":-1}`, `{"ten":-1,"n":1}`} {
			read := func(hint string) (docs []bson.Raw) {
				cursor, err := c.Find(t.Context(), bson.Raw(awkward.Doc(filter)),
					options.Find().SetSort(bson.Raw(awkward.Doc(sort))).SetHint(hint).SetBatchSize(2))
				if err == nil {
					err = cursor.All(t.Context(), &docs)
				}
				if err != nil {
					t.Fatal(err)
				}
				return docs
			}
			if got, want := read("ten_n"), read("_id_"); len(want) == 0 || !reflect.DeepEqual(got, want) {
				t.Errorf("%s sorted by %s: the index gives other documents (%d) than a scan (%d)", filter, sort,
					len(got), len(want))
			}
		}
	}
}
