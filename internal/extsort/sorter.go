// Package extsort sorts more key and value pairs than fit in memory.
//
// Pairs collect in a buffer. A full buffer is sorted and written to a temporary
// file as a run, and the runs are merged as they are read back.
package extsort

import (
	"bytes"
	"errors"
	"fmt"
)

const (
	defaultMemoryLimit = 64 << 20
	fanIn              = 64  // runs merged at once
	pruneSlack         = 256 // the fewest unwanted pairs that are worth a sort to be rid of
)

// ErrMemoryLimit is returned by [Sorter.Add] when memory is full and spilling is forbidden.
var ErrMemoryLimit = errors.New("sort exceeded its memory limit")

// Options configure a [Sorter]. The zero value is usable.
type Options struct {
	MemoryLimit int    // bytes of pairs to hold before spilling; 0 means 64 MiB
	Dir         string // where to spill; "" means the system's temporary directory
	NoSpill     bool   // fail with ErrMemoryLimit rather than spill
	Keep        int64  // if positive, only the first Keep pairs are wanted
}

// A Sorter orders pairs by the bytes of their keys. Pairs with equal keys stay
// in the order in which they were added. It is for one goroutine at a time, and
// after an error it can only be closed.
type Sorter struct {
	options  Options
	buffer   buffer
	runs     []*run // oldest first
	cutoff   []byte // if not nil, Keep pairs are known that sort no later than this key
	output   source // nil while adding
	returned int64
}

// New returns an empty Sorter, which must be closed.
func New(o Options) *Sorter {
	if o.MemoryLimit <= 0 {
		o.MemoryLimit = defaultMemoryLimit
	}
	return &Sorter{options: o}
}

// Wants reports whether a pair with that key may be among those that are kept.
func (s *Sorter) Wants(key []byte) bool { return s.cutoff == nil || bytes.Compare(key, s.cutoff) < 0 }

// Add copies a pair into the sorter.
func (s *Sorter) Add(key, value []byte) error {
	if s.output != nil {
		return errors.New("sort: a pair was added after reading began")
	}
	if !s.Wants(key) {
		return nil
	}
	s.buffer.add(key, value)
	full := s.buffer.size > s.options.MemoryLimit
	surplus := int64(len(s.buffer.entries)) - s.options.Keep
	if s.options.Keep > 0 && surplus > 0 && (full || surplus >= max(s.options.Keep, pruneSlack)) {
		s.prune()
		// A buffer that is still nearly full would be pruned again after a few pairs.
		full = s.buffer.size > s.options.MemoryLimit-s.options.MemoryLimit/8
	}
	switch {
	case !full:
		return nil
	case s.options.NoSpill:
		return ErrMemoryLimit
	}
	if err := s.spill(); err != nil {
		return fmt.Errorf("sort: write a temporary file: %w", err)
	}
	return nil
}

// prune drops all but the first Keep pairs of the buffer.
func (s *Sorter) prune() {
	s.buffer.sort()
	var kept buffer
	var key, value []byte
	for _, e := range s.buffer.entries[:s.options.Keep] {
		key, value = s.buffer.pair(e)
		kept.add(key, value)
	}
	s.buffer, s.cutoff = kept, append([]byte{}, key...)
}

// spill empties the buffer into a run. Whenever fanIn runs have been through
// equally many merges it merges them, so that few files are open.
func (s *Sorter) spill() error {
	r, err := writeRun(s.options.Dir, s.buffer.sorted())
	if err != nil {
		return err
	}
	s.buffer.reset()
	s.runs = append(s.runs, r)
	for n := len(s.runs); n >= fanIn && s.runs[n-fanIn].merges == s.runs[n-1].merges; n = len(s.runs) {
		if err := s.mergeNewest(); err != nil {
			return err
		}
	}
	return nil
}

// mergeNewest replaces the newest fanIn runs by one.
func (s *Sorter) mergeNewest() error {
	first := len(s.runs) - fanIn
	old := s.runs[first:]
	merged, err := writeRun(s.options.Dir, newMerger(old, nil))
	if err != nil {
		return err
	}
	merged.merges = old[0].merges + 1
	err = closeRuns(old)
	s.runs = append(s.runs[:first], merged)
	return err
}

// Next returns the next pair in order, which is valid until the next call. The
// first call ends adding.
func (s *Sorter) Next() (key, value []byte, ok bool, err error) {
	if s.options.Keep > 0 && s.returned == s.options.Keep {
		return nil, nil, false, nil
	}
	if s.output == nil {
		if err := s.startOutput(); err != nil {
			return nil, nil, false, fmt.Errorf("sort: merge temporary files: %w", err)
		}
	}
	key, ok, err = s.output.nextKey()
	if ok {
		s.returned++
		value, err = s.output.value()
	}
	if err != nil {
		return nil, nil, false, fmt.Errorf("sort: read a temporary file: %w", err)
	}
	return key, value, ok, nil
}

func (s *Sorter) startOutput() error {
	for len(s.runs) > fanIn {
		if err := s.mergeNewest(); err != nil {
			return err
		}
	}
	s.output = s.buffer.sorted()
	if len(s.runs) > 0 {
		s.output = newMerger(s.runs, s.output)
	}
	return nil
}

// Memory returns about how many bytes the sorter keeps in memory while it is read.
func (s *Sorter) Memory() int { return s.buffer.size + len(s.runs)*fileBufferSize }

// Close releases the sorter's memory and files. It may be called again.
func (s *Sorter) Close() error {
	err := closeRuns(s.runs)
	s.buffer, s.runs = buffer{}, nil
	s.output = s.buffer.sorted()
	return err
}

// A source yields pairs in order. Values are fetched apart from keys, so that a
// merge holds one value in memory and not one for each run.
type source interface {
	// nextKey moves to the next pair. The key is valid until the next call.
	nextKey() (key []byte, ok bool, err error)
	// value must be called exactly once for each pair.
	value() ([]byte, error)
}
