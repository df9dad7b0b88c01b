package sheet

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"github.com/dozen/dozen/internal/testkit/awkward"
)

// Whole files are tested through package docfile.

func TestForcedTypes(t *testing.T) {
	for _, c := range []struct{ typ, cell, want string }{
		{"string", "ObjectId(65920080aabbccddee000001)", `"ObjectId(65920080aabbccddee000001)"`},
		{"objectid", "'65920080AABBCCDDEE000001'", `{"$oid":"65920080aabbccddee000001"}`},
		{"objectid", "6.5E+23", ""},
		{"int32", " 007 ", `7`},
		{"int", "2147483648", ""},
		{"long", "7", `{"$numberLong":"7"}`},
		{"double", "1,5", ""},
		{"decimal", "1.10", `{"$numberDecimal":"1.10"}`},
		{"number", "1,234", `1234`},
		{"number", "1,5", ""},
		{"number", "12345678901234567890123", `{"$numberDecimal":"12345678901234567890123"}`},
		{"number-comma", "1,234", `1.234`},
		{"number-comma", "-1\u00a0234,5", `-1234.5`},
		{"number-comma", "6,5E+23", `6.5e23`},
		{"number-comma", "1.5", ""},
		{"bool", "0", `false`},
		{"date", "2024-01-31 09:30", `{"$date":"2024-01-31T09:30:00Z"}`},
		{"date", "03/04/24", ""},
		{"date-dmy", "03/04/2024", `{"$date":"2024-04-03T00:00:00Z"}`},
		{"date-mdy", "03/04/2024 1:30 PM", `{"$date":"2024-03-04T13:30:00Z"}`},
		{"date-mdy", "31/01/2024", ""},
		{"json", `"a"`, `"a"`},
	} {
		types, err := ParseTypes([]string{"a=" + c.typ})
		if err != nil {
			t.Fatal(err)
		}
		col := column{name: "a", columnType: &columnType{typ: types["a"], forced: true}}
		err = col.read([]byte(c.cell), false)
		if (err != nil) != (c.want == "") || err == nil && !col.value.Identical(awkward.Value(c.want)) {
			t.Errorf("%s as %s: got %v, %v; want %s", c.cell, c.typ, col.value, err, c.want)
		}
	}
}

// FuzzSplit checks that a row which encoding/csv accepts is split in the same way.
func FuzzSplit(f *testing.F) {
	for _, row := range []string{"a,b\n", `"a,""b""",,"c` + "\nd\"\ne", `"a"b,"c`, `""`} {
		f.Add([]byte(row))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var row Row
		whole := Dialect{Separator: ','}.Split(text, true, &row)
		want, err := csv.NewReader(bytes.NewReader(text)).Read()
		if err != nil || bytes.ContainsRune(text, '\r') || text[0] == '\n' || len(want) > maxColumns {
			return
		}
		same := slices.EqualFunc(row.Cells, want, func(a []byte, b string) bool { return string(a) == b })
		if !whole || row.Fault != "" || !same {
			t.Errorf("got %q %s, want %s", row.Cells, row.Fault, strings.Join(want, "|"))
		}
	})
}
