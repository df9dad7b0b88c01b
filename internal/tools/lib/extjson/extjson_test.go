package extjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

const oid = `{"$oid":"5349b4ddd2781d08c09890f4"}`

// spellings pairs text with the Extended JSON that the driver reads as the same value.
func spellings() [][2]string {
	const uuid = `"00112233-4455-6677-8899-aabbccddeeff"`
	binary := func(data, subtype string) string {
		return `{"$binary":{"base64":"` + data + `","subType":"` + subtype + `"}}`
	}
	return [][2]string{
		{`ObjectId("5349b4ddd2781d08c09890f4")`, oid},
		{`new ObjectID( '5349B4DDD2781D08C09890F4' )`, oid},
		{`ObjectId(5349b4ddd2781d08c09890f4)`, oid},
		{`{ $oid: '5349b4ddd2781d08c09890f4' }`, oid},
		{`{"$date":1397339357123}`, `{"$date":"2014-04-12T21:49:17.123Z"}`},
		{`{"$date":"2014-04-12T14:49:17.123-0700"}`, `{"$date":"2014-04-12T21:49:17.123Z"}`},
		{`ISODate("2014-04-12 21:49:17.000Z")`, `{"$date":"2014-04-12T21:49:17Z"}`},
		{`ISODate("2014-04-12")`, `{"$date":"2014-04-12T00:00:00Z"}`},
		{`ISODate('+010000-01-01T00:00:00.000Z')`, `{"$date":{"$numberLong":"253402300800000"}}`},
		{`new Date('Jun 23, 1912')`, `{"$date":{"$numberLong":"-1815350400000"}}`},
		{`new Date("Tue Mar 05 2019 10:00:00 GMT+0100 (CET)")`, `{"$date":"2019-03-05T09:00:00Z"}`},
		{`new Date("Tue, 05 Mar 2019 10:00:00 GMT")`, `{"$date":"2019-03-05T10:00:00Z"}`},
		{`new Date("3/5/2019, 1:30 PM")`, `{"$date":"2019-03-05T13:30:00Z"}`},
		{`new Date("2019-3-5")`, `{"$date":"2019-03-05T00:00:00Z"}`},
		{`new Date(2011,1,20,2,15)`, `{"$date":"2011-02-20T02:15:00Z"}`},
		{`new Date(99, 12)`, `{"$date":"2000-01-01T00:00:00Z"}`},
		{`new Date(-1)`, `{"$date":{"$numberLong":"-1"}}`},
		{`{"$type":"80","$binary":"AAA="}`, binary("AAA=", "80")},
		{`BinData(2, "AAA=")`, binary("AAA=", "02")},
		{`Binary.createFromBase64('AAA=', 128)`, binary("AAA=", "80")},
		{`Binary(Buffer.from("0000", "hex"), 5)`, binary("AAA=", "05")},
		{`HexData(0, "0000")`, binary("AAA=", "00")},
		{`{"$uuid":` + uuid + `}`, binary("ABEiM0RVZneImaq7zN3u/w==", "04")},
		{`UUID(` + uuid + `)`, binary("ABEiM0RVZneImaq7zN3u/w==", "04")},
		{`JUUID(` + uuid + `)`, binary("d2ZVRDMiEQD/7t3Mu6qZiA==", "03")},
		{`NUUID(` + uuid + `)`, binary("MyIRAFVEd2aImaq7zN3u/w==", "03")},
		{`{"$regex":"^a","$options":"mi"}`, `{"$regularExpression":{"pattern":"^a","options":"im"}}`},
		{`/[/]\/"/i`, `{"$regularExpression":{"pattern":"[/]\\/\"","options":"i"}}`},
		{`NumberInt("0")`, `0`},
		{`NumberLong(9007199254740993)`, `{"$numberLong":"9007199254740993"}`},
		{`Long('1')`, `{"$numberLong":"1"}`},
		{`NumberDecimal(1.10)`, `{"$numberDecimal":"1.10"}`},
		{`Decimal128("1E+400")`, `{"$numberDecimal":"1E+400"}`},
		{`12345678901234567890123`, `{"$numberDecimal":"12345678901234567890123"}`},
		{`-Infinity`, `{"$numberDouble":"-Infinity"}`},
		{`Timestamp(1, 2)`, `{"$timestamp":{"t":1,"i":2}}`},
		{`Timestamp({ t: 1, i: 2 })`, `{"$timestamp":{"t":1,"i":2}}`},
		{`DBRef("c", ObjectId("5349b4ddd2781d08c09890f4"), "d")`, `{"$ref":"c","$id":` + oid + `,"$db":"d"}`},
		{`DBRef('c', 1, { n: 2 })`, `{"$ref":"c","$id":1,"n":2}`},
		{`DBRef('c', 1, 'd', { n: 2 })`, `{"$ref":"c","$id":1,"$db":"d","n":2}`},
		{`Binary.fromFloat32Array(new Float32Array([ 0.10000000149011612, 2 ]))`, binary("JwDNzMw9AAAAQA==", "09")},
		{`Binary.fromInt8Array(new Int8Array([ 1, -2 ]))`, binary("AwAB/g==", "09")},
		{`Binary.fromPackedBits(new Uint8Array([ 128, 8 ]), 3)`, binary("EAOACA==", "09")},
		{`[MinKey, MaxKey(), undefined,]`, `[{"$minKey":1},{"$maxKey":1},{"$undefined":true}]`},
		{"{/* 1 */ é: 'it\\'s\\n' +\n '\\x41', // note\r b: `\"'`,}", `{"é":"it's\nA","b":"\"'"}`},
		{`{"$price":1,"$oid":"x"}`, `{"$price":1,"$oid":"x"}`},
		{`{"$regex":"a"}`, `{"$regex":"a"}`},
		{`"\ud83d\ude00"`, `"😀"`},
	}
}

