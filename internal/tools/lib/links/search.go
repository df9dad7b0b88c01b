package links

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A Search finds every place that holds the ids of one collection, however few of its values match.
type Search struct {
	IDs *Table
	// Database and Target name the collection of the ids. In a [Namespace], that database is "".
	Database, Target string
	Names            Names // of the collections that a value could refer to
	// Known are places that a person has seen or named. Their paths and siblings are kept as they are.
	Known []Place
	// KnownAreWhole forbids dividing a known place by a sibling.
	KnownAreWhole bool
	// Unmatched, unless it is nil, is told of each value that looks like the ids and fits none, in a place that
	// has no match yet. It gets the value's hash, as in [Table.Hashes], and its document's id. Forks call it at once.
	Unmatched func(hash uint64, id rawbson.Value) error
}

// A Scan calls visit for every document of a collection.
type Scan func(visit func(rawbson.Doc) error) error

// A Result is what a search found in one collection.
type Result struct {
	Tallies   []*Tally // of the places that hold ids, in order
	Databases []string // those that its DBRefs name
	Documents int64
	Finder    *Finder
}

// Collection searches a collection. It reads it again if the first reading shows that a
// document is a map, or that a field has a sibling that tells its targets apart.
func (s *Search) Collection(from Namespace, scan Scan) (Result, error) {
	return s.SharedCollection(from, func(newVisitor func() func(rawbson.Doc) error) error { return scan(newVisitor()) })
}

// SharedCollection is like [Search.Collection], for several goroutines.
func (s *Search) SharedCollection(from Namespace, scan SharedScan) (Result, error) {
	f, count := s.newFinder(from), (*Finder).countShared
	for {
		f.restart()
		agree, err := count(f, scan)
		if err != nil {
			return Result{}, err
		}
		if !agree {
			f, count = s.newFinder(from), (*Finder).countInTurns
			continue
		}
		found := f.Found()
		if !f.markMaps(found) && !f.chooseSiblings(found) {
			return Result{found, slices.Sorted(maps.Keys(f.databases)), f.documents, f}, nil
		}
	}
}

func (f *Finder) countWithinLimit(doc rawbson.Doc) error {
	if len(f.fields) > 2*maxFields {
		return fmt.Errorf("more than %d different fields of %q hold ids", maxFields, f.from.Collection)
	}
	return f.Count(doc)
}

func (s *Search) newFinder(from Namespace) *Finder {
	f := &Finder{
		search: s, from: from, texts: textScanner{ids: s.IDs, names: s.Names},
		parents: map[string]*parent{}, siblings: map[string]string{}, databases: map[string]bool{},
	}
	f.walker = Walker{InsideDBRefs: true, Classify: f.classify}
	for _, known := range s.Known {
		if known.Namespace != from {
			continue
		}
		if known.Sibling != "" || s.KnownAreWhole {
			f.siblings[known.fieldKey()] = known.Sibling
		}
		for _, segment := range Segments(known.Path) {
			if p := f.parent([]byte(segment.Parent)); !segment.IsKey && p.names[segment.Name] == nil {
				f.addName(p, []byte(segment.Name), true)
			}
		}
	}
	return f
}

// restart forgets what has been counted, and keeps what has been decided.
func (f *Finder) restart() {
	f.fields, f.last, f.documents = map[string]*field{}, new(field), 0
	for _, p := range f.parents {
		p.keys = 0
		for _, n := range p.names {
			n.count = 0
		}
	}
}

// Found returns the tallies of the places that hold ids, in order.
func (f *Finder) Found() []*Tally {
	var found []*Tally
	for _, field := range f.fields {
		for _, t := range field.tallies {
			if t.Matches+t.Ambiguous > 0 || t.Form == DBRef && t.Sibling == "" {
				found = append(found, t)
			}
		}
	}
	slices.SortFunc(found, func(a, b *Tally) int { return a.Compare(b.Place) })
	return found
}

// chooseSiblings decides which of the places found are to be divided, and reports whether any is.
func (f *Finder) chooseSiblings(found []*Tally) (changed bool) {
	target := f.search.Target
	for _, t := range found {
		key := t.fieldKey()
		if _, decided := f.siblings[key]; decided || t.Sibling != "" || t.IsWholeID() {
			continue
		}
		sibling := ""
		switch field := f.fields[key]; {
		case t.Form == Plain:
			sibling = field.candidates.Choose(t.Path, target, f.search.Names)
		case t.Form != DBRef && (len(field.kinds) > 1 || !field.kinds[""] && !field.kinds[target]):
			sibling = PrefixSibling
		}
		if sibling != "" {
			f.siblings[key], changed = sibling, true
		}
	}
	return changed
}
