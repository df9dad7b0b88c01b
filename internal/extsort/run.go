package extsort

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
)

const fileBufferSize = 64 << 10

// A run is a temporary file of sorted pairs.
type run struct {
	file   *os.File
	merges int // how often its pairs have been merged
}

func writeRun(dir string, from source) (*run, error) {
	file, err := TempFile(dir)
	if err != nil {
		return nil, err
	}
	if err := writePairs(bufio.NewWriterSize(file, fileBufferSize), from); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &run{file: file}, nil
}

func writePairs(w *bufio.Writer, from source) error {
	for {
		key, ok, err := from.nextKey()
		if err != nil {
			return err
		}
		if !ok {
			return w.Flush()
		}
		value, err := from.value()
		if err != nil {
			return err
		}
		for _, part := range [...][]byte{appendLengths(w.AvailableBuffer(), key, value), key, value} {
			if _, err := w.Write(part); err != nil {
				return err
			}
		}
	}
}

func closeRuns(runs []*run) error {
	var err error
	for _, r := range runs {
		err = errors.Join(err, r.file.Close())
	}
	return err
}

type runReader struct {
	in       *bufio.Reader
	key      []byte
	valueLen uint64
	scratch  *[]byte // for values; shared by the readers of one merge
}

func (r *runReader) nextKey() (key []byte, ok bool, err error) {
	keyLen, err := binary.ReadUvarint(r.in)
	if errors.Is(err, io.EOF) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	r.valueLen, err = binary.ReadUvarint(r.in)
	if err != nil {
		return nil, false, err
	}
	key, err = r.read(&r.key, keyLen)
	return key, err == nil, err
}

func (r *runReader) value() ([]byte, error) { return r.read(r.scratch, r.valueLen) }

func (r *runReader) read(into *[]byte, n uint64) ([]byte, error) {
	*into = slices.Grow((*into)[:0], int(n))[:n]
	_, err := io.ReadFull(r.in, *into)
	return *into, err
}
