package query

import (
	"cmp"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/interrupt"
)

// A matcher holds the state of one match. Once err is set, the answers of its
// methods mean nothing, and they return without further work.
type matcher struct {
	check     *interrupt.Checker
	collation *collation.Collation
	err       error
	given     Op  // see [Filter.MatchGiven]
	position  int // of the last element that matched, in the outermost array of its path

	tables map[*Condition]*branchTable // by their first branch
}

// stopped reports whether a loop should give up.
func (m *matcher) stopped() bool {
	if m.err == nil {
		m.err = m.check.Check()
	}
	return m.err != nil
}

// document reports whether c holds for doc.
func (m *matcher) document(c *Condition, doc rawbson.Doc) bool {
	if c.Op == m.given && c.Op != OpOther {
		return true
	}
	switch c.kind {
	case kindAll:
		return m.all(c.Children, doc)
	case kindAny:
		return m.anyOf(c.Children, doc)
	case kindNone:
		return !m.anyOf(c.Children, doc)
	case kindDocument:
		return m.run(c.test, rawbson.Document(doc))
	}
	return m.path(c, doc, c.Path)
}

func (m *matcher) all(conditions []Condition, doc rawbson.Doc) bool {
	for i := range conditions {
		if m.stopped() || !m.document(&conditions[i], doc) {
			return false
		}
	}
	return true
}

// path reports whether a value at the path in doc passes c.
func (m *matcher) path(c *Condition, doc rawbson.Doc, path string) bool {
	v, rest := descend(doc, path)
	switch {
	case v.Type != rawbson.TypeArray:
		return m.value(c, v)
	case rest != "":
		return m.through(c, v.Doc(), rest)
	case c.kind > kindSize:
		for it, i := v.Doc().Iter(), 0; it.Next() && !m.stopped(); i++ {
			if m.value(c, it.Value) {
				m.position = i
				return true
			}
		}
	}
	return m.value(c, v)
}

// through follows a path that goes on inside an array: into every document
// there, and into the element that its first part numbers. Other elements yield
// no value, not even a missing one, so {"a.b": null} does not match {a: [1]}.
func (m *matcher) through(c *Condition, array rawbson.Doc, path string) bool {
	part, rest, more := strings.Cut(path, ".")
	for it, i := array.Iter(), 0; it.Next() && !m.stopped(); i++ {
		if it.Type == rawbson.TypeDocument && m.path(c, it.Doc(), path) {
			m.position = i
			return true
		}
		if string(it.Name) != part {
			continue
		}
		switch {
		case !more && m.value(c, it.Value), // An array that is found by its number is not opened.
			more && it.Type == rawbson.TypeDocument && m.path(c, it.Doc(), rest),
			more && it.Type == rawbson.TypeArray && m.through(c, it.Doc(), rest):
			return true
		}
	}
	return false
}

// value reports whether v itself passes c, whatever c's path.
func (m *matcher) value(c *Condition, v rawbson.Value) bool {
	switch c.kind {
	case kindEq, kindLt, kindLte, kindGt, kindGte:
		return compare(c.kind, v, c.Value, m.collation)
	case kindExists:
		return !v.Missing()
	case kindElemFields, kindElemValue:
		return v.Type == rawbson.TypeArray && m.element(c, v.Doc())
	case kindAll:
		return m.allValue(c.Children, v)
	case kindNone:
		return !m.allValue(c.Children, v) // Under $elemMatch it has one child.
	}
	return m.run(c.test, v)
}

func (m *matcher) allValue(conditions []Condition, v rawbson.Value) bool {
	for i := range conditions {
		if !m.value(&conditions[i], v) {
			return false
		}
	}
	return true
}

// element reports whether an element of array passes the $elemMatch c.
func (m *matcher) element(c *Condition, array rawbson.Doc) bool {
	for it, i := array.Iter(), 0; it.Next() && !m.stopped(); i++ {
		var matched bool
		if c.kind == kindElemValue {
			matched = m.allValue(c.Children, it.Value)
		} else if it.IsContainer() {
			matched = m.all(c.Children, it.Doc())
		}
		if matched {
			m.position = i
			return true
		}
	}
	return false
}

func (m *matcher) run(t test, v rawbson.Value) (passed bool) {
	if m.err == nil {
		passed, m.err = t(v)
	}
	return passed
}

// compare reports whether v stands to operand as k says. Values of different
// classes are not ordered, and neither is NaN, which equals only itself.
func compare(k kind, v, operand rawbson.Value, by *collation.Collation) bool {
	var order int
	switch class := sortkey.ClassOf(operand.Type); {
	case v.Type == rawbson.TypeInt32 && operand.Type == rawbson.TypeInt32:
		order = cmp.Compare(v.Int32(), operand.Int32())
	case class != sortkey.ClassOf(v.Type):
		switch {
		case class == sortkey.ClassMinKey:
			order = 1
		case class == sortkey.ClassMaxKey:
			order = -1
		case class != sortkey.ClassNull || !v.Missing():
			return false
		}
	case k == kindEq:
		return by.Equal(v, operand)
	case class == sortkey.ClassNumber && v.IsNaN() != operand.IsNaN():
		return false
	default:
		order = by.Compare(v, operand)
	}
	switch {
	case order < 0:
		return k == kindLt || k == kindLte
	case order > 0:
		return k == kindGt || k == kindGte
	}
	return k != kindLt && k != kindGt
}

// descend follows a path through embedded documents. It returns the value at
// the end, or else the first array on the way and what remains of the path.
func descend(doc rawbson.Doc, path string) (v rawbson.Value, rest string) {
	start := 0
	for i := range len(path) { // Names are too short for strings.Cut to pay.
		if path[i] != '.' {
			continue
		}
		switch v := doc.Get(path[start:i]); v.Type {
		case rawbson.TypeDocument:
			doc, start = v.Doc(), i+1
		case rawbson.TypeArray:
			return v, path[i+1:]
		default:
			return rawbson.Value{}, ""
		}
	}
	return doc.Get(path[start:]), ""
}

// Values visits the values at a dotted path as the distinct command sees them.
// An array at the end gives its elements. In an array on the way, a number picks
// that element and any other name looks in each document.
func Values(doc rawbson.Doc, path string, visit func(rawbson.Value)) {
	part, rest, more := strings.Cut(path, ".")
	v := doc.Get(part)
	switch next, _, _ := strings.Cut(rest, "."); {
	case v.Type != rawbson.TypeArray && !more:
		if !v.Missing() {
			visit(v)
		}
	case v.Type == rawbson.TypeDocument, v.Type == rawbson.TypeArray && rawbson.IsDigits(next):
		Values(v.Doc(), rest, visit)
	case v.Type == rawbson.TypeArray:
		for it := v.Doc().Iter(); it.Next(); {
			if !more {
				visit(it.Value)
			} else if it.Type == rawbson.TypeDocument {
				Values(it.Doc(), rest, visit)
			}
		}
	}
}
