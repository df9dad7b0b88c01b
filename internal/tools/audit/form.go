package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/tools/audit/report"
	"github.com/dozen/dozen/internal/tools/lib/console"
	"github.com/dozen/dozen/internal/tools/lib/idtext"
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
			f.Evidence = append(f.Evidence, fmt.Sprintf("%s of type %s", console.Count(e.count(t), "id"), t))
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
	return c.wrappedTexts.plus(c.hexStrings)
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
	found := printable.plus(e.misdated)
	f := report.Finding{
		Count: found.count, Summary: e.some(found.count) + " not what an ObjectId generator makes", Examples: e.showIDs(found.examples),
		Advice: "Their dates and their order mean nothing. Find the code that makes them; make ids with a driver, and parse only 24 hex digits.",
	}
	if printable.count > 0 {
		f.Evidence = append(f.Evidence, console.Count(printable.count, "id")+" of printable text: some drivers cast any 12-byte string to an ObjectId")
	}
	if e.misdated.count > 0 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s dated before %d or in the future", console.Count(e.misdated.count, "id"), idtext.FirstYear))
	}
	return findingIf(f)
}

func (e examination) isMisdated(id rawbson.Value) bool {
	return idtext.Implausible(id.ObjectID(), e.now)
}
