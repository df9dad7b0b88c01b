package storage

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/google/uuid"
)

const (
	// How many bytes of events a store keeps, unless it is told otherwise.
	historySizeOnDisk   = 1 << 30
	historySizeInMemory = 64 << 20
	// segmentsPerHistory is in how many steps the oldest events are deleted.
	segmentsPerHistory = 16
	// recentSize is how many bytes of events a store that nobody watches keeps at least, and half of the most.
	recentSize = 1 << 20
)

// A history is the store's latest changes, in the order of their commits.
//
// While nobody watches, only the most recent events are kept, in memory, which costs a writer next to
// nothing. The first watcher moves those into the store. From then on each commit writes its events in
// its own batch, so that they survive exactly if it does. That goes on, also across restarts, until a
// whole history has been written that nobody has read: by then no watcher could resume.
//
// Store.committing guards the fields that are not atomic.
type history struct {
	id         uuid.UUID // tells it from the history of another store; fixed after Open
	size       int64
	stored     bool
	unreadable bool      // see dropUnreadable
	floor      Position  // every event after it is kept
	head       Position  // of the last event
	segments   []segment // the full ones, oldest first
	filled     int64     // bytes since the last full segment
	unread     atomic.Int64
	encoder    eventEncoder
	scratch    []byte

	recent, older []byte   // if not stored: each event's position, its length (4 bytes) and the event
	olderEnd      Position // of the last event that is not in recent

	readable  atomic.Pointer[Position]      // the floor, or nil unless the history is stored
	committed atomic.Pointer[chan struct{}] // the next commit closes it; nil if nobody waits
}

// A segment is a run of stored events that are deleted together.
type segment struct {
	end  Position
	size int64
}

// publishFloor tells readers how far back they can read. It is called before
// events are deleted from the store, and after they are moved there.
func (h *history) publishFloor() {
	if h.stored {
		h.readable.Store(new(h.floor))
	} else {
		h.readable.Store(nil)
	}
}

// covers reports whether the store has every event after a position.
func (h *history) covers(after Position) bool {
	floor := h.readable.Load()
	return floor != nil && floor.Compare(after) <= 0
}

// recordHistory adds the history of c to its batch. The caller holds s.committing.
func (s *Store) recordHistory(b *pebble.Batch, c *Commit) {
	h := &s.history
	h.encoder.reset(c)
	h.dropUnreadable(b)
	if h.stored && h.unread.Load() > h.size+h.size/segmentsPerHistory {
		h.stored = false
		h.forget(b)
	}
	if !h.stored {
		h.remember(c)
		return
	}
	for i := range c.Changes {
		h.scratch = h.encoder.append(h.scratch[:0], i)
		h.write(b, c.position(i), h.scratch)
	}
	if cap(h.scratch) > recentSize {
		h.scratch = nil
	}
	if h.filled >= h.size/segmentsPerHistory {
		h.segments = append(h.segments, segment{h.head, h.filled})
		h.filled = 0
		h.trim(b)
	}
}

// remember keeps the events of c in memory.
func (h *history) remember(c *Commit) {
	if len(h.recent) >= recentSize {
		spare := h.older[:0]
		if cap(spare) > 2*recentSize {
			spare = nil
		}
		h.floor = h.olderEnd
		h.recent, h.older, h.olderEnd = spare, h.recent, h.head
	}
	for i := range c.Changes {
		h.head = c.position(i)
		h.recent = append(h.head.Append(h.recent), 0, 0, 0, 0)
		start := len(h.recent)
		h.recent = h.encoder.append(h.recent, i)
		binary.BigEndian.PutUint32(h.recent[start-4:], uint32(len(h.recent)-start))
	}
}

// write adds an event to b.
func (h *history) write(b *pebble.Batch, at Position, event []byte) {
	var key [tableSize + PositionSize]byte
	size := int64(len(key) + len(event))
	h.head = at
	h.filled += size
	h.unread.Add(size)
	binary.BigEndian.PutUint64(event, uint64(h.filled))
	_ = b.Set(at.key(key[:0]), event, nil)
}

// trim deletes the segments without which the history still has its size.
func (h *history) trim(b *pebble.Batch) {
	kept, n := h.filled, len(h.segments)
	for ; n > 0 && kept < h.size; n-- {
		kept += h.segments[n-1].size
	}
	if n > 0 {
		end := h.segments[n-1].end
		_ = b.DeleteRange(h.floor.key(nil), end.keyAfter(), nil)
		h.floor = end
		h.publishFloor()
		h.segments = slices.Delete(h.segments, 0, n)
	}
	h.save(b)
}

// forget deletes every event.
func (h *history) forget(b *pebble.Batch) {
	h.floor = h.head
	h.publishFloor()
	h.recent, h.older, h.olderEnd = nil, nil, h.head
	h.segments, h.filled = nil, 0
	deleteTable(b, eventTable)
	h.save(b)
}

// The state of the history is its size (8 bytes), its id (16 bytes) and, if it is stored, its floor,
// and then the end and the size (8 bytes) of each full segment.
const (
	stateHeaderSize  = 24
	segmentEntrySize = PositionSize + 8
)

func (h *history) save(b *pebble.Batch) {
	state := append(binary.BigEndian.AppendUint64(nil, uint64(h.size)), h.id[:]...)
	if h.stored {
		state = h.floor.Append(state)
	}
	for _, full := range h.segments {
		state = binary.BigEndian.AppendUint64(full.end.Append(state), uint64(full.size))
	}
	_ = b.Set(historyTable.key(nil), state, nil)
}

