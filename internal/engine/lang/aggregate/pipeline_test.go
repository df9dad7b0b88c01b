package aggregate

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

// barrier changes nothing, but no stage is folded or fused across it.
const barrier = `{"$redact":"$$KEEP"}`

func TestLeadingStagesGoToTheScan(t *testing.T) {
	type shape struct {
		filter, sort bool
		skip, limit  int64
		rest         int
	}
	for stages, want := range map[string]shape{
		``:              {},
		`{"$match":{}}`: {},
		`{"$match":{"k":1}},{"$sort":{"k":1}},{"$match":{"_id":2}},{"$skip":1},{"$limit":5}`: {true, true, 1, 5, 0},
		`{"$limit":5},{"$skip":2},{"$limit":9},{"$match":{"k":1}}`:                           {false, false, 2, 3, 1},
		`{"$limit":2},{"$skip":2}`:                                         {false, false, 0, 2, 1},
		`{"$sort":{"k":1}},{"$sort":{"_id":1}}`:                            {false, true, 0, 0, 1},
		`{"$skip":9223372036854775807},{"$skip":1}`:                        {false, false, math.MaxInt64, 0, 1},
		`{"$set":{"k":1}},{"$match":{"k":1}}`:                              {rest: 2},
		`{"$set":{"k":1}},{"$match":{"k":1,"_id":2}}`:                      {filter: true, rest: 2},
		`{"$project":{"k":1}},{"$sort":{"k":1}},{"$match":{"$expr":"$k"}}`: {filter: true, rest: 2},
		`{"$unset":"k"},{"$skip":1},{"$limit":2}`:                          {skip: 1, limit: 2, rest: 1},
		`{"$set":{"a":1}},{"$match":{"$expr":{"$rand":{}}}}`:               {rest: 2},
	} {
		p, err := Compile(parse(stages), Options{Scope: expr.NewScope(nil)})
		if err != nil {
			t.Fatal(err)
		}
		got := (shape{p.scan.Filter != nil, p.scan.Sort != nil, p.scan.Skip, p.scan.Limit, len(p.Rest())})
		if got != want {
			t.Errorf("%s: got %+v, want %+v", stages, got, want)
		}
	}
}

func TestFoldingChangesNoResult(t *testing.T) {
	choices := []string{
		`{"$match":{"k":{"$gt":0}}}`, `{"$match":{"_id":{"$lt":15}}}`, `{"$sort":{"k":-1}}`, `{"$sort":{"_id":-1}}`,
		`{"$skip":3}`, `{"$limit":3}`, `{"$limit":11}`, `{"$set":{"k":"$_id"}}`, `{"$count":"k"}`,
		`{"$lookup":{"from":"f","localField":"k","foreignField":"k","as":"j"}}`,
		`{"$unwind":{"path":"$j","includeArrayIndex":"i","preserveNullAndEmptyArrays":true}}`, `{"$unwind":"$j"}`,
		`{"$project":{"k":1,"i":"$_id"}}`, `{"$unset":"k"}`,
		`{"$match":{"i":{"$ne":1},"$and":[{"j.k":{"$ne":2}},{"k":{"$ne":3}}]}}`,
		`{"$match":{"$expr":{"$gt":["$_id","$k"]},"i":{"$ne":0}}}`,
	}
	random := rand.New(rand.NewPCG(1, 1))
	db := newFake(t, numbered(20, 4), numbered(6, 3))
	for range 1000 {
		stages := make([]string, 1+random.IntN(5))
		for i := range stages {
			stages[i] = choices[random.IntN(len(choices))]
		}
		got := mustRun(t, db, strings.Join(stages, ","), Options{})
		want := mustRun(t, db, barrier+","+strings.Join(stages, ","+barrier+","), Options{})
		if !slices.Equal(got, want) {
			t.Fatalf("%s:\ngot  %s\nwant %s", stages, got, want)
		}
	}
}

func TestCountingReadsNoDocument(t *testing.T) {
	db := newFake(t, numbered(7, 1), nil)
	got := mustRun(t, db, `{"$match":{}},{"$group":{"_id":1,"n":{"$sum":1}}}`, Options{})
	want := bson.Raw(awkward.Doc(`{"_id":1,"n":7}`)).String()
	if !slices.Equal(got, []string{want}) || len(db.scans) > 0 {
		t.Errorf("got %s after %d scans", got, len(db.scans))
	}
}

