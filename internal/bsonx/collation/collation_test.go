package collation

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

// recordedKeys has on each line a specification, and a digest of the keys that mongod gives recordedTexts.
const recordedKeys = "testdata/keys.txt"

//go:embed testdata/words.txt
var wordList string

func words() []string { return strings.Fields(wordList) }

// awkwardParts are ignorable characters, marks of several classes, numbers of each form, and long runs.
func awkwardParts() []string {
	return append(strings.Split(" -_.$+\t\x00\u00ad\u200b\u0301\u0308\u0306\u0323\u0327\u031b\u0334\u0344\u0345"+
		"\u3099\u0f71\u0f73\u0f80\ufffe\uffff\ue000\U0010ffff\U0001d7d8\U00020000aAzZи09", ""),
		"", "007", "73", "74", "10233", "10234", "1042489", "1042490", "100000000", "123456789012",
		strings.Repeat("90", 130), strings.Repeat("a", 120), strings.Repeat("B", 15), strings.Repeat("я", 34))
}

func recordedTexts() []string {
	texts, parts := words(), awkwardParts()
	for i, word := range words() {
		texts = append(texts, word+parts[i%len(parts)]+parts[i*7%len(parts)])
	}
	return texts
}

func randomSpec(random *rand.Rand, locale string) string {
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	flag := func() bool { return random.IntN(2) == 0 }
	strength, caseLevel, caseFirst := 1+random.IntN(5), flag(), pick("off", "upper", "lower")
	if strength < tertiary && !caseLevel {
		caseFirst = "off"
	}
	return fmt.Sprintf(`{"locale":%q,"strength":%d,"caseLevel":%t,"caseFirst":%q,"numericOrdering":%t,`+
		`"alternate":%q,"maxVariable":%q,"normalization":%t,"backwards":%t}`, locale, strength, caseLevel, caseFirst,
		flag(), pick("shifted", "non-ignorable"), pick("punct", "space"), flag(), flag() && strength > primary)
}

func recordedSpecs() (specs []string) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, name := range slices.Sorted(maps.Keys(locales())) {
		specs = append(specs, fmt.Sprintf(`{"locale":%q}`, name))
		if !strings.Contains(name, "@") {
			specs = append(specs, randomSpec(random, name))
		}
	}
	return specs
}

func digest(keys [][]byte) string {
	sum := sha256.Sum256(bytes.Join(keys, []byte{0}))
	return fmt.Sprintf("%x", sum[:6])
}

func parsed(t testing.TB, spec string) *Collation {
	t.Helper()
	c, err := Parse(awkward.Doc(spec))
	if err != nil {
		t.Fatalf("%s: %v", spec, err)
	}
	return c
}

// Stores hold these keys. If one must change, so must keyRevision or the tables. TestPeerKeys shows which differ.
func TestKeysAreMongoDBs(t *testing.T) {
	recorded, err := os.ReadFile(recordedKeys)
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(string(recorded)), "\n")
	if len(lines) != len(recordedSpecs()) {
		t.Fatalf("%d specifications are recorded, of %d", len(lines), len(recordedSpecs()))
	}
	texts := recordedTexts()
	for _, line := range lines {
		spec, want, _ := strings.Cut(line, " ")
		c := parsed(t, spec)
		var keys [][]byte
		for _, text := range texts {
			keys = append(keys, c.appendText(nil, []byte(text)))
		}
		if digest(keys) != want {
			t.Errorf("%s: the keys differ from mongod's", spec)
		}
	}
}

func TestCompareAgreesWithKeys(t *testing.T) {
	random, texts := rand.New(rand.NewPCG(2, 2)), recordedTexts()
	short := func() string { return string([]byte{"acChlL19 -"[random.IntN(10)], byte(random.IntN(128))}) }
	for _, spec := range recordedSpecs() {
		c := parsed(t, spec)
		for range 100 {
			a, b := rawbson.String(short()+texts[random.IntN(len(texts))]), rawbson.String(short())
			if got, want := c.Compare(a, b), bytes.Compare(c.AppendKey(nil, a), c.AppendKey(nil, b)); got != want {
				t.Fatalf("%s: %s against %s gives %d, and their keys %d", spec, a, b, got, want)
			}
		}
	}
}

func TestRefusesEmojiVariantByName(t *testing.T) {
	_, err := Parse(awkward.Doc(`{"locale":"en@collation=emoji"}`))
	if !mongoerr.Is(err, mongoerr.NotImplemented) || !strings.Contains(err.Error(), "emoji") {
		t.Errorf("got %v", err)
	}
}

func TestLaterVersionsOfICUAreKept(t *testing.T) {
	c := parsed(t, `{"locale":"en","version":"75.1"}`)
	if !c.Same(parsed(t, `{"locale":"en"}`)) || c.Doc().Get("version").Text() != "75.1" {
		t.Errorf("got %s", c.Doc())
	}
}

func TestCollatesStringsAtAnyDepth(t *testing.T) {
	c := parsed(t, `{"locale":"en","strength":2}`)
	for _, test := range []struct {
		a, b string
		want int
	}{
		{`{"a":["Ann",{"b":"BOB"}]}`, `{"a":["ann",{"b":{"$symbol":"bob"}}]}`, 0},
		{`{"A":"x"}`, `{"a":"x"}`, -1},
		{`["a","Z"]`, `["A","b"]`, 1},
		{`{"$code":"B"}`, `{"$code":"a"}`, -1},
	} {
		if got := c.Compare(awkward.Value(test.a), awkward.Value(test.b)); got != test.want {
			t.Errorf("%s against %s: got %d, want %d", test.a, test.b, got, test.want)
		}
	}
}

// Long runs of marks and of digits are where the time could grow with the square of the length.
func TestLongStrings(t *testing.T) {
	c := parsed(t, `{"locale":"bo","strength":5,"normalization":true,"numericOrdering":true}`)
	for _, part := range []string{"\u0f71", "\u0f71\u0f80\u0334", "0", "12"} {
		text := strings.Repeat(part, 30_000)
		if c.Compare(rawbson.String(text), rawbson.String(text+"z")) >= 0 {
			t.Errorf("a run of %+q does not sort before a longer string", part)
		}
	}
}

func FuzzCollation(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 1))
	for i, locale := range []string{"en", "ja", "cs", "th", "simple", "xx"} {
		f.Add([]byte(awkward.Doc(randomSpec(random, locale))), words()[i], "a\xff"+awkwardParts()[i])
	}
	f.Fuzz(func(t *testing.T, spec []byte, a, b string) {
		if rawbson.Validate(spec, rawbson.MaxDepth) != nil {
			return
		}
		c, err := Parse(spec)
		if err != nil {
			return
		}
		if again, err := Parse(c.Doc()); err != nil || !again.Same(c) {
			t.Fatalf("%s does not parse as itself: %v", c.Doc(), err)
		}
		x, y := rawbson.String(a), rawbson.String(b)
		key := c.AppendKey(nil, x)
		if sortkey.Len(key, false) != len(key) || bytes.Compare(key, c.AppendKey(nil, y)) != c.Compare(x, y) {
			t.Errorf("%s: the keys of %q and %q disagree with Compare", c.Doc(), a, b)
		}
	})
}

func BenchmarkAppendKey(b *testing.B) {
	c, v := parsed(b, `{"locale":"en","strength":2}`), rawbson.String("Ann.Example@example.com")
	var key []byte
	for b.Loop() {
		key = c.AppendKey(key[:0], v)
	}
}
