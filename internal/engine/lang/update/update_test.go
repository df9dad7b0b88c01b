package update

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

// What updates do is recorded from mongod in internal/testkit/conformance. These tests
// cover limits, the clock, and the places where dozen differs on purpose.

func compile(t testing.TB, spec string) *Update {
	t.Helper()
	u, err := Compile(awkward.Value(spec), nil, nil, new(Clock))
	if err != nil {
		t.Fatalf("compile %.100s: %v", spec, err)
	}
	return u
}

// fields returns {"<format of 0>, <format of 1>, ...} for n fields.
func fields(format string, n int) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func TestGrowthIsRefusedBeforeItIsAllocated(t *testing.T) {
	megabyte, deep := `"`+strings.Repeat("x", 1<<20)+`"`, strings.Repeat("a.", 178)
	manyDocs := `{"_id":1,"a":[` + strings.Repeat(`{},`, 5000) + `{}]}`
	for name, c := range map[string]struct {
		doc, spec string
		want      mongoerr.Code
	}{
		"a far index": {`{"_id":1,"a":[]}`, `{"$set":{"a.2000000000":1}}`, mongoerr.CannotBackfillArray},
		"many gaps": {fields(`"a%d":[]`, 200), `{"$set":` + fields(`"a%d.1400000":1`, 200) + `}`,
			mongoerr.BSONObjectTooLarge},
		"set in every item": {manyDocs, `{"$set":{"a.$[].b":` + megabyte + `}}`, mongoerr.BSONObjectTooLarge},
		"push to every one": {manyDocs, `{"$push":{"a.$[].b":` + megabyte + `}}`, mongoerr.BSONObjectTooLarge},
		"a long new name":   {manyDocs, `{"$set":{"a.$[].` + megabyte[1:] + `:1}}`, mongoerr.BSONObjectTooLarge},
		"a deep path":       {`{"_id":1}`, `{"$set":{"` + deep + `a.a.a":1}}`, mongoerr.Overflow},
		"a deep value":      {`{"_id":1}`, `{"$push":{"` + deep + `a":[[1]]}}`, mongoerr.Overflow},
		"a deep rename":     {`{"_id":1,"b":[[1]]}`, `{"$rename":{"b":"` + deep + `a"}}`, mongoerr.Overflow},
	} {
		u, doc := compile(t, c.spec), awkward.Doc(c.doc)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := u.Apply(doc, -1)
		runtime.ReadMemStats(&after)
		allocated := after.TotalAlloc - before.TotalAlloc
		if !mongoerr.Is(err, c.want) || allocated > 8*rawbson.MaxSize {
			t.Errorf("%s: got %.100v after allocating %d bytes, want %v", name, err, allocated, c.want)
		}
	}
}

func TestLongUpdateIsInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var check interrupt.Checker
	check.Reset(ctx, time.Time{})
	for _, spec := range []string{
		`{"$inc":{"a.$[]":1}}`, `{"$pull":{"a":{"$gt":1}}}`, `{"$push":{"a":{"$each":[],"$sort":1}}}`,
	} {
		u, err := Compile(awkward.Value(spec), nil, expr.NewScope(&check), nil)
		if err == nil {
			_, err = u.Apply(awkward.Doc(`{"_id":1,"a":[`+strings.Repeat(`1,`, 1000)+`1]}`), -1)
		}
		if !mongoerr.Is(err, mongoerr.Interrupted) {
			t.Errorf("%s: got %v, want an interruption", spec, err)
		}
	}
}

