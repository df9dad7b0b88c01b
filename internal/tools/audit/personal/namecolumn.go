package personal

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// This file decides whether ids that are words are people's names or user names. No list has every name, so it
// weighs how the words are spelled and written, and what the documents are and lack.

// nameWeightsTSV has a line for each feature, with its weight in a logistic regression. TestFitNameWeights writes it.
//
//go:embed data/name-weights.tsv
var nameWeightsTSV string

// A feature is a piece of evidence, from 0 to 1.
type feature struct {
	name  string
	value float64
}

var nameWeights = sync.OnceValue(func() map[string]float64 {
	weights := map[string]float64{}
	for line := range strings.Lines(nameWeightsTSV) {
		name, weight, _ := strings.Cut(strings.TrimSpace(line), "\t")
		weights[name], _ = strconv.ParseFloat(weight, 64) // A test checks the table.
	}
	return weights
})

// logOdds is above 0 if the features speak for names.
func logOdds(features []feature, weights map[string]float64) (sum float64) {
	for _, f := range features {
		sum += f.value * weights[f.name]
	}
	return sum
}

// wordIDs returns the ids that are a few words, if there are enough of them to be judged as a column.
func (s *subcolumn) wordIDs() []personName {
	const fewest, longest, mostWords = 5, 64, 8
	if s.depth > 0 {
		return nil
	}
	var ids []personName
	different := map[string]bool{}
	for _, p := range s.parts {
		text := strings.TrimPrefix(p.text, "@")
		length := utf8.RuneCountInString(p.compact)
		if length > longest || 2*countDigits(text) > length || isOpaque(text) ||
			strings.ContainsAny(text, "@=%:/|") { // The splitter finds what is in those.
			continue
		}
		isHost := s.machines && !strings.Contains(text, " ") // Hosts are named after anyone.
		if n := newPersonName(p, text); len(n.words) > 0 && len(n.words) <= mostWords && !isHost {
			ids = append(ids, n)
			different[strings.Join(n.words, " ")] = true
		}
	}
	// user1 and user2 are no one's choice.
	if len(ids) < fewest || 2*len(ids) <= s.rows || 3*len(different) < len(ids) {
		return nil
	}
	return ids
}

// namesAsColumn finds names in the ids that wordIDs returns.
func (s *subcolumn) namesAsColumn(ids []personName) []match {
	parts := make([]*part, len(ids))
	for i, n := range ids {
		parts[i] = n.part
	}
	mentioned := s.people && shareWhere(parts, func(p *part) bool { return p.text[0] == '@' }) > 0.5
	if !mentioned && logOdds(s.nameFeatures(ids), nameWeights()) <= 0 || calledThings(parts) {
		return nil
	}
	return matchIf(Name, parts, written, "they are spelled and written as people's names or user names are")
}

// nameFeatures returns the mean of each feature over the ids.
func (s *subcolumn) nameFeatures(ids []personName) []feature {
	var mean []feature
	first, last := map[string]bool{}, map[string]bool{}
	for i, n := range ids {
		first[n.words[0]], last[n.words[len(n.words)-1]] = true, true
		for j, f := range s.featuresOf(n) {
			if i == 0 {
				mean = append(mean, feature{name: f.name})
			}
			mean[j].value += f.value / float64(len(ids))
		}
	}
	// Names vary at both ends; "Ruby Red" and "Ruby Pink" do not.
	const varied = 24
	variety := func(words map[string]bool) float64 { return min(1, float64(len(words))/float64(min(len(ids), varied))) }
	return append(mean, feature{"constant", 1}, feature{"varied at both ends", min(variety(first), variety(last))},
		feature{"share of the ids", float64(len(ids)) / float64(s.rows)})
}

func when(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func (s *subcolumn) featuresOf(n personName) []feature {
	spelled := meanSpelling(n.words)
	known := max(n.score(true), n.score(false))
	spaced, lone := strings.Contains(n.text, " "), len(n.words) == 1
	capitalised := strings.ContainsFunc(n.text, unicode.IsUpper)
	handle := !spaced && strings.ContainsFunc(n.text, unicode.IsLower) && (!capitalised || countDigits(n.text) > 0)
	if handle && lone && len(n.words[0]) > 4 { // It may begin with an initial.
		if rest := spellingOf(string([]rune(n.words[0])[1:])); rest.name > spelled.name {
			spelled = rest
		}
	}
	unnamed := s.people && !s.named()
	wordlike := 1 - spelled.random
	return []feature{
		{"spelled as a name", spelled.name},
		{"spelled as a place", spelled.place},
		{"spelled as a common word", spelled.common},
		{"spelled at random", spelled.random},
		{"a common word at the end", when(spaced) * meanSpelling(n.words[len(n.words)-1:]).common},
		{"several words spelled as names", when(spaced) * spelled.name},
		{"in the lists", known},
		{"a given name in the lists", when(slices.ContainsFunc(n.words, isGivenWord))},
		{"a title or an initial", when(n.hasTitle || spaced && slices.ContainsFunc(n.words, isInitial))},
		{"a word of firms or places", when(!lone && n.namesBody())},
		{"one word", when(lone)},
		{"five words or more", when(len(n.words) >= 5)},
		{"short capitals", when(len(n.text) <= 5 && capitalised && n.text == strings.ToUpper(n.text))},
		{"a phrase in lower case", when(spaced && slices.ContainsFunc(strings.Fields(n.text), isPlainWord))},
		{"joined by hyphens", when(!spaced && strings.Contains(n.text, "-"))},
		{"words and numbers", when(spaced && countDigits(n.text) > 0)},
		{"a year, but not of people", when(!s.people && !s.accounts && endsInYear(n.text))},
		{"a handle", when(handle)},
		{"a handle of a person", when(handle && s.describesPerson()) * wordlike},
		{"a handle of an account", when(handle && s.accounts) * wordlike},
		{"a handle with digits", when(handle && countDigits(n.text) > 0) * wordlike},
		{"of people", when(s.people && !handle)},
		{"of people with no name", when(unnamed && !handle) * wordlike},
		{"of people with half a name", when(s.halfNamed() && !handle) * wordlike},
		{"of places or bodies", when(s.places)},
		{"of things, places or bodies with no name", when((s.places || s.things) && !s.titled)},
		{"beside a region but no town", when(s.lacksTown && !handle) * spelled.place},
	}
}

func endsInYear(text string) bool {
	digits := digitsOf(text)
	return len(digits) == 4 && "1900" <= digits && digits < "2100" && strings.HasSuffix(text, digits)
}

func isInitial(word string) bool { return len(word) == 1 }

func isGivenWord(word string) bool { return len(word) > 2 && givenNames()[word] }

// isPlainWord reports whether a word begins in lower case, and is no particle such as van.
func isPlainWord(word string) bool {
	first, _ := utf8.DecodeRuneInString(word)
	return unicode.IsLower(first) && !particles.Has(lexicon.Fold(word))
}