func TestSpellings(t *testing.T) {
	for _, c := range spellings() {
		got, err := ParseValue([]byte(c[0]))
		if want := awkward.Value(c[1]); err != nil || !got.Identical(want) {
			t.Errorf("%s: got %v, %v; want %v", c[0], got, err, want)
		}
	}
}

// A reader of streams relies on this to know when to fetch more text.
func TestEveryPrefixIsTruncated(t *testing.T) {
	for _, c := range spellings() {
		text := []byte(`{"v":` + c[0] + `}`)
		for n := range text {
			_, err := ParseDoc(text[:n])
			if syntax, ok := errors.AsType[*SyntaxError](err); !ok || !syntax.Truncated {
				t.Errorf("%s: got %v", text[:n], err)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	nested := func(levels int) string { return strings.Repeat(`{"a":`, levels) + oid + strings.Repeat("}", levels) }
	if _, err := ParseDoc([]byte(nested(rawbson.MaxDepth))); err != nil {
		t.Error(err)
	}
	for text, cause := range map[string]string{
		`{a: 007}`:                             "leading zero",
		`{a: "\ud83d"}`:                        "half a surrogate pair",
		`{a: "\ud83d..de00"}`:                  "half a surrogate pair",
		`{a: "\ude00\ud83d"}`:                  "half a surrogate pair",
		`{a: 1e999}`:                           "too large for a double",
		`{a: ` + strings.Repeat("7", 35) + `}`: "exactly",
		`{a: NumberInt(2147483648)}`:           "32-bit",
		`{a: {"$oid":"abc"}}`:                  "24 hex digits",
		`{a: {"$date":1,"b":2}}`:               "no other field",
		`{a: new Date()}`:                      "only when it is run",
		`{a: new Date("31/1/2024")}`:           "want a date",
		`{a: new Date(2024, "x")}`:             "whole numbers",
		`{a: require("fs")}`:                   "never run",
		"{a: `${b}`}":                          "code, not data",
		`{a: [1, ... 20 more items]}`:          "in place of the rest",
		`{a: DBRef("c", 1, 2)}`:                "a database's name",
		`{a: Binary.fromInt8Array([128])}`:     "fits the vector",
		`{a: [Object]}`:                        "in place of the data",
		`{a: "C:\data"}`:                       "backslash",
		"{a: \"caf\xe9 \"}":                    NotUTF8,
		`{"a\u0000":1}`:                        "NUL",
		`{a: 1} x`:                             "nothing more",
		oid:                                    "want a document",
		nested(rawbson.MaxDepth + 1):           "nested more than",
		strings.Repeat("[", 1e6):               "nested more than",
		`{a:"` + strings.Repeat("x", rawbson.MaxSize) + `"}`: "larger than",
	} {
		if _, err := ParseDoc([]byte(text)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.50s: got %v, want %q", text, err, cause)
		}
	}
}

func TestAppendMatchesDriver(t *testing.T) {
	for _, v := range append(awkward.Values(), rawbson.String("<\u2028\x7f\x01\b\f\"\\\xff>")) {
		for _, mode := range []Mode{Relaxed, Canonical} {
			doc := rawbson.Field("v", v)
			want, err := bson.MarshalExtJSON(bson.Raw(doc), mode == Canonical, false)
			if got := AppendDoc(nil, doc, mode); err != nil || !bytes.Equal(got, want) {
				t.Errorf("got %s, want %s, %v", got, want, err)
			}
		}
	}
}

func TestCanonicalComesBack(t *testing.T) {
	lookalikes := []rawbson.Value{
		rawbson.Document(rawbson.Field("$oid", rawbson.String("5349b4ddd2781d08c09890f4"))),
		rawbson.Document(rawbson.Field("$date", rawbson.Bool(true))),
	}
	for _, v := range append(awkward.Values(), lookalikes...) {
		text := AppendValue(nil, v, Canonical)
		if got, err := ParseValue(text); err != nil || !got.Identical(v) {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

// FuzzParse checks that whatever is read is valid BSON, and that the driver reads
// its Extended JSON alike. Where the text has no $, so that no legacy or lenient
// form is in play, the two parsers must also agree on the text itself.
func FuzzParse(f *testing.F) {
	for _, text := range awkward.Texts() {
		f.Add([]byte(`{"v":` + text + `}`))
	}
	for _, c := range spellings() {
		f.Add([]byte(`{"v":` + c[0] + `}`))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		doc, err := ParseDoc(text)
		if err != nil {
			return
		}
		if err := rawbson.Validate(doc, 2*rawbson.MaxDepth); err != nil {
			t.Fatal(err)
		}
		canonical := AppendDoc(nil, doc, Canonical)
		if again, err := ParseDoc(canonical); err != nil || !bytes.Equal(again, doc) {
			t.Fatalf("%s came back as %v, %v", canonical, again, err)
		}
		if bytes.Contains(canonical, []byte(`\u0024`)) {
			return
		}
		agreeWithDriver(t, canonical, doc)
		hasHugeInteger := bytes.Contains(canonical, []byte("$numberDecimal")) // The driver rounds it.
		if json.Valid(text) && utf8.Valid(text) && !bytes.Contains(text, []byte("$")) && !hasHugeInteger {
			agreeWithDriver(t, text, doc)
		}
	})
}

func agreeWithDriver(t *testing.T, text []byte, doc rawbson.Doc) {
	var want bson.Raw
	if bson.UnmarshalExtJSON(text, false, &want) == nil && !bytes.Equal(doc, want) {
		t.Fatalf("%s: got %v, the driver %v", text, doc, rawbson.Doc(want))
	}
}

const typical = `{"_id":` + oid + `,"name":"Ada Lovelace","email":"ada@example.com","age":36,"score":54.93,` +
	`"joined":{"$date":"2014-04-12T21:49:17.123Z"},"tags":["a","bc"],"address":{"city":"London","zip":"01581"}}`

// compare times this package beside the driver.
func compare(b *testing.B, ours, driver func() error) {
	for name, run := range map[string]func() error{"extjson": ours, "driver": driver} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkParse(b *testing.B) {
	var p Parser
	text := []byte(typical)
	compare(b, func() error {
		_, _, err := p.Doc(text)
		return err
	}, func() error {
		return bson.UnmarshalExtJSON(text, false, new(bson.Raw))
	})
}

func BenchmarkAppend(b *testing.B) {
	doc := awkward.Doc(typical)
	var text []byte
	compare(b, func() error {
		text = AppendDoc(text[:0], doc, Relaxed)
		return nil
	}, func() error {
		_, err := bson.MarshalExtJSON(bson.Raw(doc), false, false)
		return err
	})
}
