package lexicon

import (
	"slices"
	"strings"
)

const (
	secrets     List = " invite invitation reset nonce otp verification confirmation activation secret "
	credentials List = " key link code url request " // are secrets if they give access
	access      List = " api access secret magic login signin auth authorization oauth reset recovery " +
		"verification confirmation activation invite invitation share unsubscribe otp password "
	// holders, like the words of access, begin names whose words are run together.
	holders List = " user account admin member team org workspace project group guest client customer email phone " +
		"app web forgot "

	otherSessions List = " training therapy class course game workout conference study chat yoga charging "
	otherTokens   List = " design crypto erc nft game lexer "
	// otherDeeds are confirmed, verified or reset without a secret.
	otherDeeds List = " order booking trade payment delivery shipment kyc identity document factory "
)

// SuggestsSecrets reports whether a collection's name says that knowing one of
// its ids is enough to get in: sessions, invitations, password resets and the like.
func SuggestsSecrets(collection string) bool {
	words := Words(collection)
	if n := len(words); n > 1 && words[n-1] == "v" { // sessions_v2
		words = words[:n-1]
	}
	if len(words) == 0 {
		return false
	}
	// Only the last word says what the documents are: session_logs holds logs.
	return namesSecret(words[:len(words)-1], words[len(words)-1])
}

func namesSecret(rest []string, last string) bool {
	switch singular := strings.TrimSuffix(last, "s"); {
	case singular == "session":
		return !slices.ContainsFunc(rest, otherSessions.HasNoun)
	case strings.HasSuffix(singular, "token"):
		return !slices.ContainsFunc(rest, otherTokens.HasNoun) &&
			!otherTokens.Has(strings.TrimSuffix(singular, "token"))
	case singular == "password":
		return slices.Contains(rest, "reset") || slices.Contains(rest, "forgot")
	case credentials.HasNoun(last):
		return slices.ContainsFunc(rest, access.HasNoun)
	case secrets.HasNoun(last):
		return !slices.ContainsFunc(rest, otherDeeds.HasNoun)
	}
	// Mongoose names a collection in lower case, which runs its words together.
	for i := len(last) - 1; i > 0; i-- {
		if head := last[:i]; access.Has(head) || holders.Has(head) {
			return namesSecret(append(slices.Clip(rest), head), last[i:])
		}
	}
	return slices.ContainsFunc([]string{"apikey", "passwordreset", "magiclink"}, func(ending string) bool {
		return strings.HasSuffix(strings.TrimSuffix(last, "s"), ending)
	})
}

// BirthDates is what a date of birth is called.
const BirthDates List = " dob birth birthdate birthday born bornon dateofbirth bday birthdt " +
	"geburtsdatum naissance geburtstag geboortedatum urodzenia nacimiento nascimento nascita fechanac fnac fenac " +
	"datanasc dtnasc ngaysinh tgllahir tanggallahir dogumtarihi geboren gebdatum narozeni szuletesi nasterii " +
	"fodselsdato fodelsedatum syntymaaika рождения народження γεννησησ 出生日期 生年月日 생년월일 "

// SuggestsBirthDate reports whether a field's name says that it holds a date of birth.
func SuggestsBirthDate(path string) bool {
	lower := strings.ToLower(path)
	return strings.Contains(lower, "birth") || strings.HasSuffix(lower, "dob") || BirthDates.Mentions(Words(path))
}
