package idtext_test

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/dozen/dozen/internal/tools/lib/idtext"
	"github.com/dozen/dozen/objectid"
)

const digits = "5349b4ddd2781d08c09890f4"

var sample = objectid.MustParse(digits)

// fill puts the sample's digits in place of each #.
func fill(pattern string) string { return strings.ReplaceAll(pattern, "#", digits) }

var (
	bare    = []string{`#`, ` # `, "#\r\n", `"#"`, `'#',`, "`#`", `“#”`, strings.ToUpper(digits)}
	wrapped = []string{
		`ObjectId("#")`, `ObjectID('#')`, `ObjectId(#)`, `new ObjectId( "#" );`, `"ObjectId(\"#\")"`,
		`{"$oid":"#"}`, `{ "$oid" : "#" },`, `{$oid: '#'}`, `{\"$oid\":\"#\"}`,
	}
	refused = []string{
		``, `#0`, `x#`, `"#'`, `"#`, `" #"`, `ObjectId("#"`, `ObjectId()`, `UUID("#")`, `{"oid":"#"}`,
		`{"$oid":"#","a":1}`, `# #`, `not an id, but 24 bytes.`,
	}
)

func TestMatch(t *testing.T) {
	for _, pattern := range slices.Concat(bare, wrapped, refused) {
		s := fill(pattern)
		id, isWrapped, ok := idtext.Match(s)
		if ok == slices.Contains(refused, pattern) || ok != (id == sample) ||
			isWrapped != slices.Contains(wrapped, pattern) {
			t.Errorf("Match(%q) = %v, %v, %v", s, id, isWrapped, ok)
		}
		if n := testing.AllocsPerRun(10, func() { idtext.Match(s) }); n != 0 {
			t.Errorf("Match(%q) allocates %v times", s, n)
		}
	}
}

func TestParseSaysWhatItIs(t *testing.T) {
	for s, want := range map[string]string{
		"":                                     "it is empty",
		digits[:23]:                            "got 23; one is missing",
		`ObjectId("` + digits + `0")`:          "got 25; that is one too many",
		"3b241101-e2bb-4255-8caf-4136c566a962": "a UUID (version 4)",
		`UUID("00000000-0000-0000-0000-000000000000")`: "a UUID, which",
		"3b241101e2bb42558caf4136c566a962":             "UUID without its hyphens",
		strings.Repeat("ab", 20):                       "SHA-1",
		"1541815603606036480":                          "Snowflake",
		"01HV6BGKCPG3M8QDJX9Y7CJ5ZA":                   "ULID",
		"0x5349b4ddd2781d08c09890f4":                   "without the 0x",
		"cmp1tq5jvb1s73e0ak9g":                         "xid",
		"ann@test.org":                                 "12 bytes of text",
		"5349b4ddd2781dO8c09890f4":                     `got "O" at position 15`,
		"53é":                                          `got "é" at position 3`,
		strings.Repeat("z", 1000):                      `z..." is not`,
	} {
		if _, err := idtext.Parse(s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q): got %v, want %q", s, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, pattern := range slices.Concat(bare, wrapped, refused) {
		f.Add(fill(pattern))
	}
	f.Fuzz(func(t *testing.T, s string) {
		id, err := idtext.Parse(s)
		if err == nil && !strings.Contains(strings.ToLower(s), id.String()) {
			t.Errorf("Parse(%q) = %v", s, id)
		}
	})
}

func TestPrintable(t *testing.T) {
	for text, want := range map[string]bool{
		"ann@test.org": true, "hello world!": true, "José Muñoz": true,
		"ann@test.or\n": false, "ann@test.or\x7f": false, "ann@test.or\xe9": false, "ann@test.o\u009b": false,
		string(sample[:]): false,
	} {
		if got := idtext.Printable(objectid.ID([]byte(text))); got != want {
			t.Errorf("Printable(%q) = %v", text, got)
		}
	}
}

func TestImplausible(t *testing.T) {
	now := time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	first, last := time.Date(2009, 1, 1, 0, 0, 0, 0, time.UTC), now.AddDate(0, 0, 1)
	for at, want := range map[time.Time]bool{
		first.Add(-time.Second): true, first: false, now: false, last: false, last.Add(time.Second): true,
	} {
		id, err := objectid.Min(at)
		if got := idtext.Implausible(id, now); err != nil || got != want {
			t.Errorf("an id of %v: got %v, %v", at, got, err)
		}
	}
}

func findAll(t *testing.T, r io.Reader) (all []idtext.Found) {
	t.Helper()
	for found, err := range idtext.Find(r) {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, found)
	}
	return all
}

func TestFind(t *testing.T) {
	for pattern, lines := range map[string][]int{
		"#":                                      {1},
		"a\nGET /users/#?x=user_#\r\n\n#.jpg":    {2, 2, 4},
		`{"_id":{"$oid":"#"},"m":"a\n#\u0022#"}`: {1, 1, 1},
		`"{\x22id\x22:\x22#\x22}"`:               {1},
		"?q=%22#%22 \x1b[32m#\x1b[01;31m\x1b[K#": {1, 1, 1},
		"#0 0# x# #x ## #0123456789abcdef %2#":   nil,
		strings.Repeat("x", 64<<10-10) + " #":    {1},
	} {
		var want []idtext.Found
		for _, line := range lines {
			want = append(want, idtext.Found{ID: sample, Line: line})
		}
		if got := findAll(t, strings.NewReader(fill(pattern))); !slices.Equal(got, want) {
			t.Errorf("in %.80q: got %v, want %v", pattern, got, want)
		}
	}
}

func TestFindReportsAFailedRead(t *testing.T) {
	var got []error
	// The digits may be the start of a longer word, so they are not an id.
	for _, err := range idtext.Find(io.MultiReader(strings.NewReader(digits), iotest.ErrReader(io.ErrClosedPipe))) {
		got = append(got, err)
	}
	if len(got) != 1 || !errors.Is(got[0], io.ErrClosedPipe) {
		t.Errorf("got %v", got)
	}
}

// FuzzFind holds Find to a regular expression, on text without escapes.
func FuzzFind(f *testing.F) {
	f.Add(fill("a # b\n#0 _#"))
	words := regexp.MustCompile(`[0-9A-Za-z]+`)
	f.Fuzz(func(t *testing.T, s string) {
		got := findAll(t, iotest.OneByteReader(strings.NewReader(s)))
		var want []idtext.Found
		for _, at := range words.FindAllStringIndex(s, -1) {
			if id, err := objectid.Parse(s[at[0]:at[1]]); err == nil {
				want = append(want, idtext.Found{ID: id, Line: 1 + strings.Count(s[:at[0]], "\n")})
			}
		}
		if !strings.ContainsAny(s, `\%[;`) && !slices.Equal(got, want) {
			t.Errorf("in %q: got %v, want %v", s, got, want)
		}
	})
}

func BenchmarkMatch(b *testing.B) {
	for name, s := range map[string]string{
		"bare": digits, "wrapped": fill(wrapped[0]), "other": "12 High Street, Little Whinging",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				idtext.Match(s)
			}
		})
	}
}
