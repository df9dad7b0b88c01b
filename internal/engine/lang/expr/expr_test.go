package expr

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

// What the operators give is recorded from mongod in internal/testkit/conformance. The
// tests here are of this package's contracts, and of where it departs from mongod.

func evaluate(s *Scope, spec string, root rawbson.Doc) (value, error) {
	e, err := Compile(awkward.Value(spec), s)
	if err != nil {
		return value{}, err
	}
	return e.Eval(root)
}

func wantValue(t *testing.T, s *Scope, spec, want string) {
	t.Helper()
	if got, err := evaluate(s, spec, nil); err != nil || !got.Identical(awkward.Value(want)) {
		t.Errorf("%s = %s, %v; want %s", spec, got, err, want)
	}
}

func TestObjectIDTimeIsUnsigned(t *testing.T) {
	const id = `{"$oid":"800000000000000000000000"}`
	for spec, want := range map[string]string{
		`{"$toDate":%s}`:                                        `{"$date":"2038-01-19T03:14:08Z"}`,
		`{"$year":%s}`:                                          `2038`,
		`{"$dateToString":{"date":%s}}`:                         `"2038-01-19T03:14:08.000Z"`,
		`{"$dateTrunc":{"date":%s,"unit":"year"}}`:              `{"$date":"2038-01-01T00:00:00Z"}`,
		`{"$dateAdd":{"startDate":%s,"unit":"day","amount":1}}`: `{"$date":"2038-01-20T03:14:08Z"}`,
	} {
		wantValue(t, NewScope(nil), fmt.Sprintf(spec, id), want)
	}
}

// mongod puts the replacement between the bytes of a character.
func TestReplacingNothingKeepsCharactersWhole(t *testing.T) {
	wantValue(t, NewScope(nil), `{"$replaceAll":{"input":"é","find":"","replacement":"-"}}`, `"-é-"`)
}

// MongoDB 8 reads and writes the bytes of numbers.
func TestNumbersAndBinaryDataDoNotConvert(t *testing.T) {
	wantValue(t, NewScope(nil), `{"$convert":{"input":1,"to":"binData","onError":"no"}}`, `"no"`)
	wantValue(t, NewScope(nil),
		`{"$convert":{"input":{"$binary":{"base64":"/w==","subType":"00"}},"to":"int","onError":"no"}}`, `"no"`)
}

// MongoDB 8 reads the string as JSON.
func TestStringsDoNotConvertToArrays(t *testing.T) {
	wantValue(t, NewScope(nil), `{"$convert":{"input":"[1]","to":"array","onError":"no"}}`, `"no"`)
}

func TestPercentilesAreExact(t *testing.T) {
	wantValue(t, NewScope(nil),
		`{"$percentile":{"input":{"$range":[100000,0,-1]},"p":[0.25,0.5],"method":"approximate"}}`, `[25000.0,50000.0]`)
}

func TestUnsupportedIsRefusedByName(t *testing.T) {
	for spec, name := range map[string]string{
		`{"$function":{"body":"f","args":[],"lang":"js"}}`:                     "$function",
		`{"$meta":"searchScore"}`:                                              "$meta",
		`{"$toUUID":"$a"}`:                                                     "$toUUID",
		`{"$map":{"input":[],"in":"$$IDX"}}`:                                   "$$IDX",
		`{"$map":{"input":[],"arrayIndexAs":"i","in":1}}`:                      "arrayIndexAs",
		`{"$filter":{"input":[],"arrayIndexAs":"i","cond":1}}`:                 "arrayIndexAs",
		`{"$reduce":{"input":[],"initialValue":0,"valueAs":"v","in":1}}`:       "valueAs",
		`"$$USER_ROLES"`:                                                       "$$USER_ROLES",
		`{"$convert":{"input":1,"to":"string","base":2}}`:                      "base",
		`{"$split":["a",{"$regularExpression":{"pattern":"a","options":""}}]}`: "$split",
	} {
		_, err := evaluate(NewScope(nil), spec, nil)
		if !mongoerr.Is(err, mongoerr.NotImplemented) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", spec, err)
		}
	}
	_, err := CompileAccumulator("$accumulator", awkward.Value(`{}`), NewScope(nil), nil)
	if !mongoerr.Is(err, mongoerr.NotImplemented) {
		t.Errorf("$accumulator: got %v", err)
	}
}

func TestScopes(t *testing.T) {
	outer, err := NewScope(nil).Let(awkward.Doc(`{"a":1,"b":{"$add":["$$a",1]},"start":"$$NOW"}`))
	if err != nil {
		t.Fatal(err)
	}
	inner := outer.Bind("a", rawbson.Int32(7)).Declare("later")
	wantValue(t, inner, `["$$a","$$b",{"$type":"$$later"},{"$eq":["$$start","$$NOW"]}]`, `[7,2,"missing",true]`)
	wantValue(t, outer, `"$$a"`, `1`)
	if _, err := Compile(awkward.Value(`{"$size":"$$later"}`), inner); err != nil {
		t.Errorf("a declared variable was evaluated: %v", err)
	}
	if _, err := outer.Let(awkward.Doc(`{"c":{"$not":"$field"}}`)); !mongoerr.Is(err, mongoerr.CommandLetReadsField) {
		t.Errorf("a let that reads a field: got %v", err)
	}
}

