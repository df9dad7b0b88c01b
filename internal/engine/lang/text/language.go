// Package text is full-text search: it splits a document's strings into weighted terms for
// a text index, parses $text, and decides whether a document matches.
//
// Words, stems and scores are mongod's, which were learned by running it.
package text

import (
	_ "embed" // for the stop words
	"strings"
	"sync"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/danish"
	"github.com/blevesearch/snowballstem/dutch"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/finnish"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/norwegian"
	"github.com/blevesearch/snowballstem/romanian"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/swedish"
	"github.com/blevesearch/snowballstem/turkish"
)

// A language says which words are too common to index, and how the others are stemmed.
type language struct {
	name, code string
	stem       func(*snowballstem.Env) bool // nil for "none"
}

var languages = [...]language{
	{"none", "none", nil},
	{"danish", "da", danish.Stem},
	{"dutch", "nl", dutch.Stem},
	{"english", "en", english.Stem},
	{"finnish", "fi", finnish.Stem},
	{"french", "fr", french.Stem},
	{"german", "de", german.Stem},
	{"hungarian", "hu", stemHungarian},
	{"italian", "it", italian.Stem},
	{"norwegian", "nb", norwegian.Stem},
	{"portuguese", "pt", stemPortuguese},
	{"romanian", "ro", romanian.Stem},
	{"russian", "ru", russian.Stem},
	{"spanish", "es", spanish.Stem},
	{"swedish", "sv", swedish.Stem},
	{"turkish", "tr", turkish.Stem},
}

// languageNamed returns the language with that name or code, in either case, or nil.
// Version 1 of the index takes any other name for "none".
func languageNamed(name string, version int) *language {
	for i := range languages {
		if l := &languages[i]; equalFoldASCII(name, l.name) || equalFoldASCII(name, l.code) {
			return l
		}
	}
	if version == 1 {
		return &languages[0]
	}
	return nil
}

// stopWordList has, after each [language], its stop words. They are those of the
// Snowball project's lists and others that mongod leaves out of a search.
//
//go:embed stopwords.txt
var stopWordList string

var stopWords = sync.OnceValue(func() map[string]map[string]bool {
	all := map[string]map[string]bool{}
	var words map[string]bool
	for word := range strings.FieldsSeq(stopWordList) {
		if name, ok := strings.CutPrefix(word, "["); ok {
			words = map[string]bool{}
			all[strings.TrimSuffix(name, "]")] = words
		} else {
			words[word] = true
		}
	}
	return all
})
