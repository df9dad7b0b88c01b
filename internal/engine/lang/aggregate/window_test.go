package aggregate

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

// windowed returns a stage that sorts by _id, and computes v over a window of documents.
func windowed(operator, bounds string) string {
	return fmt.Sprintf(`{"$setWindowFields":{"sortBy":{"_id":1},"output":{"v":{%s,"window":{"documents":%s}}}}}`,
		operator, bounds)
}

func wantResults(t *testing.T, db Database, stages string, want ...string) {
	t.Helper()
	for i, text := range want {
		want[i] = awkward.Doc(text).String()
	}
	p, err := Compile(parse(stages), Options{Scope: expr.NewScope(nil)})
	if err != nil {
		t.Fatal(err)
	}
	out, err := p.Run(db, "c")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	err = rawbson.ForEach(out, func(doc rawbson.Doc) error {
		got = append(got, doc.String())
		return nil
	})
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("%s\ngot  %s, %v\nwant %s", stages, got, err, want)
	}
}

func TestSlidingWindowsAgreeWithGroups(t *testing.T) {
	const n, before, after = 200, 40, 25
	db := newFake(t, numbered(n, 37), nil)
	for operator := range strings.FieldsSeq(`"$sum":"$k" "$min":"$k" "$max":"$k" "$push":"$k" "$first":"$k"
		"$minN":{"input":"$k","n":5} "$maxN":{"input":"$k","n":5} "$lastN":{"input":"$k","n":5}
		"$bottomN":{"output":"$_id","sortBy":{"k":1,"_id":-1},"n":5}
		"$percentile":{"input":"$k","p":[0,0.4,1],"method":"approximate"}`) {
		got := mustRun(t, db, windowed(operator, fmt.Sprintf("[%d,%d]", -before, after))+`,{"$unset":"k"}`, Options{})
		for id := 0; id < n; id += 7 {
			const group = `{"$match":{"_id":{"$gte":%d,"$lte":%d}}},{"$group":{"_id":%d,"v":{%s}}}`
			want := mustRun(t, db, fmt.Sprintf(group, id-before, id+after, id, operator), Options{})
			if got[id] != want[0] {
				t.Fatalf("%s: got %s, want %s", operator, got[id], want[0])
			}
		}
	}
}

func TestPartitionsSpillButWindowsDoNot(t *testing.T) {
	db := newFake(t, numbered(5000, 3), nil)
	stage := `{"$setWindowFields":{"sortBy":{"_id":-1},"output":{"all":{"$sum":"$k"},"next":{"$linearFill":"$k"},` +
		`"near":{"$max":"$_id","window":{"documents":[-3,3]}}}}}`
	small := Options{memoryLimit: 50_000, AllowDiskUse: true, SpillDir: t.TempDir()}
	if !slices.Equal(mustRun(t, db, stage, small), mustRun(t, db, stage, Options{})) {
		t.Error("spilling changed the results")
	}
	if left, err := os.ReadDir(small.SpillDir); len(left) > 0 || err != nil {
		t.Errorf("left %v, %v", left, err)
	}
	for _, stage := range []string{
		windowed(`"$sum":"$k"`, `[0,"unbounded"]`),
		windowed(`"$minN":{"input":"$k","n":5000}`, `["unbounded","unbounded"]`),
		`{"$densify":{"field":"k","partitionByFields":["_id"],"range":{"step":1,"bounds":"full"}}}`,
	} {
		if _, err := results(db, parse(stage), small); !mongoerr.Is(err, mongoerr.ExceededMemoryLimit) {
			t.Errorf("%s: got %v", stage, err)
		}
	}
	small.AllowDiskUse = false
	_, err := results(db, parse(stage), small)
	if !mongoerr.Is(err, mongoerr.QueryExceededMemoryLimitNoDiskUseAllowed) {
		t.Errorf("without a disk: got %v", err)
	}
}

