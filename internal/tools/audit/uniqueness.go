package audit

import (
	"fmt"
	"math"
	"strings"

	"github.com/dozen/dozen/internal/tools/audit/report"
	"github.com/dozen/dozen/internal/tools/lib/console"
)

// The rules about ids that are, or may become, the same.

func (e checker) duplicateIDs() []report.Finding {
	d := e.duplicates
	advice := "An import keeps one document for each id. " +
		"Delete the extra copies, and give documents that differ ids of their own."
	var evidence []string
	if d.Differing > 0 {
		evidence = append(evidence, "the documents differ for "+console.Count(d.Differing, "id"))
	}
	if d.Identical > 0 {
		evidence = append(evidence, "the documents are identical for "+console.Count(d.Identical, "id"))
	}
	if e.file == "" {
		evidence = append(evidence, "MongoDB enforces a unique _id only within each shard, unless _id is the shard key")
		advice = "A chunk that holds one of them cannot move to the shard of the other. " +
			"Find each with its shard key, and delete it or insert it again under a new id."
	}
	findings := e.finding(tally{d.surplus, d.ids.examples}, "a repeat of another", advice, evidence...)
	if findings != nil {
		findings[0].Copies = &d.Copies
	}
	return findings
}

func (e checker) nearDuplicateIDs() []report.Finding {
	near := e.nearDuplicates
	var evidence, causes []string
	for i, n := range near.by {
		if pairs := console.Count(n, "pair"); n > 0 {
			causes = append(causes, strings.ToLower(strings.ReplaceAll(differences[i], " ", "-")))
			evidence = append(evidence, fmt.Sprintf("a difference of %s tells %s apart", differences[i], pairs))
		}
	}
	const advice = "MongoDB takes them for different ids, though they may name one thing. " +
		"Merge those that do, and normalise ids before writing them."
	findings := e.finding(tally{count: near.count}, "nearly the same as another", advice, evidence...)
	for _, pair := range near.pairs {
		findings[0].Examples = append(findings[0].Examples, console.List(e.showIDs(pair[:])))
	}
	return withCauses(findings, causes)
}

// collisionRisk complains if the risk passes the limit before the collection has grown a hundredfold.
func (e checker) collisionRisk() []report.Finding {
	r := e.risk(e.auditor.MaxRisk)
	if r == nil || r.At100x <= r.MaxRisk {
		return nil
	}
	return e.withRekey([]report.Finding{{
		Count: e.pattern.count, Risk: r, Estimated: true, Examples: e.showIDs(e.pattern.examples),
		Summary: fmt.Sprintf("the ids have only about %.0f random bits", r.Bits),
		Evidence: []string{
			fmt.Sprintf("the chance that two draws were equal is %s now, %s at 10× the size and %s at 100×",
				report.Percent(r.Now), report.Percent(r.At10x), report.Percent(r.At100x)),
			fmt.Sprintf("it passes the accepted %s at %s", report.Percent(r.MaxRisk), r.Size()),
		},
		Advice: "Draw again when an insert meets a duplicate key, and never upsert by a new id; or use longer ids.",
	}})
}

// risk returns the birthday figures for random ids, or nil for any others.
func (c *collection) risk(limit float64) *report.Risk {
	if c.pattern.bits == 0 || c.verdict.Count*2 > c.pattern.count || c.stringified().count*2 > c.pattern.count {
		return nil
	}
	bits := math.Round(c.pattern.bits*10) / 10
	space := math.Exp2(min(bits, 1000))
	n := c.scaled(c.pattern.count)
	chance := func(n float64) float64 { return -math.Expm1(-n * (n - 1) / (2 * space)) }
	return &report.Risk{
		Bits: bits, Now: chance(n), At10x: chance(10 * n), At100x: chance(100 * n),
		MaxRisk: limit, SafeSize: math.Ceil(0.5 + math.Sqrt(0.25-2*space*math.Log1p(-limit))),
	}
}
