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

func (e checker) invalidIDs() []report.Finding {
	return e.finding(e.invalid, "of a kind that MongoDB refuses",
		"An import or a restore will reject these documents. "+
			"Move each value to another field, and leave _id out to get a new one.",
		"an _id cannot be an array, a regular expression or undefined, or have a field that begins with $")
}

func (e checker) placeholderIDs() []report.Finding {
	return e.finding(e.placeholders, "a placeholder",
		"Fix the code that wrote them, then insert each document again under a real id and delete the old one.",
		"a program writes such a value when it has no id; its next such write fails, or overwrites this document")
}

// mixedTypes counts the ids outside the commonest class. The numeric types are one class: $gt spans them.
func (e checker) mixedTypes() []report.Finding {
	isMissing := func(t rawbson.Type) bool { return t == rawbson.TypeMissing }
	types := slices.DeleteFunc(slices.Sorted(maps.Keys(e.types)), isMissing)
	slices.SortStableFunc(types, func(a, b rawbson.Type) int { return cmp.Compare(e.count(b), e.count(a)) })
	byClass := map[sortkey.Class]int64{}
	var main rawbson.Type
	for _, t := range types {
		byClass[sortkey.ClassOf(t)] += e.count(t)
		if main == rawbson.TypeMissing || byClass[sortkey.ClassOf(t)] > byClass[sortkey.ClassOf(main)] {
			main = t
		}
	}
	var others tally
	var evidence, classes []string
	for _, t := range types {
		classes = append(classes, className(t))
		if sortkey.ClassOf(t) != sortkey.ClassOf(main) {
			evidence = append(evidence, fmt.Sprintf("%s of type %s", console.Count(e.count(t), "id"), t))
			others = others.plus(tally{e.count(t), e.types[t].examples[:1]})
		}
	}
	const advice = "Paging by {_id: {$gt: last}} stays within one type and skips the rest. Give all ids one type."
	slices.Sort(classes)
	findings := e.finding(others, "not of the usual type, "+main.String(), advice, evidence...)
	return e.withRekey(withCauses(findings, slices.Compact(classes)))
}

// className returns the name of a type, with one for all the numeric types as in $type.
func className(t rawbson.Type) string {
	if (rawbson.Value{Type: t}).IsNumber() {
		return "number"
	}
	return t.String()
}

// stringified returns the ObjectIds that are stored as text. Random tokens of
// 24 hex digits are left out: their dates are mostly impossible.
func (c *collection) stringified() tally {
	if c.pattern.bits > 0 && c.datedHexStrings*2 < c.hexStrings.count {
		return c.wrappedTexts
	}
	return c.wrappedTexts.plus(c.hexStrings)
}

func (e checker) stringifiedIDs() []report.Finding {
	return e.withRekey(e.finding(e.stringified(), "an ObjectId stored as text",
		"Convert them, and the references to them.",
		"a query by ObjectId does not find such an id, and it takes at least 29 bytes in place of 12"))
}

func (e checker) suspectObjectIDs() []report.Finding {
	const realPerPrintable = 20_000 // half of what chance gives
	printable := e.printable
	isMisdated := func(id rawbson.Value) bool { return idtext.Implausible(id.ObjectID(), e.now) }
	byChance := printable.count*realPerPrintable < e.count(rawbson.TypeObjectID)
	if byChance && !slices.ContainsFunc(printable.examples, isMisdated) {
		printable = tally{}
	}
	var evidence, causes []string
	if printable.count > 0 {
		causes = append(causes, "text")
		evidence = append(evidence, console.Count(printable.count, "id")+
			" of printable text: some drivers cast any 12-byte string to an ObjectId")
	}
	if n := e.misdated.count; n > 0 {
		causes = append(causes, "date")
		evidence = append(evidence,
			fmt.Sprintf("%s dated before %d or in the future", console.Count(n, "id"), idtext.FirstYear))
	}
	const advice = "Their dates and their order mean nothing. Find the code that makes them; " +
		"make ids with a driver, and parse only 24 hex digits."
	findings := e.finding(printable.plus(e.misdated), "not what an ObjectId generator makes", advice, evidence...)
	return withCauses(findings, causes)
}
