package links

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A Form is the way in which a document holds an id.
type Form uint8

// The forms of a place.
const (
	Plain  Form = iota // the value of a field, or an element of an array
	DBRef              // the $id of a document that has $ref and $id
	MapKey             // the name of a field
	Text               // a part of a longer string
)

func formNames() []string {
	return []string{Plain: "value", DBRef: "dbref", MapKey: "key", Text: "text"}
}

func (f Form) String() string { return formNames()[f] }

// MarshalText returns the form's name.
func (f Form) MarshalText() ([]byte, error) { return []byte(f.String()), nil }

// UnmarshalText is the inverse of [Form.MarshalText].
func (f *Form) UnmarshalText(name []byte) error {
	i := slices.Index(formNames(), string(name))
	if i < 0 {
		return fmt.Errorf(`want a "form" of value, dbref, key or text, got %q`, name)
	}
	*f = Form(i)
	return nil
}

// A Namespace names a collection. Its Database is "" if that is the database of the ids.
type Namespace struct{ Database, Collection string }

// A Place is all the sites of a collection that hold ids in one way. They are rewritten together or not at all.
type Place struct {
	Namespace
	Path string // as in [Site]
	Form Form
	// Sibling is the field that tells apart the targets of the values at Path, if there is one.
	// Kind is what it holds for this place, or "" where it is missing or is not the name of a kind.
	Sibling, Kind string
}

// Two siblings are not fields beside the value.
const (
	// RefSibling marks the $id of a DBRef to a collection other than the one searched for. Its kind is
	// that collection's name, after its database and a slash if that is not the DBRef's own.
	RefSibling = "$ref"
	// PrefixSibling marks a number or a word in a text, as in "project:7". Its kind is the
	// collection that the word before it names.
	PrefixSibling = "$prefix"
)

// Compare orders places by where they are.
func (p Place) Compare(q Place) int {
	return cmp.Or(cmp.Compare(p.Database, q.Database), cmp.Compare(p.Collection, q.Collection),
		cmp.Compare(p.Path, q.Path), cmp.Compare(p.Form, q.Form),
		cmp.Compare(p.Sibling, q.Sibling), cmp.Compare(p.Kind, q.Kind))
}

// InID reports whether the place is its collection's _id, or lies inside it.
func (p Place) InID() bool { return p.Path == "_id" || strings.HasPrefix(p.Path, "_id.") }

// IsWholeID reports whether the place's collection shares the ids as its own.
func (p Place) IsWholeID() bool { return p.Path == "_id" && p.Form == Plain }

// Referent returns, for a place with the [RefSibling], the place in the _id of the collection
// that its DBRefs lead to. The two must be rewritten together.
func (p Place) Referent() (Place, bool) {
	if p.Sibling != RefSibling {
		return Place{}, false
	}
	referent := Place{Namespace: Namespace{p.Database, p.Kind}, Path: "_id", Form: p.Form}
	if database, collection, ok := strings.Cut(p.Kind, "/"); ok {
		referent.Namespace = Namespace{database, collection}
	}
	if _, inside, ok := strings.Cut(p.Path, dbRefID); ok {
		referent.Path += inside
	} else if p.Form == DBRef {
		referent.Form = Plain
	}
	return referent, true
}

// AppendName appends the name of a field as a path spells it.
func AppendName(path, name []byte) []byte {
	for _, c := range name {
		if c == '.' || c == '*' || c == '\\' {
			path = append(path, '\\')
		}
		path = append(path, c)
	}
	return path
}

// A Segment is one step of a path.
type Segment struct {
	Parent string // the path up to it
	Name   string // without backslashes
	IsKey  bool   // it is written *
}

// Segments takes a path apart.
func Segments(path string) []Segment {
	var segments []Segment
	var name []byte
	start := 0
	for i := 0; i <= len(path); i++ {
		if i < len(path) && path[i] != '.' {
			if path[i] == '\\' && i+1 < len(path) {
				i++
			}
			name = append(name, path[i])
			continue
		}
		segments = append(segments, Segment{path[:max(start-1, 0)], string(name), path[start:i] == "*"})
		name, start = name[:0], i+1
	}
	return segments
}

// LooksLikeID reports whether a field's name is data, not part of a schema.
func LooksLikeID(name []byte) bool {
	if len(name) == 0 {
		return false
	}
	const mostInAName = 4 // digits; a token has more, and billingAddressLine2 fewer
	isPhoneNumber := name[0] == '+' && countDigits(name) > mostInAName
	return isPhoneNumber || isDigit(name[0]) && !isNumberedWord(name) || slices.Contains(name[1:], '@') ||
		len(name) >= minDistinctiveText && countDigits(name) > mostInAName || isObjectIDText(name)
}

// isNumberedWord reports whether a name is like 2faOwner or 3d_model: a digit or two, and then words.
func isNumberedWord(name []byte) bool {
	digits, rest := countDigits(name), bytes.TrimLeft(name, "0123456789")
	return digits <= 2 && len(rest) == len(name)-digits && len(rest) >= 2 &&
		!bytes.ContainsFunc(rest, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) })
}
