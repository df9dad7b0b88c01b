package text

import (
	"crypto/sha256"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// maxTermSize bounds a term in an index. The end of a longer one is replaced by a hash.
const maxTermSize = 256

func shortened(term string) string {
	if len(term) < maxTermSize {
		return term
	}
	sum := sha256.Sum256([]byte(term))
	return term[:maxTermSize-len(sum)] + string(sum[:])
}

// A Term is a stemmed word of a document, and what it adds to the document's score in a search for it.
type Term struct {
	Text  string
	Score float64

	// In the passage that is being scored:
	count     int
	frequency float64 // 1 for the first time, and half as much again for each further time
	step      float64
}

// A Scorer finds the terms of documents, on one goroutine.
type Scorer struct {
	reader     reader
	tokenizers tokenizers
	terms      []Term
	position   map[string]int // in terms
	inPassage  []int
}

// NewScorer returns a scorer for the documents of the index.
func (s *Spec) NewScorer() *Scorer {
	return &Scorer{reader: reader{Spec: s}, tokenizers: tokenizers{version: s.version}, position: map[string]int{}}
}

// Terms returns the distinct terms of doc. They are valid until the next call.
func (s *Scorer) Terms(doc rawbson.Doc) ([]Term, error) {
	const small = 1 << 10 // Clearing a map takes as long as it once was large.
	if len(s.terms) > small {
		s.position = map[string]int{}
	}
	clear(s.position)
	s.terms = s.terms[:0]
	passages, err := s.reader.read(doc)
	if err != nil {
		return nil, err
	}
	for _, p := range passages {
		s.score(p)
	}
	for i := range s.terms {
		s.terms[i].Text = shortened(s.terms[i].Text)
	}
	return s.terms, nil
}

func (s *Scorer) score(p passage) {
	t := s.tokenizers.of(p.language)
	words := 0
	s.inPassage = s.inPassage[:0]
	for word := range t.words(p.text) {
		if token := t.token(word); !token.stop {
			s.count(token.term)
			words++
		}
	}
	for _, i := range s.inPassage {
		term := &s.terms[i]
		share := 0.5*float64(term.count)/float64(words) + 0.5
		bonus := 1.0
		if equalFoldASCII(p.text, term.Text) {
			bonus = 1.1
		}
		// The conversion keeps the compiler from fusing the product with the sum, which would change the last bit.
		term.Score += float64(float64(p.weight) * term.frequency * share * bonus)
		term.count, term.frequency = 0, 0
	}
}

func (s *Scorer) count(text string) {
	i, known := s.position[text]
	if !known {
		i = len(s.terms)
		s.position[text] = i
		s.terms = append(s.terms, Term{Text: text})
	}
	term := &s.terms[i]
	if term.count == 0 {
		s.inPassage = append(s.inPassage, i)
		term.step = 1
	}
	term.count++
	term.frequency += term.step
	term.step /= 2
}
