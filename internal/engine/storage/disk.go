package storage

import (
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/atomicfs"
)

// compactionOutput is the category in which Pebble creates a compaction's tables.
const compactionOutput vfs.DiskWriteCategory = "pebble-compaction"

func isTable(name string) bool    { return strings.HasSuffix(name, ".sst") }
func isManifest(name string) bool { return strings.HasPrefix(name, "MANIFEST-") }

// isAppended reports whether a file may be in the sync record. Pebble's own logs are, in a store of format 1.
func isAppended(name string) bool {
	return isManifest(name) || strings.HasSuffix(name, logSuffix) || strings.HasSuffix(name, ".log")
}

// A disk is a store's directory as Pebble sees it: one where writing never fails.
//
// Told of such a failure, Pebble would panic, or retry for ever while writers
// wait. So the first failure freezes the store, and from then on every change is
// dropped. The files stay as a crash at that moment would have left them, which
// Open recovers from, and Pebble winds down in good order. Nothing that was
// dropped is acknowledged, because each commit checks the store's health.
type disk struct {
	vfs.FS
	dir        string
	health     *health
	syncRecord *syncRecord
	format     sstable.TableFormat
	reading    sstable.ReaderOptions
	manifests  atomic.Int64 // how many have been put in place
	changing   sync.RWMutex // shared by the changes that are under way
}

// change runs op unless the store is frozen, and freezes it if op fails.
func (d *disk) change(op func() error) {
	d.changing.RLock()
	defer d.changing.RUnlock()
	if d.health.frozen() != nil {
		return
	}
	if err := op(); err != nil {
		d.health.freeze(err)
	}
}

func (d *disk) recordSynced(p filePrefix) { d.change(func() error { return d.syncRecord.update(p) }) }

// waitForChanges waits for the changes that began before the store froze.
func (d *disk) waitForChanges() {
	d.changing.Lock()
	defer d.changing.Unlock()
}

func (d *disk) path(name string) string { return d.PathJoin(d.dir, name) }

func (d *disk) Unwrap() vfs.FS { return d.FS }

// List freezes the store instead of failing. Pebble lists the directory at the end
// of Open, and if that fails the background work that it has started panics.
func (d *disk) List(dir string) ([]string, error) {
	names, err := d.FS.List(dir)
	if err != nil {
		d.health.freeze(err)
	}
	return names, nil
}

// Lock does nothing, since the store has locked the directory already.
func (*disk) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

func (d *disk) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	switch {
	case !isTable(path):
		return d.create(path, category), nil
	case category != compactionOutput:
		return newBufferedFile(d.create(path, category)), nil
	}
	// Pebble does recover from a failed compaction, and gives its space back.
	if err := d.health.frozen(); err != nil {
		return nil, err
	}
	f, err := d.FS.Create(path, category)
	if err != nil {
		return nil, err
	}
	return newBufferedFile(f), nil
}

func (d *disk) create(path string, category vfs.DiskWriteCategory) *file {
	name := d.PathBase(path)
	f := &file{File: vfs.NewMemFile(nil), disk: d, content: filePrefix{name: name}, checksummed: isManifest(name)}
	d.change(func() error {
		created, err := d.FS.Create(path, category)
		if err != nil {
			return err
		}
		f.File, f.onDisk = created, true
		if isManifest(name) {
			return syncDir(d.FS, d.dir) // The sync record must not name a file that a power loss can take.
		}
		return nil
	})
	return f
}

func (d *disk) OpenDir(path string) (vfs.File, error) {
	f, err := d.FS.OpenDir(path)
	if err != nil {
		return nil, err
	}
	return &file{File: f, disk: d, onDisk: true}, nil
}

func (d *disk) Open(path string, opts ...vfs.OpenOption) (vfs.File, error) {
	if strings.HasPrefix(d.PathBase(path), "OPTIONS-") {
		// Pebble would compare its options with those of the last Open, and fail if their
		// file were damaged. The store's format fixes all that it compares.
		return vfs.NewMemFile(nil), nil
	}
	f, err := d.FS.Open(path, opts...)
	if err != nil || !isTable(path) {
		return f, err
	}
	if err := checkFooter(f, d.format); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (d *disk) Rename(from, to string) error {
	d.change(func() error { return d.FS.Rename(from, to) })
	return nil
}

// Remove does return its error: a file that stays does no harm.
func (d *disk) Remove(path string) (err error) {
	d.change(func() error {
		if name := d.PathBase(path); isAppended(name) {
			if err := d.syncRecord.remove(name); err != nil {
				return err
			}
		}
		err = d.FS.Remove(path)
		return nil
	})
	return err
}

// manifestCreated removes the manifests before the new one. Pebble would keep the
// last of them, and with it the first and last keys of tables that are long gone.
func (d *disk) manifestCreated(info pebble.ManifestCreateInfo) {
	if info.Err != nil {
		return
	}
	names, _ := d.FS.List(d.dir) // What stays goes with the next manifest.
	for _, name := range names {
		if isManifest(name) && name != d.PathBase(info.Path) {
			_ = d.Remove(d.path(name))
		}
	}
	d.manifests.Add(1)
}

// restoreMarkers makes Pebble's two marker files again if they are missing. They are empty,
// so a copying tool may leave them out. Their names give the format, which is fixed, and the
// current manifest, which is beyond doubt only if there is no other.
func (d *disk) restoreMarkers(format pebble.FormatMajorVersion) error {
	names, err := d.FS.List(d.dir)
	manifests := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !isManifest(name) })
	if err != nil || len(manifests) != 1 {
		return err
	}
	for _, m := range []struct{ name, value string }{{"format-version", format.String()}, {"manifest", manifests[0]}} {
		marker, value, err := atomicfs.LocateMarkerInListing(d, d.dir, m.name, names)
		if err != nil {
			return err
		}
		if value == "" {
			err = marker.Move(m.value)
		}
		if err := errors.Join(err, marker.Close()); err != nil {
			return err
		}
	}
	return nil
}

// A file is a file or directory of a disk that one goroutine at a time writes.
type file struct {
	vfs.File
	disk        *disk
	onDisk      bool       // it was made before the store froze
	checksummed bool       // the sync record lists it
	content     filePrefix // what has been handed to the operating system
}

func (f *file) Write(p []byte) (int, error) {
	if f.checksummed {
		f.content.size += int64(len(p))
		f.content.sum = crc32.Update(f.content.sum, f.disk.syncRecord.crc, p)
	}
	f.disk.change(func() error {
		_, err := f.File.Write(p)
		return err
	})
	return len(p), nil
}

func (f *file) Sync() error     { return f.syncWith(f.File.Sync) }
func (f *file) SyncData() error { return f.syncWith(f.File.SyncData) }

func (f *file) syncWith(sync func() error) error {
	f.disk.change(sync)
	if f.checksummed {
		f.disk.recordSynced(f.content)
	}
	return nil
}

func (f *file) SyncTo(length int64) (full bool, _ error) {
	f.disk.change(func() (err error) {
		full, err = f.File.SyncTo(length)
		return err
	})
	return full, nil
}

// Preallocate does nothing: it would make a store of a few documents take tens of megabytes.
func (*file) Preallocate(_, _ int64) error { return nil }

func (f *file) Close() error {
	d := f.disk
	if err := f.File.Close(); err != nil {
		d.health.freeze(err)
	}
	if f.onDisk && isTable(f.content.name) && d.health.frozen() != nil {
		_ = d.FS.Remove(d.path(f.content.name)) // No manifest will name it, and the disk may be full.
	}
	return nil
}
