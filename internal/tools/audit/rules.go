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
	check    func(checker) []report.Finding
}

// rules is in the order of the report: the most severe first.
var rules = [...]rule{
	{"personal-id", report.High, checker.personalIDs},
	{"duplicate-id", report.High, checker.duplicateIDs},
	{"invalid-id", report.High, checker.invalidIDs},
	{"guessable-id", report.High, checker.guessableIDs},
	{"encrypted-id", report.Medium, checker.encryptedIDs},
	{"near-duplicate", report.Medium, checker.nearDuplicateIDs},
	{"collision-risk", report.Medium, checker.collisionRisk},
	{"placeholder-id", report.Medium, checker.placeholderIDs},
	{"mixed-types", report.Medium, checker.mixedTypes},
	{"stringified-id", report.Medium, checker.stringifiedIDs},
	{"suspect-objectid", report.Medium, checker.suspectObjectIDs},
	{"broken-reference", report.Medium, checker.brokenReferences},
	{"detached-id", report.Medium, checker.detachedIDs},
	{"unfinished-rekey", report.Medium, checker.unfinishedRekeys},
	{"id-cost", report.Low, checker.costs},
}

// RuleNames returns the names of the rules that have one of the severities, or of all rules if none is given.
func RuleNames(severities ...report.Severity) (names []string) {
	for _, r := range rules {
		if len(severities) == 0 || slices.Contains(severities, r.severity) {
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
	if all := RuleNames(); !slices.Contains(all, name) {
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

// A checker applies the rules to a collection that has been read.
type checker struct {
	*collection
	auditor *auditor
	shown   []report.Reference // for each of its references
}

// some words a count of ids as the subject of a sentence: "3 of 60 ids are".
func (e checker) some(n int64) string {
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

// withCauses names the causes of a rule's finding, if it has one.
func withCauses(findings []report.Finding, causes []string) []report.Finding {
	for i := range findings {
		findings[i].Causes = causes
	}
	return findings
}

// finding returns the finding that some ids are what predicate says, or nothing if there are none.
func (e checker) finding(ids tally, predicate, advice string, evidence ...string) []report.Finding {
	if ids.count == 0 {
		return nil
	}
	summary, examples := e.some(ids.count)+" "+predicate, e.showIDs(ids.examples)
	return []report.Finding{{Count: ids.count, Summary: summary, Evidence: evidence, Examples: examples,
		Advice: advice}}
}

// describe applies the rules to a collection, and returns its part of the report.
func (a *auditor) describe(c *collection) report.Collection {
	d := report.Collection{
		Name: c.name, Database: c.database, File: c.file,
		Documents: c.size(), Types: map[string]int64{}, Timeline: c.made,
		Risk: c.risk(a.MaxRisk), Notes: c.notes, Findings: []report.Finding{},
	}
	if c.sampled() {
		d.Sampled = c.read
		d.Notes = append(d.Notes, "Counts are of the sample, and documents outside it may hide duplicates "+
			"and rare ids. References to this collection were not checked.")
	}
	if c.read > 0 && c.ids() == 0 {
		d.Notes = append(d.Notes, "No document has an _id; an import would give each an ObjectId.")
	}
	for t, ids := range c.types {
		d.Types[t.String()] = ids.count
	}
	if c.follows != nil {
		d.Follows, d.FollowsDatabase = c.follows.name, c.follows.databaseFrom(c)
	}
	c.joinVariants()
	e := checker{auditor: a, collection: c}
	e.shown = e.showLinks()
	d.References = e.shown
	for _, r := range rules {
		for _, f := range r.check(e) {
			if slices.ContainsFunc(a.Ignore, func(i Ignore) bool { return i.covers(r.name, c) }) {
				a.report.Ignored++
				continue
			}
			f.Rule, f.Severity, f.Estimated = r.name, r.severity, f.Estimated || c.sampled()
			f.Evidence = append([]string{}, f.Evidence...) // never null in JSON
			f.Examples = append([]string{}, f.Examples...)
			d.Findings = append(d.Findings, f)
		}
	}
	return d
}
