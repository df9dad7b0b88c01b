package extsort

import (
	"cmp"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

// TempFile returns a private file that disappears when it is closed, or when the
// process ends in any way. If dir is "", it is in the system's temporary directory.
func TempFile(dir string) (*os.File, error) {
	const windowsDeleteOnClose = 0x04000000
	name := filepath.Join(cmp.Or(dir, os.TempDir()), "dozen-"+rand.Text())
	flags := os.O_RDWR | os.O_CREATE | os.O_EXCL
	if runtime.GOOS == "windows" {
		return os.OpenFile(name, flags|windowsDeleteOnClose, 0o600)
	}
	file, err := os.OpenFile(name, flags, 0o600)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(name); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
