package storage

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	syncRecordFile = "SYNCED"
	syncRecordSize = 512 // one sector, which a disk overwrites whole or not at all
)

// A filePrefix is the first bytes of a file that only grows.
type filePrefix struct {
	name string
	size int64
	sum  uint32 // CRC-32C
}

// A syncRecord records how much of each log and manifest is known to be on the disk.
//
// A crash may tear the end of these files, so Pebble takes any damage in them for
// such an end, and silently drops all that follows. The sync record tells the two apart.
// It is text, padded with newlines:
//
//	1c291ca3                      the CRC-32C of the rest
//	MANIFEST-000004 311 8a9136aa  a file, a size, and the CRC-32C of that many bytes
//	000007.log 90210 e3069283
//
// It is written after the syncs that it tells of, so an old sync record is still true
// and needs no sync of its own, except before one of its files is removed. A
// missing or damaged sync record vouches for nothing.
type syncRecord struct {
	fs  vfs.FS
	dir string
	crc *crc32.Table

	mu       sync.Mutex
	prefixes []filePrefix
	file     vfs.File // nil until the first write
	synced   bool     // the disk lists no file but those in prefixes
}

func readSyncRecord(files vfs.FS, dir string) (*syncRecord, error) {
	r := &syncRecord{fs: files, dir: dir, crc: crc32.MakeTable(crc32.Castagnoli)}
	f, err := files.Open(files.PathJoin(dir, syncRecordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(f, syncRecordSize))
	r.prefixes = r.parse(text)
	return r, errors.Join(err, f.Close())
}

func (r *syncRecord) header(body []byte) []byte {
	return fmt.Appendf(nil, "%08x\n", crc32.Checksum(body, r.crc))
}

const syncRecordHeaderSize = len("01234567\n")

func (r *syncRecord) parse(text []byte) []filePrefix {
	if len(text) != syncRecordSize || !bytes.HasPrefix(text, r.header(text[syncRecordHeaderSize:])) {
		return nil
	}
	var prefixes []filePrefix
	for lines := bytes.NewReader(text[syncRecordHeaderSize:]); ; {
		var e filePrefix
		if _, err := fmt.Fscanf(lines, "%s %d %x\n", &e.name, &e.size, &e.sum); err != nil {
			return prefixes
		}
		prefixes = append(prefixes, e)
	}
}

// format leaves out the prefixes that do not fit. There are rarely more than three.
func (r *syncRecord) format() []byte {
	body := bytes.Repeat([]byte{'\n'}, syncRecordSize-syncRecordHeaderSize)
	free := body
	for _, e := range r.prefixes {
		if line := fmt.Sprintf("%s %d %08x\n", e.name, e.size, e.sum); len(line) <= len(free) {
			free = free[copy(free, line):]
		}
	}
	return append(r.header(body), body...)
}

func (r *syncRecord) index(name string) int {
	return slices.IndexFunc(r.prefixes, func(e filePrefix) bool { return e.name == name })
}

// update notes that e is on the disk.
func (r *syncRecord) update(e filePrefix) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := r.index(e.name); i >= 0 {
		r.prefixes[i] = e
	} else {
		r.prefixes = append(r.prefixes, e)
	}
	return r.write()
}

// remove returns once the named file can be removed without being missed.
func (r *syncRecord) remove(name string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := r.index(name); i >= 0 {
		r.prefixes, r.synced = slices.Delete(r.prefixes, i, i+1), false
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
	prefixes := slices.Clone(r.prefixes)
	r.mu.Unlock()
	for _, e := range prefixes {
		if err := r.compare(e); err != nil && r.lists(e.name) {
			faults = append(faults, err)
		}
	}
	return len(prefixes), faults
}

func (r *syncRecord) lists(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.index(name) >= 0
}

func (r *syncRecord) compare(e filePrefix) error {
	f, err := r.fs.Open(r.fs.PathJoin(r.dir, e.name))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the file %s is missing", e.name)
	}
	if err != nil {
		return err
	}
	sum := crc32.New(r.crc)
	size, err := io.Copy(sum, io.LimitReader(f, e.size))
	switch err = errors.Join(err, f.Close()); {
	case err != nil:
		return err
	case size < e.size:
		return fmt.Errorf("the file %s is cut short: it has %d of %d bytes", e.name, size, e.size)
	case sum.Sum32() != e.sum:
		return fmt.Errorf("the file %s does not match its checksum", e.name)
	}
	return nil
}
