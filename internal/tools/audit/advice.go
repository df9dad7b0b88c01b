package audit

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/audit/report"
	"github.com/dozen/dozen/internal/tools/lib/console"
)

// rekey follows advice with the command that plans new ids. It is the same for all the
// findings of a family, so that following any one of them loses nothing. Where a rekey
// would cut a link or overwrite a kept id, it says so instead.
func (e checker) rekey(advice string) string {
	leader := e.rekeyedWith()
	flags := leader.rekeyFlags()
	switch part := leader.partLeader(); {
	case leader.keptIn != nil:
		holder := leader.keptIn
		key := holder.nameFrom(e.collection) + "." + e.auditor.showPath(holder, leader.keptAs)
		return advice + console.Escape(fmt.Sprintf(" These ids are the values of %s, which a rekey would overwrite "+
			"or leave behind. Give each document of %s the _id of its document in %s.", key, leader.name, holder.name))
	case leader.follows != nil && slices.Contains(flags, "uuid"):
		return advice + console.Escape(" The ids are those of "+leader.follows.name+", so keep the secret in a field.")
	case part != nil && leader.follows == nil && !leader.isPersonal():
		return advice + console.Escape(" The ids hold those of "+part.name+", so a rekey would cut that link.")
	}
	return e.rekeyWith(advice, flags...)
}

// withRekey adds the command to the advice of findings.
func (e checker) withRekey(findings []report.Finding) []report.Finding {
	for i := range findings {
		findings[i].Advice = e.rekey(findings[i].Advice)
	}
	return findings
}

func (c *collection) rekeyFlags() (flags []string) {
	// An ObjectId's digits survive a rekey by themselves, and old secrets should stop working.
	replaced := c.count(rawbson.TypeObjectID)+c.stringified().count < c.ids()
	if c.holdsSecrets() && (replaced || !c.hasSecretField()) {
		flags = append(flags, "--to", "uuid")
	}
	if c.isPersonal() || replaced && !c.holdsSecrets() {
		flags = append(flags, "--keep-as", c.fieldForOldID())
	}
	return flags
}

// rekeyWith follows advice with a command that plans a rekey of the collection's family.
func (e checker) rekeyWith(advice string, flags ...string) string {
	leader := e.rekeyedWith()
	if leader != e.collection {
		name := leader.nameFrom(e.collection)
		advice += console.Escape(" The ids come from " + name + ", whose plan changes them too.")
	} else if len(leader.followers) > 0 {
		advice += console.Escape(" The plan also covers the ids of " + leader.listFollowers() + ".")
	}
	words := []string{"dozen", "rekey", "plan"}
	if e.auditor.Store != "" {
		words = append(words, "--store", e.auditor.Store)
	}
	if leader.database != "" {
		words = append(words, "-d", leader.database)
	}
	words = slices.Concat(words, []string{"-c", leader.name}, flags)
	for _, database := range leader.otherDatabases {
		words = append(words, "--also-db", database)
	}
	words = append(words, "-o", e.auditor.planFile(leader.name, strings.Join(words, "\x00")))
	for i, word := range words {
		words[i] = console.ShellWord(word)
	}
	if e.file != "" {
		advice += " In the database that the file came from, run:"
	}
	return advice + "\n" + strings.Join(words, " ")
}

// findOtherDatabases notes, for each collection, the other databases that its rekey must change.
func (a *auditor) findOtherDatabases() {
	note := func(leader, holder *collection) {
		if name := holder.databaseFrom(leader); name != "" && !slices.Contains(leader.otherDatabases, name) {
			leader.otherDatabases = append(leader.otherDatabases, name)
		}
	}
	for _, c := range a.collections {
		note(c.rekeyedWith(), c)
		for _, l := range c.references {
			note(l.target.rekeyedWith(), c)
		}
	}
}

func (c *collection) listFollowers() string {
	const most = 5
	var names []string
	for _, follower := range c.followers[:min(len(c.followers), most)] {
		names = append(names, follower.nameFrom(c))
	}
	if len(c.followers) > most {
		names = append(names, console.Count(len(c.followers)-most, "other"))
	}
	return console.List(names)
}

// planFiles gives each command its own file for its plan.
type planFiles struct {
	byCommand map[string]string
	uses      map[string]int // of each stem, in lower case as some file systems have it
}

// planFile returns the file for a command's plan, which is named after a collection.
func (p *planFiles) planFile(collection, command string) string {
	const longest = 40 // characters
	if p.byCommand[command] == "" {
		stem := fmt.Sprintf("%.*s", longest, strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return r
			}
			return '_'
		}, collection))
		p.uses[strings.ToLower(stem)]++
		if n := p.uses[strings.ToLower(stem)]; n > 1 {
			stem = fmt.Sprint(stem, "-", n)
		}
		p.byCommand[command] = stem + ".plan.json"
	}
	return p.byCommand[command]
}

// fieldForOldID names a field that holds nothing but the ids, if possible after what they are.
func (c *collection) fieldForOldID() string {
	usable := func(name string) bool {
		f := c.topLevel.fields[name]
		return f == nil || f.sameValue == f.present
	}
	if kinds := c.verdict.Kinds.Names(); len(kinds) == 1 && c.verdict.Count == c.ids() {
		if name := strings.ReplaceAll(kinds[0], "-", "_"); usable(name) {
			return name
		}
	}
	name := "legacyId"
	for n := 2; !usable(name); n++ {
		name = fmt.Sprint("legacyId", n)
	}
	return name
}
