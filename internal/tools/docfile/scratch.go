package docfile

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
)

// A scratch is a private temporary file.
type scratch struct {
	file  *os.File
	named bool // Windows cannot remove an open file
}

// newScratch makes an empty file. Where the system allows it the file has no
// name, so that not even a kill leaves the user's data behind.
func newScratch() (*scratch, error) {
	f, err := os.CreateTemp("", "dozen-*")
	if err != nil {
		return nil, fmt.Errorf("make a temporary file: %w", err)
	}
	return &scratch{file: f, named: os.Remove(f.Name()) != nil}, nil
}

func spoolOf(r io.Reader) (*scratch, error) {
	s, err := newScratch()
	if err != nil {
		return nil, err
	}
	if _, err := io.Copy(s, r); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Write appends p to the file.
func (s *scratch) Write(p []byte) (int, error) { return s.file.Write(p) }

// Reader returns a reader of the file from its start.
func (s *scratch) Reader() io.Reader { return io.NewSectionReader(s.file, 0, math.MaxInt64) }

// Close removes the file.
func (s *scratch) Close() error {
	err := s.file.Close()
	if s.named {
		err = errors.Join(err, os.Remove(s.file.Name()))
	}
	return err
}
