package plan

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/engine/lang/geo"
	"github.com/dozen/dozen/internal/engine/storage"
)

// This file has the part of a nearSearch that reads the index, and turns its keys into leads.

// begin makes the first leads. In a compound index, each value of the fields before the geospatial one has cells
// of its own. If the conditions do not name those values, it goes through the index to find them.
func (s *nearSearch) begin() error {
	a := s.walker.access
	if s.grid == nil {
		return s.pushAll()
	}
	if len(a.bounds) > s.field {
		s.walker.begun = a.ranges()
		for n := range a.ranges() {
			start := a.keys(n, storage.Range{}).Start
			prefix := start[:len(start)-1] // without the class of the cells
			if err := cmp.Or(s.pushRoots(prefix), s.probe(prefix)); err != nil {
				return err
			}
		}
		return nil
	}
	var prefix []byte
	for {
		found, err := s.walker.next()
		if !found {
			return cmp.Or(err, s.pushFound())
		}
		if prefix, err = s.beginAt(prefix); err != nil {
			return err
		}
	}
}

// probe sees how dense the keys are just after that of the centre, if it has not yet. That spares
// the search a look into each of the many large cells on its way down to there.
func (s *nearSearch) probe(prefix []byte) error {
	if s.wideSize > 0 {
		return nil
	}
	s.wideSize = math.MaxUint64
	center, _, err := s.grid.AppendKeys(nil, s.near.Center(), nil)
	if err != nil {
		return err
	}
	s.seek(prefix, geo.Cell{First: center[0], Last: math.MaxUint64})
	for range crowded {
		if found, _, err := s.walker.step(); !found {
			return err
		}
		s.walker.access.keysExamined++
	}
	_, part, err := s.walker.field(s.field)
	if err != nil {
		return err
	}
	last, _ := index.CellOfPart(part)
	for cells := s.grid.Roots(); ; {
		c := cells[slices.IndexFunc(cells, func(c geo.Cell) bool { return c.Holds(center[0]) })]
		quarters, splits := s.grid.Split(c)
		if !splits || c.Last-c.First <= last-center[0] {
			_, s.wideReach = s.ruler(c)
			s.wideSize = max(c.Last-c.First, 1)
			return nil
		}
		cells = quarters[:]
	}
}

// seek points the walker at a range of cells.
func (s *nearSearch) seek(prefix []byte, c geo.Cell) {
	r := &s.cellRange[0]
	r.Start = index.AppendCell(append(r.Start[:0], prefix...), c.First)
	r.End = successor(index.AppendCell(append(r.End[:0], prefix...), c.Last))
	s.walker.target = nil
	s.walker.Continue(s.cellRange[:])
}

// pushAll makes a lead of every document.
func (s *nearSearch) pushAll() error {
	for {
		found, err := s.walker.next()
		if !found {
			return err
		}
		if err := s.push(&lead{kind: entryLead, key: bytes.Clone(s.walker.Key())}); err != nil {
			return err
		}
	}
}

// beginAt takes in the walker's entry, and returns the fields before its cell. Those of the last entry are given.
func (s *nearSearch) beginAt(previous []byte) ([]byte, error) {
	prefix, _, err := s.walker.field(s.field)
	switch {
	case err != nil:
		return nil, err
	case !bytes.Equal(prefix, previous):
		previous = bytes.Clone(prefix)
		return previous, cmp.Or(s.pushFound(), s.addFound())
	case len(s.found) == 0: // The roots stand for this entry already.
		return previous, nil
	case len(s.found) < crowded:
		return previous, s.addFound()
	}
	s.dropFound()
	s.walker.skipAll(previous)
	return previous, s.pushRoots(previous)
}

func (s *nearSearch) pushRoots(prefix []byte) error { return s.pushCells(prefix, s.grid.Roots()) }

func (s *nearSearch) pushCells(prefix []byte, cells []geo.Cell) error {
	for _, c := range cells {
		if distance, wanted := s.reach(c); wanted {
			if err := s.push(&lead{distance: distance, cell: c, key: prefix}); err != nil {
				return err
			}
		}
	}
	return nil
}

// reach returns how near a cell may be, and whether any of it may be at a wanted distance.
func (s *nearSearch) reach(c geo.Cell) (float64, bool) {
	least, most := s.ruler(c)
	return least, least <= s.near.Max && most >= s.near.Min
}

// searchCell makes leads of the entries in a cell, or of its quarters if it is crowded.
func (s *nearSearch) searchCell(l *lead) error {
	prefix, c := l.key, l.cell
	quarters, splits := s.grid.Split(c)
	if wide := s.wideSize > 0 && (c.Last-c.First)/8 > s.wideSize && l.distance <= s.wideReach; !wide || !splits {
		if complete, err := s.scan(prefix, c, splits && s.sorter == nil); complete || err != nil {
			return err
		}
	}
	if key, ok := s.grid.OwnKey(c); ok && s.walker.access.multikey(s.field) {
		if _, err := s.scan(prefix, geo.Cell{First: key, Last: key}, false); err != nil {
			return err
		}
	}
	return s.pushCells(prefix, quarters[:])
}

// scan makes leads of the entries in a range of cells. If it may give up, it makes none if they are crowded.
func (s *nearSearch) scan(prefix []byte, c geo.Cell, mayGiveUp bool) (complete bool, err error) {
	s.seek(prefix, c)
	for keys := 1; ; keys++ {
		found, wanted, err := s.walker.step()
		if !found {
			return true, cmp.Or(err, s.pushFound())
		}
		s.walker.access.keysExamined++
		if keys > crowded && mayGiveUp {
			s.dropFound()
			return false, nil
		}
		if wanted {
			err = s.addFound()
		}
		if keys > crowded {
			err = cmp.Or(err, s.pushFound())
		}
		if err != nil {
			return false, err
		}
	}
}

// addFound notes the walker's entry.
func (s *nearSearch) addFound() error {
	_, part, err := s.walker.field(s.field)
	if err != nil {
		return err
	}
	key, _ := index.CellOfPart(part) // The bounds leave out null.
	id, err := s.walker.ID()
	s.foundIDs = append(s.foundIDs, id...)
	s.found = append(s.found, cellEntry{key, s.foundIDs[len(s.foundIDs)-len(id):]})
	return err
}

func (s *nearSearch) dropFound() { s.found, s.foundIDs = s.found[:0], s.foundIDs[:0] }

// pushFound makes leads of the entries that were noted.
func (s *nearSearch) pushFound() error {
	defer s.dropFound()
	for _, e := range s.found {
		if distance, wanted := s.reach(s.grid.CellOf(e.key)); wanted {
			if err := s.push(&lead{distance: distance, kind: entryLead, key: bytes.Clone(e.id)}); err != nil {
				return err
			}
		}
	}
	return nil
}
