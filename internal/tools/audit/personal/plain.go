package personal

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// This file measures ids that follow no rules: names, user names, addresses, dates and numbers of no known scheme.
// No one sign decides on those, so a model (forest.go) weighs them all: how the ids are written (writing.go,
// wording.go, numbering.go), and what the documents are and lack (context.go).

// A form is the broad sort of an id.
type form int

const (
	formless form = iota // opaque, an e-mail address, a link, or too short or too long to be personal as a whole
	textForm
	numberForm
	dateForm
	formCount
)

func formOf(p *part) form {
	const shortestNumber, longestNumber, longestText, fewestStreetLetters = 6, 34, 120, 4
	digits, length := countDigits(p.compact), utf8.RuneCountInString(p.compact)
	if length == 0 || length > longestText || isOpaque(p.text) || strings.Contains(p.text, "://") ||
		strings.Contains(p.text[1:], "@") {
		return formless
	}
	switch _, isDay := dayOf(p.text); {
	case isDay:
		return dateForm
	case 2*digits <= length, length-digits >= fewestStreetLetters && strings.Contains(p.text, " ") && !beginsAsIBAN(p):
		return textForm
	case length == digits && strings.Count(p.text, ".") == 3 && len(p.text) == length+3: // an IP address or a version
		return formless
	case shortestNumber <= length && length <= longestNumber:
		return numberForm
	}
	return formless
}

// A plainColumn is the ids of one form, where they are most of a collection's.
type plainColumn struct {
	*subcolumn
	form   form
	ids    []*part
	sample []*part // enough of them to measure
}

// plainColumn returns nil if the parts are pieces of a text, or if no form has enough of them.
// In a compound id it takes only text: a number or a date there is explained by its neighbours.
func (s *subcolumn) plainColumn() *plainColumn {
	const fewest, sampled = 5, 48
	if s.depth > 0 {
		return nil
	}
	var byForm [formCount][]*part
	for _, p := range s.parts {
		f := formOf(p)
		byForm[f] = append(byForm[f], p)
	}
	for f := textForm; f < formCount; f++ {
		ids := byForm[f]
		if len(ids) < fewest || 2*len(ids) <= s.rows || f != textForm && s.steps != "" {
			continue
		}
		sample := make([]*part, min(len(ids), sampled))
		for i := range sample {
			sample[i] = ids[i*len(ids)/len(sample)]
		}
		return &plainColumn{s, f, ids, sample}
	}
	return nil
}

// outliers returns the parts that the model does not speak for: those of other forms, and phrases among codes.
func (c *plainColumn) outliers() *subcolumn {
	isPhrase := func(p *part) bool { return strings.Contains(p.text, " ") }
	isCode := func(p *part) bool {
		return !isPhrase(p) && (countDigits(p.text) > 0 || meanSpelling(lexicon.Words(p.text)).random > 0.5)
	}
	areCodes := shareWhere(c.sample, isCode) > 0.4
	rest := *c.subcolumn
	rest.parts = where(c.parts, func(p *part) bool { return formOf(p) != c.form || areCodes && isPhrase(p) })
	return &rest
}

// Features are what the model is asked about, by name. One that is absent is 0.
type features map[string]float64

// ownFeatures measures the ids by themselves. Their order is not used, since a store may have sorted them.
func (c *plainColumn) ownFeatures() features {
	f := features{
		"text": when(c.form == textForm), "numbers": when(c.form == numberForm), "dates": when(c.form == dateForm),
		"share of the ids": float64(len(c.ids)) / float64(c.rows), "sampled": float64(len(c.sample)),
	}
	c.addWriting(f)
	switch c.form {
	case textForm:
		c.addWording(f)
	case numberForm:
		c.addNumbering(f)
	case dateForm:
		c.addYears(f)
	}
	return f
}

// addMeans adds the mean over the sample of each feature of an id.
func (c *plainColumn) addMeans(f features, of func(*part) features) {
	for _, p := range c.sample {
		for name, value := range of(p) {
			f[name] += value / float64(len(c.sample))
		}
	}
}

// alike returns the chance that two ids have the same key. Unlike a count of keys, it does not grow with the sample.
func (c *plainColumn) alike(key func(*part) string) float64 {
	seen, pairs := map[string]int{}, 0
	for _, p := range c.sample {
		k := key(p)
		pairs += seen[k]
		seen[k]++
	}
	return float64(2*pairs) / float64(len(c.sample)*(len(c.sample)-1))
}

func when(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// quantile sorts the values, and returns the one below which a share of them lie.
func quantile(values []float64, share float64) float64 {
	slices.Sort(values)
	return values[int(share*float64(len(values)-1)+0.5)]
}
