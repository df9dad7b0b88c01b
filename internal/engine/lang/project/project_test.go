package project

import (
	"bytes"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

// The recorded cases in internal/testkit/conformance hold what mongod does with each
// kind of projection. These tests cover what those cannot reach.

func TestWideProjection(t *testing.T) {
	var doc, spec, want rawbson.Builder
	for i := range 10 * fewChildren {
		name := strconv.Itoa(i)
		doc.Int(name, int64(i))
		if i%2 == 0 {
			spec.Bool(name, true)
			want.Int(name, int64(i))
		}
	}
	projection, err := CompileFind(spec.Doc(), nil, expr.NewScope(nil))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := projection.Apply(doc.Doc()); err != nil || !bytes.Equal(got, want.Doc()) {
		t.Errorf("got %s, error %v", got, err)
	}
	if n := testing.AllocsPerRun(10, func() { _, err = projection.Apply(doc.Doc()) }); n > 0 || err != nil {
		t.Errorf("%v allocations for a document, error %v", n, err)
	}
}

func TestTransformWorksAfterAnError(t *testing.T) {
	set, err := CompileStage("$set", awkward.Value(`{"a":1,"b.c":{"$size":"$s"}}`), expr.NewScope(nil))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := set.Apply(awkward.Doc(`{"a":0,"b":[{}]}`)); err == nil {
		t.Fatalf("got %s, want an error from $size", got)
	}
	got, err := set.Apply(awkward.Doc(`{"s":[]}`))
	if err != nil || !bytes.Equal(got, awkward.Doc(`{"s":[],"a":1,"b":{"c":0}}`)) {
		t.Errorf("got %s, error %v", got, err)
	}
}

func TestSettingThroughAnArrayIsBounded(t *testing.T) {
	var doc rawbson.Builder
	doc.String("s", strings.Repeat("x", 1<<20))
	doc.Value("a", rawbson.ArrayOf(make([]rawbson.Value, 10_000)...))
	set, err := CompileStage("$set", awkward.Value(`{"a.copy":"$s"}`), expr.NewScope(nil))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := set.Apply(doc.Doc()); !mongoerr.Is(err, mongoerr.ExceededMemoryLimit) {
		t.Errorf("got error %v", err)
	}
}

func FuzzProjection(f *testing.F) {
	doc := awkward.Doc(`{"_id":1,"a":[1,{"b":[2,3]},[{"b":4}]],"c":{"d":[5,6]}}`)
	for _, spec := range []string{
		`{"a.b":1,"_id":0}`, `{"c":{"d":0}}`, `{"a.b":{"$slice":[-1,1]}}`, `{"a":{"$elemMatch":{"b":2}}}`, `{"a.$":1}`,
		`{"a.n":"$c.d","e":{"$literal":1}}`, `{"newRoot":"$c"}`, `{"v":["a.b","c"]}`,
	} {
		f.Add([]byte(awkward.Doc(spec)), []byte(doc))
	}
	filter, err := query.CompileFilter(awkward.Doc(`{"a.b":3}`), nil)
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, spec, doc []byte) {
		if rawbson.Validate(spec, rawbson.MaxDepth) != nil || rawbson.Validate(doc, rawbson.MaxDepth) != nil {
			return
		}
		var check interrupt.Checker
		check.Reset(t.Context(), time.Now().Add(time.Second))
		scope := expr.NewScope(&check)
		try := func(transform Transform, err error) {
			var out rawbson.Doc
			if err == nil {
				out, err = transform.Apply(doc)
			}
			if err == nil {
				err = rawbson.Validate(out, expr.MaxDepth)
			}
			if err != nil && mongoerr.From(err).Code == mongoerr.InternalError {
				t.Errorf("%s on %s: %v", rawbson.Doc(spec), rawbson.Doc(doc), err)
			}
		}
		try(CompileFind(spec, filter, scope))
		for _, name := range []string{"$project", "$set", "$unset", "$replaceRoot", "$replaceWith"} {
			try(CompileStage(name, rawbson.Document(spec), scope))
			try(CompileStage(name, rawbson.Doc(spec).First().Value, scope))
		}
	})
}
