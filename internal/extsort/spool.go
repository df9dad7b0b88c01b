package extsort

import (
	"os"
	"slices"
)

// A Spool keeps bytes, such as the output of a sort, for reading at any offset.
// Once they outgrow its memory limit they move to a temporary file. It is for
// one goroutine at a time, and must be closed.
type Spool struct {
	Dir string // of the file; "" is the system's temporary directory

	limit    int
	file     *os.File
	spilled  int64  // the bytes in file
	buffered []byte // the bytes after those
}

// NewSpool returns an empty Spool that holds at most memoryLimit bytes in memory.
func NewSpool(memoryLimit int) *Spool { return &Spool{limit: memoryLimit} }

// Size returns the number of bytes appended.
func (s *Spool) Size() int64 { return s.spilled + int64(len(s.buffered)) }

// Append adds a copy of p at the end.
func (s *Spool) Append(p []byte) (err error) {
	if len(s.buffered)+len(p) <= s.limit {
		if len(s.buffered) > s.limit/32 {
			// Growing once leaves no trail of large copies.
			s.buffered = slices.Grow(s.buffered, s.limit-len(s.buffered))
		}
		s.buffered = append(s.buffered, p...)
		return nil
	}
	if s.file == nil {
		s.file, err = TempFile(s.Dir)
		if err != nil {
			return err
		}
	}
	for _, part := range [...][]byte{s.buffered, p} {
		if _, err := s.file.Write(part); err != nil {
			return err
		}
	}
	s.spilled = s.Size() + int64(len(p))
	s.buffered = s.buffered[:0]
	return nil
}

// InMemory returns the bytes from start up to end without copying them, or nil if some are in the file.
// They are valid until the next Append.
func (s *Spool) InMemory(start, end int64) []byte {
	if start < s.spilled {
		return nil
	}
	return s.buffered[start-s.spilled : end-s.spilled]
}

// Read returns the bytes from start up to end, in buf if it has room.
func (s *Spool) Read(buf []byte, start, end int64) ([]byte, error) {
	buf = slices.Grow(buf[:0], int(end-start))
	if start < s.spilled {
		buf = buf[:min(end, s.spilled)-start]
		if _, err := s.file.ReadAt(buf, start); err != nil {
			return nil, err
		}
	}
	return append(buf, s.buffered[max(start-s.spilled, 0):max(end-s.spilled, 0)]...), nil
}

// Close releases the spool's file.
func (s *Spool) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}
