package bucket

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/dozen/dozen/internal/bsonx/column"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

var layout = Layout{Fields: Fields{Time: "t", Meta: "m"}, Rounding: 60, Span: 3600}

func date(seconds int) string { return fmt.Sprintf(`{"$date":{"$numberLong":"%d"}}`, seconds*1000) }

func at(seconds int, fields string) rawbson.Doc {
	return awkward.Doc(`{"t":` + date(seconds) + `,"m":"a"` + fields + `}`)
}

func TestPacksAndUnpacks(t *testing.T) {
	measurements := []rawbson.Doc{at(-61, `,"v":{"a":5,"b":[1,9]}`), at(-60, ""), at(7, `,"v":{"b":[2.5]},"w":"x"`)}
	b := NewBuilder(layout, sortkey.Compare, 9, measurements[0])
	if !b.Add(measurements[1]) || !b.Add(measurements[2]) {
		t.Fatal("a measurement was refused")
	}
	want := awkward.Doc(fmt.Sprintf(`{"_id":{"$oid":"ffffff880000000000000009"},"control":{"version":1,
		"min":{"t":%s,"v":{"a":5,"b":[1,9]},"w":"x"},"max":{"t":%s,"v":{"a":5,"b":[2.5,9]},"w":"x"}},"meta":"a",
		"data":{"t":{"0":%s,"1":%s,"2":%[2]s},"v":{"0":{"a":5,"b":[1,9]},"2":{"b":[2.5]}},"w":{"2":"x"}}}`,
		date(-120), date(7), date(-61), date(-60)))
	if got := b.Doc(); !bytes.Equal(got, want) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	got, err := Unpack(want, layout.Fields)
	if err != nil || fmt.Sprint(got) != fmt.Sprint(measurements) {
		t.Errorf("got %v, %v; want %v", got, err, measurements)
	}
}

func TestSomeMeasurementsNeedAnotherBucket(t *testing.T) {
	first := at(61, `,"v":{"a":[1]}`)
	for why, next := range map[string]rawbson.Doc{
		"too late":            at(3660, ""),
		"another type":        at(61, `,"v":null`),
		"another type within": at(61, `,"v":{"a":["1"]}`),
		"too large":           at(61, `,"w":"`+strings.Repeat("x", maxBytes)+`"`),
	} {
		if NewBuilder(layout, sortkey.Compare, 0, first).Add(next) {
			t.Errorf("%s, but added", why)
		}
	}
	b, n := NewBuilder(layout, sortkey.Compare, 0, first), 1
	for last := at(3659, ""); b.Add(last); {
		n++
	}
	if n != 1000 {
		t.Errorf("a bucket took %d measurements, want 1000", n)
	}
}

func malformed() map[string]string {
	times := `"t":{"0":` + date(0) + `,"1":` + date(1) + `}`
	with := func(data string) string { return `{"control":{"version":1},"data":{` + data + `}}` }
	return map[string]string{
		`{"control":1,"data":{}}`:                                    "needs the documents",
		`{"control":{"version":4},"data":{}}`:                        "control.version",
		`{"control":{"version":2,"count":3},"data":{` + times + `}}`: "control.count is 3",
		with(``):                           "the time field, is missing",
		with(`"t":{}`):                     "no measurements",
		with(`"t":{"0":1}`):                "not a date",
		with(times + `,"v":[1]`):           "neither a document nor a column",
		with(times + `,"m":{"0":1}`):       "twice",
		with(times + `,"v":{"2":1}`):       "rows that have no time",
		with(times + `,"v":{"1":1,"0":1}`): "out of order",
	}
}

func TestRefusesMalformedBuckets(t *testing.T) {
	for text, want := range malformed() {
		if _, err := Unpack(awkward.Doc(text), layout.Fields); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

// repeating returns a bucket whose one time is repeated by so many runs of 1,920.
func repeating(runs int, meta string) rawbson.Doc {
	times := append([]byte{byte(rawbson.TypeDate)}, make([]byte, 9)...)
	times = append(times, bytes.Repeat([]byte{0x80, 0xFF, 0, 0, 0, 0, 0, 0, 0}, runs)...)
	var b rawbson.Builder
	b.Document("control", rawbson.Field("version", rawbson.Int32(2)))
	b.String("meta", meta)
	b.Document("data", rawbson.Field("t", rawbson.Binary(column.Subtype, append(times, 0))))
	return b.Doc()
}

func TestRefusesABucketThatUnpacksToTooMuch(t *testing.T) {
	if got, err := Unpack(repeating(1, "a"), layout.Fields); len(got) != 1921 {
		t.Errorf("got %d measurements, %v; want 1921", len(got), err)
	}
	for _, bucket := range []rawbson.Doc{repeating(1000, ""), repeating(1, strings.Repeat("x", 1<<20))} {
		if _, err := Unpack(bucket, layout.Fields); err == nil || !strings.Contains(err.Error(), "more than") {
			t.Errorf("got %v, want a refusal", err)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add([]byte(repeating(1, "a")))
	for text := range malformed() {
		f.Add([]byte(awkward.Doc(text)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if rawbson.Validate(data, rawbson.MaxDepth) != nil {
			return
		}
		measurements, _ := Unpack(data, layout.Fields)
		for _, m := range measurements {
			if err := rawbson.Validate(m, 3*rawbson.MaxDepth); err != nil || m.First().Type != rawbson.TypeDate {
				t.Fatalf("a measurement is not valid: %v", err)
			}
		}
	})
}