func TestWindowsAndDensifyAreInterrupted(t *testing.T) {
	for _, stage := range []string{
		windowed(`"$sum":"$k"`, `[-5,5]`),
		`{"$densify":{"field":"k","range":{"step":1,"bounds":[0,400000]}}}`,
	} {
		ctx, cancel := context.WithCancel(t.Context())
		var check interrupt.Checker
		check.Reset(ctx, time.Time{})
		p, err := Compile(parse(stage), Options{Scope: expr.NewScope(&check)})
		if err != nil {
			t.Fatal(err)
		}
		out, err := p.Run(newFake(t, numbered(2000, 3), nil), "c")
		if err != nil {
			t.Fatal(err)
		}
		err = rawbson.ForEach(out, func(rawbson.Doc) error {
			cancel()
			return nil
		})
		cancel()
		if !mongoerr.Is(err, mongoerr.Interrupted) || check.Held() != 0 {
			t.Errorf("%s: got %v, with %d bytes still held", stage, err, check.Held())
		}
	}
}

func docsOf(texts ...string) (docs []rawbson.Doc) {
	for _, text := range texts {
		docs = append(docs, awkward.Doc(text))
	}
	return docs
}

// The answer is that of mongod 7.0. That of 8.3 has {p: "b", x: 2} twice.
func TestDensifyRepeatsNoValue(t *testing.T) {
	db := newFake(t, docsOf(`{"p":"a","x":1}`, `{"p":"b","x":2}`, `{"p":"b","x":3}`), nil)
	wantResults(t, db, `{"$densify":{"field":"x","partitionByFields":["p"],"range":{"step":1,"bounds":"full"}}}`,
		`{"p":"a","x":1}`, `{"p":"b","x":1}`, `{"p":"b","x":2}`, `{"p":"b","x":3}`,
		`{"p":"a","x":2}`, `{"p":"a","x":3}`)
}

// The second window ends before the first does, and mongod finds it empty.
func TestWindowOfMonthsMayEndEarlier(t *testing.T) {
	db := newFake(t, docsOf(`{"t":{"$date":"2021-01-30T12:00:00Z"}}`, `{"t":{"$date":"2021-01-31T01:00:00Z"}}`,
		`{"t":{"$date":"2021-02-28T06:00:00Z"}}`), nil)
	wantResults(t, db, `{"$setWindowFields":{"sortBy":{"t":1},"output":{"v":{"$count":{},`+
		`"window":{"range":[0,1],"unit":"month"}}}}},{"$unset":"t"}`, `{"v":3}`, `{"v":1}`, `{"v":1}`)
}

func TestNaNLeavesNoTraceInAWindow(t *testing.T) {
	const nan = `{"k":{"$numberDouble":"NaN"}}`
	db := newFake(t, docsOf(`{"k":7}`, nan, `{"k":1}`, `{"k":3}`, nan), nil)
	wantResults(t, db, windowed(`"$stdDevPop":"$k"`, `[-1,0]`)+`,{"$unset":"k"}`,
		`{"v":0}`, `{"v":null}`, `{"v":null}`, `{"v":1.0}`, `{"v":null}`)
	wantResults(t, db, windowed(`"$median":{"input":"$k","method":"approximate"}`, `[-1,0]`)+`,{"$unset":"k"}`,
		`{"v":7.0}`, `{"v":7.0}`, `{"v":1.0}`, `{"v":1.0}`, `{"v":3.0}`)
}

func FuzzSeriesStages(f *testing.F) {
	for _, stage := range []string{
		windowed(`"$stdDevPop":"$k"`, `[-1,"current"]`), windowed(`"$integral":{"input":"$k"}`, `["unbounded",1]`),
		`{"$setWindowFields":{"partitionBy":"$k","sortBy":{"_id":1},"output":{"a.b":{"$rank":{}},` +
			`"c":{"$topN":{"output":"$k","n":2,"sortBy":{"k":1}},"window":{"range":[-2.5,1]}}}}}`,
		`{"$fill":{"sortBy":{"_id":1},"partitionByFields":["k"],"output":{"a":{"method":"linear"},"b":{"value":1}}}}`,
		`{"$densify":{"field":"_id","partitionByFields":["k"],"range":{"step":2,"bounds":[0,9]}}}`,
		`{"$bucketAuto":{"groupBy":{"$multiply":["$k",1.5]},"buckets":2,"granularity":"E12"}}`,
	} {
		f.Add([]byte(parse(stage + `,{"$limit":50}`)))
	}
	f.Fuzz(func(t *testing.T, pipeline []byte) {
		if rawbson.Validate(pipeline, 20) != nil {
			return
		}
		_, err := results(newFake(t, numbered(6, 3), nil), pipeline, Options{})
		if err != nil && mongoerr.From(err).Code == mongoerr.InternalError {
			t.Fatal(err)
		}
	})
}
