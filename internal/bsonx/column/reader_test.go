package column

import (
	"encoding/hex"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

// A recording is a column as mongod 8.3 wrote it, with the values that it was given.
type recording struct {
	name string
	data []byte
	rows []rawbson.Value
}

func recordings(t testing.TB) (all []recording) {
	text, err := os.ReadFile("testdata/columns.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		doc := awkward.Doc(line)
		r := recording{name: doc.Get("name").Text()}
		_, r.data = doc.Get("column").Binary()
		for _, row := range doc.Get("rows").Doc().All() {
			times, _ := row.Doc().Get("times").AsInt64()
			r.rows = append(r.rows, slices.Repeat([]rawbson.Value{row.Doc().Get("v")}, max(int(times), 1))...)
		}
		all = append(all, r)
	}
	return all
}

// read returns up to 2,000 rows.
func read(data []byte) (rows []rawbson.Value, err error) {
	for r := NewReader(data); len(rows) < 2000; {
		v, more, err := r.Next()
		if !more {
			return rows, err
		}
		rows = append(rows, v)
	}
	return rows, nil
}

func TestReadsWhatMongodWrote(t *testing.T) {
	for _, r := range recordings(t) {
		if got, err := read(r.data); err != nil || !slices.EqualFunc(got, r.rows, rawbson.Value.Identical) {
			t.Errorf("%s: got %v, %v; want %v", r.name, got, err, r.rows)
		}
	}
}

func TestRefusesEveryCut(t *testing.T) {
	for _, r := range recordings(t) {
		for size := range r.data {
			if _, err := read(r.data[:size]); err == nil {
				t.Errorf("%s: the first %d of %d bytes pass for a column", r.name, size, len(r.data))
			}
		}
	}
}

func TestRefusesMalformedColumns(t *testing.T) {
	const one, plusOne = "10 00 01000000 ", "80 2e00000000000000 "
	for text, want := range map[string]string{
		plusOne + "00":                            "before any value",
		"0a 00 " + plusOne + "00":                 "type null",
		one + "80 0000000000000000 00":            "unknown layout 0x00",
		one + "80 a700000000000000 00":            "unknown layout 0xa7",
		one + "00 00":                             "bytes follow",
		"10 61 00 01000000 00":                    "starts neither",
		"e0 00 00":                                "unknown type",
		"f1 0500000000 00 00":                     "no values",
		"f1 08000000 0a6100 00 00 00":             "no rows",
		"01 00 000000000000f07f 90" + plusOne[2:]: "does not fit the scale",
	} {
		data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := read(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, r := range recordings(f) {
		f.Add(r.data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		rows, _ := read(data)
		for _, v := range rows {
			if err := rawbson.Validate(rawbson.Field("v", v), 3*rawbson.MaxDepth); err != nil {
				t.Fatalf("a value is not valid: %v", err)
			}
		}
	})
}
