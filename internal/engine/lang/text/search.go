package text

import (
	"maps"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A Search is the argument of $text. What it matches depends on the index; see [Search.In].
type Search struct {
	language string // "" for that of the index
	sensitivity

	wanted, unwanted        []byte // the words before which there is no minus, and the others
	phrases, negatedPhrases []string
}

// ParseSearch parses the argument of $text.
func ParseSearch(v rawbson.Value) (*Search, error) {
	if v.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.BadValue, "$text expects an object")
	}
	spec, given := v.Doc(), 0
	if spec.Get("$search").Missing() {
		return nil, mongoerr.New(mongoerr.NoSuchKey, `Missing expected field "$search"`)
	}
	for _, field := range []struct {
		name string
		kind rawbson.Type
	}{
		{"$search", rawbson.TypeString}, {"$language", rawbson.TypeString},
		{"$caseSensitive", rawbson.TypeBool}, {"$diacriticSensitive", rawbson.TypeBool},
	} {
		v := spec.Get(field.name)
		if v.Missing() {
			continue
		}
		if v.Type != field.kind {
			return nil, mongoerr.New(mongoerr.TypeMismatch,
				"%q had the wrong type. Expected %s, found %s", field.name, field.kind, v.Type)
		}
		given++
	}
	if given != spec.Len() {
		return nil, mongoerr.New(mongoerr.BadValue, "extra fields in $text")
	}
	s := &Search{language: spec.Get("$language").TextOrEmpty()}
	s.toCase, s.toDiacritics = spec.Get("$caseSensitive").Truthy(), spec.Get("$diacriticSensitive").Truthy()
	s.split(spec.Get("$search").Text())
	return s, nil
}

// split sorts the search string into words and phrases. A minus after a space negates
// everything up to the next space outside a phrase. As on mongod, a tab is no such space.
func (s *Search) split(search string) {
	negated, afterSpace := false, true
	phrase := -1 // where the open one starts
	for i := range len(search) {
		b := search[i]
		space := strings.IndexByte(" \n\v\f\r", b) >= 0
		switch {
		case !negated:
			s.wanted = append(s.wanted, b)
		case phrase < 0 || b == '"':
			s.unwanted = append(s.unwanted, b)
		}
		switch {
		case b == '"' && phrase < 0:
			phrase = i + 1
		case b == '"' && negated:
			s.negatedPhrases = append(s.negatedPhrases, search[phrase:i])
			phrase = -1
		case b == '"':
			s.phrases = append(s.phrases, search[phrase:i])
			phrase = -1
		case phrase >= 0:
		case space:
			negated = false
		case b == '-' && afterSpace:
			negated = true
		}
		afterSpace = space
	}
}

// A termSet holds distinct terms.
type termSet map[string]bool

func termsOf(text []byte, t *tokenizer) termSet {
	terms := termSet{}
	for word := range t.words(text) {
		if token := t.token(word); !token.stop {
			terms[token.term] = true
		}
	}
	return terms
}

func (terms termSet) sorted() []string { return slices.Sorted(maps.Keys(terms)) }
