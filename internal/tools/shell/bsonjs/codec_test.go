package bsonjs

import (
	"testing"

	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

func hardValues() []rawbson.Value {
	return append(awkward.Values(),
		awkward.Value(`{"b": 1, "10": 2, "2": 3, "__proto__": {"a": 1}}`),
		awkward.Value(`{"$ref": "a.b", "$id": 1.0, "x": 1}`),
		rawbson.Date(1<<62), rawbson.String("\xff"), rawbson.Regex("a/b", "s"), rawbson.Regex("a b(?>c)", "x"),
		rawbson.Binary(2, []byte{1, 0, 0, 0, 7}), rawbson.Binary(0x80, nil))
}

func TestRoundTrip(t *testing.T) {
	c := Install(js.NewRealm())
	for _, v := range hardValues() {
		for _, holder := range []rawbson.Value{rawbson.Document(rawbson.Field("v", v)), rawbson.ArrayOf(v)} {
			if got := c.Encode(c.Decode(holder)); !got.Identical(holder) {
				t.Errorf("%v came back as %v (% x)", holder, got, got.Data)
			}
		}
	}
}

func TestOnlyWhatWasChangedChanges(t *testing.T) {
	c := Install(js.NewRealm())
	js.Check(c.realm.Set("d", c.DecodeDoc(awkward.Doc(`{"b": 1.0, "2": 2.0, "1": [3.0, 4.0], "gone": 1}`))))
	v, err := c.realm.RunString(`d[2]++; d[1][0] = "x"; d[0] = 5n; delete d.gone; d`)
	if err != nil {
		t.Fatal(err)
	}
	want := awkward.Value(`{"b": 1.0, "2": 3, "1": ["x", 4.0], "0": {"$numberLong": "5"}}`)
	if got := c.Encode(v); !got.Identical(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDifferencesFromMongosh(t *testing.T) {
	c := Install(js.NewRealm())
	for script, want := range map[string]string{
		`EJSON.stringify(Long("9007199254740993"))`:                 `{"$numberLong":"9007199254740993"}`,
		`EJSON.parse("9007199254740993").toString()`:                "9007199254740993",
		`UUID("0123456789abcdef0123456789abcdef").toString()`:       "01234567-89ab-cdef-0123-456789abcdef",
		`[NumberLong("1") instanceof Long, Long(255).toString(16)]`: "true,ff",

		`EJSON.stringify(/a/gs)`: `{"$regularExpression":{"pattern":"a","options":"s"}}`,
	} {
		if got, err := c.realm.RunString(script); err != nil || got.String() != want {
			t.Errorf("%s = %v, %v; want %s", script, got, err, want)
		}
	}
}

// FuzzDecode checks that any document can be read, printed and written.
func FuzzDecode(f *testing.F) {
	for _, v := range hardValues() {
		f.Add([]byte(rawbson.Field("v", v)))
	}
	c := Install(js.NewRealm())
	f.Fuzz(func(t *testing.T, doc []byte) {
		if rawbson.Validate(doc, rawbson.MaxDepth) != nil {
			return
		}
		var v goja.Value = c.DecodeDoc(doc)
		js.Printer{Realm: c.realm, IsStored: c.IsStored}.Compact(v)
		if err := rawbson.Validate(c.Encode(v).Doc(), rawbson.MaxDepth); err != nil {
			t.Error(err)
		}
	})
}
