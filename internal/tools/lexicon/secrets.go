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
	otherSessions List = " training therapy class course game workout conference study chat yoga charging "
	otherTokens   List = " design crypto erc nft game lexer "
)

// SuggestsSecrets reports whether a collection's name says that knowing one of
// its ids is enough to get in: sessions, invitations, password resets and the like.
func SuggestsSecrets(collection string) bool {
	words := Words(collection)
	if len(words) == 0 {
		return false
	}
	// Only the last word says what the documents are: session_logs holds logs.
	last, rest := words[len(words)-1], words[:len(words)-1]
	singular := strings.TrimSuffix(last, "s")
	switch {
	case singular == "session":
		return !slices.ContainsFunc(rest, otherSessions.HasNoun)
	case singular == "token":
		return !slices.ContainsFunc(rest, otherTokens.HasNoun)
	case credentials.HasNoun(last):
		return slices.ContainsFunc(rest, access.HasNoun)
	}
	// Mongoose names a collection in lower case, which runs its words together.
	return secrets.HasNoun(last) || slices.ContainsFunc([]string{"token", "apikey", "passwordreset", "magiclink"}, func(ending string) bool {
		return strings.HasSuffix(singular, ending)
	})
}
