package personal

import (
	"slices"
	"strings"
	"unicode"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// namesFromFields finds parts that hold a word of the person's name or e-mail address in their document.
func (s *subcolumn) namesFromFields(rows []row, names labelCache) []match {
	if s.depth > 1 {
		return nil
	}
	shares := func(p *part, f leaf) bool {
		const shortest = 3
		key := names.label("", f.path).words
		if local, _, isAddress := strings.Cut(f.text, "@"); isAddress {
			return s.people && s.depth == 0 && slices.ContainsFunc(lexicon.Words(p.text), func(word string) bool {
				return len(word) > shortest && !people.HasNoun(word) && strings.Contains(lexicon.Fold(local), word)
			})
		}
		if !isFamilyName(key) && !s.holdsWholeName(key, f) {
			return false
		}
		words := lexicon.Words(f.text)
		if len(words) == 0 {
			return false
		}
		last := words[len(words)-1]
		return len(last) >= shortest && !people.HasNoun(last) && strings.Contains(lexicon.Fold(p.text), last)
	}
	hits := where(s.parts, func(p *part) bool {
		return !isOpaque(p.text) && strings.ContainsFunc(p.text, unicode.IsLetter) &&
			slices.ContainsFunc(rows[p.row].fields, func(f leaf) bool { return shares(p, f) })
	})
	if share(hits, s.parts) < 0.5 || calledThings(hits) || s.depth > 0 && 10*len(hits) < s.rows {
		return nil
	}
	return matchIf(Name, hits, hinted+1, "they hold the name in another field of their document")
}

// holdsWholeName reports whether a field with the words of key has a person's whole name.
func (s *subcolumn) holdsWholeName(key []string, f leaf) bool {
	if !wholeFields.Ends(key) || !isWholeName(key) || !strings.Contains(f.text, " ") || s.places || s.things {
		return false
	}
	n, ok := readName(&part{leaf: f})
	return ok && !n.namesBody() && (s.people || n.score(true) > 0.5)
}
