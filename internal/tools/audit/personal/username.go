package personal

import (
	"slices"
	"strings"
	"unicode"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// This file finds the names that no list has.

// userNames finds the words that users have chosen for themselves.
func (s *subcolumn) userNames() []match {
	const users lexicon.List = " user member player usuario utilisateur benutzer utenti gebruiker "
	if s.depth > 0 || !users.Ends(s.collection) {
		return nil
	}
	stem := func(p *part) string { return p.text[:strings.IndexAny(p.text+"0", "0123456789")] }
	hits := where(s.parts, func(p *part) bool {
		words := stem(p)
		return 2*len(words) > len(p.text) && words == strings.ToLower(words) && !strings.ContainsAny(words, " /:") &&
			isPronounceable(keep(words, unicode.IsLetter))
	})
	// user1 and user2 are no one's choice.
	if len(hits) < 5 || share(hits, s.parts) < 0.7 || 3*distinct(hits, stem) < len(hits) {
		return nil
	}
	return matchIf(Name, hits, hinted, "they are words in a collection of users, as user names are")
}

// namesFromMailboxes finds parts that hold the name in an e-mail address of their document.
func (s *subcolumn) namesFromMailboxes(rows []row) []match {
	if s.depth > 0 || !s.people {
		return nil
	}
	const shortest = 4
	hits := where(s.parts, func(p *part) bool {
		words := lexicon.Words(p.text)
		return !isOpaque(p.text) && slices.ContainsFunc(rows[p.row].fields, func(f leaf) bool {
			local, _, isAddress := strings.Cut(f.text, "@")
			return isAddress && slices.ContainsFunc(words, func(word string) bool {
				return len(word) >= shortest && !people.HasNoun(word) && strings.Contains(lexicon.Fold(local), word)
			})
		})
	})
	if share(hits, s.parts) < 0.5 {
		return nil
	}
	return matchIf(Name, hits, hinted, "they hold the name in an e-mail address of their document")
}

// isPronounceable reports whether a word has its vowels as a language has, and not as random letters do.
func isPronounceable(word string) bool {
	const shortest, longestRun = 4, 4
	vowels, run := 0, 0
	for _, c := range word {
		run++
		if strings.ContainsRune("aeiouy", c) {
			vowels, run = vowels+1, 0
		}
		if run > longestRun {
			return false
		}
	}
	return len(word) >= shortest && 4*vowels >= len(word)
}
