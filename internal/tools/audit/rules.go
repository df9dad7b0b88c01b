package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/dozen/dozen/internal/tools/audit/report"
	"github.com/dozen/dozen/internal/tools/lib/console"
)

// A rule turns what was gathered about a collection into findings.
type rule struct {
	name     string
	severity report.Severity
	examine  func(examination) []report.Finding
}

// rules is in the order of the report: the most severe first.
var rules = [...]rule{
	{"personal-id", report.High, examination.personalIDs},
	{"duplicate-id", report.High, examination.duplicateIDs},
	{"invalid-id", report.High, examination.invalidIDs},
	{"guessable-id", report.High, examination.guessableIDs},
	{"encrypted-id", report.Medium, examination.encryptedIDs},
	{"near-duplicate", report.Medium, examination.nearDuplicateIDs},
	{"collision-risk", report.Medium, examination.collisionRisk},
	{"placeholder-id", report.Medium, examination.placeholderIDs},
	{"mixed-types", report.Medium, examination.mixedTypes},
	{"stringified-id", report.Medium, examination.stringifiedIDs},
	{"suspect-objectid", report.Medium, examination.suspectObjectIDs},
	{"broken-reference", report.Medium, examination.brokenReferences},
	{"id-cost", report.Low, examination.costs},
}

// RuleNames returns the names of the rules that have a severity.
func RuleNames(severity report.Severity) (names []string) {
	for _, r := range rules {
		if r.severity == severity {
			names = append(names, r.name)
		}
	}
	return names
}

// An Ignore silences a rule, in one collection or in all.
type Ignore struct{ rule, collection string }

// ParseIgnore reads RULE or RULE:COLLECTION. The collection may have its database before it.
func ParseIgnore(text string) (Ignore, error) {
	name, collection, scoped := strings.Cut(text, ":")
	if !slices.ContainsFunc(rules[:], func(r rule) bool { return r.name == name }) {
		all := slices.Concat(RuleNames(report.High), RuleNames(report.Medium), RuleNames(report.Low))
		return Ignore{}, fmt.Errorf("there is no rule %q; the rules are %s", name, strings.Join(all, ", "))
	}
	if scoped && collection == "" {
		return Ignore{}, fmt.Errorf("%q names no collection after the colon", text)
	}
	return Ignore{name, collection}, nil
}

func (i Ignore) covers(rule string, c *collection) bool {
	return i.rule == rule && (i.collection == "" || i.collection == c.name || i.collection == c.database+"."+c.name)
}

// An examination is a collection that has been read, before the rules.
type examination struct {
	*collection
	auditor *auditor
}

// some words a count of ids as the subject of a sentence: "3 of 60 ids are".
func (e examination) some(n int64) string {
	switch {
	case n == 1 && e.ids() == 1:
		return "the only id is"
	case n == e.ids():
		return "all " + console.Count(n, "id") + " are"
	case n == 1:
		return "1 of " + console.Count(e.ids(), "id") + " is"
	}
	return humanize.Comma(n) + " of " + console.Count(e.ids(), "id") + " are"
}

// findingIf returns the finding, unless it counts nothing.
func findingIf(f report.Finding) []report.Finding {
	if f.Count == 0 {
		return nil
	}
	return []report.Finding{f}
}
