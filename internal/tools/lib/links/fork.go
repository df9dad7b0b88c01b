package links

import (
	"maps"
	"slices"
	"sync"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// This file lets several goroutines work on one collection, each with a fork of its finder.

// Reader returns a view of a sealed table for another goroutine. It is valid until the table is extended,
// and must not be closed.
func (t *Table) Reader() *Table {
	r := *t
	r.key, r.otherKey, r.folded, r.bucket, r.joined = nil, nil, nil, nil, nil
	r.texts.text, r.texts.folded, r.texts.words = nil, nil, nil
	if t.late != nil {
		r.late = t.late.Reader()
	}
	return &r
}

// Fork returns a finder for another goroutine, which has decided what f has and has counted nothing.
// It looks in ids, which must be a [Table.Reader] of f's table. It has no [Finder.Watch].
func (f *Finder) Fork(ids *Table) *Finder {
	search := *f.search
	search.IDs = ids
	fork := &Finder{
		search: &search, from: f.from, texts: textScanner{ids: ids, names: f.texts.names},
		parents: map[string]*parent{}, nameCount: f.nameCount, siblings: f.siblings, databases: map[string]bool{},
		selected: f.selected,
	}
	fork.walker = Walker{InsideDBRefs: true, Classify: fork.classify}
	for path, p := range f.parents {
		own := new(*p)
		own.names = make(map[string]*name, len(p.names))
		for text, n := range p.names {
			own.names[text] = new(*n)
		}
		fork.parents[path] = own
	}
	fork.restart()
	for p := range f.selected {
		fork.addField(p.fieldKey())
	}
	return fork
}

// A SharedScan gives each document of a collection to one of some visitors, which may run at once.
// It gets them all from newVisitor before it visits any document.
type SharedScan func(newVisitor func() func(rawbson.Doc) error) error

// countShared counts a collection with a fork for each visitor but the first, and adds up what they have found.
// It reports false if there were too many names. The forks may then differ on which are keys, and f is spoilt.
func (f *Finder) countShared(scan SharedScan) (bool, error) {
	var finders []*Finder
	err := scan(func() func(rawbson.Doc) error {
		next := f
		if len(finders) > 0 {
			next = f.Fork(f.search.IDs.Reader())
		}
		finders = append(finders, next)
		return next.countWithinLimit
	})
	if err != nil || len(finders) < 2 {
		return true, err
	}
	for _, fork := range finders[1:] {
		f.mergeNames(fork)
		f.TakeCounts(fork)
	}
	isFull := func(p *parent) bool { return !p.isMap && len(p.names) >= maxNamesInParent }
	return f.nameCount < maxNames && !slices.ContainsFunc(slices.Collect(maps.Values(f.parents)), isFull), nil
}

// countInTurns counts a collection with f alone.
func (f *Finder) countInTurns(scan SharedScan) (bool, error) {
	var turn sync.Mutex
	visit := func(doc rawbson.Doc) error {
		turn.Lock()
		defer turn.Unlock()
		return f.countWithinLimit(doc)
	}
	return true, scan(func() func(rawbson.Doc) error { return visit })
}

func (f *Finder) mergeNames(fork *Finder) {
	f.documents += fork.documents
	maps.Copy(f.databases, fork.databases)
	for path, theirs := range fork.parents {
		p := f.parent([]byte(path))
		p.keys += theirs.keys
		p.mixed = p.mixed || theirs.mixed
		if p.valueType == rawbson.TypeMissing {
			p.valueType = theirs.valueType
		} else if theirs.valueType != rawbson.TypeMissing && theirs.valueType != p.valueType {
			p.mixed = true
		}
		for text, n := range theirs.names {
			if known := p.names[text]; known != nil {
				known.count += n.count
			} else {
				p.names[text] = n
				f.nameCount++
			}
		}
	}
}

// TakeCounts moves the tallies of a fork to f.
func (f *Finder) TakeCounts(fork *Finder) {
	for key, theirs := range fork.fields {
		own := f.fields[key]
		if own == nil {
			own = f.addField(key)
		}
		maps.Copy(own.kinds, theirs.kinds)
		own.candidates.merge(&theirs.candidates)
		for kind, t := range theirs.tallies {
			if known := own.tallies[kind]; known != nil {
				known.merge(t)
			} else {
				own.tallies[kind] = t
			}
		}
	}
	fork.fields, fork.last = map[string]*field{}, new(field)
}

func (s *Siblings) merge(other *Siblings) {
	s.byChance = s.byChance || other.byChance
	if s.fields == nil {
		s.fields = other.fields
		return
	}
	for name, theirs := range other.fields {
		own := s.fields[name]
		switch {
		case own == nil:
			s.fields[name] = theirs
		case own.kinds != nil:
			maps.Copy(own.kinds, theirs.kinds)
			if theirs.kinds == nil || len(own.kinds) > maxKinds {
				own.kinds = nil
			}
		}
	}
}

func (t *Tally) merge(other *Tally) {
	// The sample of texts is filled up from the other's, in proportion.
	if room, sample := proseSample-t.Matches, min(other.Matches, proseSample); room > 0 && sample > 0 {
		t.inProse += other.inProse * min(room, sample) / sample
	}
	t.Matches += other.Matches
	t.WrongType += other.WrongType
	t.Loose += other.Loose
	t.Ambiguous += other.Ambiguous
	t.Dangling += other.Dangling
	t.Changes += other.Changes
	t.Retypes += other.Retypes
	t.ObjectIDs += other.ObjectIDs
	t.OwnIDs += other.OwnIDs
	t.afterTarget += other.afterTarget
	for _, example := range other.Examples {
		if len(t.Examples) < maxExamples && !slices.Contains(t.Examples, example) {
			t.Examples = append(t.Examples, example)
		}
	}
	t.evidence.merge(&other.evidence)
}

func (e *Evidence) merge(other *Evidence) {
	e.Values += other.Values
	e.Matches += other.Matches
	e.Distinctive += other.Distinctive
	e.ownID += other.ownID
	e.numerals += other.numerals
	e.loneNumbers += other.loneNumbers
	e.addresses += other.addresses
}
