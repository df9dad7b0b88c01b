package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
)

// caveat ends every report that a person reads.
const caveat = "A clean report is no proof of compliance: the audit reads ids and the references to them, and can miss things."

// Plural returns a count and its noun: "1 id", "1,200 ids".
func Plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

// Percent writes a probability to two significant digits.
func Percent(p float64) string {
	switch {
	case p > 0.995:
		return "over 99%"
	case p < 1e-9:
		return "under 0.0000001%"
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(100*p, 'e', 1, 64), 64) // It reads its own writing.
	return strconv.FormatFloat(rounded, 'f', -1, 64) + "%"
}

// Size writes the number of ids at which the risk passes its limit.
func (r *Risk) Size() string {
	if r.SafeSize >= 1e12 {
		return fmt.Sprintf("about 10^%.0f ids", math.Log10(r.SafeSize))
	}
	return Plural(int64(r.SafeSize), "id")
}

func (r *Risk) line() string {
	return fmt.Sprintf("about %.0f random bits; the chance of a repeat passes %s at %s", r.Bits, Percent(r.MaxRisk), r.Size())
}

// Counts writes how a reference's values divide.
func (r Reference) Counts() string {
	return fmt.Sprintf("%s good, %s of the wrong type, %s dangling", humanize.Comma(r.Good), humanize.Comma(r.WrongType), humanize.Comma(r.Dangling))
}

// Printable replaces the characters that a terminal would obey, or that are
// invisible or reorder text, by their escapes.
func Printable(s string) string {
	var out strings.Builder
	for _, r := range s {
		if unicode.IsPrint(r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}

// ShellWord quotes a word for a POSIX shell, if it needs that.
func ShellWord(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(Printable(word), "'", `'\''`) + "'"
}

// typeCounts returns the types of id, the commonest first.
func (c Collection) typeCounts() (counts []Bucket) {
	for _, name := range slices.Sorted(maps.Keys(c.Types)) {
		counts = append(counts, Bucket{name, c.Types[name]})
	}
	slices.SortStableFunc(counts, func(a, b Bucket) int { return cmp.Compare(b.Count, a.Count) })
	return counts
}

func (c Collection) title() string {
	if c.Database != "" {
		return c.Database + "." + c.Name
	}
	return c.Name
}

func (c Collection) size() string {
	size := Plural(c.Documents, "document")
	if c.Sampled > 0 {
		size += ", " + humanize.Comma(c.Sampled) + " sampled"
	}
	if c.File != "" {
		size += " in " + c.File
	}
	return size
}

func (t *Timeline) span() string {
	const layout = "2006-01-02 15:04"
	return fmt.Sprintf("%s to %s UTC, by %s", t.First.Format(layout), t.Last.Format(layout), t.Unit)
}

func peak(buckets []Bucket) (most int64) {
	for _, b := range buckets {
		most = max(most, b.Count)
	}
	return most
}

func (r *Report) totals() string {
	var documents int64
	for _, c := range r.Collections {
		documents += c.Documents
	}
	return Plural(int64(len(r.Collections)), "collection") + ", " + Plural(documents, "document")
}

// footnotes returns what a reader should know of the report as a whole.
func (r *Report) footnotes() []string {
	notes := slices.Clone(r.Notes)
	if r.Rejected > 0 {
		notes = append(notes, Plural(r.Rejected, "record")+" could not be read, and went unaudited.")
	}
	if r.Ignored > 0 {
		notes = append(notes, Plural(int64(r.Ignored), "finding")+" silenced by --ignore.")
	}
	if !r.Masked {
		notes = append(notes, "Values are not masked: treat this report as you treat the data.")
	} else if r.Reaches(Low) {
		notes = append(notes, "Personal values are masked; --reveal shows them.")
	}
	return append(notes, caveat)
}
