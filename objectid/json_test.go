package objectid_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/dozen/dozen/objectid"
)

func TestJSONRoundTrip(t *testing.T) {
	type record struct {
		ID      objectid.ID
		Zero    objectid.ID
		Omitted objectid.ID `json:",omitzero"`
		Pointer *objectid.ID
		Keys    map[objectid.ID]int
	}
	in := record{ID: sample, Keys: map[objectid.ID]int{sample: 1}}
	const want = `{"ID":"` + digits + `","Zero":"000000000000000000000000","Pointer":null,"Keys":{"` + digits + `":1}}`
	data, err := json.Marshal(in)
	if err != nil || string(data) != want {
		t.Fatalf("got %s, %v", data, err)
	}
	var out record
	if err := json.Unmarshal(data, &out); err != nil || !reflect.DeepEqual(in, out) {
		t.Errorf("got %+v, %v", out, err)
	}
}

var earlier = objectid.ID{1}

// In these cases # stands for the sample's digits.
var (
	goodJSON = map[string]objectid.ID{
		`"#"`: sample, ` "#" `: sample, `{"$oid":"#"}`: sample, "{\n\t\"$oid\" : \"#\"\r\n}": sample,
		`{"\u0024oid":"\u0035349B4DDD2781D08C09890F4"}`: sample,
		`""`: {}, `null`: earlier,
	}
	badJSON = []string{
		``, `123456789012`, `123456789012345678901234`, `1e999`, `true`, `"ann@test.org"`,
		`#`, `"#"x`, `["#"]`, `{}`, `{`,
		`{"$oid":""}`, `{"$oid":null}`, `{"$oid":1}`, `{"$OID":"#"}`, `{"$oid" "#"}`, `{"$oid":"#",}`, `{"$oid"}`,
		`{"$oid":"#","a":1}`, `{"$oid":"#","$oid":"#"}`, `{"$oid":{"$oid":"#"}}`, "{\"$oid\":\v\"#\"}",
	}
)

func jsonCase(pattern string) []byte { return []byte(strings.ReplaceAll(pattern, "#", digits)) }

func TestUnmarshalJSON(t *testing.T) {
	for pattern, want := range goodJSON {
		id := earlier
		if err := id.UnmarshalJSON(jsonCase(pattern)); err != nil || id != want {
			t.Errorf("%s gave %v, %v", pattern, id, err)
		}
	}
	for _, pattern := range badJSON {
		id := earlier
		if err := id.UnmarshalJSON(jsonCase(pattern)); !errors.Is(err, objectid.ErrSyntax) || id != earlier {
			t.Errorf("%s gave %v, %v", pattern, id, err)
		}
	}
	const want = `objectid: unmarshal JSON "123456789012": want a string of 24 hex digits or {"$oid":"…"}`
	if err := json.Unmarshal([]byte(`123456789012`), new(objectid.ID)); err == nil || err.Error() != want {
		t.Errorf("a number gave %v", err)
	}
}

// FuzzUnmarshalJSON holds the short cut to the path through encoding/json, which
// a leading space forces.
func FuzzUnmarshalJSON(f *testing.F) {
	for pattern := range goodJSON {
		f.Add(jsonCase(pattern))
	}
	for _, pattern := range badJSON {
		f.Add(jsonCase(pattern))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		fast, plain := earlier, earlier
		fastErr, plainErr := fast.UnmarshalJSON(data), plain.UnmarshalJSON(append([]byte(" "), data...))
		if fast != plain || (fastErr == nil) != (plainErr == nil) || fastErr == nil && !json.Valid(data) {
			t.Errorf("%q gave %v, %v; plainly %v, %v", data, fast, fastErr, plain, plainErr)
		}
	})
}
