package bucket

import (
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
)

// Compare orders two values, under the collation of a time series.
type Compare func(a, b rawbson.Value) int

// A summary holds the limits of the values at one path, for control.min and control.max, by which MongoDB
// skips buckets. Documents and arrays are summed up element by element.
type summary struct {
	name            string
	least, greatest rawbson.Value // for a document or an array, only their type counts
	children        []*summary    // in the order in which they first came
	positions       map[string]int
}

// child returns nil if no value has had the name.
func (s *summary) child(name []byte) *summary {
	if i, ok := s.positions[string(name)]; ok {
		return s.children[i]
	}
	return nil
}

func (s *summary) ensureChild(name []byte) *summary {
	if child := s.child(name); child != nil {
		return child
	}
	if s.positions == nil {
		s.positions = map[string]int{}
	}
	child := &summary{name: string(name)}
	s.positions[child.name] = len(s.children)
	s.children = append(s.children, child)
	return child
}

// admits reports whether v and all within it have the types of the values so far. The summary may be nil.
func (s *summary) admits(v rawbson.Value) bool {
	if s == nil {
		return true
	}
	if sortkey.ClassOf(v.Type) != sortkey.ClassOf(s.least.Type) {
		return false
	}
	if v.IsContainer() {
		for name, element := range v.Doc().All() {
			if !s.child(name).admits(element) {
				return false
			}
		}
	}
	return true
}

// add takes in v, and keeps pointers into it.
func (s *summary) add(v rawbson.Value, compare Compare) {
	if s.least.Missing() {
		s.least, s.greatest = v, v
	}
	switch {
	case v.IsContainer():
		for name, element := range v.Doc().All() {
			s.ensureChild(name).add(element, compare)
		}
	case compare(v, s.least) < 0:
		s.least = v
	case compare(v, s.greatest) > 0:
		s.greatest = v
	}
}

// doc returns one limit of each child.
func (s *summary) doc(limit func(*summary) rawbson.Value) rawbson.Doc {
	var b rawbson.Builder
	for _, child := range s.children {
		v := limit(child)
		if v.IsContainer() {
			v.Data = child.doc(limit)
		}
		b.Value(child.name, v)
	}
	return b.Doc()
}
