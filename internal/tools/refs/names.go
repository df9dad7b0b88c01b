package refs

import (
	"slices"
	"strings"
	"unicode"
)

// A Naming is how strongly a field's name says that it refers to a collection.
// Where a field fits several collections, the greater Naming has the better claim.
type Naming uint8

// The namings, from no evidence to the strongest.
const (
	Unnamed Naming = iota
	ByRole         // createdBy for users; parentId within a collection; itemId for order_items
	ByName         // user, userIds, buyer_user_id or user.id for users
)

// NamingOf judges the name of the field at path, a [Site.Path] in the collection
// from, as evidence that it refers to the collection to.
func NamingOf(from, path, to string) Naming {
	if path == "_id" || strings.HasPrefix(path, "_id.") && len(subject(path)) == 0 {
		path = from // user_settings._id speaks of users
		if own := words(from); from != to && len(own) > 1 {
			path = strings.Join(own[:len(own)-1], "_")
		}
	}
	field, collection := subject(path), words(to)
	if len(field) == 0 || len(collection) == 0 || slices.ContainsFunc(field[:len(field)-1], isQuantity) {
		return Unnamed
	}
	last, noun := field[len(field)-1], collection[len(collection)-1]
	switch {
	case endsWith(field, collection):
		return ByName
	case sameNoun(last, noun),
		from == to && isRelative(last),
		isPeople(noun) && (isPersonRole(last) || isPeople(last)):
		return ByRole
	}
	return Unnamed
}

// subject returns the words of the last name in path that says more than "id",
// without the words for "id" at its end.
func subject(path string) []string {
	for _, name := range slices.Backward(strings.Split(path, ".")) {
		list := words(name)
		for len(list) > 0 && isIDWord(list[len(list)-1]) {
			list = list[:len(list)-1]
		}
		if len(list) > 0 {
			return list
		}
	}
	return nil
}

// endsWith reports whether the field's words end with the collection's, however
// either is divided: orderitem, orderItem and userid all count.
func endsWith(field, collection []string) bool {
	noun := strings.Join(collection, "")
	for i := range field {
		tail := strings.Join(field[i:], "")
		if sameNoun(tail, noun) || sameNoun(strings.TrimSuffix(strings.TrimSuffix(tail, "s"), "id"), noun) {
			return true
		}
	}
	return false
}

// words splits a name at punctuation, digits and changes of case, into lower case.
func words(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

// sameNoun reports whether two English nouns differ at most in number.
func sameNoun(a, b string) bool { return a == b || isPluralOf(a, b) || isPluralOf(b, a) }

func isPluralOf(plural, singular string) bool {
	stem, endsInY := strings.CutSuffix(singular, "y")
	return singular != "" && (plural == singular+"s" || plural == singular+"es" || endsInY && plural == stem+"ies" ||
		plural == "people" && singular == "person" || plural == "children" && singular == "child")
}

// among reports whether word is one of the nouns in a list divided by spaces.
func among(word, list string) bool {
	for noun := range strings.FieldsSeq(list) {
		if word == noun || isPluralOf(word, noun) {
			return true
		}
	}
	return false
}

func isIDWord(word string) bool {
	return among(word, "id oid uuid guid ref reference key fk pk code no nr number sku slug list")
}

func isQuantity(word string) bool {
	return among(word, "n num number count total max min avg sum per sort display")
}

func isRelative(word string) bool {
	return among(word, "parent child ancestor root sibling manager boss supervisor mentor friend follower "+
		"following referrer spouse predecessor successor related")
}

func isPeople(word string) bool {
	return among(word, "user account person member employee staff customer client")
}

func isPersonRole(word string) bool {
	return among(word, "by author owner creator assignee sender recipient buyer seller reviewer approver "+
		"manager editor reporter participant follower friend uid")
}

// SuggestsSecrets reports whether a collection's name says that knowing one of
// its ids is enough to get in: sessions, invitations, password resets and the like.
func SuggestsSecrets(collection string) bool {
	list := words(collection)
	if len(list) == 0 {
		return false
	}
	// Only the last word says what the documents are: session_logs holds logs.
	last, rest := list[len(list)-1], list[:len(list)-1]
	qualified := func(qualifiers string) bool {
		return slices.ContainsFunc(rest, func(word string) bool { return among(word, qualifiers) })
	}
	switch {
	case among(last, "session"):
		return !qualified("training therapy class course game workout conference study chat yoga charging")
	case among(last, "token"):
		return !qualified("design crypto erc nft game lexer")
	case among(last, "key link code url request"):
		return qualified("api access secret magic login signin auth authorization oauth reset recovery " +
			"verification confirmation activation invite invitation share unsubscribe otp password")
	case among(last, "invite invitation reset nonce otp verification confirmation activation secret"):
		return true
	}
	return slices.ContainsFunc([]string{"token", "apikey", "passwordreset", "magiclink"}, func(ending string) bool {
		return strings.HasSuffix(strings.TrimSuffix(last, "s"), ending)
	})
}
