package storage

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/dozen/dozen/internal/storedir"
)

// OpenDir opens the store in dir, or makes one if dir is missing or empty. Of o it uses Logger and CacheSize.
func OpenDir(dir string, o Options) (*Store, error) {
	dir, err := filepath.Abs(dir) // The program may change its working directory.
	if err != nil {
		return nil, err
	}
	exists, err := storedir.Exists(dir)
	if err != nil {
		return nil, err
	}
	var s *Store
	if exists {
		s, err = openExisting(systemFiles(), dir, o)
	} else {
		s, err = create(systemFiles(), dir, o)
	}
	if err != nil {
		return nil, err
	}
	if err := storedir.ClearServer(dir); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func openExisting(files vfs.FS, dir string, o Options) (*Store, error) {
	o.Dir, o.FS = files.PathJoin(dir, storedir.DataDir), files
	o.BeforeWrite = func() error { return upgradeFormat(files, dir) }
	return Open(o)
}

// create makes a store in dir. If a crash interrupts it, the next call takes it up again.
func create(files vfs.FS, dir string, o Options) (*Store, error) {
	if err := makeDir(files, dir); err != nil {
		return nil, err
	}
	if err := errors.Join(writeFormat(files, dir), syncDir(files, dir)); err != nil {
		return nil, err
	}
	o.Dir, o.FS, o.Create = files.PathJoin(dir, storedir.DataDir), files, true
	s, err := Open(o)
	if err != nil {
		return nil, err
	}
	if err := markComplete(files, dir); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// upgradeFormat marks a store with this build's format, which includes every earlier one. It waits
// for the first write, so that an older dozen can still open a store that this one has only read.
func upgradeFormat(files vfs.FS, dir string) error {
	format, err := readFile(files, files.PathJoin(dir, storedir.FormatFile))
	if err != nil || string(format) == storedir.Format() {
		return err
	}
	if err := writeFormat(files, dir); err != nil {
		return err
	}
	return markComplete(files, dir)
}

func readFile(files vfs.FS, path string) ([]byte, error) {
	f, err := files.Open(path)
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(f)
	return content, errors.Join(err, f.Close())
}

// writeFormat writes the FORMAT file under the name that it has until the store is complete.
func writeFormat(files vfs.FS, dir string) error {
	f, err := files.OpenReadWrite(files.PathJoin(dir, storedir.UnfinishedFile), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = f.WriteAt([]byte(storedir.Format()), 0)
	return errors.Join(err, f.Sync(), f.Close())
}

// markComplete makes dir a store, in which missing data is damage.
func markComplete(files vfs.FS, dir string) error {
	unfinished := files.PathJoin(dir, storedir.UnfinishedFile)
	if err := files.Rename(unfinished, files.PathJoin(dir, storedir.FormatFile)); err != nil {
		return err
	}
	return syncDir(files, dir)
}

// makeDir makes dir, with any missing parents, so that a power loss leaves them.
func makeDir(files vfs.FS, dir string) error {
	parent := files.PathDir(dir)
	if _, err := files.Stat(parent); errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err := makeDir(files, parent); err != nil {
			return err
		}
	}
	if err := files.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := syncDir(files, parent); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil // A service may be given a directory inside one that it cannot read.
}

func syncDir(files vfs.FS, dir string) error {
	f, err := files.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// lockDirectory keeps other processes out of dir.
func lockDirectory(files vfs.FS, dir string) (io.Closer, error) {
	lock, err := files.Lock(files.PathJoin(dir, "LOCK"))
	if err == nil {
		return lock, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errDataMissing
	}
	// Failing to open the lock file is a PathError; failing to lock it is not.
	if _, cannotOpen := errors.AsType[*fs.PathError](err); cannotOpen && runtime.GOOS != "windows" {
		return nil, err
	}
	return nil, ErrLocked
}

// privateFS is the operating system's files, with all that it makes private to
// its owner. It puts up with a volume that has no modes, or somebody else's.
type privateFS struct{ vfs.FS }

func systemFiles() vfs.FS { return privateFS{vfs.Default} }

func restrict[T any](path string, made T, err error) (T, error) {
	if err == nil {
		_ = os.Chmod(path, 0o600)
	}
	return made, err
}

func (p privateFS) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := p.FS.Create(path, category)
	return restrict(path, f, err)
}

func (p privateFS) OpenReadWrite(path string, kind vfs.DiskWriteCategory, opts ...vfs.OpenOption) (vfs.File, error) {
	f, err := p.FS.OpenReadWrite(path, kind, opts...)
	return restrict(path, f, err)
}

// Lock resolves links first: a file lock does not keep out its own process, and
// Pebble tells the locks of a process apart only by their paths.
func (p privateFS) Lock(path string) (io.Closer, error) {
	dir, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	lock, err := p.FS.Lock(filepath.Join(dir, filepath.Base(path)))
	return restrict(path, lock, err)
}

func (p privateFS) MkdirAll(dir string, _ os.FileMode) error {
	err := p.FS.MkdirAll(dir, 0o700)
	if err == nil {
		_ = os.Chmod(dir, 0o700)
	}
	return err
}
