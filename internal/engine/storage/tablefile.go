package storage

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/dozen/dozen/internal/engine/interrupt"
)

// checkFooter checks the only part of a table that has no checksum. Pebble would
// take a damaged version for another format and panic, and would overlook other damage there.
// TestFlippedBytesAreReported shows both. This is the one layout of Pebble's that the store
// knows. It only reads it, and FormatMajorVersion in store.go fixes it:
//
//	kind of checksum (1 byte), four uvarints that locate two blocks, zeros, version (4), magic (8)
func checkFooter(f vfs.File, format sstable.TableFormat) error {
	malformed := fmt.Errorf("%w: a table's footer is malformed", pebble.ErrCorruption)
	info, err := f.Stat()
	if err != nil {
		return err
	}
	footer := make([]byte, format.FooterSize())
	if info.Size() < int64(len(footer)) {
		return malformed
	}
	if _, err := f.ReadAt(footer, info.Size()-int64(len(footer))); err != nil {
		return err
	}
	magic, version := format.AsTuple()
	rest, ok := bytes.CutSuffix(footer[1:], append(binary.LittleEndian.AppendUint32(nil, version), magic...))
	for range 4 {
		value, n := binary.Uvarint(rest)
		if n != len(binary.AppendUvarint(nil, value)) || value >= uint64(info.Size()) {
			return malformed
		}
		rest = rest[n:]
	}
	if !ok || len(bytes.Trim(rest, "\x00")) > 0 {
		return malformed
	}
	return nil
}

// tableFiles returns the store's tables by the names of their files.
func (s *Store) tableFiles() (map[string]pebble.TableInfo, error) {
	levels, err := s.db.SSTables()
	tables := map[string]pebble.TableInfo{}
	for _, t := range slices.Concat(levels...) {
		tables[t.BackingSSTNum.String()+".sst"] = t.TableInfo
	}
	return tables, err
}

// VerifyFiles reads every byte that the store depends on from the disk, past the
// cache, and checks it against its checksum. It returns the number of files, and
// a fault for each damaged one. The error is for a check that could not finish.
func (s *Store) VerifyFiles(check *interrupt.Checker) (files int, faults []error, err error) {
	if s.journal == nil {
		return 0, nil, nil
	}
	r, err := s.readable()
	if err != nil {
		return 0, nil, err
	}
	tables, err := r.tableFiles()
	if err != nil {
		return 0, nil, err
	}
	files, faults = s.disk.syncRecord.verify()
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		if err := check.CheckNow(); err != nil {
			return 0, nil, err
		}
		fault := s.disk.verifyTable(name)
		if fault == nil {
			continue
		}
		if live, err := r.tableFiles(); err != nil || live[name].Size > 0 { // A compaction may have replaced it.
			faults = append(faults, fault)
		}
	}
	return files + len(tables), faults, nil
}

func (d *disk) verifyTable(name string) error {
	err := d.readTable(name)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the file %s is missing", name)
	case systemError(err) != nil:
		return fmt.Errorf("the file %s cannot be read: %w", name, systemError(err))
	}
	return fmt.Errorf("the file %s does not match its checksums", name)
}

func (d *disk) readTable(name string) error {
	f, err := d.Open(d.path(name))
	if err != nil {
		return err
	}
	readable, err := sstable.NewSimpleReadable(f)
	if err != nil {
		return errors.Join(err, f.Close())
	}
	reader, err := sstable.NewReader(context.Background(), readable, d.reading)
	if err != nil {
		return errors.Join(err, f.Close())
	}
	return errors.Join(reader.ValidateBlockChecksums(), reader.Close())
}
