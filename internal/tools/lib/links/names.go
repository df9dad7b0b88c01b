package links

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// A Naming is how strongly a field's name says that it refers to a collection.
// Where a field fits several collections, the greater Naming has the better claim.
type Naming uint8

// The namings, from no evidence to the strongest.
const (
	Unnamed Naming = iota
	ByRole         // createdBy for users; parentId within a collection; itemId for order_items
	ByName         // user, userIds, buyer_user_id or user.id for users
	ByKind         // on beside onType: "User"; only the caller can know this
)

const (
	idWords     lexicon.List = " id oid uuid guid ref reference key fk pk code no nr number sku slug list "
	disclaimers lexicon.List = " n num number count total max min avg sum per sort display is has can legacy external "
	operations  lexicon.List = " group order filter increment decrement increase decrease multiply divide scale " +
		"shift step "
	relatives lexicon.List = " parent child children ancestor root sibling referrer predecessor successor related " +
		"replyto "
	peers       lexicon.List = " manager boss supervisor mentor friend follower following spouse reportsto "
	people      lexicon.List = " user account person people member employee staff customer client "
	ofOnePerson lexicon.List = " profile preference "
	personRoles lexicon.List = " by author owner creator assignee sender recipient buyer seller reviewer approver " +
		"manager editor reporter participant follower friend uid assignedto receiver followee following " +
		"watcher subscriber attendee moderator uploader submitter requester inviter invitee username "
)

// NamingOf judges the name of the field at path, a [Site.Path] in the collection
// from, as evidence that it refers to the collection to.
func NamingOf(from, path, to string) Naming {
	if bucket, ok := strings.CutSuffix(from, ".chunks"); ok && path == "files_id" { // GridFS
		if to == bucket+".files" {
			return ByName
		}
		return Unnamed
	}
	if path == "_id" || strings.HasPrefix(path, "_id.") && len(subject(path)) == 0 {
		path = from // user_settings._id speaks of users
		if own := lexicon.Words(from); from != to && len(own) > 1 {
			path = strings.Join(own[:len(own)-1], "_")
		}
	}
	field, collection := subject(path), lexicon.Words(to)
	if spells(path, collection) {
		return ByName
	}
	if len(field) == 0 || len(collection) == 0 || slices.ContainsFunc(field[:len(field)-1], disclaimers.HasNoun) {
		return Unnamed
	}
	last, noun := role(field), collection[len(collection)-1]
	switch {
	case endsWith(field, collection):
		return ByName
	case sameNoun(last, noun),
		from == to && (relatives.HasNoun(last) || people.HasNoun(noun) && peers.HasNoun(last)),
		people.HasNoun(noun) && (personRoles.HasNoun(last) || path == from && ofOnePerson.HasNoun(last)),
		// An accountNumber is seldom a user's id.
		people.HasNoun(noun) && people.HasNoun(last) && !labelWords.Has(lastWord(path)):
		return ByRole
	}
	return Unnamed
}

// spells reports whether a path is a collection's name with at most words for "id"
// after it. That name may itself hold such words, or disclaimers: listId is named
// for lists, and externalAccount for external_accounts.
func spells(path string, collection []string) bool {
	noun := strings.Join(collection, "")
	for _, name := range slices.Backward(strings.Split(path, ".")) {
		words := lexicon.Words(name)
		for last, word := range slices.Backward(words) {
			if sameNoun(strings.Join(words[:last+1], ""), noun) {
				return true
			}
			if !idWords.HasNoun(word) {
				return false
			}
		}
	}
	return false
}

// role returns the last word of a subject, written out if it is a usual
// abbreviation, or the last two joined, as in reportsTo, userName and groupBy.
func role(subject []string) string {
	last := len(subject) - 1
	word := subject[last]
	if last > 0 && (word == "to" || word == "name" || word == "by" && operations.Has(subject[last-1])) {
		return subject[last-1] + word
	}
	const abbreviations = " acct=account addr=address cat=category cust=customer dept=department emp=employee " +
		"org=organization prod=product proj=project usr=user "
	if _, rest, ok := strings.Cut(abbreviations, " "+word+"="); ok {
		word, _, _ = strings.Cut(rest, " ")
	}
	return word
}

