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
	ledgerFile = "SYNCED"
	ledgerSize = 512 // one sector, which a disk overwrites whole or not at all
)

// An extent is the first bytes of a file that only grows.
type extent struct {
	name string
	size int64
	sum  uint32 // CRC-32C
}

// A ledger records how much of each log and manifest is known to be on the disk.
//
// A crash may tear the end of these files, so Pebble takes any damage in them for
// such an end, and silently drops all that follows. The ledger tells the two apart.
// It is text, padded with newlines:
//
//	1c291ca3                      the CRC-32C of the rest
//	MANIFEST-000004 311 8a9136aa  a file, a size, and the CRC-32C of that many bytes
//	000007.log 90210 e3069283
//
// It is written after the syncs that it tells of, so an old ledger is still true
// and needs no sync of its own, except before one of its files is removed. A
// missing or damaged ledger vouches for nothing.
type ledger struct {
	fs  vfs.FS
	dir string
	crc *crc32.Table

	mu      sync.Mutex
	extents []extent
	file    vfs.File // nil until the first write
	synced  bool     // the disk lists no file but those in extents
}

func readLedger(files vfs.FS, dir string) (*ledger, error) {
	l := &ledger{fs: files, dir: dir, crc: crc32.MakeTable(crc32.Castagnoli)}
	f, err := files.Open(files.PathJoin(dir, ledgerFile))
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	}
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(f, ledgerSize))
	l.extents = l.parse(text)
	return l, errors.Join(err, f.Close())
}

func (l *ledger) header(body []byte) []byte {
	return fmt.Appendf(nil, "%08x\n", crc32.Checksum(body, l.crc))
}

const ledgerHeaderSize = len("01234567\n")

func (l *ledger) parse(text []byte) []extent {
	if len(text) != ledgerSize || !bytes.HasPrefix(text, l.header(text[ledgerHeaderSize:])) {
		return nil
	}
	var extents []extent
	for r := bytes.NewReader(text[ledgerHeaderSize:]); ; {
		var e extent
		if _, err := fmt.Fscanf(r, "%s %d %x\n", &e.name, &e.size, &e.sum); err != nil {
			return extents
		}
		extents = append(extents, e)
	}
}

// format leaves out the extents that do not fit. There are rarely more than three.
func (l *ledger) format() []byte {
	body := bytes.Repeat([]byte{'\n'}, ledgerSize-ledgerHeaderSize)
	free := body
	for _, e := range l.extents {
		if line := fmt.Sprintf("%s %d %08x\n", e.name, e.size, e.sum); len(line) <= len(free) {
			free = free[copy(free, line):]
		}
	}
	return append(l.header(body), body...)
}

func (l *ledger) index(name string) int {
	return slices.IndexFunc(l.extents, func(e extent) bool { return e.name == name })
}

// record notes that e is on the disk.
func (l *ledger) record(e extent) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := l.index(e.name); i >= 0 {
		l.extents[i] = e
	} else {
		l.extents = append(l.extents, e)
	}
	return l.write()
}

// forget returns once the named file can be removed without being missed.
func (l *ledger) forget(name string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := l.index(name); i >= 0 {
		l.extents, l.synced = slices.Delete(l.extents, i, i+1), false
	}
	if l.synced {
		return nil
	}
	err := l.write()
	if err == nil {
		err = l.file.SyncData()
	}
	l.synced = err == nil
	return err
}

func (l *ledger) write() error {
	if l.file == nil {
		f, err := l.fs.OpenReadWrite(l.fs.PathJoin(l.dir, ledgerFile), vfs.WriteCategoryUnspecified)
		if err != nil {
			return err
		}
		l.file = f
	}
	_, err := l.file.WriteAt(l.format(), 0)
	return err
}

func (l *ledger) close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		return nil
	}
	return l.file.Close()
}

// verify compares the files with the ledger, and returns the number that it read
// and a fault for each that differs.
func (l *ledger) verify() (files int, faults []error) {
	l.mu.Lock()
	extents := slices.Clone(l.extents)
	l.mu.Unlock()
	for _, e := range extents {
		if err := l.compare(e); err != nil && l.lists(e.name) {
			faults = append(faults, err)
		}
	}
	return len(extents), faults
}

func (l *ledger) lists(name string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.index(name) >= 0
}

func (l *ledger) compare(e extent) error {
	f, err := l.fs.Open(l.fs.PathJoin(l.dir, e.name))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the file %s is missing", e.name)
	}
	if err != nil {
		return err
	}
	sum := crc32.New(l.crc)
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
