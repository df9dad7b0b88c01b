package rawbson_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

func everyType() rawbson.Doc { return rawbson.ArrayOf(awkward.Values()...).Doc() }

func TestWalkAgreesWithTheDriver(t *testing.T) {
	doc := everyType()
	want, err := bson.Raw(doc).Elements()
	if err != nil || len(want) != doc.Len() {
		t.Fatalf("the driver reads %d elements (%v), Len says %d", len(want), err, doc.Len())
	}
	for i, v := range doc.Values() {
		raw := want[i].Value()
		theirs := rawbson.Value{Type: rawbson.Type(raw.Type), Data: raw.Value}
		if !v.Identical(theirs) || !doc.Get(want[i].Key()).Identical(theirs) {
			t.Errorf("element %d is %s, want %s", i, v, theirs)
		}
	}
}

func TestBuilder(t *testing.T) {
	var b rawbson.Builder
	b.AppendTo([]byte("head"))
	b.Value("left out", rawbson.Value{})
	b.StartArray("a")
	b.Int("ignored", 1)
	b.Int("", 1<<40)
	b.Value("", rawbson.Value{})
	b.StartDoc("")
	b.String("s", "x")
	b.End()
	b.End()
	b.Date("d", -1)
	want := awkward.Doc(`{"a":[1,{"$numberLong":"1099511627776"},null,{"s":"x"}],"d":{"$date":{"$numberLong":"-1"}}}`)
	if got := b.Bytes(); !bytes.Equal(got, append([]byte("head"), want...)) || !bytes.Equal(b.Doc(), want) {
		t.Errorf("built %s, want %s", b.Doc(), want)
	}
	first := b.Doc()
	b.Bool("next", true)
	if !bytes.Equal(first, want) || b.Doc().String() != "{ next: true }" {
		t.Errorf("a second document made the first %s, and is %s", first, b.Doc())
	}
}

func nested(levels int) rawbson.Doc {
	doc := rawbson.Empty()
	for range levels - 1 {
		doc = rawbson.Field("", rawbson.Document(doc))
	}
	return doc
}

func TestDepthLimit(t *testing.T) {
	if err := rawbson.Validate(nested(10), 10); err != nil || nested(10).DeeperThan(10) {
		t.Errorf("10 levels pass a limit of 10: %v", err)
	}
	invalid, _ := errors.AsType[*rawbson.InvalidError](rawbson.Validate(nested(11), 10))
	if invalid == nil || !invalid.TooDeep || !nested(11).DeeperThan(10) {
		t.Errorf("11 levels do not pass a limit of 10: %v", invalid)
	}
}

func TestValidateNamesThePlaceAndCause(t *testing.T) {
	for input, want := range map[string]string{
		"":                                  "byte 0: a document needs at least 5 bytes",
		"\x06\x00\x00\x00\x00":              "byte 0: the document claims 6 bytes but has 5",
		"\x05\x00\x00\x00\x01":              "byte 4: the document does not end",
		"\x08\x00\x00\x00\x20a\x00\x00":     "byte 4: unknown type 0x20",
		"\x07\x00\x00\x00\x0aa\x00":         "byte 6: a field name does not end",
		"\x09\x00\x00\x00\x08a\x00\x02\x00": "byte 7: a bool is 2",
		"\x0d\x00\x00\x00\x02a\x00\xff\xff\xff\x7f\x00\x00": "byte 7: a value of type string does not fit",
		"\x0d\x00\x00\x00\x03a\x00\x05\x00\x00\x00\x01\x00": "byte 11: the document does not end",
	} {
		if err := rawbson.Validate([]byte(input), 10); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Validate(%q) = %v, want %q", input, err, want)
		}
	}
}

func TestConversions(t *testing.T) {
	for _, c := range []struct {
		value         string
		integer       int64
		exact, truthy bool
	}{
		{`2.0`, 2, true, true},
		{`2.5`, 0, false, true},
		{`{"$numberDouble":"9223372036854775808"}`, 0, false, true},
		{`{"$numberDouble":"NaN"}`, 0, false, true},
		{`{"$numberDecimal":"9.007199254740993E+15"}`, 9007199254740993, true, true},
		{`{"$numberDecimal":"-0E+100"}`, 0, true, false},
		{`{"$numberDecimal":"1E-6176"}`, 0, false, true},
		{`""`, 0, false, true},
		{`null`, 0, false, false},
	} {
		v := awkward.Value(c.value)
		if n, exact := v.AsInt64(); n != c.integer || exact != c.exact || v.Truthy() != c.truthy {
			t.Errorf("%s: AsInt64 = %d, %t; Truthy = %t", c.value, n, exact, v.Truthy())
		}
	}
}

// FuzzValidate checks that whatever passes can be walked, printed and rebuilt.
func FuzzValidate(f *testing.F) {
	for _, v := range awkward.Values() {
		f.Add([]byte(rawbson.Field("v", v)))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		if rawbson.Validate(input, 20) != nil {
			return
		}
		doc := rawbson.Doc(input)
		if err := bson.Raw(doc).Validate(); err != nil {
			t.Fatalf("the driver refuses %s: %v", doc, err)
		}
		var b rawbson.Builder
		b.Elements(doc)
		if !bytes.Equal(b.Doc(), doc) || b.Doc().String() != doc.String() || doc.DeeperThan(20) {
			t.Fatalf("%s was rebuilt as %s", doc, b.Doc())
		}
	})
}
