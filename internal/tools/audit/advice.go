package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/console"
)

// rekey follows advice with the command that plans new ids. It is the same for
// all of a collection's findings, so that following any one of them loses nothing.
func (e examination) rekey(advice string) string {
	var flags []string
	// An ObjectId's digits survive a rekey by themselves, and old secrets should stop working.
	replaced := e.count(rawbson.TypeObjectID)+e.stringified().count < e.ids()
	if e.holdsSecrets() && (replaced || !e.hasSecretField()) {
		flags = append(flags, "--to", "uuid")
	}
	if e.verdict.Count > 0 || replaced && !e.holdsSecrets() {
		flags = append(flags, "--keep-as", e.fieldForOldID())
	}
	return e.rekeyWith(advice, flags...)
}

// rekeyWith follows advice with a command that plans a rekey of the collection.
func (e examination) rekeyWith(advice string, flags ...string) string {
	words := []string{"dozen", "rekey", "plan"}
	if e.auditor.Store != "" {
		words = append(words, "--store", e.auditor.Store)
	}
	if e.database != "" {
		words = append(words, "-d", e.database)
	}
	words = slices.Concat(words, []string{"-c", e.name}, flags, []string{"-o", "rekey.plan"})
	for i, word := range words {
		words[i] = console.ShellWord(word)
	}
	if e.file != "" {
		advice += " In the database that the file came from, run:"
	}
	return advice + "\n" + strings.Join(words, " ")
}

// fieldForOldID names a field that holds nothing but the ids, if possible after what they are.
func (e examination) fieldForOldID() string {
	usable := func(name string) bool {
		f := e.siblings.fields[name]
		return f == nil || f.sameValue == f.present
	}
	if kinds := e.verdict.Kinds.Names(); len(kinds) == 1 && e.verdict.Count == e.ids() {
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
