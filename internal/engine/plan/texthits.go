package plan

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"math"

	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/extsort"
)

// A hit is a document that a text index has under some of the terms of a search.
type hit struct {
	id    []byte // nil after the last hit, and valid until the next
	score float64
}

type hits interface {
	hit() (hit, error)
	Close() error
}

// termHits are the entries of one term after another.
type termHits struct {
	plan    *Plan
	access  *access   // of the whole search
	pending []*access // the first is being read
	walker  *walker
}

func (t *termHits) hit() (hit, error) {
	for len(t.pending) > 0 {
		scan := t.pending[0]
		if t.walker == nil {
			t.walker = newWalker(t.plan.tx, scan)
		}
		before := scan.keysExamined
		found, err := t.walker.next()
		t.access.keysExamined += scan.keysExamined - before
		if found {
			return t.current()
		}
		if err := errors.Join(err, t.Close()); err != nil {
			return hit{}, err
		}
		t.pending = t.pending[1:]
	}
	return hit{}, nil
}

func (t *termHits) current() (h hit, err error) {
	h.id, err = t.walker.ID()
	if t.plan.meta == nil || err != nil {
		return h, err
	}
	kind := t.access.index.Text()
	_, field, err := t.walker.field(kind.Term + 1)
	h.score = kind.Score(field)
	return h, err
}

func (t *termHits) Close() error {
	w := t.walker
	t.walker = nil
	if w == nil {
		return nil
	}
	return w.Close()
}

// distinctHits have each document once, without its score.
type distinctHits struct {
	hits
	plan *Plan
	seen seenSet
	held int
}

func (d *distinctHits) hit() (hit, error) {
	for {
		h, err := d.hits.hit()
		if err != nil {
			return hit{}, err
		}
		if h.id == nil {
			h.id, err = d.seen.nextDeferred()
			return h, err
		}
		if fresh, err := d.seen.add(h.id, d.plan, false); fresh || err != nil {
			d.plan.tx.Checker().Hold(&d.held, d.seen.size)
			return h, err
		}
	}
}

func (d *distinctHits) Close() error {
	d.plan.tx.Checker().Hold(&d.held, 0)
	return errors.Join(d.seen.close(), d.hits.Close())
}

// sortedHits is what the hits that must first read all of their input share.
type sortedHits struct {
	in     hits
	plan   *Plan
	sorter *extsort.Sorter // nil until it is filled
	held   int
}

// fill sorts the input by id, or by score with the best first. The other of the two is the value.
func (s *sortedHits) fill(byScore bool) error {
	s.sorter = extsort.New(extsort.Options{MemoryLimit: query.SortMemory / 2, Dir: s.plan.tx.SpillDir()})
	var score [8]byte
	for {
		h, err := s.in.hit()
		if h.id == nil || err != nil {
			s.plan.tx.Checker().Hold(&s.held, s.sorter.Memory())
			return cmp.Or(err, s.in.Close())
		}
		binary.BigEndian.PutUint64(score[:], ^math.Float64bits(h.score))
		key, value := h.id, score[:]
		if byScore {
			key, value = value, key
		}
		if err := cmp.Or(s.sorter.Add(key, value), s.plan.tx.Checker().Check()); err != nil {
			return err
		}
	}
}

func scoreOf(sorted []byte) float64 { return math.Float64frombits(^binary.BigEndian.Uint64(sorted)) }

func (s *sortedHits) Close() error {
	s.plan.tx.Checker().Hold(&s.held, 0)
	if s.sorter == nil {
		return s.in.Close()
	}
	return errors.Join(s.sorter.Close(), s.in.Close())
}

// summedHits have each document once, with the sum of its scores, in the order of the ids.
type summedHits struct {
	sortedHits
	id           []byte
	aheadID      []byte // nil at the end
	aheadScoring []byte
}

func (s *summedHits) hit() (h hit, err error) {
	if s.sorter == nil {
		if err := s.fill(false); err != nil {
			return h, err
		}
		err = s.advance()
	}
	if s.aheadID == nil || err != nil {
		return h, err
	}
	s.id = append(s.id[:0], s.aheadID...)
	h.id = s.id
	for err == nil && bytes.Equal(s.aheadID, h.id) {
		h.score += scoreOf(s.aheadScoring)
		err = s.advance()
	}
	return h, cmp.Or(err, s.plan.tx.Checker().Check())
}

func (s *summedHits) advance() (err error) {
	s.aheadID, s.aheadScoring, _, err = s.sorter.Next()
	return err
}

// bestHits come in the order of their scores, so a query with a limit fetches only the best documents.
type bestHits struct{ sortedHits }

func (b *bestHits) hit() (hit, error) {
	if b.sorter == nil {
		if err := b.fill(true); err != nil {
			return hit{}, err
		}
	}
	score, id, ok, err := b.sorter.Next()
	if !ok {
		return hit{}, err
	}
	return hit{id, scoreOf(score)}, b.plan.tx.Checker().Check()
}
