package personal

import (
	_ "embed"
	"math"
)

// spellingModel is a logistic regression on the runs of letters in a word. Each run is hashed to a bucket of three
// signed bytes, which say how it favours a place, a common word and random letters over a person's name.
// testdata/generate/spelling.mjs trains it, on the data that NOTICE credits.
//
//go:embed data/spelling.bin
var spellingModel string

// A spelling gives the chances of what a word is, to judge by its letters alone. They add up to 1.
type spelling struct{ name, place, common, random float64 }

// spellingOf judges a word that lexicon.Fold has folded.
func spellingOf(word string) spelling {
	const buckets, longestRun, scale = 1 << 16, 5, 24
	const fnvOffset, fnvPrime = 2166136261, 16777619
	letters := []rune("^" + word + "$")
	var sums [3]float64
	for start := range letters {
		hash := uint32(fnvOffset)
		for end := start; end < len(letters) && (start == 0 || end-start < longestRun); end++ {
			hash = (hash ^ uint32(letters[end])) * fnvPrime
			if end-start >= longestRun && end < len(letters)-1 { // Of longer runs, only the whole word counts.
				continue
			}
			bucket := int((hash ^ hash>>16) % buckets)
			for i := range sums {
				sums[i] += float64(int8(spellingModel[bucket*len(sums)+i])) / scale
			}
		}
	}
	most := max(0, sums[0], sums[1], sums[2])
	name, place := math.Exp(-most), math.Exp(sums[0]-most)
	common, random := math.Exp(sums[1]-most), math.Exp(sums[2]-most)
	total := name + place + common + random
	return spelling{name / total, place / total, common / total, random / total}
}

// meanSpelling returns the mean over the words that are more than initials.
func meanSpelling(words []string) (mean spelling) {
	var n float64
	for _, word := range words {
		if len(word) > 1 {
			s := spellingOf(word)
			mean = spelling{mean.name + s.name, mean.place + s.place, mean.common + s.common, mean.random + s.random}
			n++
		}
	}
	if n == 0 {
		return spelling{random: 1}
	}
	return spelling{mean.name / n, mean.place / n, mean.common / n, mean.random / n}
}
