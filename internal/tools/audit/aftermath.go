package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/audit/report"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/console"
)

// The rules about what a rekey leaves behind.

// rekeyState is the collection in which package rekey lists its runs.
const rekeyState = catalog.RekeyPrefix + "state"

// A leftover is a sign that a rekey of a collection has begun, and is neither finished nor undone.
type leftover struct {
	database, collection, plan string
	phase                      string // "" if no state was seen
	original                   string // the collection that has the documents as they were, if one was seen
}

// noteRekeyCollection takes note of a collection if it is an original: _rekey.PLAN.old.NAME.
func (a *auditor) noteRekeyCollection(database, name string) {
	rest, isRekeys := strings.CutPrefix(name, catalog.RekeyPrefix)
	plan, rest, _ := strings.Cut(rest, ".")
	if live, isOriginal := strings.CutPrefix(rest, "old."); isRekeys && isOriginal {
		a.rekeys = append(a.rekeys, leftover{database: database, collection: live, plan: plan, original: name})
	}
}

// noteRekeyState takes note of the runs in the document of a state collection, of any version.
func (a *auditor) noteRekeyState(database string, state rawbson.Doc) {
	runs := state.Get("runs")
	if runs.Type != rawbson.TypeArray {
		return
	}
	for _, run := range runs.Doc().Values() {
		if run.Type != rawbson.TypeDocument {
			continue
		}
		plan, collection, phase := run.Doc().Get("plan"), run.Doc().Get("collection"), run.Doc().Get("phase")
		if plan.IsText() && collection.IsText() && phase.IsText() {
			a.rekeys = append(a.rekeys,
				leftover{database: database, collection: collection.Text(), plan: plan.Text(), phase: phase.Text()})
		}
	}
}

// attachLeftovers gives each collection one leftover for each of its rekeys.
func (a *auditor) attachLeftovers() {
	phases := map[string]string{}
	for _, l := range a.rekeys {
		if l.phase != "" {
			phases[l.plan] = l.phase
		}
	}
	for _, l := range a.rekeys {
		c := a.subjectOf(l)
		l.phase = phases[l.plan]
		if i := slices.IndexFunc(c.leftovers, func(other leftover) bool { return other.plan == l.plan }); i < 0 {
			c.leftovers = append(c.leftovers, l)
		} else if l.original != "" {
			c.leftovers[i] = l
		}
	}
}

// subjectOf returns the collection of a leftover. A rekey that stopped between two renames has left none.
func (a *auditor) subjectOf(l leftover) *collection {
	for _, c := range a.collections {
		if c.database == l.database && c.name == l.collection {
			return c
		}
	}
	c := a.register(origin{database: l.database, name: l.collection})
	c.unread, c.notes = true, []string{"The collection is missing."}
	c.finish()
	return c
}

func (e checker) unfinishedRekeys() (findings []report.Finding) {
	for _, l := range e.leftovers {
		f := report.Finding{
			Count: 1, Plan: l.plan, Summary: "a rekey is under way or was interrupted",
			Advice: "Run dozen rekey apply with its plan, and then finish. Or run dozen rekey undo.",
		}
		switch l.phase {
		case "applied", "":
			f.Summary = "a rekey was not finished, so the old ids are still stored"
			f.Advice = "Once the application works with the new ids, run dozen rekey finish with the plan, " +
				"which erases the old ones. Or run dozen rekey undo."
		case "following", "fenced":
			f.Advice = "Run dozen rekey cutover with its plan, and then finish. Or run dozen rekey undo."
		case "undoing":
			f.Advice = "Run dozen rekey undo with its plan again."
		case "finishing":
			f.Advice = "Run dozen rekey finish with its plan again."
		}
		if l.phase != "" {
			f.Evidence = append(f.Evidence, fmt.Sprintf("the plan %s is in the phase %q", l.plan, l.phase))
		}
		if l.original != "" {
			f.Evidence = append(f.Evidence, l.original+" holds the documents as they were, with the old ids")
		}
		findings = append(findings, f)
	}
	return findings
}

// detachedIDs finds ids that were another collection's, until that one was given new ids.
func (e checker) detachedIDs() []report.Finding {
	var f report.Finding
	var leader *collection
	switch former := e.formerLeader(); {
	case e.isLeftBehind():
		leader, f.Count, f.Estimated = e.keptIn, e.kept, e.keptIn.size() > valuesPerField
		f.Evidence = []string{fmt.Sprintf("they are the values of %s.%s, and not its ids",
			leader.nameFrom(e.collection), e.auditor.showPath(leader, e.keptAs))}
	case former != nil:
		leader, f.Count = former, e.ids()
		f.Evidence = []string{"they followed its ids in the baseline, and now a sample has none in common"}
	default:
		return nil
	}
	name := leader.nameFrom(e.collection)
	f.Summary = e.some(f.Count) + " detached from the ids of " + name
	f.Followed, f.FollowedDatabase = leader.name, leader.databaseFrom(e.collection)
	f.Advice = console.Escape("A lookup by the _id of " + name + " finds nothing here. Give each document the _id " +
		"of its document there, or undo the rekey and plan it again with this collection.")
	return []report.Finding{f}
}

// isLeftBehind reports whether another collection keeps, in a field, most of the ids that are not of its type.
func (c *collection) isLeftBehind() bool {
	if c.keptIn == nil || c.kept == 0 {
		return false
	}
	old := c.ids()
	if c.keptIn.hasOnlyObjectIDs() {
		old -= c.count(rawbson.TypeObjectID)
	}
	return 2*c.kept >= old
}

// formerLeader returns the collection that this one followed in the baseline, if both have ids and share none now.
func (e checker) formerLeader() *collection {
	if e.auditor.Baseline == nil || e.ids() == 0 || !e.isComplete() {
		return nil
	}
	database, name := e.auditor.Baseline.Follows(e.database, e.name, len(e.auditor.databases) == 1)
	for _, leader := range e.auditor.named(database, name) {
		shares := slices.Contains(e.overlaps, leader) || slices.Contains(leader.overlaps, e.collection)
		if !shares && leader != e.collection && leader.ids() > 0 && leader.isComplete() {
			return leader
		}
	}
	return nil
}
