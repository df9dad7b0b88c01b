package audit

import (
	"fmt"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/audit/report"
	"github.com/dozen/dozen/internal/tools/lib/console"
)

// The rule about references.

func (e examination) reference(l *link) report.Reference {
	return report.Reference{
		Field: e.auditor.showPath(l.field.path), Target: l.target.name,
		Good: l.evidence.Matches - l.wrongType.count, WrongType: l.wrongType.count, Dangling: l.dangling.count,
	}
}

func (e examination) brokenReferences() (findings []report.Finding) {
	for _, l := range e.references {
		r := e.reference(l)
		f := report.Finding{
			Count: r.WrongType + r.Dangling, Reference: &r, Evidence: []string{r.Counts()},
			Advice: "Restore the missing documents, or remove the references to them.",
		}
		f.Summary = fmt.Sprintf("%s has %s to %s", r.Field, console.Count(f.Count, "broken reference"), r.Target)
		if r.WrongType > 0 {
			f.Evidence = append(f.Evidence, fmt.Sprintf("the reference is of type %s and the id of type %s, so queries and $lookup miss it",
				l.wrongType.examples[0].Type, l.idType))
			f.Advice = examination{collection: l.target, auditor: e.auditor}.adviceOnWrongType(l)
		}
		const each = 2
		for _, v := range l.wrongType.examples[:min(each, len(l.wrongType.examples))] {
			f.Examples = append(f.Examples, e.auditor.show(v, l.field.path, l.target.masking())+" (wrong type)")
		}
		// What dangles was never judged as a column, and could be anything.
		for _, v := range l.dangling.examples[:min(each, len(l.dangling.examples))] {
			f.Examples = append(f.Examples, e.auditor.show(v, l.field.path, max(l.target.masking(), l.danglingMasking(v)))+" (dangling)")
		}
		findings = append(findings, findingIf(f)...)
	}
	return findings
}

// adviceOnWrongType adds a rekey of the link's target, if there is one that repairs its references.
func (e examination) adviceOnWrongType(l *link) string {
	const advice = "Give the references the type of the ids. Dangling ones need their documents restored, or removing."
	switch uniform := e.count(l.idType) == e.ids(); {
	case l.idType == rawbson.TypeObjectID || l.wrongType.examples[0].Type == rawbson.TypeObjectID:
		return e.rekey(advice)
	case uniform && l.idType == rawbson.TypeBinary:
		return e.rekeyWith(advice, "--to", "uuid")
	case uniform && l.idType == rawbson.TypeString:
		return e.rekeyWith(advice, "--to", "string")
	}
	return advice
}

// danglingMasking hides a value unless it is of the same type as the ids that were judged harmless.
func (l *link) danglingMasking(v rawbson.Value) masking {
	if l.target.count(v.Type) == 0 {
		return maskMeaningful
	}
	return maskPersonal
}
