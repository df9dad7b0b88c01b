package regex

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func compareWithRegexp(t *testing.T, pattern string, texts ...string) {
	twin, err := regexp.Compile(pattern)
	d := newDFA(pattern, 1<<20)
	if err != nil || d == nil {
		return
	}
	for _, text := range texts {
		if got, known := d.match([]byte(text)); known && got != twin.MatchString(text) {
			t.Fatalf("%q on %q: got %v", pattern, text, got)
		}
	}
}

func randomText(rng *rand.Rand, parts []string, most int) string {
	var b strings.Builder
	for range rng.IntN(most + 1) {
		b.WriteString(parts[rng.IntN(len(parts))])
	}
	return b.String()
}

func TestDFAAgreesWithRegexp(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 7))
	atoms := strings.Fields(`a b k é . (?s:.) [^a] \w \s \b \B ^ $ (?m:^) (?m:$) \A \z
		| * + ? {2} (a|bk) (?:é*) (?i) ()`)
	characters := []string{"a", "b", "k", "K", "\u212a", "é", "É", " ", "\n", "1", "\xff"}
	for range 3000 {
		texts := make([]string, 30)
		for i := range texts {
			texts[i] = randomText(rng, characters, 6)
		}
		compareWithRegexp(t, randomText(rng, atoms, 6), texts...)
	}
}

// The pattern has 2^16 states.
func TestPatternThatOutgrowsItsDFAStillMatches(t *testing.T) {
	re, err := Compile(`[ab]*a[ab]{15}c`, "")
	if err != nil {
		t.Fatal(err)
	}
	rng, hadDFA := rand.New(rand.NewPCG(1, 1)), false
	for range 1000 {
		text := []byte(randomText(rng, []string{"a", "b"}, 40) + "c")
		if got, err := re.Match(text); got != re.linear.Match(text) || err != nil {
			t.Fatalf("%s: got %v, %v", text, got, err)
		}
		hadDFA = hadDFA || re.dfa != nil
	}
	if !hadDFA || re.dfa != nil {
		t.Errorf("had a dfa: %v; still has it: %v", hadDFA, re.dfa != nil)
	}
}

func FuzzDFA(f *testing.F) {
	f.Add(`(?i)(alpha|bravo)[0-9]+\b`, "x BRAVO12 é")
	f.Fuzz(func(t *testing.T, pattern, text string) { compareWithRegexp(t, pattern, text) })
}