func TestLookupGivesTheScanItsVariables(t *testing.T) {
	db := newFake(t, numbered(2, 2), numbered(4, 2))
	mustRun(t, db, `{"$lookup":{"from":"f","let":{"v":{"$add":["$k",1]}},"as":"j",`+
		`"pipeline":[{"$match":{"$expr":{"$eq":["$k","$$v"]}}}]}}`, Options{})
	last := db.scans[len(db.scans)-1]
	if last.Leading || !slices.ContainsFunc(last.Filter.Condition().Children, func(c query.Condition) bool {
		return c.Op == query.OpExprEq && c.Path == "k" && c.Value.Identical(rawbson.Int32(2))
	}) {
		t.Errorf("the last scan is %+v with %+v", last, last.Filter.Condition())
	}
}

func TestLookupRunsAnIndependentPipelineOnce(t *testing.T) {
	for stage, want := range map[string]int{`{"$limit":1}`: 1, `{"$sample":{"size":1}}`: 5} {
		db := newFake(t, numbered(5, 1), numbered(2, 1))
		mustRun(t, db, `{"$lookup":{"from":"f","as":"j","pipeline":[`+stage+`]}}`, Options{})
		if got := len(db.scans) - 1; got != want {
			t.Errorf("%s ran %d times, want %d", stage, got, want)
		}
	}
}

func TestHashedLookupAgreesWithQueries(t *testing.T) {
	var docs []rawbson.Doc
	for _, v := range awkward.Values() {
		docs = append(docs, rawbson.Field("k", v), rawbson.Field("k", rawbson.ArrayOf(v, rawbson.Int32(2), v)))
	}
	for _, foreign := range []string{"k", "k.a", "k.0"} {
		stage := `{"$lookup":{"from":"f","localField":"k","foreignField":"` + foreign + `","as":"j"}}`
		hashing, querying := newFake(t, docs, docs), newFake(t, docs, docs)
		got := mustRun(t, hashing, stage, Options{})
		want := mustRun(t, querying, strings.Replace(stage, `"as"`, `"pipeline":[{"$skip":0}],"as"`, 1), Options{})
		if !slices.Equal(got, want) {
			t.Errorf("hashing by %s changes the result", foreign)
		}
		if foreign != "k.0" && len(hashing.scans) > len(querying.scans)/2 {
			t.Errorf("%s: %d scans with hashing, and %d without", foreign, len(hashing.scans), len(querying.scans))
		}
	}
}

func TestSampleIsUniform(t *testing.T) {
	db := newFake(t, numbered(4, 4), nil)
	seen := map[string]int{}
	for range 1200 {
		seen[strings.Join(mustRun(t, db, `{"$sample":{"size":2}}`, Options{}), " ")]++
	}
	// Each of the 12 ordered pairs is expected 100 times, with a deviation under 10.
	counts := slices.Collect(maps.Values(seen))
	if len(counts) != 12 || slices.Min(counts) < 40 || slices.Max(counts) > 170 {
		t.Errorf("got %v", seen)
	}
}

func TestUnsupportedStagesAreRefusedByName(t *testing.T) {
	for stage, name := range map[string]string{
		`{"$search":{}}`:       "$search",
		`{"$changeStream":{}}`: "$changeStream",
	} {
		_, err := Compile(parse(stage), Options{Scope: expr.NewScope(nil)})
		if !mongoerr.Is(err, mongoerr.NotImplemented) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", stage, err)
		}
	}
}

// mongod notices these faults only once a document reaches them, or not at all.
func TestFaultsAreFoundBeforeReading(t *testing.T) {
	for stage, want := range map[string]mongoerr.Code{
		`{"$merge":{"into":"o","whenMatched":[{"$limit":1}]}}`: mongoerr.InvalidOptions,
		`{"$group":{"_id":1,"":{"$sum":1}}}`:                   mongoerr.PathFieldEmpty,
		`{"$group":{"_id":1,"a":{"$sum":1},"a":{"$sum":2}}}`:   mongoerr.RepeatedFieldName,
	} {
		if _, err := Compile(parse(stage), Options{Scope: expr.NewScope(nil)}); !mongoerr.Is(err, want) {
			t.Errorf("%s: got %v, want code %d", stage, err, want)
		}
	}
}

func TestUnusedFieldsAreStillComputed(t *testing.T) {
	const stages = `{"$set":{"x":{"$divide":[1,"$k"]}}},{"$count":"n"}`
	_, err := results(newFake(t, numbered(1, 1), nil), parse(stages), Options{})
	if err == nil || !strings.Contains(err.Error(), "zero") {
		t.Errorf("got %v, want a division by zero", err)
	}
}

