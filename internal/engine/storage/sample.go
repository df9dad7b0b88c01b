package storage

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
)

const (
	// minSampled is the size from which a collection is sampled by landmarks, and sampledShare
	// and maxSample bound the sample. Otherwise it is as quick to read everything.
	minSampled   = 2000
	sampledShare = 50
	maxSample    = 100_000

	minStride        = 16
	maxLandmarks     = 1 << 15 // when they are made
	maxLandmarkBytes = 8 << 20
	// drawsPerID is far above the two draws that an id takes on average, unless many documents are gone.
	drawsPerID = 8
)

// landmarks are id keys that cut a collection into segments of stride documents each. Pebble cannot find
// the nth key, and a random key would favour the ids after a gap. They are kept only in memory, and never change.
//
// A draw picks a segment and one of 2×stride places in it, and fails if no document is there. So all
// documents are equally likely until a segment outgrows that. One that is seen to have done so is cut again.
type landmarks struct {
	ids       [][]byte
	stride    int
	documents int64 // how many they are known to account for
	bytes     int
}

func (l *landmarks) segment(n int) (r Range) {
	if n > 0 {
		r.Start = l.ids[n-1]
	}
	if n < len(l.ids) {
		r.End = l.ids[n]
	}
	return r
}

// A sampler draws the ids of one collection.
type sampler struct {
	*landmarks
	scanner *Scanner
	picked  map[string]struct{}
}

// Sample returns the id keys of n distinct documents of c, picked at random, or nil if that is better done
// by reading them all. The first call for a collection walks its keys, as does one after it has changed much.
func (tx *Tx) Sample(c *Collection, n int64) (ids [][]byte, err error) {
	size, err := tx.Size(c)
	if err != nil || size.Documents < minSampled || n > min(size.Documents/sampledShare, maxSample) {
		return nil, err
	}
	s := sampler{c.cache.landmarks.Load(), tx.Scan(c.Indexes[0], nil, false), map[string]struct{}{}}
	defer func() { err = errors.Join(err, s.scanner.Close()) }()
	if s.landmarks != nil {
		err = s.drawWithin(int(n), size.Documents)
	}
	if err == nil && len(s.picked) < int(n) {
		s.landmarks = &landmarks{stride: max(minStride, int(size.Documents/maxLandmarks))}
		clear(s.picked)
		if err = s.cut(0); err == nil {
			s.documents = size.Documents
			err = s.drawWithin(int(n), size.Documents)
		}
	}
	if err != nil || len(s.picked) < int(n) {
		return nil, err
	}
	c.cache.landmarks.Store(s.landmarks)
	for id := range s.picked {
		ids = append(ids, []byte(id))
	}
	slices.SortFunc(ids, bytes.Compare)
	return ids, nil
}

// drawWithin draws until it has n ids, or finds that the landmarks do not fit a collection of that size.
func (s *sampler) drawWithin(n int, documents int64) error {
	if err := s.draw(len(s.ids), -1); err != nil { // Most new ids come at the end.
		return err
	}
	if documents > s.documents+s.documents/sampledShare || len(s.ids) > 2*maxLandmarks || s.bytes > maxLandmarkBytes {
		return nil
	}
	for draws := drawsPerID * (n + drawsPerID); draws > 0 && len(s.picked) < n; draws-- {
		if err := s.draw(rand.IntN(len(s.ids)+1), rand.IntN(2*s.stride)); err != nil {
			return err
		}
	}
	return nil
}

// draw picks the document at a place in a segment, if there is one. It cuts a segment that is too long instead.
func (s *sampler) draw(segment, place int) error {
	s.scanner.Continue([]Range{s.segment(segment)})
	before, err := s.scanner.Skip(int64(place + 1))
	if err != nil || before <= int64(place) {
		return err
	}
	id := string(s.scanner.Key())
	after, err := s.scanner.Skip(int64(2*s.stride - place))
	switch {
	case err != nil:
		return err
	case before+after > int64(2*s.stride):
		return s.cut(segment)
	case place >= 0:
		s.picked[id] = struct{}{}
	}
	return nil
}

// cut replaces the landmarks by some with more inside one segment.
func (s *sampler) cut(segment int) error {
	next := *s.landmarks
	var added [][]byte
	s.scanner.Continue([]Range{s.segment(segment)})
	for step := int64(s.stride + 1); next.bytes <= maxLandmarkBytes; step = int64(s.stride) {
		passed, err := s.scanner.Skip(step)
		if err != nil {
			return err
		}
		if passed < step {
			break
		}
		added = append(added, bytes.Clone(s.scanner.Key()))
		next.bytes += len(s.scanner.Key())
		next.documents += int64(s.stride)
	}
	next.ids = slices.Concat(s.ids[:segment], added, s.ids[segment:])
	s.landmarks = &next
	return nil
}
