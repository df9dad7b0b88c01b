package text

import (
	"bytes"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
)

// A Matcher is a search of one index, for one goroutine.
//
// A document matches if the index holds it under one of [Matcher.IndexTerms], and [Matcher.Refine] accepts it.
type Matcher struct {
	search           *Search
	indexed          termSet // the wanted terms, as the index has them
	wanted, unwanted termSet // with the case and diacritics that the search tells apart

	reader        reader
	plain, strict *tokenizers // for indexed, and for the others
	check         *interrupt.Checker
	text, phrase  []byte
	found         []bool // for each phrase
}

// In returns the matcher for the documents of an index.
func (s *Search) In(spec *Spec, check *interrupt.Checker) (*Matcher, error) {
	l := spec.language
	if s.language != "" {
		l = languageNamed(s.language, spec.version)
	}
	if l == nil {
		return nil, mongoerr.New(mongoerr.BadValue,
			"unsupported language: %q for text index version %d", s.language, spec.version)
	}
	m := &Matcher{search: s, reader: reader{Spec: spec}, check: check, found: make([]bool, len(s.phrases))}
	m.plain = &tokenizers{version: spec.version}
	m.indexed = termsOf(s.wanted, m.plain.of(l))
	m.strict, m.wanted = m.plain, m.indexed
	if m.isSensitive() {
		m.strict = &tokenizers{version: spec.version, sensitivity: s.sensitivity}
		m.wanted = termsOf(s.wanted, m.strict.of(l))
	}
	m.unwanted = termsOf(s.unwanted, m.strict.of(l))
	return m, nil
}

func (m *Matcher) isSensitive() bool { return m.search.sensitivity != sensitivity{} }

// IndexTerms returns the terms to look up, in the order in which their scores are added.
func (m *Matcher) IndexTerms() []string {
	terms := m.indexed.sorted()
	for i, term := range terms {
		terms[i] = shortened(term)
	}
	return terms
}

// Refines reports whether [Matcher.Refine] may refuse a document.
func (m *Matcher) Refines() bool {
	return m.isSensitive() || len(m.unwanted)+len(m.search.phrases)+len(m.search.negatedPhrases) > 0
}

// Match reports whether doc matches, without the help of the index.
func (m *Matcher) Match(doc rawbson.Doc) (bool, error) {
	passages, err := m.reader.read(doc)
	if err != nil || !hasTerm(passages, m.plain, m.indexed, false) {
		return false, err
	}
	return m.Refine(doc)
}

// Refine reports whether doc, which has one of the index terms, matches.
func (m *Matcher) Refine(doc rawbson.Doc) (bool, error) {
	passages, err := m.reader.read(doc)
	if err != nil {
		return false, err
	}
	if ok, err := m.meetsPhrases(passages); !ok {
		return false, err
	}
	matches := (!m.isSensitive() || hasTerm(passages, m.strict, m.wanted, true)) &&
		!hasTerm(passages, m.strict, m.unwanted, true)
	return matches, m.check.CheckAfter(len(doc))
}

// hasTerm reports whether any of the words is one of terms, which a stop word can be only if withStop is set.
func hasTerm(passages []passage, ts *tokenizers, terms termSet, withStop bool) bool {
	if len(terms) == 0 {
		return false
	}
	initials := terms.initials()
	for _, p := range passages {
		t := ts.of(p.language)
		keepsInitial := t.language.name == "english" // Its stemmer never changes a word's first letter.
		for word := range t.words(p.text) {
			if letter := letterBit(word[0]); keepsInitial && letter&^initials != 0 {
				continue
			}
			if token := t.token(word); terms[token.term] && (withStop || !token.stop) {
				return true
			}
		}
	}
	return false
}

// initials returns the ASCII letters with which the terms may begin, as from letterBit.
func (terms termSet) initials() (letters uint32) {
	const few = 16
	if len(terms) > few {
		return ^uint32(0)
	}
	for term := range terms {
		if term != "" {
			letters |= letterBit(term[0])
		}
	}
	return letters
}

// letterBit returns one bit for each ASCII letter, whatever its case, and 0 for any other byte.
func letterBit(c byte) uint32 {
	if lower := c | 0x20; 'a' <= lower && lower <= 'z' {
		return 1 << (lower - 'a')
	}
	return 0
}

// meetsPhrases reports whether each phrase is in some passage, and no negated one is in any.
// A phrase may begin or end inside a word.
func (m *Matcher) meetsPhrases(passages []passage) (bool, error) {
	phrases, negated := m.search.phrases, m.search.negatedPhrases
	if len(phrases)+len(negated) == 0 {
		return true, nil
	}
	clear(m.found)
	for _, p := range passages {
		t := m.strict.of(p.language)
		m.text = t.appendComparable(m.text[:0], p.text)
		for i, phrase := range phrases {
			if err := m.check.CheckAfter(len(m.text)); err != nil {
				return false, err
			}
			m.found[i] = m.found[i] || m.contains(t, phrase)
		}
		for _, phrase := range negated {
			if err := m.check.CheckAfter(len(m.text)); err != nil || m.contains(t, phrase) {
				return false, err
			}
		}
	}
	return !slices.Contains(m.found, false), nil
}

func (m *Matcher) contains(t *tokenizer, phrase string) bool {
	m.phrase = t.appendComparable(m.phrase[:0], []byte(phrase))
	return bytes.Contains(m.text, m.phrase)
}

// Explain returns the parsedTextQuery of explain.
func (m *Matcher) Explain() rawbson.Doc {
	var b rawbson.Builder
	list := func(name string, items []string) {
		b.StartArray(name)
		for _, item := range items {
			b.String("", item)
		}
		b.End()
	}
	list("terms", m.wanted.sorted())
	list("negatedTerms", m.unwanted.sorted())
	list("phrases", m.search.phrases)
	list("negatedPhrases", m.search.negatedPhrases)
	return b.Doc()
}
