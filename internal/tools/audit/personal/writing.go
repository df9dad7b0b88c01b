package personal

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// addWriting adds the features of ids of any form: their characters, and how far they are alike.
func (c *plainColumn) addWriting(f features) {
	c.addMeans(f, writingOf)
	for _, n := range [...]int{1, 2, 3, 5} {
		f["same first "+strconv.Itoa(n)] = c.alike(func(p *part) string {
			runes := []rune(p.compact)
			return string(runes[:min(n, len(runes))])
		})
		f["same last "+strconv.Itoa(n)] = c.alike(func(p *part) string {
			runes := []rune(p.compact)
			return string(runes[max(0, len(runes)-n):])
		})
	}
	f["same length"] = c.alike(func(p *part) string { return strconv.Itoa(utf8.RuneCountInString(p.text)) })
	f["same digit count"] = c.alike(func(p *part) string { return strconv.Itoa(countDigits(p.text)) })
	f["same pattern"] = c.alike(func(p *part) string { return string(patternOf(p.text)) })
	f["same rough pattern"] = c.alike(func(p *part) string { return string(slices.Compact(patternOf(p.text))) })
	f["same letters"] = c.alike(wordsOf)
	f["same digits"] = c.alike(func(p *part) string { return digitsOf(p.text) })
}

// patternOf writes capitals as A, other letters as a, and digits as 9.
func patternOf(text string) []rune {
	pattern := []rune(text)
	for i, r := range pattern {
		switch {
		case unicode.IsUpper(r):
			pattern[i] = 'A'
		case unicode.In(r, unicode.L, unicode.M):
			pattern[i] = 'a'
		case unicode.IsDigit(r):
			pattern[i] = '9'
		}
	}
	return pattern
}

func writingOf(p *part) features {
	pattern := string(patternOf(p.text))
	count := func(runs ...string) (n float64) {
		for _, run := range runs {
			n += float64(strings.Count(pattern, run))
		}
		return n
	}
	f := features{
		"length":               float64(utf8.RuneCountInString(p.text)),
		"digits":               count("9"),
		"letters":              count("a", "A"),
		"capitals":             count("A") / max(1, count("a", "A")),
		"inner capitals":       count("aA"),
		"letters after digits": count("9a", "9A"),
		"digits after letters": count("a9", "A9"),
		"groups of digits":     float64(strings.Count(string(slices.Compact([]rune(pattern))), "9")),
		"words in lower case":  count(" a"),
		"first is a digit":     when(pattern[0] == '9'),
		"first is a capital":   when(pattern[0] == 'A'),
		"last is a digit":      when(strings.HasSuffix(pattern, "9")),
		"not ASCII":            when(utf8.RuneCountInString(p.text) < len(p.text)),
		"ideographs":           when(strings.ContainsFunc(p.text, isIdeograph)),
		"a number":             when(p.number),
	}
	for _, mark := range " -_.,/:(+#@&|=" {
		f["count of "+strconv.QuoteRune(mark)] = count(string(mark))
	}
	return f
}

func isIdeograph(r rune) bool { return unicode.In(r, unicode.Han, unicode.Hangul) }
