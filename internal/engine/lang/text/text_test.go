package text

import (
	"slices"
	"strings"
	"testing"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
)

// FuzzSearch checks that the index and the matcher agree on which documents have a term of a search.
func FuzzSearch(f *testing.F) {
	f.Add(`cafés -"big dog" running`, "The Café runs", uint8(3), uint8(0))
	f.Add("IŞIK \"\xff -", "ışıklar\xff ´ evolução", uint8(15), uint8(3))
	f.Add("evoluções házakból", "evoluções házakból", uint8(10), uint8(1))
	f.Fuzz(func(t *testing.T, words, body string, language, flags uint8) {
		name := rawbson.String(languages[int(language)%len(languages)].name)
		spec, err := ParseSpec([]string{"t"}, rawbson.Field("default_language", name))
		if err != nil {
			t.Fatal(err)
		}
		var b rawbson.Builder
		b.String("$search", words)
		b.Bool("$caseSensitive", flags&1 != 0)
		b.Bool("$diacriticSensitive", flags&2 != 0)
		search, err := ParseSearch(rawbson.Document(b.Doc()))
		if err != nil {
			t.Fatal(err)
		}
		var check *interrupt.Checker
		m, err := search.In(spec, check)
		if err != nil {
			t.Fatal(err)
		}
		doc := rawbson.Field("t", rawbson.String(body))
		terms, err := spec.NewScorer().Terms(doc)
		if err != nil {
			t.Fatal(err)
		}
		indexed := false
		for _, term := range terms {
			indexed = indexed || slices.Contains(m.IndexTerms(), term.Text)
		}
		refined, _ := m.Refine(doc)
		if got, err := m.Match(doc); err != nil || got != (indexed && refined) {
			t.Errorf("Match gives %t, %v; the index %t and Refine %t", got, err, indexed, refined)
		}
	})
}

// mongod has the tables of Unicode 8, in which these Georgian capitals are missing.
func TestFoldsLettersOfLaterUnicode(t *testing.T) {
	if got := newTokenizer(&languages[0], currentVersion, sensitivity{}).token([]byte("ᲐᲑ")).term; got != "აბ" {
		t.Errorf("got %q", got)
	}
}

func TestLongWordsAreNotStemmed(t *testing.T) {
	english := newTokenizer(languageNamed("en", currentVersion), currentVersion, sensitivity{})
	for size, stemmed := range map[int]bool{maxStemmed: true, maxStemmed + 2: false} {
		word := strings.Repeat("ab", size/2-2) + "cats"
		if got := english.token([]byte(word)).term != word; got != stemmed {
			t.Errorf("a word of %d bytes: stemmed is %t", size, got)
		}
	}
}
