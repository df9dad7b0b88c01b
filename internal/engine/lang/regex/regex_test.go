package regex

import (
	"bytes"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
)

// What patterns match is recorded from mongod in internal/testkit/conformance.

func compile(t testing.TB, pattern string) *Regexp {
	t.Helper()
	re, err := Compile(pattern, "")
	if err != nil {
		t.Fatalf("compile /%s/: %v", pattern, err)
	}
	return re
}

func TestPrefix(t *testing.T) {
	for _, c := range []struct{ pattern, options, want string }{
		{`^abc`, "", "abc"}, {`\Aabc`, "m", "abc"}, {`^abc$`, "s", "abc"}, {`^a\.b.c`, "", "a.b"},
		{`^\Qa.b\Ec`, "", "a.bc"}, {`^ab+`, "", "ab"}, {`^ab*`, "", "a"}, {`^aé?`, "", "a"}, {`^ab{0}`, "", "a"},
		{`^ab(?#)?`, "", "a"}, {`^a\d`, "", "a"}, {`^ab(?x) ?`, "", "ab"},
		{`abc`, "", ""}, {`^abc`, "i", ""}, {`^abc`, "m", ""}, {`^a b`, "x", ""}, {`^ab|c`, "", ""}, {`^(?i)a`, "", ""},
	} {
		if got := Prefix(c.pattern, c.options); got != c.want {
			t.Errorf("Prefix(/%s/%s) = %q, want %q", c.pattern, c.options, got, c.want)
		}
	}
}

func TestFindAllGivesBytePositions(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          [][]int
	}{
		{`b`, "ébéb", [][]int{{2, 3}, {5, 6}}},
		{`(?<n>a)|(é)`, "éa", [][]int{{0, 2, -1, -1, 0, 2}, {2, 3, 2, 3, -1, -1}}},
		{`(?<=é)(.)`, "é日", [][]int{{2, 5, 2, 5}}},
		{`x*`, "ab", [][]int{{0, 0}, {1, 1}}},
		{`a*`, "ab", [][]int{{0, 1}, {1, 1}}},
		{`b$`, "b\n", [][]int{{0, 1}}},
		{`b`, "\xffb", [][]int{{1, 2}}},
	} {
		re := compile(t, c.pattern)
		var got [][]int
		err := re.FindAll([]byte(c.text), func(p []int) bool {
			got = append(got, p)
			return true
		})
		if err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("FindAll(/%s/, %q) = %v, %v; want %v", c.pattern, c.text, got, err, c.want)
		}
		if first, err := re.Find([]byte(c.text)); err != nil || !slices.Equal(first, c.want[0]) {
			t.Errorf("Find(/%s/, %q) = %v, %v; want %v", c.pattern, c.text, first, err, c.want[0])
		}
	}
}

func TestRefusesWhatItCannotRun(t *testing.T) {
	for pattern, name := range map[string]string{
		`\((?R)?\)`: "recursion", `(a)(?1)`: "recursion", `(?<n>a)(?&n)`: "recursion", `a\Kb`: `\K`,
		`(?|(a)|(b))`: "branch reset", `a(*SKIP)b`: "verbs", `(?J)a`: "(?J)",
	} {
		_, err := Compile(pattern, "")
		if !mongoerr.Is(err, mongoerr.NotImplemented) || !strings.Contains(err.Error(), name) {
			t.Errorf("/%s/: got %v, want a refusal of %s", pattern, err, name)
		}
	}
}

func TestRunawayBacktrackingIsAnError(t *testing.T) {
	text := []byte(strings.Repeat("a", 60) + "!")
	if matched, err := compile(t, `^(a|aa)+$`).Match(text); matched || err != nil {
		t.Errorf("in linear time: got %v, %v; want no match", matched, err)
	}
	_, err := compile(t, `^(a|aa)+\1$`).Match(text)
	if !mongoerr.Is(err, mongoerr.RegexLimitExceeded) || strings.Contains(err.Error(), "aaa") {
		t.Errorf("got %v, want code %d without the text", err, mongoerr.RegexLimitExceeded)
	}
}

func TestStopClockLeavesNoGoroutine(t *testing.T) {
	running := func() bool {
		stacks := make([]byte, 1<<20)
		return bytes.Contains(stacks[:runtime.Stack(stacks, true)], []byte("regexp2/v2.extendClock"))
	}
	if matched, err := compile(t, `a(?=b)`).Match([]byte("ab")); !matched || err != nil || !running() {
		t.Fatalf("got %v, %v, with the clock running: %v", matched, err, running())
	}
	StopClock()
	if running() {
		t.Error("the clock still runs")
	}
}

// FuzzEnginesAgree checks the shortcuts and Go's regexp against backtracking.
func FuzzEnginesAgree(f *testing.F) {
	for _, pattern := range []string{
		`^ab$`, `^a\.b*`, `(?i)[a-c\s]+\b`, `(?<n>a)\k<n>`, `^\Qa\E?(?#)b{1,2}`, `(?x) a # b`, `\p{L}\x{61}|^$`,
		`(?(?=a)b|c)`,
	} {
		f.Add(pattern, "m", "ab\n")
		f.Add(pattern, "", "a.B c")
	}
	f.Fuzz(func(t *testing.T, pattern, options, text string) {
		re, err := Compile(pattern, options)
		if err != nil || !utf8.ValidString(text) {
			return
		}
		if err := re.compileBacktracking(); err != nil {
			t.Fatalf("only Go's regexp takes /%s/%s: %v", pattern, options, err)
		}
		want, err := re.matchByBacktracking([]byte(text))
		if err != nil {
			return
		}
		if got, err := re.Match([]byte(text)); err == nil && got != want {
			t.Errorf("/%s/%s on %q: got %v, by backtracking %v", pattern, options, text, got, want)
		}
		if prefix := Prefix(pattern, options); want && !strings.HasPrefix(text, prefix) {
			t.Errorf("/%s/%s matches %q, which lacks the prefix %q", pattern, options, text, prefix)
		}
	})
}