func TestConstantAndFieldPath(t *testing.T) {
	for _, c := range []struct {
		spec, path string
		constant   bool
	}{
		{spec: `"$a.b"`, path: "a.b"},
		{spec: `"$$ROOT.a"`, path: "a"},
		{spec: `"$$ROOT"`},
		{spec: `{"$add":[{"$rand":{}},1]}`},
		{spec: `{"$dateAdd":{"startDate":"$$NOW","unit":"day","amount":-1}}`, constant: true},
		{spec: `{"$let":{"vars":{"a":1},"in":["$$a"]}}`, constant: true},
	} {
		e, err := Compile(awkward.Value(c.spec), NewScope(nil))
		if err != nil {
			t.Fatal(err)
		}
		path, _ := FieldPath(e)
		if _, constant := Constant(e); path != c.path || constant != c.constant {
			t.Errorf("%s: path %q, constant %t", c.spec, path, constant)
		}
	}
}

func TestRandomNumbersVary(t *testing.T) {
	wantValue(t, NewScope(nil), `{"$let":{"vars":{"r":{"$map":{"input":{"$range":[0,50]},"in":{"$rand":{}}}}},
		"in":[{"$size":{"$setUnion":"$$r"}},{"$gte":[{"$min":"$$r"},0]},{"$lt":[{"$max":"$$r"},1]}]}}`,
		`[50,true,true]`)
}

func sortByID(rawbson.Doc, *Scope) (SortKey, error) {
	return func(dst []byte, doc rawbson.Doc) ([]byte, error) { return sortkey.Append(dst, doc.Get("_id")), nil }, nil
}

func accumulator(t testing.TB, name, arg string) Accumulator {
	t.Helper()
	create, err := CompileAccumulator(name, awkward.Value(arg), NewScope(nil), sortByID)
	if err != nil {
		t.Fatal(err)
	}
	a := create()
	if err := a.Start(rawbson.Null()); err != nil {
		t.Fatal(err)
	}
	return a
}

func TestAccumulatorsCopyAndCountWhatTheyKeep(t *testing.T) {
	kept := `{"s":"` + strings.Repeat("x", 1000) + `"}`
	for _, c := range []struct{ names, arg, want string }{
		{"$first $last $min $max $mergeObjects", `"$v"`, kept},
		{"$push $addToSet", `"$v"`, "[" + kept + "]"},
		{"$firstN $lastN $minN $maxN", `{"input":"$v","n":2}`, "[" + kept + "]"},
		{"$top $bottom", `{"output":"$v","sortBy":{"_id":1}}`, kept},
	} {
		for name := range strings.FieldsSeq(c.names) {
			a, doc := accumulator(t, name, c.arg), awkward.Doc(`{"_id":1,"v":`+kept+`}`)
			if err := a.Add(doc); err != nil {
				t.Fatal(err)
			}
			clear(doc)
			if got, err := a.Result(); err != nil || !got.Identical(awkward.Value(c.want)) || a.Size() < 1000 {
				t.Errorf("%s = %s, %v, of size %d", name, got, err, a.Size())
			}
		}
	}
}

func TestSelectionsHoldLittle(t *testing.T) {
	a := accumulator(t, "$maxN", `{"input":"$v","n":2}`)
	for n := range int32(10_000) {
		if err := a.Add(rawbson.Field("v", rawbson.Int32(n))); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := a.Result(); err != nil || !got.Identical(awkward.Value(`[9999,9998]`)) || a.Size() > 1000 {
		t.Errorf("got %s, %v, of size %d", got, err, a.Size())
	}
}

func TestEverydayWorkDoesNotAllocate(t *testing.T) {
	doc := awkward.Doc(`{"n":3,"a":{"x":1.5},"s":"text"}`)
	for _, c := range [][2]string{
		{"$sum", `1`}, {"$sum", `"$n"`}, {"$avg", `"$a.x"`}, {"$max", `"$s"`}, {"$last", `"$s"`}, {"$addToSet", `"$s"`},
		{"$sum", `{"$cond":[{"$and":[{"$gt":["$n",1]},{"$in":["$s",["a","text"]]}]},1,0]}`},
	} {
		a := accumulator(t, c[0], c[1])
		if n := testing.AllocsPerRun(100, func() {
			if err := a.Add(doc); err != nil {
				t.Fatal(err)
			}
		}); n > 0 {
			t.Errorf("%s of %s: %v allocations a document", c[0], c[1], n)
		}
	}
}

func BenchmarkSum(b *testing.B) {
	doc := awkward.Doc(`{"_id":1,"city":"Oslo","at":{"$date":"2024-03-04T05:06:07Z"},"price":19.99,"quantity":3}`)
	for _, c := range [][2]string{
		{"constant", `1`},
		{"field", `"$price"`},
		{"product", `{"$multiply":["$price","$quantity"]}`},
		{"round", `{"$round":["$price",1]}`},
		{"logarithm", `{"$ln":"$price"}`},
		{"sine", `{"$sin":"$price"}`},
		{"zoned", `{"$hour":{"date":"$at","timezone":"Europe/Oslo"}}`},
	} {
		b.Run(c[0], func(b *testing.B) {
			a := accumulator(b, "$sum", c[1])
			b.ReportAllocs()
			for b.Loop() {
				if err := a.Add(doc); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
