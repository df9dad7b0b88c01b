package lexicon

import (
	"strings"
	"unicode"
)

// schemaWords are the usual words in the names of fields.
const schemaWords List = " a access account action active activity actor address admin agent all amount and answer " +
	"api app approved approver archive article asset assigned assignee at attachment attendee attr attribute " +
	"author b billing blog board body book booking branch brand buyer by c campaign cart category channel chat child " +
	"children city class client code collection comment company config contact content context conversation count " +
	"country coupon course created creation creator credit currency current customer data date day default deleted " +
	"department detail device doc document driver edited editor email employee end entity entry event external " +
	"favorite favourite field file first folder follower following for friend from group guest handler history " +
	"holder id image in info inner inserted invited invoice issue item job key kind label last lead legacy level " +
	"like liked line link list location log main manager map member membership mention message meta metadata model " +
	"modified n name nested next no note number object of oid old on option order org organisation organization " +
	"outer owner page parent participant patient payload payment people permission person phone photo pk plan " +
	"player post previous price primary product profile project qty quantity question rating reaction read reader " +
	"receiver recipient record ref reference region related reply reporter request resource review reviewer role " +
	"room score seen seller sender seq serial session setting shared shipping shop site sku slug source start state " +
	"stat status store student sub subject subscriber subscription supplier tag target task teacher team tenant " +
	"text thread ticket time timestamp title to token topic total transaction type uid updated url user username " +
	"uuid value vendor version viewer vote voter watcher with workspace writer x y acl "

// IsSchemaName reports whether a name is plainly a programmer's, and not a value that serves as the
// key of a map. It is made of usual words and those that known accepts, or it is like carrierId or signedBy.
func IsSchemaName(name string, known func(word string) bool) bool {
	if !IsIdentifier(strings.ReplaceAll(name, " ", "_")) {
		return false
	}
	words := Words(name)
	if last := len(words) - 1; last > 0 && IsIdentifier(name) && List(" id ids ref by at ").Has(words[last]) {
		return true
	}
	for _, word := range words {
		if !schemaWords.HasNoun(word) && !schemaWords.Has(strings.TrimSuffix(word, "id")) && !known(word) {
			return false
		}
	}
	return len(words) > 0
}

// IsIdentifier reports whether a name has only letters, underscores, dollar signs and at most two digits.
func IsIdentifier(name string) bool {
	digits := 0
	for _, r := range name {
		switch {
		case unicode.IsDigit(r):
			digits++
		case !unicode.IsLetter(r) && r != '_' && r != '$':
			return false
		}
	}
	return digits <= 2 && digits < len(name)
}

// labelWords say what the rows of a table are. They are usual in a header and unlikely in a cell.
const labelWords List = " id name label title description code email category item product sample specimen " +
	"probe muestra echantillon subject gene dose wavelength station city country region date time day month year "

// IsColumnLabel reports whether text is plainly the name of a table's column, as Sample and customer_id are.
func IsColumnLabel(text string) bool {
	words := Words(text)
	if len(words) == 0 || strings.ContainsAny(text, "0123456789@") {
		return false
	}
	last := words[len(words)-1]
	return last == "id" || last == "name" || len(words) == 1 && labelWords.Has(last)
}
