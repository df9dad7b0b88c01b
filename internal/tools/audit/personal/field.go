package personal

import (
	"slices"
	"strings"
	"unicode"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// This file reads the other fields by their values, which tell what they are in any language.

// A field holds the values at one path of the sampled documents.
type field struct {
	path   string
	values []string // the first of each document, unless that is empty or is the id
	rows   int
}

// fieldsOf returns the fields of the rows, in the order in which they are met.
// It leaves out their values if nothing in them could make the ids personal.
func fieldsOf(rows []row) (fields []*field) {
	const shortNumber = 5
	mayMatter := slices.ContainsFunc(rows, func(r row) bool {
		return slices.ContainsFunc(r.id, func(id leaf) bool {
			return !id.binary && !isOpaque(id.text) && (!id.number || len(id.text) > shortNumber)
		})
	})
	byPath := map[string]*field{}
	for _, r := range rows {
		for i, l := range r.fields {
			f := byPath[l.path]
			if f == nil && len(fields) < 4*maxLeaves {
				f = &field{path: l.path, rows: len(rows)}
				byPath[l.path], fields = f, append(fields, f)
			}
			isID := slices.ContainsFunc(r.id, func(id leaf) bool { return id.text == l.text })
			if mayMatter && f != nil && l.text != "" && !isID && (i == 0 || r.fields[i-1].path != l.path) {
				f.values = append(f.values, l.text)
			}
		}
	}
	return fields
}

// first returns enough values to tell what the field holds.
func (f *field) first() []string { return f.values[:min(len(f.values), 12)] }

// mostly reports whether most values pass a test.
func (f *field) mostly(test func(string) bool) bool {
	passed := 0
	for _, value := range f.first() {
		if test(value) {
			passed++
		}
	}
	return 2*passed > len(f.first())
}

// kinds returns Email, Address or Name if the values are such, and otherwise 0.
func (f *field) kinds() Kinds {
	switch {
	case f.mostly(func(v string) bool { return strings.Contains(v, "@") && emailForms().address.MatchString(v) }):
		return Email
	case !f.mostly(func(v string) bool { return strings.Contains(v, " ") }):
		return 0
	case f.mostly(func(v string) bool { return countDigits(v) > 0 && streetScore(v) == 2 }):
		return Address
	case f.mostly(isSpelledAsName):
		return Name
	}
	return 0
}

func isSpelledAsName(text string) bool {
	name := meanSpelling(lexicon.Words(text)).name
	return name > 0.6 && !isFirm(text) || name > 0.3 && isListedName(text)
}

func isFirm(text string) bool { return newPersonName(&part{leaf: leaf{text: text}}, text).namesBody() }

// holdsFirms reports whether most values are the names of firms. Partners are often joined by a hyphen.
func (f *field) holdsFirms() bool {
	return f.mostly(func(v string) bool { return isFirm(v) || strings.Contains(v, "-") && !strings.Contains(v, " ") })
}

func (f *field) holdsWords() bool {
	return f.mostly(func(v string) bool { return strings.ContainsFunc(v, unicode.IsLetter) })
}

func (f *field) holdsSexes() bool {
	return f.mostly(func(v string) bool { return lexicon.List(" m f male female ").Has(strings.ToLower(v)) })
}

// medianYear returns that of a field of dates, and otherwise 0.
func (f *field) medianYear() int {
	var years []int
	for _, value := range f.first() {
		if t, ok := dayOf(value); ok {
			years = append(years, t.Year())
		}
	}
	if 2*len(years) <= len(f.first()) {
		return 0
	}
	slices.Sort(years)
	return years[len(years)/2]
}

// isID reports whether a field with these words is a key of the documents: it nearly always differs, and it is
// called an id, or is a counter that comes first or is called a number.
func (f *field) isID(words []string, isFirst bool) bool {
	if strings.Contains(f.path, ".") || f.different() == nil {
		return false
	}
	const keys lexicon.List = " no nr num number numero code codigo cod key pk "
	return slices.Contains(words, "id") || len(words) == 1 && strings.HasSuffix(words[0], "id") ||
		(isFirst && len(words) > 0 || keys.Mentions(words)) && f.counts()
}

// different returns the values if nearly every document has its own, and otherwise nil.
func (f *field) different() []string {
	different := slices.Compact(slices.Sorted(slices.Values(f.values)))
	if 20*len(different) < 19*f.rows {
		return nil
	}
	return different
}

// counts reports whether the field is a counter.
func (f *field) counts() bool {
	const longestCounter = 12
	var numbers []*part
	for _, value := range f.different() {
		if len(value) > longestCounter || strings.Contains(value, ".") || isDate(value) {
			return false
		}
		numbers = append(numbers, &part{compact: value})
	}
	return isSequence(numbers, 1)
}
