package storage

import (
	"errors"

	"github.com/cockroachdb/pebble/v2"
)

// ErrHistoryLost means that the history no longer has all events after a position.
var ErrHistoryLost = errors.New("the history does not reach back that far")

// A HistoryReader reads the events that were committed before it was opened. They
// are safe from a power loss only once [Store.Sync] has been called after that.
type HistoryReader struct {
	// End is the position that follows all of its events.
	End Position

	store   *Store
	it      *pebble.Iterator // nil if there is nothing to read
	started bool
}

// ReadHistory opens a reader of the events after a position. [Store.KeepHistory] must have been called.
func (s *Store) ReadHistory(after Position) (*HistoryReader, error) {
	if err := s.health.frozen(); err != nil {
		return nil, err
	}
	r := &HistoryReader{store: s, End: EndOf(s.Now())}
	s.history.unread.Store(0)
	if after.Compare(r.End) >= 0 {
		r.End = after
		return r, nil
	}
	covered := s.history.covers(after)
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: after.keyAfter(), UpperBound: r.End.keyAfter()})
	if err != nil {
		return nil, err
	}
	r.it = it
	// The iterator has the events only if the store had them both before and after it was made.
	if !covered || !s.history.covers(after) {
		return nil, errors.Join(ErrHistoryLost, it.Close())
	}
	return r, nil
}

// Next returns the next event, which is valid until the next call, or false after the last.
func (r *HistoryReader) Next() (Event, bool, error) {
	if r.it == nil {
		return Event{}, false, nil
	}
	move := r.it.Next
	if !r.started {
		move, r.started = r.it.First, true
	}
	if !move() {
		return Event{}, false, r.store.health.readError(r.it.Error())
	}
	e, err := parseEvent(r.it.Key(), r.it.Value())
	return e, err == nil, err
}

// Close releases the reader.
func (r *HistoryReader) Close() error {
	if r.it == nil {
		return nil
	}
	return r.store.health.readError(r.it.Close())
}
