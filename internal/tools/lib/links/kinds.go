package links

import (
	"cmp"
	"strings"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// Names finds a collection by the name of its kind of document.
type Names map[string]string

// NewNames returns the Names of some collections.
func NewNames(collections ...string) Names {
	names := Names{}
	for _, collection := range collections {
		names[strings.Join(lexicon.Words(collection), "")] = collection
	}
	return names
}

// Find returns the collection that a kind names, or "". All of Project, projects, project_id,
// App\Models\Project and project.created name the collection projects.
func (n Names) Find(kind string) string {
	first, _, isDotted := strings.Cut(kind, ".")
	collection := n.findNoun(kind[strings.LastIndexAny(kind, `.:\/`)+1:])
	if isDotted {
		return cmp.Or(collection, n.findNoun(first))
	}
	return collection
}

func (n Names) findNoun(name string) string {
	words := lexicon.Words(name)
	if len(words) > 1 {
		words = trimWords(words, " id ids ")
	}
	noun := strings.Join(words, "")
	if noun == "" {
		return ""
	}
	for _, form := range []string{
		noun, noun + "s", noun + "es", strings.TrimSuffix(noun, "y") + "ies", strings.TrimSuffix(noun, "s"),
		strings.Replace(noun, "person", "people", 1),
	} {
		if collection, ok := n[form]; ok {
			return collection
		}
	}
	return ""
}

// FindShortened returns the only collection whose name a word could be short for, as tkt is for tickets, or "".
func (n Names) FindShortened(word string) (found string) {
	const longest = 5
	if word == "" || len(word) > longest {
		return ""
	}
	word = strings.ToLower(word)
	for noun, collection := range n {
		if noun == "" || noun[0] != word[0] || !hasInOrder(noun, word) {
			continue
		}
		if found != "" {
			return ""
		}
		found = collection
	}
	return found
}

// hasInOrder reports whether text has all the letters of word, in their order.
func hasInOrder(text, word string) bool {
	for _, letter := range word {
		var ok bool
		if _, text, ok = strings.Cut(text, string(letter)); !ok {
			return false
		}
	}
	return true
}
