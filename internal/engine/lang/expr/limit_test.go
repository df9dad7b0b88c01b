package expr

import (
	"context"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
)

// megabyte is a document whose field s has that many bytes.
func megabyte() rawbson.Doc { return rawbson.Field("s", rawbson.String(strings.Repeat("x", 1<<20))) }

func TestLargeValuesAreRefusedBeforeTheyAreAllocated(t *testing.T) {
	root := megabyte()
	for _, spec := range []string{
		`{"$range":[0,2147483647]}`,
		`{"$range":[2147483647,-2147483648,-3]}`,
		`{"$replaceAll":{"input":"$s","find":"x","replacement":"$s"}}`,
		`{"$concat":[` + strings.Repeat(`"$s",`, 70) + `""]}`,
		`[` + strings.Repeat(`"$s",`, 70) + `""]`,
		`{"$setUnion":[` + strings.Repeat(`"$s",`, 200) + `""]}`,
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := evaluate(NewScope(nil), spec, root)
		runtime.ReadMemStats(&after)
		allocated := after.TotalAlloc - before.TotalAlloc
		if !mongoerr.Is(err, mongoerr.ExceededMemoryLimit) || allocated > 1<<20 {
			t.Errorf("%.60s: got %v after allocating %d bytes", spec, err, allocated)
		}
	}
}

func TestGrowthIsBounded(t *testing.T) {
	// Each level holds 50 MB while it evaluates the next.
	nested := `1`
	for range 3 {
		nested = `{"$size":[[` + strings.Repeat(`"$s",`, 50) + nested + `]]}`
	}
	root := megabyte()
	repeat := func(start, step string) string {
		return `{"$reduce":{"input":{"$range":[0,999]},"initialValue":` + start + `,"in":` + step + `}}`
	}
	for spec, code := range map[string]mongoerr.Code{
		repeat(`"$s"`, `{"$concat":["$$value","$$value"]}`): mongoerr.ExceededMemoryLimit,
		`{"$map":{"input":{"$range":[0,9999]},"in":"$s"}}`:  mongoerr.ExceededMemoryLimit,
		nested:                     mongoerr.ExceededMemoryLimit,
		repeat(`1`, `["$$value"]`): mongoerr.Overflow,
		repeat(`1`, `{"$setField":{"field":"a","input":{},"value":"$$value"}}`): mongoerr.Overflow,
	} {
		if _, err := evaluate(NewScope(nil), spec, root); !mongoerr.Is(err, code) {
			t.Errorf("%.90s: got %v, want %s", spec, err, code)
		}
	}
}

func TestMemoryIsReleasedAfterEachStep(t *testing.T) {
	const spec = `{"$sum":{"$map":{"input":{"$range":[0,1000]},"in":{"$let":{"vars":{"s":"$s"},` +
		`"in":{"$strLenBytes":"$$s"}}}}}}`
	if got, err := evaluate(NewScope(nil), spec, megabyte()); err != nil || !got.Identical(rawbson.Int32(1000<<20)) {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestLongWorkIsInterrupted(t *testing.T) {
	// Without interruption each of these takes hours.
	loop := func(body string) string {
		return `{"$reduce":{"input":{"$range":[0,20000]},"initialValue":0,"in":` + body + `}}`
	}
	root := megabyte()
	for _, spec := range []string{
		loop(loop(loop(`1`))),
		loop(loop(`{"$strLenCP":"$s"}`)),
		loop(loop(`{"$regexMatch":{"input":"$s","regex":"x+y"}}`)),
	} {
		var check interrupt.Checker
		check.Reset(context.Background(), time.Now().Add(20*time.Millisecond))
		if _, err := evaluate(NewScope(&check), spec, root); !mongoerr.Is(err, mongoerr.MaxTimeMSExpired) {
			t.Errorf("%s: got %v", spec, err)
		}
	}
}
