package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/dozen/dozen/internal/rawbson"
	"github.com/dozen/dozen/internal/sortkey"
	"github.com/dozen/dozen/internal/tools/audit/report"
	"github.com/dozen/dozen/internal/tools/idtext"
	"github.com/dozen/dozen/internal/tools/wording"
)

// The rules about the type and form of ids.

func (e examination) invalidIDs() []report.Finding {
	return findingIf(report.Finding{
		Count: e.invalid.count, Summary: e.some(e.invalid.count) + " of a kind that MongoDB refuses", Examples: e.showIDs(e.invalid.examples),
		Evidence: []string{"an _id cannot be an array, a regular expression or undefined, or have a field that begins with $"},
		Advice:   "An import or a restore will reject these documents. Move each value to another field, and leave _id out to get a new one.",
	})
}

func (e examination) placeholderIDs() []report.Finding {
	return findingIf(report.Finding{
		Count: e.placeholders.count, Summary: e.some(e.placeholders.count) + " a placeholder", Examples: e.showIDs(e.placeholders.examples),
		Evidence: []string{"a program writes such a value when it has no id; its next such write fails, or overwrites this document"},
		Advice:   "Fix the code that wrote them, then insert each document again under a real id and delete the old one.",
	})
}

// mixedTypes counts the ids outside the commonest class. The numeric types are one class: $gt spans them.
func (e examination) mixedTypes() []report.Finding {
	types := slices.DeleteFunc(slices.Sorted(maps.Keys(e.types)), func(t rawbson.Type) bool { return t == rawbson.TypeMissing })
	slices.SortStableFunc(types, func(a, b rawbson.Type) int { return cmp.Compare(e.count(b), e.count(a)) })
	byClass := map[sortkey.Class]int64{}
	var main rawbson.Type
	for _, t := range types {
		byClass[sortkey.ClassOf(t)] += e.count(t)
		if main == rawbson.TypeMissing || byClass[sortkey.ClassOf(t)] > byClass[sortkey.ClassOf(main)] {
			main = t
		}
	}
	f := report.Finding{Count: e.ids() - byClass[sortkey.ClassOf(main)]}
	var examples []rawbson.Value
	for _, t := range types {
		if sortkey.ClassOf(t) != sortkey.ClassOf(main) {
			f.Evidence = append(f.Evidence, fmt.Sprintf("%s of type %s", wording.Count(e.count(t), "id"), t))
			examples = append(examples, e.types[t].examples[0])
		}
	}
	f.Summary, f.Examples = fmt.Sprintf("%s not of the usual type, %s", e.some(f.Count), main), e.showIDs(examples)
	f.Advice = e.rekey("Paging by {_id: {$gt: last}} stays within one type and skips the rest. Give all ids one type.")
	return findingIf(f)
}

// stringified returns the ObjectIds that are stored as text. Random tokens of
// 24 hex digits are left out: their dates are mostly impossible.
func (c *collection) stringified() tally {
	if c.pattern.bits > 0 && c.datedHexStrings*2 < c.hexStrings.count {
		return c.wrappedTexts
	}
	return tally{c.hexStrings.count + c.wrappedTexts.count, slices.Concat(c.wrappedTexts.examples, c.hexStrings.examples)}
}

func (e examination) stringifiedIDs() []report.Finding {
	found := e.stringified()
	return findingIf(report.Finding{
		Count: found.count, Summary: e.some(found.count) + " an ObjectId stored as text", Examples: e.showIDs(found.examples),
		Evidence: []string{"a query by ObjectId does not find such an id, and it takes at least 29 bytes in place of 12"},
		Advice:   e.rekey("Convert them, and the references to them."),
	})
}

func (e examination) suspectObjectIDs() []report.Finding {
	const realPerPrintable = 20_000 // half of what chance gives
	printable := e.printable
	if printable.count*realPerPrintable < e.count(rawbson.TypeObjectID) && !slices.ContainsFunc(printable.examples, e.isMisdated) {
		printable = tally{}
	}
	f := report.Finding{
		Count: printable.count + e.misdated.count, Examples: e.showIDs(slices.Concat(printable.examples, e.misdated.examples)),
		Advice: "Their dates and their order mean nothing. Find the code that makes them; make ids with a driver, and parse only 24 hex digits.",
	}
	f.Summary = e.some(f.Count) + " not what an ObjectId generator makes"
	if printable.count > 0 {
		f.Evidence = append(f.Evidence, wording.Count(printable.count, "id")+" of printable text: some drivers cast any 12-byte string to an ObjectId")
	}
	if e.misdated.count > 0 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s dated before %d or in the future", wording.Count(e.misdated.count, "id"), idtext.FirstYear))
	}
	return findingIf(f)
}

func (e examination) isMisdated(id rawbson.Value) bool {
	return idtext.Implausible(id.ObjectID(), e.now)
}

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
		f.Summary = fmt.Sprintf("%s has %s to %s", r.Field, wording.Count(f.Count, "broken reference"), r.Target)
		if r.WrongType > 0 {
			f.Evidence = append(f.Evidence, fmt.Sprintf("the reference is of type %s and the id of type %s, so queries and $lookup miss it",
				l.wrongType.examples[0].Type, l.idType))
			f.Advice = "Give the references the type of the ids. Dangling ones need their documents restored, or removing."
			if l.idType == rawbson.TypeObjectID || l.wrongType.examples[0].Type == rawbson.TypeObjectID {
				f.Advice = examination{collection: l.target, auditor: e.auditor}.rekey(f.Advice)
			}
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

// danglingMasking hides a value unless it is of the same type as the ids that were judged harmless.
func (l *link) danglingMasking(v rawbson.Value) masking {
	if l.target.count(v.Type) == 0 {
		return maskMeaningful
	}
	return maskPersonal
}
