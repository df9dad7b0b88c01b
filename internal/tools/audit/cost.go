package audit

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/audit/report"
	"github.com/dozen/dozen/internal/tools/lib/console"
)

const objectIDBytes = 12

// costs gathers in one finding everything that makes the ids cost more than ObjectIds.
func (e checker) costs() []report.Finding {
	if e.ids() == 0 {
		return nil
	}
	f := report.Finding{Count: e.ids()}
	var summaries []string
	add := func(cause, summary, evidence, advice string) {
		f.Causes = append(f.Causes, cause)
		summaries, f.Evidence = append(summaries, summary), append(f.Evidence, evidence)
		f.Advice += console.Escape(advice) + " " // A line break in a field's name would begin a command.
	}
	const noticeable = 16 // bytes
	size := float64(e.idBytes) / float64(e.ids())
	large, unordered := size > noticeable, e.unordered()
	if large {
		copies := e.copiesOfID()
		surplus := (size - objectIDBytes) * float64(copies) * float64(e.size())
		add("size", "large ids", fmt.Sprintf("an id takes %.0f bytes against an ObjectId's %d, in the document and "+
			"in %s: %.0f against %d, or %s more in all before compression",
			size, objectIDBytes, console.Count(copies-1, "index"), size*float64(copies), objectIDBytes*copies,
			humanize.Bytes(uint64(surplus))), "Every reference repeats the id's size.")
	}
	if unordered {
		add("order", "random insertion order",
			"new ids land all over the index, so inserts slow down once it outgrows memory",
			"Ids that begin with a time go to the end of the index.")
	}
	for _, name := range e.uniqueFields() {
		name = e.auditor.showPath(e.collection, name)
		add("unique-index:"+name, "a second unique index",
			"the unique index on "+name+" identifies each document too, and every insert pays for both",
			"If "+name+" never changes and is not personal, it could be the _id.")
	}
	for _, name := range e.topLevel.where(func(f *topLevelField) int64 { return f.sameTime }) {
		if !mentions(name, "updat", "modif", "last", "chang", "edit", "expir") {
			name = e.auditor.showName(e.collection, "", name)
			add("creation-time:"+name, "a repeated creation time", name+" only repeats the time in the ObjectId",
				"Unless milliseconds matter, {$toDate: \"$_id\"} and a range of _id can replace "+name+".")
		}
	}
	if summaries == nil {
		return nil
	}
	f.Summary = console.List(slices.Compact(summaries))
	f.Advice += "This matters only in a large or busy collection."
	if large || unordered {
		f.Examples = e.showIDs(e.pattern.examples)
		if e.holdsSecrets() {
			f.Advice = "If the ids are secrets they must be long and random, and this is the price."
		} else {
			f.Advice = e.rekey(f.Advice)
		}
	}
	return []report.Finding{f}
}

// copiesOfID counts the places that hold each id: the document, the _id index,
// and each index that has _id in its key or points at documents by it.
func (c *collection) copiesOfID() int {
	copies := 2
	for _, index := range c.indexes {
		key := keyOf(index)
		isPrimary := key.Len() == 1 && string(key.First().Name) == idrule.Field && key.First().IsNumber()
		if !isPrimary && (c.clustered || !key.Get(idrule.Field).Missing()) {
			copies++
		}
	}
	return copies
}

func keyOf(index rawbson.Doc) rawbson.Doc {
	if key := index.Get("key"); key.Type == rawbson.TypeDocument {
		return key.Doc()
	}
	return nil
}

// unordered reports whether custom ids arrive in no order. A store may return
// them sorted whatever their order was, so their form counts as well as the reading.
func (c *collection) unordered() bool {
	p := c.pattern
	if p.count < fewestToJudge || p.count*2 < c.ids() || p.counter || c.stringified().count*2 > p.count {
		return false
	}
	return p.unordered || !c.sampled() && c.outOfOrder*10 > c.ids()*3
}

// uniqueFields returns the fields that a unique index makes a second key of every document.
func (c *collection) uniqueFields() (names []string) {
	for _, index := range c.indexes {
		everyDocument := !index.Get("sparse").Truthy() && index.Get("partialFilterExpression").Missing()
		if name := uniqueField(index); name != "" && everyDocument {
			names = append(names, name)
		}
	}
	return names
}

// uniqueField returns the field, other than _id, that an index makes unique by itself, or "".
func uniqueField(index rawbson.Doc) string {
	key := keyOf(index)
	if !index.Get("unique").Truthy() || key.Len() != 1 || string(key.First().Name) == idrule.Field {
		return ""
	}
	return string(key.First().Name)
}
