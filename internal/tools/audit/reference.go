package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/audit/report"
	"github.com/dozen/dozen/internal/tools/lib/console"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// The rule about references.

// joinVariants makes one reference of a field's variants if they all lead to one collection
// that none of them names. Its sibling then tells nothing apart.
func (c *collection) joinVariants() {
	var joined []*link
	for rest := c.references; len(rest) > 0; {
		first := rest[0]
		variants := rest[:min(len(rest), len(first.field.variants))]
		differs := func(l *link) bool {
			return l.field != first.field || l.target != first.target || l.evidence.Naming == links.ByKind
		}
		joined, rest = append(joined, first), rest[1:]
		if len(variants) < len(first.field.variants) || slices.ContainsFunc(variants, differs) {
			continue
		}
		first.field.sibling = ""
		for _, l := range variants[1:] {
			first.evidence.Matches += l.evidence.Matches
			first.wrongType, first.dangling = first.wrongType.plus(l.wrongType), first.dangling.plus(l.dangling)
			first.misspelled += l.misspelled
			first.idType = max(first.idType, l.idType)
		}
		rest = rest[len(variants)-1:]
	}
	c.references = joined
}

// showLinks describes the collection's references. It ranks those whose masks are alike, so that
// a baseline can tell them apart without their names.
func (e checker) showLinks() (shown []report.Reference) {
	realName := func(i int) string {
		l := e.references[i]
		return l.field.path + "\x00" + l.variant.kind + "\x00" + l.target.name
	}
	alike := map[[2]string][]int{}
	for i, l := range e.references {
		r := e.reference(l)
		shown = append(shown, r)
		if r.Field != l.field.path || r.Target != l.target.name || r.When.Field != "" && r.When.Kind != l.variant.kind {
			looks := [2]string{r.Place(), r.QualifiedTarget()}
			alike[looks] = append(alike[looks], i)
		}
	}
	for _, group := range alike {
		slices.SortFunc(group, func(i, j int) int { return strings.Compare(realName(i), realName(j)) })
		for rank, i := range group {
			shown[i].Rank = fmt.Sprintf("%d of %d", rank+1, len(group))
		}
	}
	return shown
}

func (e checker) reference(l *link) report.Reference {
	a, f := e.auditor, l.field
	r := report.Reference{
		Field: a.showPath(l.from, f.path), Keys: f.form == links.MapKey, Target: l.target.name,
		Good: l.evidence.Matches - l.wrongType.count, WrongType: l.wrongType.count, Dangling: l.dangling.count,
		TargetDatabase: l.target.databaseFrom(l.from), Personal: l.target.isPersonal(),
	}
	if l.target.isCapped() { // It drops its oldest documents by design.
		r.Expired, r.Dangling = r.Dangling, 0
	}
	if l.target.missing {
		r.Target = a.showKind(l.from, l.target.name)
	}
	if f.sibling != "" {
		segments := links.Segments(f.path)
		r.When.Field = a.showName(l.from, segments[len(segments)-1].Parent, f.sibling)
		r.When.Kind = a.showKind(l.from, l.variant.kind)
	}
	return r
}

func (e checker) brokenReferences() (findings []report.Finding) {
	for i, l := range e.references {
		r := e.shown[i]
		if r.WrongType+r.Dangling == 0 {
			continue
		}
		f := report.Finding{
			Count: r.WrongType + r.Dangling, Reference: &r, Evidence: []string{r.Counts()},
			Advice: "Restore the missing documents, or remove the references to them.",
		}
		f.Summary = fmt.Sprintf("%s has %s to %s", r.Place(), console.Count(f.Count, "broken reference"),
			r.QualifiedTarget())
		if n := min(l.misspelled, r.Dangling); n > 0 {
			f.Evidence = append(f.Evidence,
				"only case, spaces or Unicode form tell "+console.Count(n, "value")+" from an id")
			f.Advice = "Spell the references as the ids are spelled. Others need their documents restored, or removing."
		}
		if r.WrongType > 0 {
			f.Evidence = append(f.Evidence, fmt.Sprintf("the reference is of type %s and the id of type %s, "+
				"so queries and $lookup miss it", l.wrongType.examples[0].Type, l.idType))
			f.Advice = checker{collection: l.target, auditor: e.auditor}.adviceOnWrongType(l)
		}
		f.Examples = e.showReferences(l, l.wrongType, "wrong type")
		if r.Dangling > 0 {
			f.Examples = append(f.Examples, e.showReferences(l, l.dangling, "dangling")...)
		}
		findings = append(findings, f)
	}
	return findings
}

func (e checker) showReferences(l *link, values tally, fault string) (shown []string) {
	const most = 2
	for _, v := range values.examples[:min(most, len(values.examples))] {
		shown = append(shown, e.auditor.show(l.from, l.field.path, v, l.target.isSensitive())+" ("+fault+")")
	}
	return shown
}

// adviceOnWrongType adds a rekey of the link's target, if there is one that repairs its references.
func (e checker) adviceOnWrongType(l *link) string {
	const advice = "Give the references the type of the ids. Dangling ones need their documents restored, or removing."
	switch uniform := e.count(l.idType) == e.ids(); {
	case l.idType == rawbson.TypeObjectID, l.wrongType.examples[0].Type == rawbson.TypeObjectID,
		e.rekeyedWith().isPersonal():
		return e.rekey(advice)
	case uniform && l.idType == rawbson.TypeBinary:
		return e.rekeyWith(advice, "--to", "uuid")
	case uniform && l.idType == rawbson.TypeString:
		return e.rekeyWith(advice, "--to", "string")
	}
	return advice
}
