package docfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// An Output is a file that is written aside and takes its path only on Commit, so
// that a failure leaves the old file as it was. A name that ends in .gz or .zst is compressed.
type Output struct {
	io.Writer
	path       string
	file       *os.File
	compressor io.Closer
	direct     bool // a device or pipe, which cannot be replaced
}

// Create starts a file. Either Commit or Discard must follow.
func Create(path string) (*Output, error) {
	extension := strings.ToLower(filepath.Ext(path))
	if slices.Contains([]string{".bz2", ".xz", ".zip", ".7z"}, extension) {
		return nil, fmt.Errorf("write %s: to compress it, end the name in .gz or .zst", path)
	}
	o := &Output{path: path}
	if err := o.open(); err != nil {
		return nil, fmt.Errorf("write %w", pathError(path, err))
	}
	o.Writer = o.file
	switch extension {
	case ".gz", ".gzip":
		w := gzip.NewWriter(o.file)
		o.Writer, o.compressor = w, w
	case ".zst", ".zstd":
		w, err := zstd.NewWriter(o.file)
		if err != nil {
			return nil, errors.Join(err, o.Discard())
		}
		o.Writer, o.compressor = w, w
	}
	return o, nil
}

func (o *Output) open() (err error) {
	mode := fs.FileMode(0o666)
	old, missing := os.Stat(o.path)
	if missing == nil {
		o.direct = !old.Mode().IsRegular() || strings.HasPrefix(o.path, "/dev/std")
		if o.direct {
			o.file, err = os.OpenFile(o.path, os.O_WRONLY|os.O_APPEND, 0)
			return err
		}
		mode = old.Mode().Perm()
		o.path, err = filepath.EvalSymlinks(o.path)
		if err != nil {
			return err
		}
	}
	aside := filepath.Join(filepath.Dir(o.path), ".dozen-"+rand.Text()[:10]+".tmp")
	o.file, err = os.OpenFile(aside, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err == nil && missing == nil {
		_ = o.file.Chmod(mode) // It gives back what the umask took. Not every file system has modes.
	}
	return err
}

// Commit puts the file in its place.
func (o *Output) Commit() error {
	var err error
	if o.compressor != nil {
		err = o.compressor.Close()
	}
	if o.direct {
		return errors.Join(err, o.file.Close())
	}
	err = errors.Join(err, o.file.Sync(), o.file.Close())
	if err == nil {
		err = os.Rename(o.file.Name(), o.path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(o.file.Name()))
	}
	return nil
}

// Discard removes what was written.
func (o *Output) Discard() error {
	if o.direct {
		return o.file.Close()
	}
	return errors.Join(o.file.Close(), os.Remove(o.file.Name()))
}
