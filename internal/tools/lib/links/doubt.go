package links

import (
	"strings"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// This file tells the names that prove a reference from those that only allow one.

// LeavesTargetTo reports whether the field at path needs its sibling to say what it refers to: its own name is
// vague, as recordId is, or the two begin alike. A staffId holds staff, whichever collection is named beside it.
func LeavesTargetTo(path, sibling string) bool {
	field := nameOf(path, false)
	return IsTypedBy(path, sibling) &&
		(field.isVague() || strings.HasPrefix(strings.Join(lexicon.Words(sibling), ""), field.subject[0]))
}

// MayMeanOthers reports whether a field that is named [ByRole] for a collection of people could as well hold
// other people, as a staffId or a managerId could beside customers. Users may have any role.
func MayMeanOthers(from, path, to string) bool {
	field := subject(path)
	return from != to && len(field) > 0 && Seniority(to) == 1 && !sameNoun(role(field), lastWord(to))
}
