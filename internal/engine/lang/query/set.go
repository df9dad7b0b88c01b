package query

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/extsort"
)

// A Set holds values under MongoDB's equality. It points into their bytes.
type Set struct {
	sorted    []rawbson.Value // as collation.Comparable gives them
	collation *collation.Collation
}

// A hashedSet is a Set that hashes its values once it has been searched so often that this pays.
type hashedSet struct {
	Set
	searches int
	keys     extsort.Dictionary
	key      []byte
}

// isHashed reports whether v and all values that equal it have short keys.
func isHashed(v rawbson.Value) bool {
	const longest = 256
	return len(v.Data) <= longest && !v.IsContainer() && v.Type != rawbson.TypeCodeWithScope
}

func (s *hashedSet) contains(v rawbson.Value) bool {
	const fewValues, valuesPerSearch = 8, 4
	v = s.collation.Comparable(v)
	if len(s.sorted) <= fewValues || !isHashed(v) || s.searches < len(s.sorted)/valuesPerSearch {
		s.searches++
		_, found := slices.BinarySearchFunc(s.sorted, v, sortkey.Compare)
		return found
	}
	if s.key == nil {
		s.hashAll()
	}
	s.key = sortkey.Append(s.key[:0], v)
	_, found := s.keys.Find(s.key)
	return found
}

func (s *hashedSet) hashAll() {
	for _, v := range s.sorted {
		if isHashed(v) {
			s.key = sortkey.Append(s.key[:0], v)
			s.keys.Add(s.key)
		}
	}
}

// NewSet returns the set of the values, and takes over the slice.
func NewSet(values []rawbson.Value, c *collation.Collation) Set {
	for i, v := range values {
		values[i] = c.Comparable(v)
	}
	slices.SortFunc(values, sortkey.Compare)
	return Set{values, c}
}

// Find reports whether the set holds a value equal to v. If so, all such values
// have the same rank, which is less than the number of values given to NewSet.
func (s Set) Find(v rawbson.Value) (rank int, found bool) {
	return slices.BinarySearchFunc(s.sorted, s.collation.Comparable(v), sortkey.Compare)
}

// Sorted returns the distinct values of an OpIn in order, without its regular expressions.
// Their strings are the keys of the filter's collation. The caller must not change them.
func (c Condition) Sorted() []rawbson.Value { return c.set.sorted }

// inOperator parses $in or $nin.
func (p *parser) inOperator(path, name string, list rawbson.Value) (Condition, error) {
	if list.Type != rawbson.TypeArray {
		return Condition{}, badValue("%s needs an array", name)
	}
	for it := list.Doc().Iter(); it.Next(); {
		switch {
		case it.Type == rawbson.TypeUndefined:
			return Condition{}, badValue("Cannot insert undefined into InListData")
		case ListsOperators(it.Value):
			return Condition{}, badValue("cannot nest $ under $in")
		}
	}
	c, err := p.in(path, list)
	if name == "$nin" {
		c = noneOf(c)
	}
	return c, err
}

func (p *parser) in(path string, list rawbson.Value) (Condition, error) {
	values := make([]rawbson.Value, 0, list.Doc().Len())
	var regexes []test
	for it := list.Doc().Iter(); it.Next(); {
		if it.Type != rawbson.TypeRegex {
			values = append(values, p.scope.Collation().Comparable(it.Value))
			continue
		}
		c, err := p.regex(path, it.Value)
		if err != nil {
			return Condition{}, err
		}
		regexes = append(regexes, c.test)
	}
	if err := interrupt.Sort(p.scope.Checker(), values, sortkey.Compare); err != nil {
		return Condition{}, err
	}
	set := &hashedSet{Set: Set{slices.CompactFunc(values, sortkey.Equal), p.scope.Collation()}}
	contains := func(v rawbson.Value) (bool, error) {
		v = v.OrNull()
		if set.contains(v) {
			return true, nil
		}
		for _, matches := range regexes {
			if matched, err := matches(v); matched || err != nil {
				return matched, err
			}
		}
		return false, nil
	}
	return Condition{Op: OpIn, kind: kindIn, Path: path, Value: list, set: &set.Set, test: contains}, nil
}
