package query

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

// What filters match and how documents sort is recorded from mongod in
// internal/testkit/conformance. These tests cover what a client cannot see.

func mustCompile(t testing.TB, spec string) *Filter {
	t.Helper()
	f, err := CompileFilter(awkward.Doc(spec), nil)
	if err != nil {
		t.Fatalf("compile %s: %v", spec, err)
	}
	return f
}

func describe(c Condition) string {
	text := [...]string{"other", "and", "or", "none", "eq", "gt", "gte", "lt", "lte", "in", "regex", "exists", "type",
		"elemMatch", "text", "geo", "near", "exprEq"}[c.Op]
	if c.Op == OpOther {
		return text
	}
	var parts []string
	if c.Path != "" {
		parts = append(parts, c.Path)
	}
	if !c.Value.Missing() {
		parts = append(parts, c.Value.String())
	}
	for _, child := range c.Children {
		parts = append(parts, describe(child))
	}
	return text + "(" + strings.Join(parts, " ") + ")"
}

func TestCondition(t *testing.T) {
	for spec, want := range map[string]string{
		`{}`:                     `and()`,
		`{"a":1,"$comment":"x"}`: `eq(a 1)`,
		`{"a":{"$gt":1,"$lte":2},"$and":[{"b":{"$all":[3,4]}}]}`:           `and(gt(a 1) lte(a 2) eq(b 3) eq(b 4))`,
		`{"$or":[{"a":1},{"$or":[{"b":{"$exists":1}},{"c":1}]}]}`:          `or(eq(a 1) exists(b) eq(c 1))`,
		`{"$or":[{"a":1},{"a":2}]}`:                                        `in(a [ 1, 2 ])`,
		`{"a":{"$ne":1,"$exists":false}}`:                                  `and(none(eq(a 1)) none(exists(a)))`,
		`{"a":{"$type":"int"}}`:                                            `type(a "int")`,
		`{"a":{"$regex":"^x","$options":"s"}}`:                             `regex(a /^x/s)`,
		`{"a":{"$elemMatch":{"$gte":1,"$lt":2}}}`:                          `elemMatch(a gte(1) lt(2))`,
		`{"a":{"$elemMatch":{"b.c":1}}}`:                                   `elemMatch(a eq(b.c 1))`,
		`{"a":{"$elemMatch":{"":1}}}`:                                      `other`,
		`{"$expr":{"$and":[{"$eq":[1,"$a.b"]},{"$eq":["$c","$d"]},true]}}`: `and(exprEq(a.b 1) other)`,
		`{"$expr":{"$in":["$a",[1,2]]}}`:                                   `and(or(exprEq(a 1) exprEq(a 2)) other)`,
		`{"$expr":{"$in":["$a",[1]]},"b":2}`:                               `and(exprEq(a 1) eq(b 2) other)`,
		`{"$expr":{"$in":["$a",{"$range":[0,10001]}]}}`:                    `other`,
		`{"$expr":{"$in":[1,"$a"]}}`:                                       `other`,
		`{"$expr":{"$or":[{"$eq":["$a",1]},"$b"]}}`:                        `other`,
	} {
		if got := describe(mustCompile(t, spec).Condition()); got != want {
			t.Errorf("%s is %s, want %s", spec, got, want)
		}
	}
}

func TestRefusesByName(t *testing.T) {
	for name, spec := range map[string]string{
		"$where": `{"$where":"true"}`,
	} {
		_, err := CompileFilter(awkward.Doc(spec), nil)
		if !mongoerr.Is(err, mongoerr.NotImplemented) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v, want a refusal of %s", spec, err, name)
		}
	}
	search := awkward.Doc(`{"a":{"$meta":"searchScore"}}`)
	if _, err := CompileSort(search, nil); !mongoerr.Is(err, mongoerr.NotImplemented) {
		t.Errorf("sort by $meta: got %v, want a refusal", err)
	}
}

func TestLongMatchIsInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var check interrupt.Checker
	check.Reset(ctx, time.Time{})
	doc := awkward.Doc(`{"s":"ab","a":[` + strings.Repeat(`{},`, 1000) + `1]}`)
	for _, spec := range []string{
		`{"a":2}`, `{"a.b":{"$ne":2}}`, `{"a":{"$elemMatch":{"b":2}}}`, `{"s":{"$regex":"a(?=b)"}}`,
	} {
		f, err := CompileFilter(awkward.Doc(spec), expr.NewScope(&check))
		if err != nil {
			t.Fatal(err)
		}
		if matched, err := f.Match(doc); matched || !mongoerr.Is(err, mongoerr.Interrupted) {
			t.Errorf("%s: got %v, %v; want an interruption", spec, matched, err)
		}
	}
}

func TestManyRegexesAreRefused(t *testing.T) {
	list := slices.Repeat([]rawbson.Value{rawbson.Regex("a{1000}", "")}, 100_000)
	_, err := CompileFilter(rawbson.Field("a", rawbson.Document(rawbson.Field("$in", rawbson.ArrayOf(list...)))), nil)
	if !mongoerr.Is(err, mongoerr.ExceededMemoryLimit) {
		t.Errorf("got %v, want ExceededMemoryLimit", err)
	}
}

func TestSampleRate(t *testing.T) {
	f, kept := mustCompile(t, `{"$sampleRate":0.25}`), 0
	for range 10_000 {
		if matched, _ := f.Match(nil); matched {
			kept++
		}
	}
	if kept < 2000 || kept > 3000 { // more than eleven standard deviations
		t.Errorf("kept %d of 10000, want about 2500", kept)
	}
}

func TestInAgreesWithEq(t *testing.T) {
	var list []rawbson.Value
	for i, v := range awkward.Values() {
		if i%3 == 0 && v.Type != rawbson.TypeRegex && v.Type != rawbson.TypeUndefined {
			list = append(list, v)
		}
	}
	matches := func(operator string, operand, v rawbson.Value) bool {
		f, err := CompileFilter(rawbson.Field("a", rawbson.Document(rawbson.Field(operator, operand))), nil)
		if err != nil {
			t.Fatal(err)
		}
		matched, _ := f.Match(rawbson.Field("a", v))
		return matched
	}
	for _, v := range append(awkward.Values(), rawbson.Value{}) {
		want := false
		for _, operand := range list {
			want = want || matches("$eq", operand, v)
		}
		if got := matches("$in", rawbson.ArrayOf(list...), v); got != want {
			t.Errorf("%s: $in says %v and $eq says %v", v, got, want)
		}
	}
}

func TestSortKeyOfAnArrayIsThatOfItsExtreme(t *testing.T) {
	for _, direction := range []int{1, -1} {
		s, err := CompileSort(rawbson.Field("a", rawbson.Int(int64(direction))), nil)
		if err != nil {
			t.Fatal(err)
		}
		values := awkward.Values()
		for i, a := range values[1:] {
			extreme, other := a, values[i]
			if direction*sortkey.Compare(extreme, other) > 0 {
				extreme = other
			}
			got, _ := s.AppendKey(nil, rawbson.Field("a", rawbson.ArrayOf(a, other)))
			want, _ := s.AppendKey(nil, rawbson.Field("a", rawbson.ArrayOf(extreme)))
			if len(got) == 0 || !bytes.Equal(got, want) {
				t.Errorf("[%s, %s] does not sort by %s in direction %d", a, other, extreme, direction)
			}
		}
	}
}

