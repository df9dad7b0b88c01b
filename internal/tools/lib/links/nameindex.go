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
	const longestRun, nearest = 6, 8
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
	found := []string{from}
	for _, key := range keys {
		names := index[key]
		at, _ := slices.BinarySearch(names, from)
		start := max(0, min(at-nearest, len(names)-2*nearest))
		found = append(found, names[start:min(start+2*nearest, len(names))]...)
	}
	slices.Sort(found)
	return slices.DeleteFunc(slices.Compact(found), func(to string) bool { return NamingOf(from, path, to) == Unnamed })
}
