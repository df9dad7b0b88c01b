package aggregate

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/lang/expr"
)

const (
	byKey       = `{"$group":{"_id":"$k","ids":{"$push":"$_id"},"first":{"$first":"$_id"},"mean":{"$avg":"$_id"}}}`
	smallMemory = 8 << 10
)

func TestSpillingChangesNoResult(t *testing.T) {
	for _, keys := range []int{3, 700} {
		db := newFake(t, numbered(3000, keys), nil)
		for _, stages := range []string{
			barrier + `,{"$sort":{"k":-1}}`,
			byKey + `,{"$sort":{"_id":1}}`,
			`{"$bucketAuto":{"groupBy":"$k","buckets":7,"output":{"ids":{"$push":"$_id"}}}}`,
		} {
			want := mustRun(t, db, stages, Options{})
			got := mustRun(t, db, stages, Options{memoryLimit: smallMemory, AllowDiskUse: true, SpillDir: t.TempDir()})
			if !slices.Equal(got, want) {
				t.Errorf("%s on %d keys: spilling changes the result", stages, keys)
			}
			_, err := results(db, parse(stages), Options{memoryLimit: smallMemory})
			if !mongoerr.Is(err, mongoerr.QueryExceededMemoryLimitNoDiskUseAllowed) {
				t.Errorf("%s on %d keys without disk: got %v", stages, keys, err)
			}
		}
	}
}

func TestStagesThatNeedLittleMemory(t *testing.T) {
	db := newFake(t, numbered(3000, 1), numbered(3000, 1))
	for stages, want := range map[string]int{
		barrier + `,{"$sort":{"_id":-1}},{"$unset":"k"},{"$skip":2},{"$limit":3}`: 3,
		`{"$sample":{"size":5}}`: 5,
		`{"$limit":2},{"$lookup":{"from":"f","localField":"k","foreignField":"k","as":"j"}},{"$unwind":"$j"}`: 6000,
		`{"$facet":{"a":[{"$count":"n"}],"b":[{"$limit":1}],"c":[{"$sortByCount":"$k"}]}}`:                    1,
		`{"$lookup":{"from":"f","localField":"_id","foreignField":"_id","as":"j"}},{"$limit":200}`:            200,
	} {
		if got := mustRun(t, db, stages, Options{memoryLimit: smallMemory}); len(got) != want {
			t.Errorf("%s: got %d documents, want %d", stages, len(got), want)
		}
	}
}

func repeated(stage string, n int) string { return strings.Repeat(stage+",", n-1) + stage }

func TestLimits(t *testing.T) {
	db := newFake(t, numbered(3000, 1), numbered(3000, 1))
	nest := func(n int) string {
		return strings.Repeat(`{"$unionWith":{"coll":"none","pipeline":[`, n) + strings.Repeat(`]}}`, n)
	}
	const graph = `{"$graphLookup":{"from":"f","startWith":0,"connectFromField":"k","connectToField":"k","as":"j"}}`
	const quadruple = `{"$set":{"a":"$$ROOT","b":"$$ROOT","c":"$$ROOT","d":"$$ROOT"}}`
	for stages, want := range map[string]mongoerr.Code{
		`{"$facet":{"a":[{"$sortByCount":"$k"}],"b":[]}}`: mongoerr.ExceededMemoryLimit,
		`{"$lookup":{"from":"f","pipeline":[],"as":"j"}}`: mongoerr.LookupTooLarge,
		graph:                                mongoerr.GraphLookupTooLarge,
		repeated(`{"$skip":0}`, maxStages+1): mongoerr.PipelineTooLong,
		nest(maxNesting + 1):                 mongoerr.MaxSubPipelineDepthExceeded,
		`{"$limit":1},` + repeated(`{"$group":{"_id":"$$ROOT"}}`, 201): mongoerr.Overflow,
		`{"$limit":1},` + repeated(`{"$set":{"a":"$$ROOT"}}`, 201):     mongoerr.Overflow,
		`{"$limit":1},` + repeated(quadruple, 20):                      mongoerr.ExceededMemoryLimit,
	} {
		_, err := results(db, parse(stages), Options{memoryLimit: smallMemory, AllowDiskUse: true})
		if !mongoerr.Is(err, want) {
			t.Errorf("%.100s: got %v, want code %d", stages, err, want)
		}
	}
	mustRun(t, db, nest(maxNesting)+","+repeated(`{"$skip":1}`, maxStages-1), Options{})
}