func TestSortRefusesAProductOfLargeArrays(t *testing.T) {
	s, err := CompileSort(awkward.Doc(`{"a.0.b":1,"a.c":1}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	many := strings.Repeat(",1", 1100)
	_, err = s.AppendKey(nil, awkward.Doc(`{"a":[{"b":[1`+many+`]}`+many+`]}`))
	if !mongoerr.Is(err, mongoerr.BadValue) {
		t.Errorf("got %v, want BadValue", err)
	}
}

const everyday = `{"_id":7,"name":"Ada Lovelace","email":"ada@example.com","age":36,"tags":["a","b","c"],
	"address":{"city":"London","zip":"N1"},"items":[{"sku":"x","n":1},{"sku":"y","n":2}]}`

var everydayFilters = []string{
	`{"_id":7}`, `{"email":"ada@example.com"}`, `{"age":{"$gte":30,"$lt":40}}`,
	`{"address.city":{"$in":["Paris","London"]}}`,
	`{"tags":"c"}`, `{"items":{"$elemMatch":{"sku":"y","n":{"$gt":1}}}}`, `{"name":{"$regex":"^Ada"}}`,
	`{"age":{"$bitsAnySet":4}}`,
}

func TestAllocations(t *testing.T) {
	doc := awkward.Doc(everyday)
	for i, text := range everydayFilters {
		spec, f := awkward.Doc(text), mustCompile(t, text)
		if n := testing.AllocsPerRun(10, func() { _, _ = CompileFilter(spec, nil) }); i < 2 && n > 2 {
			t.Errorf("compiling %s allocates %v times", text, n)
		}
		var matched bool
		if n := testing.AllocsPerRun(10, func() { matched, _ = f.Match(doc) }); n > 0 || !matched {
			t.Errorf("%s: matched %v with %v allocations", text, matched, n)
		}
	}
}

func BenchmarkFilter(b *testing.B) {
	doc := awkward.Doc(everyday)
	for i, text := range everydayFilters {
		spec, f := awkward.Doc(text), mustCompile(b, text)
		name := fmt.Sprintf("%d-%s", i, spec.First().Name)
		b.Run("compile/"+name, func(b *testing.B) {
			for b.Loop() {
				_, _ = CompileFilter(spec, nil)
			}
		})
		b.Run("match/"+name, func(b *testing.B) {
			for b.Loop() {
				_, _ = f.Match(doc)
			}
		})
	}
}

// FuzzFilter checks that nothing panics, and that $nor negates any filter.
func FuzzFilter(f *testing.F) {
	for _, spec := range append([]string{
		`{"$or":[{"items.0.n":{"$mod":[2,1]}},{"tags":{"$all":["a"],"$size":3}}],"age":{"$not":{"$type":[1,"long"]}}}`,
		`{"$expr":{"$eq":["$age",36]},"age":{"$bitsAllClear":[0,99],"$nin":[null]}}`,
	}, everydayFilters...) {
		f.Add([]byte(awkward.Doc(spec)), []byte(awkward.Doc(everyday)))
	}
	f.Fuzz(func(t *testing.T, spec, doc []byte) {
		random := bytes.Contains(spec, []byte("$sampleRate")) || bytes.Contains(spec, []byte("$rand"))
		if random || rawbson.Validate(spec, rawbson.MaxDepth) != nil || rawbson.Validate(doc, rawbson.MaxDepth) != nil {
			return
		}
		filter, err := CompileFilter(spec, nil)
		negated, negatedErr := CompileFilter(rawbson.Field("$nor", rawbson.ArrayOf(rawbson.Document(spec))), nil)
		if (err == nil) != (negatedErr == nil) {
			t.Fatalf("%s: %v, but under $nor %v", rawbson.Doc(spec), err, negatedErr)
		}
		if err != nil {
			return
		}
		matched, _, err := filter.MatchPosition(doc)
		if opposite, _ := negated.Match(doc); err == nil && matched == opposite {
			t.Errorf("%s and its negation both say %v of %s", rawbson.Doc(spec), matched, rawbson.Doc(doc))
		}
	})
}

// FuzzSort checks that nothing panics, and that a key owes nothing to the one before.
func FuzzSort(f *testing.F) {
	for _, spec := range []string{`{"items.n":-1,"items.sku":1}`, `{"tags.1":1,"address.zip":-1.0}`} {
		f.Add([]byte(awkward.Doc(spec)), []byte(awkward.Doc(everyday)))
	}
	f.Fuzz(func(t *testing.T, spec, doc []byte) {
		if rawbson.Validate(spec, rawbson.MaxDepth) != nil || rawbson.Validate(doc, rawbson.MaxDepth) != nil {
			return
		}
		s, err := CompileSort(spec, nil)
		if err != nil {
			return
		}
		first, err := s.AppendKey(nil, doc)
		_, _ = s.AppendKey(nil, spec)
		if again, _ := s.AppendKey(nil, doc); err == nil && !bytes.Equal(first, again) {
			t.Errorf("%s gives %s the keys %x and %x", rawbson.Doc(spec), rawbson.Doc(doc), first, again)
		}
	})
}
