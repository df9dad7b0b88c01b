package personal

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// ranks come before a name, as titles do, but are ordinary words too.
const ranks lexicon.List = " lord lady baron baroness earl viscount duke count dame bishop father sister captain " +
	"colonel col major general gen lt cpl pvt officer det senator sen dep rep judge justice coach chef nurse eng adv " +
	"atty ir drs hj haji sheikh don dona mag dipl "

// addWording adds the features of ids that are text.
func (c *plainColumn) addWording(f features) {
	names := map[*part]personName{}
	var likeNames []float64
	uses := map[string]int{}
	for _, p := range c.sample {
		n := newPersonName(p, p.text)
		if len(n.words) == 0 {
			n.words = []string{strings.ToLower(p.compact)}
		}
		names[p] = n
		likeNames = append(likeNames, meanSpelling(n.words).name)
		for _, word := range slices.Compact(slices.Sorted(slices.Values(n.words))) {
			uses[word]++
		}
	}
	c.addMeans(f, func(p *part) features { return spellingFeatures(names[p].words) })
	c.addMeans(f, func(p *part) features { return listFeatures(names[p]) })
	f["spelled as a name, at least"] = quantile(likeNames, 0.2)
	f["spelled as a name, at most"] = quantile(likeNames, 0.8)
	f["same first word"] = c.alike(func(p *part) string { return names[p].words[0] })
	f["same last word"] = c.alike(func(p *part) string { return names[p].words[len(names[p].words)-1] })
	for word, n := range uses {
		if !isInitial(word) {
			f["commonest word"] = max(f["commonest word"], float64(n-1)/float64(len(c.sample)-1))
		}
	}
}

func spellingFeatures(words []string) features {
	all, first, last := meanSpelling(words), meanSpelling(words[:1]), meanSpelling(words[len(words)-1:])
	var most spelling
	for _, word := range words {
		if len(word) > 3 {
			s := spellingOf(word)
			most.name, most.place = max(most.name, s.name), max(most.place, s.place)
			most.common = max(most.common, s.common)
		}
	}
	return features{
		"words":                     float64(len(words)),
		"spelled as a name":         all.name,
		"spelled as a place":        all.place,
		"spelled as common":         all.common,
		"spelled at random":         all.random,
		"first spelled as a name":   first.name,
		"first spelled as common":   first.common,
		"last spelled as a name":    last.name,
		"last spelled as a place":   last.place,
		"last spelled as common":    last.common,
		"a word spelled as a name":  most.name,
		"a word spelled as a place": most.place,
		"a word spelled as common":  most.common,
		"a name after an initial":   spellingOf(string([]rune(words[0])[1:])).name,
	}
}

func listFeatures(n personName) features {
	has := func(test func(string) bool) float64 { return when(slices.ContainsFunc(n.words, test)) }
	first, last := n.words[0], n.words[len(n.words)-1]
	var pair float64
	for i := 1; i < len(n.words); i++ {
		pair = max(pair, personName{part: n.part, words: n.words[i-1 : i+1]}.score(true))
	}
	street := streetScore(n.text)
	return features{
		"in the lists":                max(n.score(true), n.score(false)),
		"two words in the lists":      pair,
		"first is a given name":       when(len(first) > 2 && givenNames()[first]),
		"last is a family name":       when(len(last) > 2 && familyNames()[last] || hasFamilyEnding(last)),
		"a name within a word":        has(holdsListedName),
		"a title":                     when(n.hasTitle || titles.Has(first) || ranks.Has(first)),
		"an initial":                  has(isInitial),
		"a word of firms or places":   when(n.namesBody()),
		"a word for people":           has(people.HasNoun),
		"a word for things":           has(things.HasNoun),
		"a word for places or bodies": has(places.HasNoun),
		"a word for streets":          has(isStreetWord),
		"a plain street address":      when(street == 2),
		"a street address":            when(street > 0),
		"like an address":             when(isLikeAddress(n.part)),
		"ends in a year":              when(endsInYear(n.text)),
	}
}

func isInitial(word string) bool { return len(word) == 1 }

// holdsListedName reports whether a word begins or ends with a name, as mariak and xxgarcia do.
func holdsListedName(word string) bool {
	const shortest = 5
	for n := shortest; n <= len(word); n++ {
		if isLoneName(word[:n]) || isLoneName(word[len(word)-n:]) {
			return true
		}
	}
	return false
}

func endsInYear(text string) bool {
	digits := digitsOf(text)
	return len(digits) == 4 && "1900" <= digits && digits < "2100" && strings.HasSuffix(text, digits)
}
