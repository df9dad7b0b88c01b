package audit

import (
	"encoding/binary"
	"errors"
	"path/filepath"
	"testing"
)

// fill adds enough pairs to spill, in a scrambled order.
func fill(s *backgroundSorter) (pairs uint32, err error) {
	value := make([]byte, 4096)
	pairs = 2 * sortMemory / uint32(len(value))
	batch := sortBatch{to: s}
	for i := range pairs {
		if err := batch.add(binary.BigEndian.AppendUint32(nil, i*7919%pairs), value); err != nil {
			return pairs, err
		}
	}
	return pairs, batch.send()
}

func TestSorterSpills(t *testing.T) {
	s := newBackgroundSorter()
	pairs, err := fill(s)
	if err != nil {
		t.Fatal(err)
	}
	for want := range pairs + 1 {
		key, _, ok, err := s.next()
		if err != nil || ok != (want < pairs) || ok && binary.BigEndian.Uint32(key) != want {
			t.Fatalf("pair %d: got %x, %v, %v", want, key, ok, err)
		}
	}
	if err := s.close(); err != nil {
		t.Error(err)
	}
}

func TestSorterReportsAFailedSpill(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	t.Setenv("TMPDIR", missing)
	t.Setenv("TMP", missing)
	s := newBackgroundSorter()
	_, addErr := fill(s)
	if _, _, _, err := s.next(); err == nil || addErr != nil && !errors.Is(addErr, err) {
		t.Errorf("add: %v; next: %v", addErr, err)
	}
	if err := s.close(); err != nil {
		t.Error(err)
	}
}