// subject returns the words of the last name in path that says more than "id",
// without the words for "id" at its end.
func subject(path string) []string {
	for _, name := range slices.Backward(strings.Split(path, ".")) {
		if words := withoutID(lexicon.Words(name)); len(words) > 0 {
			return words
		}
	}
	return nil
}

func withoutID(words []string) []string {
	for len(words) > 0 && idWords.HasNoun(words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	return words
}

// endsWith reports whether the field's words end with the collection's, however
// either is divided: orderitem, orderItem and userid all count.
func endsWith(field, collection []string) bool {
	noun := strings.Join(collection, "")
	for i := range field {
		tail := strings.Join(field[i:], "")
		if sameNoun(tail, noun) || sameNoun(withoutIDSuffix(tail), noun) {
			return true
		}
	}
	return false
}

// sameNoun reports whether two English nouns differ at most in number.
func sameNoun(a, b string) bool { return isPluralOf(a, b) || isPluralOf(b, a) }

func isPluralOf(plural, singular string) bool { return slices.Contains(singulars(plural), singular) }

// singulars returns a word, and each word of which it could be the plural.
func singulars(word string) []string {
	endings := [...]struct{ singular, plural string }{
		{"", "s"}, {"", "es"}, {"y", "ies"}, {"z", "zzes"}, {"f", "ves"}, {"fe", "ves"},
		{"sis", "ses"}, {"dex", "dices"}, {"person", "people"}, {"child", "children"}, {"criterion", "criteria"},
	}
	words := []string{word}
	for _, e := range endings {
		if stem, ok := strings.CutSuffix(word, e.plural); ok && stem+e.singular != "" {
			words = append(words, stem+e.singular)
		}
	}
	return words
}

// withoutIDSuffix returns user for userid and userids.
func withoutIDSuffix(word string) string {
	return strings.TrimSuffix(strings.TrimSuffix(word, "s"), "id")
}

// Seniority ranks a collection by its name as the source of ids that others share:
// users come before other people, and those before everything else.
func Seniority(collection string) int {
	switch word := lastWord(collection); {
	case sameNoun(word, "user"):
		return 2
	case people.HasNoun(word):
		return 1
	}
	return 0
}

// IsTypedBy reports whether the field at path is named as a reference whose kind a sibling holds:
// like on beside onType, or like itemId or target beside any. An amount beside a type is not.
func IsTypedBy(path, sibling string) bool {
	segments := Segments(path)
	name, word := strings.ToLower(segments[len(segments)-1].Name), lastWord(path)
	return sibling != "" &&
		(idWords.HasNoun(word) || vagueWords.HasNoun(word) || strings.HasPrefix(strings.ToLower(sibling), name))
}

// SpeaksOf reports whether a sibling is about the field at path, and not about its whole document as type
// may be beside ownerId. It is if their names begin alike, if path ends in a bare id, or if it names a collection.
func (s *Siblings) SpeaksOf(path, sibling string, names Names) bool {
	for kind := range s.fields[sibling].kinds {
		if names.Find(kind) != "" {
			return true
		}
	}
	own, words := subject(path[strings.LastIndexByte(path, '.')+1:]), lexicon.Words(sibling)
	return len(own) == 0 || len(words) > 0 && words[0] == own[0]
}

// MayHaveKind reports whether a sibling could tell which collection the site's value refers to.
func (s *Site) MayHaveKind() bool {
	if s.Form != Plain {
		return false
	}
	path := string(s.Path)
	for name := range s.holder.All() {
		if !strings.HasSuffix(path, string(name)) && IsTypedBy(path, string(name)) {
			return true
		}
	}
	return Distinctive(s.Value) || idWords.HasNoun(lastWord(path)) || NamingOf("", path, "users") == ByRole
}