func (h *history) parse(state []byte) error {
	rest := len(state) - stateHeaderSize
	if rest < 0 || rest > 0 && rest%segmentEntrySize != PositionSize {
		return errDamagedEntry
	}
	h.size, h.stored = int64(binary.BigEndian.Uint64(state)), rest > 0
	h.id = uuid.UUID(state[8:])
	if !h.stored {
		return nil
	}
	h.floor = ParsePosition(state[stateHeaderSize:])
	h.head = h.floor
	for entry := range slices.Chunk(state[stateHeaderSize+PositionSize:], segmentEntrySize) {
		size := int64(binary.BigEndian.Uint64(entry[PositionSize:]))
		h.segments = append(h.segments, segment{ParsePosition(entry), size})
	}
	return nil
}

// loadHistory follows loadCatalog and loadClock. A history that cannot be read counts
// as lost, and does not keep the rest of the store from being used.
func (s *Store) loadHistory() {
	h := &s.history
	size, now := int64(historySizeOnDisk), EndOf(s.Now())
	if s.journal == nil {
		size = historySizeInMemory
	}
	h.id, h.size = uuid.New(), size
	if s.lastTable.Load() != 0 { // Otherwise the store is new, and its history is complete.
		h.floor, h.head = now, now
	}
	if h.load(s.db) != nil {
		*h = history{id: uuid.New(), size: size, floor: now, head: now, unreadable: true}
	}
	h.olderEnd = h.head
	h.publishFloor()
	s.now.Store(uint64(max(s.Now(), h.head.Time) + 1)) // The history must cover the time that replies give.
}

func (h *history) load(db *pebble.DB) error {
	start, _ := historyTable.bounds()
	_, end := eventTable.bounds()
	it, err := db.NewIter(&pebble.IterOptions{LowerBound: start, UpperBound: end})
	if err != nil {
		return err
	}
	if it.First() {
		err = h.parse(it.Value())
	}
	if err == nil && h.stored && it.Last() && len(it.Key()) > tableSize {
		err = h.resumeAfter(it.Key(), it.Value())
	}
	return errors.Join(err, it.Close())
}

// dropUnreadable deletes a history that Open could not read. A later
// Open might, and would miss what has happened since.
func (h *history) dropUnreadable(b *pebble.Batch) {
	if h.unreadable {
		h.unreadable = false
		h.forget(b)
	}
}

// resumeAfter takes up the segment of the last stored event.
func (h *history) resumeAfter(key, value []byte) error {
	last, err := parseEvent(key, value)
	if err != nil {
		return err
	}
	h.head = last.Position
	if n := len(h.segments); n == 0 || h.segments[n-1].end != h.head {
		h.filled = int64(binary.BigEndian.Uint64(value))
	}
	return nil
}

// changeHistory commits the batch that change fills, in the order of the other commits. The
// batch is on the disk when it returns.
func (s *Store) changeHistory(change func(*history, *pebble.Batch)) error {
	if err := s.waitForRoom(); err != nil {
		return err
	}
	b := s.db.NewBatch()
	s.committing.Lock()
	s.history.dropUnreadable(b)
	change(&s.history, b)
	err := s.submit(b, true)
	s.history.publishFloor()
	s.committing.Unlock()
	return cmp.Or(err, b.Close(), s.Sync())
}

// KeepHistory has the store keep its history from now on, beginning with the events that it still has in memory.
// It returns where a new watcher starts. That is before the wait for the disk, so that a client which
// asks to watch and at once writes on another connection sees its write.
func (s *Store) KeepHistory() (Position, error) {
	start := EndOf(s.Now())
	if err := s.storeHistory(); err != nil {
		return Position{}, err
	}
	if !s.history.covers(start) { // Writers have pushed it out meanwhile.
		start = EndOf(s.Now())
	}
	return start, nil
}

func (s *Store) storeHistory() error {
	s.committing.Lock()
	stored := s.history.stored
	s.history.unread.Store(0)
	s.committing.Unlock()
	if stored {
		return s.Sync()
	}
	return s.changeHistory(func(h *history, b *pebble.Batch) {
		for _, rest := range [][]byte{h.older, h.recent} {
			for len(rest) > 0 {
				const start = PositionSize + 4
				end := start + int(binary.BigEndian.Uint32(rest[PositionSize:]))
				h.write(b, ParsePosition(rest), rest[start:end])
				rest = rest[end:]
			}
		}
		h.stored, h.recent, h.older = true, nil, nil
		h.unread.Store(0)
		h.save(b)
	})
}

// HistoryID returns what tells the store's history from any other. It lasts once [Store.KeepHistory] has been called.
func (s *Store) HistoryID() [16]byte { return s.history.id }

// ResizeHistory sets how many bytes of events the store keeps, also after it is opened again.
func (s *Store) ResizeHistory(size int64) error {
	return s.changeHistory(func(h *history, b *pebble.Batch) {
		h.size = size
		h.trim(b)
	})
}

// clearHistory deletes every event. Only a watcher that has read them all can go on.
func (s *Store) clearHistory() error {
	return s.changeHistory(func(h *history, b *pebble.Batch) {
		h.forget(b)
		now, _ := s.nextTimes(b, time.Now(), 1)
		s.now.Store(uint64(now)) // The history must cover the time that replies give.
	})
}

// announceCommit wakes those who wait for [Store.NextCommit].
func (s *Store) announceCommit() {
	if s.history.committed.Load() == nil {
		return
	}
	if waiting := s.history.committed.Swap(nil); waiting != nil {
		close(*waiting)
	}
}

// NextCommit returns a channel that is closed by the next commit, if not earlier.
func (s *Store) NextCommit() <-chan struct{} {
	for {
		if waiting := s.history.committed.Load(); waiting != nil {
			return *waiting
		}
		fresh := make(chan struct{})
		if s.history.committed.CompareAndSwap(nil, &fresh) {
			return fresh
		}
	}
}
