package audit

import (
	"fmt"
	"math"

	"github.com/dozen/dozen/internal/tools/audit/report"
	"github.com/dozen/dozen/internal/tools/lib/console"
)

// The rules about ids that are, or may become, the same.

func (e examination) duplicateIDs() []report.Finding {
	d := e.duplicates
	f := report.Finding{
		Count: d.surplus, Copies: &d.Copies, Examples: e.showIDs(d.ids.examples),
		Summary: e.some(d.surplus) + " a repeat of another",
		Advice:  "An import keeps one document for each id. Delete the extra copies, and give documents that differ ids of their own.",
	}
	if d.Differing > 0 {
		f.Evidence = append(f.Evidence, "the documents differ for "+console.Count(d.Differing, "id"))
	}
	if d.Identical > 0 {
		f.Evidence = append(f.Evidence, "the documents are identical for "+console.Count(d.Identical, "id"))
	}
	if e.file == "" {
		f.Evidence = append(f.Evidence, "MongoDB enforces a unique _id only within each shard, unless _id is the shard key")
		f.Advice = "A chunk that holds one of them cannot move to the shard of the other. " +
			"Find each with its shard key, and delete it or insert it again under a new id."
	}
	return findingIf(f)
}

func (e examination) nearDuplicateIDs() []report.Finding {
	near := e.nearDuplicates
	f := report.Finding{
		Count: near.count, Summary: e.some(near.count) + " nearly the same as another",
		Advice: "MongoDB takes them for different ids, though they may name one thing. Merge those that do, and normalise ids before writing them.",
	}
	for i, n := range near.by {
		if n > 0 {
			f.Evidence = append(f.Evidence, fmt.Sprintf("a difference of %s tells %s apart", differences[i], console.Count(n, "pair")))
		}
	}
	for _, pair := range near.pairs {
		shown := e.showIDs(pair[:])
		f.Examples = append(f.Examples, shown[0]+" and "+shown[1])
	}
	return findingIf(f)
}

// collisionRisk complains if the risk passes the limit before the collection has grown a hundredfold.
func (e examination) collisionRisk() []report.Finding {
	r := e.risk(e.auditor.MaxRisk)
	if r == nil || r.At100x <= r.MaxRisk {
		return nil
	}
	return findingIf(report.Finding{
		Count: e.pattern.count, Risk: r, Estimated: true, Examples: e.showIDs(e.pattern.examples),
		Summary: fmt.Sprintf("the ids have only about %.0f random bits", r.Bits),
		Evidence: []string{
			fmt.Sprintf("the chance that two draws were equal is %s now, %s at 10× the size and %s at 100×",
				report.Percent(r.Now), report.Percent(r.At10x), report.Percent(r.At100x)),
			fmt.Sprintf("it passes the accepted %s at %s", report.Percent(r.MaxRisk), r.Size()),
		},
		Advice: e.rekey("Draw again when an insert meets a duplicate key, and never upsert by a new id; or use longer ids."),
	})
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
