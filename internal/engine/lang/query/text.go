package query

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/text"
)

// A textSearch is the one $text of a filter.
type textSearch struct {
	search  *text.Search
	matcher *text.Matcher // nil until it has an index
}

func errTextNotAllowed() error { return badValue("$text is not allowed in this context") }

func (p *parser) text(dst []Condition, v rawbson.Value) ([]Condition, error) {
	if !p.allowsText {
		return nil, errTextNotAllowed()
	}
	search, err := text.ParseSearch(v)
	switch {
	case err != nil:
		return nil, err
	case p.search != nil:
		return nil, badValue("Too many text expressions")
	}
	s := &textSearch{search: search}
	p.search = s
	matches := func(doc rawbson.Value) (bool, error) {
		if s.matcher == nil {
			return false, errTextNotAllowed()
		}
		return s.matcher.Match(doc.Doc())
	}
	return append(dst, Condition{Op: OpText, kind: kindDocument, test: matches}), nil
}

// HasText reports whether the filter, which may be nil, uses $text.
func (f *Filter) HasText() bool { return f != nil && f.search != nil }

// SearchIn gives the filter's $text the index that says what it matches, and returns its matcher.
func (f *Filter) SearchIn(index *text.Spec) (_ *text.Matcher, err error) {
	f.search.matcher, err = f.search.search.In(index, f.matcher.check)
	return f.search.matcher, err
}

// NeedsText reports whether c holds a $text, other than in an $or of which a branch is always true.
func (c Condition) NeedsText() bool {
	if c.Op == OpOr && slices.ContainsFunc(c.Children, Condition.certain) {
		return false
	}
	return c.Op == OpText || slices.ContainsFunc(c.Children, Condition.NeedsText)
}

// certain reports whether c plainly matches everything.
func (c Condition) certain() bool {
	return c.Op == OpAnd && len(c.Children) == 0 || c.isExpr() && c.Value.Type == rawbson.TypeBool && c.Value.Bool()
}

// Has reports whether c is a condition with that Op, or holds one.
func (c Condition) Has(op Op) bool {
	for _, child := range c.Children {
		if child.Has(op) {
			return true
		}
	}
	return c.Op == op
}
