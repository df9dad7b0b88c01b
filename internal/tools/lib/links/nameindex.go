package links

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// A NameIndex finds the collections that a field may be named for, without a look at each.
type NameIndex map[string][]string

// anyPerson is the key of the collections of people.
const anyPerson = " "

// hintKey is the key of the collections that have a word which begins like this one.
func hintKey(word string) string { return "~" + word[:min(len(word), shortestHint)] }

// NewNameIndex returns the index of some collections.
func NewNameIndex(collections []string) NameIndex {
	index := NameIndex{}
	for _, name := range slices.Sorted(slices.Values(collections)) {
		words := lexicon.Words(name)
		if len(words) == 0 {
			continue
		}
		noun := words[len(words)-1]
		keys := append(singulars(strings.Join(words, "")), singulars(noun)...)
		if people.HasNoun(noun) {
			keys = append(keys, anyPerson)
		}
		for _, word := range words {
			keys = append(keys, hintKey(word))
		}
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			index[key] = append(index[key], name)
		}
	}
	return index
}

// Named returns the collections for which [NamingOf] is not Unnamed. Of very many with
// one noun, such as the users of each tenant, it returns those whose names sort nearest to from.
func (index NameIndex) Named(from, path string) []string {
	const longestRun = 6
	words := lexicon.Words(path)
	if path == "_id" || strings.HasPrefix(path, "_id.") {
		words = append(lexicon.Words(from), words...)
	}
	var keys []string
	for start := range words {
		for end := start + 1; end <= min(start+longestRun, len(words)); end++ {
			run := strings.Join(words[start:end], "")
			keys = slices.Concat(keys, singulars(run), singulars(withoutIDSuffix(run)))
		}
	}
	if field := subject(path); len(field) > 0 {
		keys = append(keys, role(field))
	}
	if NamingOf(from, path, "users") != Unnamed {
		keys = append(keys, anyPerson)
	}
	found := index.nearest(from, keys)
	if at, ok := slices.BinarySearch(found, from); !ok {
		found = slices.Insert(found, at, from)
	}
	return slices.DeleteFunc(found, func(to string) bool { return NamingOf(from, path, to) == Unnamed })
}

// Hinted is like [NameIndex.Named] for the collections that some [Hints] point to.
func (index NameIndex) Hinted(from string, hints []string) []string {
	var keys []string
	for _, hint := range hints {
		keys = append(keys, hintKey(hint))
	}
	return slices.DeleteFunc(index.nearest(from, keys), func(to string) bool { return !HintsAt(hints, to) })
}

// nearest returns, in order, the collections of each key whose names sort nearest to from.
func (index NameIndex) nearest(from string, keys []string) (found []string) {
	const eachSide = 8
	for _, key := range keys {
		names := index[key]
		at, _ := slices.BinarySearch(names, from)
		start := max(0, min(at-eachSide, len(names)-2*eachSide))
		found = append(found, names[start:min(start+2*eachSide, len(names))]...)
	}
	slices.Sort(found)
	return slices.Compact(found)
}
