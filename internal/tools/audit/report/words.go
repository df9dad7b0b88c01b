package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/dozen/dozen/internal/tools/lib/console"
)

// caveat ends every report that a person reads.
const caveat = "A clean report is no proof of compliance: " +
	"the audit reads ids and the references to them, and can miss things."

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
	return console.Count(int64(r.SafeSize), "id")
}

func (r *Risk) line() string {
	return fmt.Sprintf("about %.0f random bits; the chance of a repeat passes %s at %s",
		r.Bits, Percent(r.MaxRisk), r.Size())
}

// Place writes where a reference is.
func (r Reference) Place() string {
	switch {
	case r.Keys && r.Field == "":
		return "the document (its keys)"
	case r.Keys:
		return r.Field + " (its keys)"
	case r.When.Field == "":
		return r.Field
	case r.When.Kind == "":
		return r.Field + " (without " + r.When.Field + ")"
	}
	return r.Field + " (where " + r.When.Field + " is " + r.When.Kind + ")"
}

// Counts writes how a reference's values divide.
func (r Reference) Counts() string {
	counts := fmt.Sprintf("%s good, %s of the wrong type, %s dangling",
		humanize.Comma(r.Good), humanize.Comma(r.WrongType), humanize.Comma(r.Dangling))
	if r.Expired > 0 {
		counts += ", " + humanize.Comma(r.Expired) + " gone from the capped collection"
	}
	return counts
}

// Qualified puts a database, if there is one, before the name of a collection.
func Qualified(database, name string) string {
	if database != "" {
		return database + "." + name
	}
	return name
}

// QualifiedTarget names the target, with its database if that is another.
func (r Reference) QualifiedTarget() string { return Qualified(r.TargetDatabase, r.Target) }

func (c Collection) title() string  { return Qualified(c.Database, c.Name) }
func (c Collection) leader() string { return Qualified(c.FollowsDatabase, c.Follows) }

func (c *Comparison) line() string {
	return fmt.Sprintf("Since the baseline: %s, %s known, %s gone", console.Count(c.New, "new finding"),
		humanize.Comma(int64(c.Known)), humanize.Comma(int64(c.Gone)))
}

func (c Collection) size() string {
	size := console.Count(c.Documents, "document")
	if c.Sampled > 0 {
		size += ", " + humanize.Comma(c.Sampled) + " sampled"
	}
	if c.File != "" {
		size += " in " + c.File
	}
	return size
}

func (r *Report) totals() string {
	var documents int64
	for _, c := range r.Collections {
		documents += c.Documents
	}
	return console.Count(len(r.Collections), "collection") + ", " + console.Count(documents, "document")
}

// footnotes returns what a reader should know of the report as a whole.
func (r *Report) footnotes() []string {
	notes := slices.Clone(r.Notes)
	if r.Rejected > 0 {
		notes = append(notes, console.Count(r.Rejected, "record")+" could not be read, and went unaudited.")
	}
	if r.Ignored > 0 {
		notes = append(notes, console.Count(r.Ignored, "finding")+" silenced by --ignore.")
	}
	if slices.ContainsFunc(r.Collections, Collection.needsGuard) {
		notes = append(notes, "Once the ids are mended, dozen guard -c NAME keeps bad ones from coming back.")
	}
	if !r.Masked {
		notes = append(notes, "Values are not masked: treat this report as you treat the data.")
	} else {
		notes = append(notes, "Values from the data are masked; --reveal shows them.")
	}
	return append(notes, caveat)
}

// needsGuard reports whether a finding is of a kind that a validator could have prevented.
func (c Collection) needsGuard() bool {
	preventable := []string{"personal-id", "placeholder-id", "mixed-types", "stringified-id"}
	return slices.ContainsFunc(c.Findings, func(f Finding) bool {
		return slices.Contains(preventable, f.Rule) || f.Reference != nil && f.WrongType > 0
	})
}

// A step is a finding's advice, apart from its command.
type step struct{ Advice, Command string }

func (f Finding) nextStep() step {
	advice, command, _ := strings.Cut(f.Advice, "\n")
	return step{advice, command}
}
