package lexicon

import "strings"

// BirthDates is what a date of birth is called.
const BirthDates List = " dob birth birthdate birthday born bornon dateofbirth bday birthdt " +
	"geburtsdatum naissance geburtstag geboortedatum urodzenia nacimiento nascimento nascita "

// SuggestsBirthDate reports whether a field's name says that it holds a date of birth.
func SuggestsBirthDate(path string) bool {
	lower := strings.ToLower(path)
	return strings.Contains(lower, "birth") || strings.HasSuffix(lower, "dob") || BirthDates.Mentions(Words(path))
}
