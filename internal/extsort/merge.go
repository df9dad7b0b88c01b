package extsort

import (
	"bufio"
	"bytes"
	"container/heap"
	"io"
	"math"
)

// A merger is a source of the pairs of several sources. Of equal keys, the one
// from the earlier source comes first.
type merger struct {
	unread []source // until the first call of nextKey
	heads  heads
}

// newMerger merges runs, followed by last if that is not nil.
func newMerger(runs []*run, last source) *merger {
	var m merger
	scratch := new([]byte)
	for _, r := range runs {
		in := bufio.NewReaderSize(io.NewSectionReader(r.file, 0, math.MaxInt64), fileBufferSize)
		m.unread = append(m.unread, &runReader{in: in, scratch: scratch})
	}
	if last != nil {
		m.unread = append(m.unread, last)
	}
	return &m
}

func (m *merger) nextKey() (key []byte, ok bool, err error) {
	if m.unread != nil {
		err = m.start()
	} else if len(m.heads) > 0 {
		err = m.advance()
	}
	if err != nil || len(m.heads) == 0 {
		return nil, false, err
	}
	return m.heads[0].key, true, nil
}

func (m *merger) start() error {
	for rank, s := range m.unread {
		key, ok, err := s.nextKey()
		if err != nil {
			return err
		}
		if ok {
			heap.Push(&m.heads, &head{s, key, rank})
		}
	}
	m.unread = nil
	return nil
}

func (m *merger) advance() error {
	key, ok, err := m.heads[0].source.nextKey()
	if ok {
		m.heads[0].key = key
		heap.Fix(&m.heads, 0)
	} else {
		heap.Pop(&m.heads)
	}
	return err
}

func (m *merger) value() ([]byte, error) { return m.heads[0].source.value() }

// A head is a source and the key at which it stands.
type head struct {
	source source
	key    []byte
	rank   int
}

// heads is a heap, with the first key on top.
type heads []*head

func (h heads) Len() int      { return len(h) }
func (h heads) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *heads) Push(x any)   { *h = append(*h, x.(*head)) }

func (h heads) Less(i, j int) bool {
	order := bytes.Compare(h[i].key, h[j].key)
	return order < 0 || order == 0 && h[i].rank < h[j].rank
}

func (h *heads) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