func TestStagesShareABoundOnTheirDocuments(t *testing.T) {
	db := newFake(t, []rawbson.Doc{rawbson.Field("s", rawbson.Binary(0, make([]byte, 8<<20)))}, nil)
	_, err := results(db, parse(repeated(barrier, maxHeld/(8<<20))), Options{})
	if !mongoerr.Is(err, mongoerr.ExceededMemoryLimit) {
		t.Errorf("got %v", err)
	}
}

func TestWideFacetSharesItsMemory(t *testing.T) {
	db := newFake(t, numbered(120, 1), nil)
	facet := func(width int) string {
		var pipelines []string
		for i := range width {
			pipelines = append(pipelines, fmt.Sprintf(`"p%d":[{"$sort":{"k":1}},{"$count":"n"}]`, i))
		}
		return `{"$facet":{` + strings.Join(pipelines, ",") + `}}`
	}
	mustRun(t, db, facet(4), Options{memoryLimit: smallMemory})
	_, err := results(db, parse(facet(12)), Options{memoryLimit: smallMemory})
	if !mongoerr.Is(err, mongoerr.QueryExceededMemoryLimitNoDiskUseAllowed) {
		t.Errorf("got %v", err)
	}
}

func TestStagesCanBeInterrupted(t *testing.T) {
	db := newFake(t, numbered(5000, 5000), nil)
	long := `{"$limit":1},{"$set":{"a":[` + repeated("1", 5000) + `]}}`
	for _, stages := range []string{
		barrier, `{"$unset":"k"}`, byKey, `{"$sample":{"size":1}}`, `{"$bucketAuto":{"groupBy":"$k","buckets":2}}`,
		long + `,{"$unwind":"$a"}`, `{"$lookup":{"from":"f","localField":"k","foreignField":"k","as":"j"}}`,
		`{"$facet":{"a":[{"$count":"n"}],"b":[{"$sort":{"k":1}}]}}`,
	} {
		var check interrupt.Checker
		p, err := Compile(parse(stages), Options{Scope: expr.NewScope(&check)})
		if err != nil {
			t.Fatal(err)
		}
		check.Reset(t.Context(), time.Unix(1, 0))
		out, err := p.Run(db, "c")
		if err == nil {
			err = rawbson.ForEach(out, func(rawbson.Doc) error { return nil })
		}
		if !mongoerr.Is(err, mongoerr.MaxTimeMSExpired) {
			t.Errorf("%.100s: got %v", stages, err)
		}
	}
}

const sumByKey = `{"$group":{"_id":"$k","n":{"$sum":1},"total":{"$sum":"$_id"}}}`

func TestGroupAllocatesNothingPerDocument(t *testing.T) {
	db := newFake(t, numbered(20_000, 4), nil)
	if n := testing.AllocsPerRun(1, func() { mustRun(t, db, sumByKey, Options{}) }); n > 1000 {
		t.Errorf("%v allocations for 20,000 documents", n)
	}
}

func BenchmarkStages(b *testing.B) {
	const n = 100_000
	db := newFake(b, numbered(n, 100), numbered(100, 100))
	for _, c := range []struct{ name, stages string }{
		{"group", sumByKey},
		{"project", `{"$project":{"_id":0,"k":1,"j":"$_id"}}`},
		{"sort", `{"$unset":"j"},{"$sort":{"k":1}}`},
		{"lookup", `{"$lookup":{"from":"f","localField":"k","foreignField":"_id","as":"j"}}`},
		{"facet", `{"$facet":{"a":[{"$count":"n"}],"b":[` + sumByKey + `]}}`},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				mustRun(b, db, c.stages+`,{"$count":"n"}`, Options{})
			}
			b.ReportMetric(n*float64(b.N)/b.Elapsed().Seconds(), "docs/s")
		})
	}
}
