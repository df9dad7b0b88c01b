package audit

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/dozen/dozen/internal/tools/audit/report"
)

// everythingSaid returns all that an audit writes, in every format, with its warnings and its error.
func everythingSaid(t *testing.T, d data, o Options) string {
	t.Helper()
	var out bytes.Buffer
	o.Warn = func(message string) { fmt.Fprintln(&out, message) }
	dir := d.write(t)
	r, err := Files(t.Context(), Input{Paths: []string{dir}}, o)
	if err != nil {
		fmt.Fprintln(&out, err)
		return out.String()
	}
	if err := errors.Join(r.WriteText(&out, report.Terminal{}), r.WriteJSON(&out), r.WriteHTML(&out)); err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(out.String(), dir, "")
}

// No detector knows these secrets. Each case must show its own with --reveal, so that it tests something.
func TestUnrecognisedSecretsAreMaskedEverywhere(t *testing.T) {
	const word, digits = "zqvwxjk", "7391846"
	twice := func(id string) data { return data{"c": ids(id, id)} }
	withUsers := func(doc func(i int, user string) string) data {
		return data{"users": madeIDs(20, oid), "notes": lines(21, func(i int) string { return doc(i, oid(i)) })}
	}
	lastIs := func(value string) data {
		return withUsers(func(i int, user string) string {
			return "{userId: " + []string{user, value}[i/20] + "}"
		})
	}
	each := func(format string) data {
		return withUsers(func(_ int, user string) string { return fmt.Sprintf(format, word, user) })
	}
	for name, d := range map[string]data{
		"text":                     twice(`"` + word + `"`),
		"a number":                 twice(digits),
		"a decimal":                twice(`Decimal128("` + digits + `.5")`),
		"bytes":                    twice(`HexData(0, "` + digits + `0")`),
		"a UUID from a name":       twice(`UUID("` + digits + `0-0000-5000-8000-000000000000")`),
		"a timestamp":              twice(`Timestamp(` + digits + `, 1)`),
		"a regular expression":     twice(`/` + word + `/`),
		"code":                     twice(`{$code: "` + word + `"}`),
		"text as an ObjectId":      twice(`ObjectId("61` + hex.EncodeToString([]byte(word)) + `00000000")`),
		"a number as an ObjectId":  twice(`ObjectId("00000000000000000` + digits + `")`),
		"an element":               twice(`["` + word + `"]`),
		"a part":                   twice(`{n: "` + word + `"}`),
		"a key in an id":           twice(`{` + word + `: 1}`),
		"a near duplicate":         {"c": ids(`"`+word+`"`, `"`+word+` "`)},
		"another type":             {"c": ids("1", "2", `"`+word+`"`)},
		"a large id":               {"c": ids(`"` + strings.Repeat(word, 5) + `"`)},
		"a session":                {"sessions": ids(`ObjectId("6553f100a1b2c3d4e` + digits + `")`)},
		"dangling text":            lastIs(`"` + word + `"`),
		"a dangling number":        lastIs(digits),
		"the wrong type":           {"users": ids(digits), "notes": `{userId: "` + digits + `"}`},
		"a key over a reference":   each(`{votes: {%s: %s}}`),
		"a key higher up":          each(`{votes: {%s: {by: %s}}}`),
		"a key beside a usual one": each(`{votes: {admin: %[2]s, %[1]s: %[2]s}}`),
		"a key in an array":        each(`{votes: [{%s: %s}]}`),
		"a kind":                   each(`{on: %[2]s, onType: "%[1]s"}` + "\n" + `{on: 1, onType: "User"}`),
		"a top-level key": withUsers(func(i int, user string) string {
			return fmt.Sprintf(`{%s%c: %s}`, word, 'a'+i%3, user)
		}),
		"a dangling key": {
			"users": ids(`"ann@example.org"`, `"bob@example.org"`),
			"docs":  `{acl: {"ann@example.org": 1, "bob@example.org": 1, "` + word + `@example.org": 1}}`,
		},
		"a key that holds a time": {"c": `{_id: ` + oid(0) + `, ` + word + `: new Date(1700000000000)}`},
		"a bare word":             {"c": ids("1", word)},
		"code in a value":         {"c": ids("1", word+"(1)")},
		"a bad ObjectId":          {"c": ids("1", `ObjectId("`+word+`")`)},
		"a leading zero":          {"c": ids("1", "0"+digits)},
		"a bad wrapper":           {"c": ids("1", `{$oid: `+digits+`}`)},
		"a call":                  {"c.js": "db.c.insertOne({_id: 1})\ndb.c." + word + "({})\n"},
		"a destroyed id":          {"c.csv": "_id,a\n1." + digits + "E+23,x\n2,y\n"},
		"a column":                {"c.csv": "_id," + word + "," + word + "\n1,2,3\n"},
	} {
		shows := func(o Options) bool {
			said := everythingSaid(t, d, o)
			return strings.Contains(said, word[1:]) || strings.Contains(said, digits[1:]) ||
				strings.Contains(said, hex.EncodeToString([]byte(word[1:])))
		}
		if shows(Options{}) {
			t.Errorf("%s is shown:\n%.600s", name, everythingSaid(t, d, Options{}))
		}
		if !shows(Options{Reveal: true}) {
			t.Errorf("%s is not revealed:\n%.600s", name, everythingSaid(t, d, Options{Reveal: true}))
		}
	}
}

func TestWhatIsHarmlessIsShown(t *testing.T) {
	const uuid = `"3b241101-e2bb-4255-8caf-4136c566a962"`
	said := everythingSaid(t, data{
		"users": madeIDs(20, oid),
		"keys":  ids(uuid, uuid, `"undefined"`),
		"notes": lines(21, func(i int) string {
			return fmt.Sprintf(`{besitzer: %s, lines: [{pruefer: %[1]s, qty: 1}], meta: {signedBy: %[1]s}}`, oid(i))
		}),
	}, Options{})
	for _, want := range []string{uuid, `"undefined"`, oid(20), "besitzer", "lines.pruefer", "meta.signedBy"} {
		if !strings.Contains(said, want) {
			t.Errorf("%s is masked", want)
		}
	}
}

func TestAuditDoesNotAdviseTheFlagsOfImport(t *testing.T) {
	said := everythingSaid(t, data{"c.csv": "id;net\na;1,5\n"}, Options{})
	if strings.Contains(said, "--types") || strings.Contains(said, "--id") {
		t.Errorf("got\n%.600s", said)
	}
}

func TestMaskingLeavesAReadersOwnWords(t *testing.T) {
	for cause, want := range map[string]string{
		`want 1970 on, got "ann@x.org" (at column 9)`:        `want 1970 on, got "***@*.***" (at column 9)`,
		`column "_id": "ann" is not of type int`:             `column "_id": "***" is not of type int`,
		`want a UUID, got 4155552 (at character 18)`:         `want a UUID, got ******* (at character 18)`,
		`c.jsonl:1234: want a value, got '}' (on line 1235)`: `c.jsonl:1234: want a value, got '}' (on line 1235)`,
	} {
		if got := new(auditor).showMessage(cause); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