// mongod moves the $expr ahead of its guard, and divides by zero.
func TestExprStaysBehindItsGuard(t *testing.T) {
	const divides = `"$expr":{"$divide":[1,"$k"]}`
	for _, stages := range []string{
		`{"$set":{"ok":{"$gt":["$k",0]}}},{"$match":{"ok":true}},{"$match":{` + divides + `}}`,
		`{"$set":{"ok":{"$gt":["$k",0]}}},{"$match":{` + divides + `,"ok":true}}`,
		`{"$set":{"a":{"$range":[0,"$k"]}}},{"$unwind":"$a"},{"$match":{` + divides + `}}`,
		`{"$match":{"$or":[{` + divides + `},{"k":7}],"k":1}}`,
	} {
		if got := mustRun(t, newFake(t, numbered(2, 2), nil), stages, Options{}); len(got) != 1 {
			t.Errorf("%s: got %s, want one document", stages, got)
		}
	}
}

// mongod remembers where a removed field stood, and puts it back there.
func TestFieldThatWasRemovedReturnsAtTheEnd(t *testing.T) {
	got := mustRun(t, newFake(t, numbered(1, 1), nil), `{"$set":{"_id":"$$REMOVE"}},{"$set":{"_id":1}}`, Options{})
	if want := bson.Raw(awkward.Doc(`{"k":0,"_id":1}`)).String(); !slices.Equal(got, []string{want}) {
		t.Errorf("got %s, want %s", got, want)
	}
}

// For the second document mongod finds only the one that has the array as an element.
func TestGraphLookupAnswersEachDocumentAlike(t *testing.T) {
	docs := []rawbson.Doc{awkward.Doc(`{"_id":1,"k":[1,2]}`), awkward.Doc(`{"_id":2,"k":[[1,2]]}`)}
	got := mustRun(t, newFake(t, docs, docs),
		`{"$graphLookup":{"from":"f","startWith":[[1,2]],"connectFromField":"x","connectToField":"k","as":"j"}},`+
			`{"$replaceWith":{"ids":"$j._id"}}`, Options{})
	if want := bson.Raw(awkward.Doc(`{"ids":[1,2]}`)).String(); !slices.Equal(got, []string{want, want}) {
		t.Errorf("got %s, want %s twice", got, want)
	}
}

func FuzzPipeline(f *testing.F) {
	for _, stages := range []string{
		`{"$match":{"k":1}},{"$sort":{"k":-1}},{"$skip":1},{"$limit":2},{"$sample":{"size":2}},{"$count":"n"}`,
		`{"$unwind":{"path":"$a","includeArrayIndex":"i.j","preserveNullAndEmptyArrays":true}},{"$sortByCount":"$a"}`,
		`{"$group":{"_id":{"a":"$a","k":"$k"},"all":{"$push":"$$ROOT"}}},{"$project":{"all.a":1,"n":"$_id"}}`,
		`{"$bucket":{"groupBy":"$k","boundaries":[0,2],"default":9,"output":{"n":{"$sum":1}}}}`,
		`{"$facet":{"a":[{"$bucketAuto":{"groupBy":"$k","buckets":2}}],"b":[{"$redact":"$$DESCEND"}]}}`,
		`{"$lookup":{"from":"f","localField":"a","foreignField":"k","let":{"v":"$k"},` +
			`"pipeline":[{"$set":{"v":"$$v"}}],"as":"j"}},{"$unwind":"$j"}`,
		`{"$graphLookup":{"from":"f","startWith":"$k","connectFromField":"a","connectToField":"k","as":"j",` +
			`"depthField":"d","maxDepth":2}}`,
		`{"$unionWith":{"pipeline":[{"$documents":[{"a":1}]}]}},{"$out":{"db":"d","coll":"o"}}`,
		`{"$collStats":{}},{"$merge":{"into":{"coll":"o"},"on":["k"],"let":{"v":1},"whenMatched":[{"$unset":"a"}],` +
			`"whenNotMatched":"fail"}}`,
	} {
		f.Add([]byte(parse(stages)))
	}
	docs := append(numbered(4, 2), awkward.Doc(`{"_id":"x","a":[1,{"b":[]},[2]],"k":{"a":null}}`))
	f.Fuzz(func(t *testing.T, pipeline []byte) {
		if rawbson.Validate(pipeline, rawbson.MaxDepth) != nil {
			return
		}
		var check interrupt.Checker
		check.Reset(t.Context(), time.Now().Add(time.Second))
		_, err := results(newFake(t, docs, docs), pipeline, Options{Scope: expr.NewScope(&check), memoryLimit: 1 << 20})
		if err != nil && mongoerr.From(err).Code == mongoerr.InternalError {
			t.Errorf("%s: %v", rawbson.Doc(pipeline), err)
		}
	})
}
