package audit

import (
	"encoding/binary"

	"github.com/dozen/dozen/internal/extsort"
)

// A backgroundSorter is an extsort.Sorter that sorts and spills on a goroutine
// of its own, while its owner reads on. With two cores, that hides most of the sort's time.
type backgroundSorter struct {
	sorter *extsort.Sorter
	batch  []byte // pairs, each half behind its length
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
		s.empty <- batch[:0]
	}
}

func (s *backgroundSorter) add(key, value []byte) error {
	s.batch = append(binary.LittleEndian.AppendUint32(s.batch, uint32(len(key))), key...)
	s.batch = append(binary.LittleEndian.AppendUint32(s.batch, uint32(len(value))), value...)
	if len(s.batch) < batchBytes {
		return nil
	}
	return s.send()
}

func (s *backgroundSorter) send() error {
	select {
	case s.full <- s.batch:
	case <-s.done:
		return s.err
	}
	select {
	case s.batch = <-s.empty:
	default:
		s.batch = nil
	}
	return nil
}

// stop ends adding, and waits for the goroutine.
func (s *backgroundSorter) stop() {
	if s.full != nil {
		_ = s.send() // It fails only with s.err.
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