func TestManyFields(t *testing.T) {
	const n = 5 * fewChildren
	got, err := compile(t, `{"$inc":`+fields(`"%d":1`, n)+`}`).Apply(awkward.Doc(fields(`"%d":0`, n/2)), -1)
	if want := awkward.Doc(fields(`"%d":1`, n)); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestCurrentDate(t *testing.T) {
	u := compile(t,
		`{"$currentDate":{"a":true,"b":{"$type":"date"},"c":{"$type":"timestamp"},"d":{"$type":"timestamp"}}}`)
	start := time.Now()
	doc, err := u.Apply(awkward.Doc(`{"_id":1,"a":"old"}`), -1)
	if err != nil {
		t.Fatal(err)
	}
	end := time.Now()
	for _, name := range []string{"a", "b"} {
		v := doc.Get(name)
		if v.Type != rawbson.TypeDate || v.Int64() < start.UnixMilli() || v.Int64() > end.UnixMilli() {
			t.Errorf("%s is %s, want a date near %d", name, v, start.UnixMilli())
		}
	}
	c, d := doc.Get("c"), doc.Get("d")
	seconds, _ := c.Timestamp()
	if int64(seconds) < start.Unix() || int64(seconds) > end.Unix() || sortkey.Compare(c, d) >= 0 {
		t.Errorf("got %s and %s, want ascending timestamps near %d", c, d, start.Unix())
	}
}

func TestTwoSpellingsOfAnIndexConflict(t *testing.T) {
	_, err := compile(t, `{"$set":{"a.01":5,"a.1":6}}`).Apply(awkward.Doc(`{"_id":1,"a":[1,2]}`), -1)
	if !mongoerr.Is(err, mongoerr.ConflictingUpdateOperators) {
		t.Errorf("got %v, want a conflict", err)
	}
}

func upsert(u *Update, filter rawbson.Doc) (rawbson.Doc, error) {
	f, err := query.CompileFilter(filter, nil)
	if err != nil {
		return nil, err
	}
	return u.Upsert(f)
}

func TestUpsertTakesEveryEqualityInOrderOfName(t *testing.T) {
	for filter, want := range map[string]string{
		`{"c":1,"b.y":2,"_id":3,"b.x":4}`: `{"_id":3,"b":{"x":4,"y":2},"c":1,"a":0}`,
		`{"_id":1,"c":2,"d":{"$in":[]}}`:  `{"_id":1,"c":2,"a":0}`,
	} {
		got, err := upsert(compile(t, `{"$set":{"a":0}}`), awkward.Doc(filter))
		if err != nil || !bytes.Equal(got, awkward.Doc(want)) {
			t.Errorf("%s: got %s, %v; want %s", filter, got, err, want)
		}
	}
}

func TestUpsertRefusesAnIDThatAnInsertWould(t *testing.T) {
	_, err := upsert(compile(t, `{"$set":{"_id":{"x":1,"$ref":"c","$id":1}}}`), nil)
	if !mongoerr.Is(err, mongoerr.DollarPrefixedFieldName) {
		t.Errorf("got %v, want DollarPrefixedFieldName", err)
	}
}

const everyday = `{"_id":7,"name":"Ada Lovelace","email":"ada@example.com","age":36,"tags":["a","b","c"],
	"address":{"city":"London","zip":"N1"},"items":[{"sku":"x","n":1},{"sku":"y","n":2}]}`

var everydayUpdates = []string{
	`{"$set":{"email":"ada@example.org"}}`, `{"$inc":{"age":1,"items.$.n":2}}`, `{"$push":{"tags":"d"}}`,
	`{"$pull":{"items":{"n":{"$gt":1}}}}`, `{"$unset":{"address.zip":1}}`, `{"name":"Ada"}`,
}

func TestAllocations(t *testing.T) {
	doc, spec, scope := awkward.Doc(everyday), awkward.Value(everydayUpdates[0]), expr.NewScope(nil)
	var u *Update
	if n := testing.AllocsPerRun(10, func() { u, _ = Compile(spec, nil, scope, nil) }); n > 2 {
		t.Errorf("compiling %s allocates %v times", spec, n)
	}
	if n := testing.AllocsPerRun(10, func() { _, _ = u.Apply(doc, -1) }); n > 0 {
		t.Errorf("applying %s again allocates %v times", spec, n)
	}
}

func BenchmarkCompileAndApply(b *testing.B) {
	doc, scope := awkward.Doc(everyday), expr.NewScope(nil)
	for _, text := range everydayUpdates {
		spec := awkward.Value(text)
		b.Run(string(spec.Doc().First().Name), func(b *testing.B) {
			for b.Loop() {
				u, err := Compile(spec, nil, scope, nil)
				if err == nil {
					_, err = u.Apply(doc, 1)
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// FuzzUpdate checks that whatever an update returns may be stored under the same
// id. The document serves as an upsert's filter too.
func FuzzUpdate(f *testing.F) {
	none, doc := []byte(rawbson.Empty()), []byte(awkward.Doc(everyday))
	for _, spec := range append([]string{
		`{"$rename":{"address.city":"a.b"},"$bit":{"age":{"xor":3}},"$min":{"tags.05":1},"$pop":{"items":-1}}`,
		`{"$push":{"items":{"$each":[{}],"$sort":{"n":-1},"$slice":-2,"$position":1}},` +
			`"$addToSet":{"tags":{"$each":[1]}}}`,
		`{"$mul":{"_id.a":2.5},"$pullAll":{"tags":["a"]},"$setOnInsert":{"a":1},"$currentDate":{"b":true}}`,
	}, everydayUpdates...) {
		f.Add(false, []byte(awkward.Doc(spec)), none, doc)
	}
	f.Add(false, []byte(awkward.Doc(`{"$max":{"items.$[i].n":5,"items.$[].m":1}}`)), awkward.Value(`[{"i.n":1}]`).Data,
		doc)
	f.Add(true, awkward.Value(`[{"$set":{"a":"$age"}},{"$unset":"_id"}]`).Data, none, doc)
	f.Fuzz(func(t *testing.T, pipeline bool, spec, arrayFilters, doc []byte) {
		for _, input := range [][]byte{spec, arrayFilters, doc} {
			if rawbson.Validate(input, rawbson.MaxDepth/2) != nil {
				return
			}
		}
		v := rawbson.Document(spec)
		if pipeline {
			v.Type = rawbson.TypeArray
		}
		u, err := Compile(v, arrayFilters, nil, new(Clock))
		if err != nil {
			return
		}
		if inserted, err := upsert(u, doc); err == nil {
			checkStorable(t, inserted, inserted.Get(idrule.Field))
		}
		if stored, err := idrule.Normalize(doc); err == nil {
			if updated, err := u.Apply(stored, 1); err == nil {
				checkStorable(t, updated, stored.Get(idrule.Field))
				checkDelta(t, u, stored, updated)
			}
		}
	})
}

func checkDelta(t *testing.T, u *Update, old, doc rawbson.Doc) {
	t.Helper()
	delta := u.Delta(old, doc)
	if delta == nil {
		return
	}
	if delta.IsEmpty() && !bytes.Equal(old, doc) {
		t.Errorf("%s became %s, with an empty delta", old, doc)
	}
	if err := rawbson.Validate(Describe(delta, true), 2*rawbson.MaxDepth); err != nil {
		t.Error(err)
	}
}

func checkStorable(t *testing.T, doc rawbson.Doc, id rawbson.Value) {
	t.Helper()
	if err := rawbson.Validate(doc, rawbson.MaxDepth); err != nil {
		t.Fatal(err)
	}
	normal, err := idrule.Normalize(doc)
	if err != nil || !bytes.Equal(normal, doc) || !sortkey.Equal(doc.Get(idrule.Field), id) {
		t.Errorf("%s cannot be stored under the id %s: %v", doc, id, err)
	}
}
