package text

import (
	"iter"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
)

const (
	// maxStemmed is the length of the longest word that is stemmed. A stemmer can take quadratic time.
	maxStemmed = 1 << 10
	// maxRemembered is how many words a tokenizer keeps the terms of.
	maxRemembered = 1 << 16
)

// A sensitivity says which differences between words count. In an index none does.
type sensitivity struct{ toCase, toDiacritics bool }

// A tokenizer turns the words of one language into terms, on one goroutine.
type tokenizer struct {
	language *language
	ascii    bool // it knows no other letters or delimiters, as before version 3 of the index
	sensitivity

	stopWords  map[string]bool
	remembered map[string]*token // by the word as it was written, since stemming is slow
	stemmer    snowballstem.Env
	scratch    []byte
}

// A token is what a word stands for.
type token struct {
	term string
	stop bool
}

func newTokenizer(l *language, version int, s sensitivity) *tokenizer {
	return &tokenizer{
		language: l, ascii: version < 3, sensitivity: s,
		stopWords: stopWords()[l.name], remembered: map[string]*token{},
	}
}

// words yields the words of text.
func (t *tokenizer) words(text []byte) iter.Seq[[]byte] {
	english := t.language.name == "english"
	return func(yield func([]byte) bool) {
		start := 0
		for i := 0; i < len(text); {
			size, delimiter := 1, false
			if text[i] < utf8.RuneSelf {
				delimiter = isASCIIDelimiter(text[i], english)
			} else if !t.ascii {
				var r rune
				r, size = utf8.DecodeRune(text[i:])
				delimiter = r != utf8.RuneError && isDelimiter(r)
			}
			if delimiter {
				if i > start && !yield(text[start:i]) {
					return
				}
				start = i + size
			}
			i += size
		}
		if start < len(text) {
			yield(text[start:])
		}
	}
}

func (t *tokenizer) caseRule() caseRule {
	switch {
	case t.ascii:
		return asciiCase
	case t.language.name == "turkish":
		return turkishCase
	}
	return unicodeCase
}

// token returns the term of a word. As on mongod, diacritics go only after the word is stemmed.
func (t *tokenizer) token(word []byte) *token {
	if known := t.remembered[string(word)]; known != nil {
		return known
	}
	written := string(word)
	t.scratch = appendFolded(t.scratch[:0], word, t.caseRule())
	found := &token{term: written, stop: t.stopWords[string(t.scratch)]}
	if !t.toCase && string(t.scratch) != written {
		found.term = string(t.scratch)
	}
	found.term = t.stem(found.term)
	if !t.toDiacritics && !t.ascii && !isASCII(found.term) {
		t.scratch = appendBare(t.scratch[:0], []byte(found.term))
		found.term = string(t.scratch)
	}
	if len(t.remembered) == maxRemembered {
		clear(t.remembered)
	}
	if len(word) <= maxTermSize {
		t.remembered[written] = found
	}
	return found
}

func (t *tokenizer) stem(word string) string {
	if t.language.stem == nil || len(word) > maxStemmed || !utf8.ValidString(word) {
		return word
	}
	t.stemmer.SetCurrent(word)
	t.language.stem(&t.stemmer)
	return t.stemmer.Current()
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// appendComparable appends text as phrases are looked for in it. As on mongod, case never counts in Turkish.
func (t *tokenizer) appendComparable(dst, text []byte) []byte {
	if !t.toCase || t.caseRule() == turkishCase {
		t.scratch = appendFolded(t.scratch[:0], text, t.caseRule())
		text = t.scratch
	}
	if t.toDiacritics || t.ascii {
		return append(dst, text...)
	}
	return appendBare(dst, text)
}

// tokenizers has a tokenizer for each language that has come up.
type tokenizers struct {
	version int
	sensitivity
	made []*tokenizer
}

func (ts *tokenizers) of(l *language) *tokenizer {
	for _, t := range ts.made {
		if t.language == l {
			return t
		}
	}
	t := newTokenizer(l, ts.version, ts.sensitivity)
	ts.made = append(ts.made, t)
	return t
}
