package storage

import (
	"bufio"
	"cmp"
	"errors"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A bufferedFile gathers the writes to a table. Pebble makes two for each block,
// and those took a quarter of the time of a compaction.
type bufferedFile struct {
	vfs.File
	buffer   *bufio.Writer
	courtesy courtesy
}

func newBufferedFile(f vfs.File) *bufferedFile {
	const size = 128 << 10
	return &bufferedFile{File: f, buffer: bufio.NewWriterSize(f, size)}
}

func (f *bufferedFile) Write(p []byte) (int, error) {
	f.courtesy.offerCore() // Flushes and compactions come by here with each block.
	return f.buffer.Write(p)
}

func (f *bufferedFile) Sync() error     { return cmp.Or(f.buffer.Flush(), f.File.Sync()) }
func (f *bufferedFile) SyncData() error { return cmp.Or(f.buffer.Flush(), f.File.SyncData()) }
func (f *bufferedFile) Close() error    { return errors.Join(f.buffer.Flush(), f.File.Close()) }

func (f *bufferedFile) SyncTo(length int64) (full bool, _ error) {
	if err := f.buffer.Flush(); err != nil {
		return false, err
	}
	return f.File.SyncTo(length)
}
