package storage

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	syncRecordFile   = "SYNCED"
	syncRecordSize   = 512 // one sector, which a disk overwrites whole or not at all
	checksumLineSize = len("01234567\n")
)

// A filePrefix is the first bytes of a file that only grows.
type filePrefix struct {
	name string
	size int64
	sum  uint32 // CRC-32C
}

// A syncRecord says how much of each log and manifest is known to be on the disk.
//
// A crash may tear the end of these files, so a reader takes any damage in them for
// such an end, and silently drops all that follows. The sync record tells the two apart.
// It is text, padded with newlines:
//
//	1c291ca3                      the CRC-32C of the rest
//	MANIFEST-000004 311 8a9136aa  a file, a size, and the CRC-32C of that many bytes
//	000000000007.wal 90210 e3069283
//
// It is written after the syncs that it tells of, so an old sync record is still true
// and needs no sync of its own, except before one of its files is removed. A
// missing or damaged sync record lists no files.
type syncRecord struct {
	fs  vfs.FS
	dir string
	crc *crc32.Table

	mu       sync.Mutex
	prefixes map[string]filePrefix // by the name of the file
	file     vfs.File              // nil until the first write
	synced   bool                  // the disk lists no file but those in prefixes
}

func readSyncRecord(files vfs.FS, dir string) (*syncRecord, error) {
	r := &syncRecord{fs: files, dir: dir, crc: crc32.MakeTable(crc32.Castagnoli), prefixes: map[string]filePrefix{}}
	f, err := files.Open(files.PathJoin(dir, syncRecordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(f, syncRecordSize))
	r.parse(text)
	return r, errors.Join(err, f.Close())
}

func (r *syncRecord) header(body []byte) []byte {
	return fmt.Appendf(nil, "%08x\n", crc32.Checksum(body, r.crc))
}

func (r *syncRecord) parse(text []byte) {
	if len(text) != syncRecordSize || !bytes.HasPrefix(text, r.header(text[checksumLineSize:])) {
		return
	}
	for line := range bytes.Lines(text[checksumLineSize:]) {
		var p filePrefix
		if _, err := fmt.Sscanf(string(line), "%s %d %x\n", &p.name, &p.size, &p.sum); err != nil {
			return
		}
		r.prefixes[p.name] = p
	}
}

// format leaves out the prefixes that do not fit. There are rarely more than three.
func (r *syncRecord) format() []byte {
	body := bytes.Repeat([]byte{'\n'}, syncRecordSize-checksumLineSize)
	free := body
	for _, name := range slices.Sorted(maps.Keys(r.prefixes)) {
		p := r.prefixes[name]
		if line := fmt.Sprintf("%s %d %08x\n", p.name, p.size, p.sum); len(line) <= len(free) {
			free = free[copy(free, line):]
		}
	}
	return append(r.header(body), body...)
}

// update notes that p is on the disk.
func (r *syncRecord) update(p filePrefix) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.prefixes[p.name] = p
	return r.write()
}

// remove returns once the named file can be removed without being missed.
func (r *syncRecord) remove(name string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, listed := r.prefixes[name]; listed {
		delete(r.prefixes, name)
		r.synced = false
	}
	if r.synced {
		return nil
	}
	err := r.write()
	if err == nil {
		err = r.file.SyncData()
	}
	r.synced = err == nil
	return err
}

func (r *syncRecord) write() error {
	if r.file == nil {
		f, err := r.fs.OpenReadWrite(r.fs.PathJoin(r.dir, syncRecordFile), vfs.WriteCategoryUnspecified)
		if err != nil {
			return err
		}
		r.file = f
	}
	_, err := r.file.WriteAt(r.format(), 0)
	return err
}

func (r *syncRecord) close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}

// verify compares the files with the sync record, and returns the number that it read
// and a fault for each that differs.
func (r *syncRecord) verify() (files int, faults []error) {
	r.mu.Lock()
	prefixes := maps.Clone(r.prefixes)
	r.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(prefixes)) {
		if err := r.compare(prefixes[name]); err != nil && r.lists(name) { // It may have been removed meanwhile.
			faults = append(faults, err)
		}
	}
	return len(prefixes), faults
}

func (r *syncRecord) lists(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.prefixes[name] != filePrefix{}
}

func (r *syncRecord) compare(p filePrefix) error {
	f, err := r.fs.Open(r.fs.PathJoin(r.dir, p.name))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the file %s is missing", p.name)
	}
	if err != nil {
		return err
	}
	sum := crc32.New(r.crc)
	size, err := io.Copy(sum, io.LimitReader(f, p.size))
	switch err = errors.Join(err, f.Close()); {
	case err != nil:
		return err
	case size < p.size:
		return fmt.Errorf("the file %s is cut short: it has %d of %d bytes", p.name, size, p.size)
	case sum.Sum32() != p.sum:
		return fmt.Errorf("the file %s does not match its checksum", p.name)
	}
	return nil
}
