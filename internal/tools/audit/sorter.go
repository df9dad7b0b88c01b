package audit

import (
	"encoding/binary"

	"github.com/dozen/dozen/internal/extsort"
)

// A backgroundSorter is an extsort.Sorter that sorts and spills on a goroutine
// of its own, while its owner reads on. With two cores, that hides most of the sort's time.
type backgroundSorter struct {
	sorter *extsort.Sorter
	full   chan []byte
	empty  chan []byte
	done   chan struct{} // closed when the goroutine ends, after which err is set
	err    error
}

const (
	sortMemory = 32 << 20
	batchBytes = 1 << 20
	// Enough batches wait in line for reading to go on during a spill.
	batchesInLine = sortMemory / batchBytes
)

func newBackgroundSorter() *backgroundSorter {
	s := &backgroundSorter{
		sorter: extsort.New(extsort.Options{MemoryLimit: sortMemory}),
		full:   make(chan []byte, batchesInLine), empty: make(chan []byte, batchesInLine+2), done: make(chan struct{}),
	}
	go s.work(s.full)
	return s
}

func (s *backgroundSorter) work(batches <-chan []byte) {
	defer close(s.done)
	cut := func(b []byte) (half, rest []byte) {
		end := 4 + binary.LittleEndian.Uint32(b)
		return b[4:end], b[end:]
	}
	for batch := range batches {
		for rest := batch; len(rest) > 0; {
			var key, value []byte
			key, rest = cut(rest)
			value, rest = cut(rest)
			s.err = s.sorter.Add(key, value)
			if s.err != nil {
				return
			}
		}
		select {
		case s.empty <- batch[:0]:
		default:
		}
	}
}

// A sortBatch gathers pairs for a backgroundSorter. Each goroutine that adds pairs has its own,
// and sends the last of them before the sorter is read.
type sortBatch struct {
	to    *backgroundSorter
	pairs []byte // each half behind its length
}

func (b *sortBatch) add(key, value []byte) error {
	b.pairs = append(binary.LittleEndian.AppendUint32(b.pairs, uint32(len(key))), key...)
	b.pairs = append(binary.LittleEndian.AppendUint32(b.pairs, uint32(len(value))), value...)
	if len(b.pairs) < batchBytes {
		return nil
	}
	return b.send()
}

func (b *sortBatch) send() error {
	select {
	case b.to.full <- b.pairs:
	case <-b.to.done:
		return b.to.err
	}
	select {
	case b.pairs = <-b.to.empty:
	default:
		b.pairs = nil
	}
	return nil
}

// stop ends adding, and waits for the goroutine.
func (s *backgroundSorter) stop() {
	if s.full != nil {
		close(s.full)
		<-s.done
		s.full = nil
	}
}

// next returns the next pair in order. The first call ends adding.
func (s *backgroundSorter) next() (key, value []byte, ok bool, err error) {
	s.stop()
	if s.err != nil {
		return nil, nil, false, s.err
	}
	return s.sorter.Next()
}

func (s *backgroundSorter) close() error {
	s.stop()
	return s.sorter.Close()
}
