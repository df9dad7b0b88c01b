// Package storedir knows what a store's directory holds:
//
//	FORMAT   "dozen store format 1"; called FORMAT.new until the store is complete
//	SERVER   the URI of the dozen serve that holds the store, while one does
//	data/    Pebble's files
package storedir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// Version is the format that this build writes, and the newest that it reads.
const Version = 1

const (
	formatFile   = "FORMAT"
	unfinished   = "FORMAT.new"
	serverFile   = "SERVER"
	formatPrefix = "dozen store format "
)

// clutter is what a directory may hold and still count as empty.
var clutter = []string{".DS_Store", "lost+found", ".gitkeep", ".keep"}

// Data returns the directory of Pebble's files.
func Data(dir string) string { return filepath.Join(dir, "data") }

// Exists reports whether dir holds a store. It is false for a missing or empty
// directory, where one can be made; anything else there is an error. It changes nothing.
func Exists(dir string) (bool, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		if info, statErr := os.Stat(dir); statErr == nil && !info.IsDir() {
			return false, errors.New("it is a file, not a dozen store; name a store's directory, or a new or empty one")
		}
		return false, err
	}
	var names []string
	for _, e := range entries {
		if !slices.Contains(clutter, e.Name()) {
			names = append(names, e.Name())
		}
	}
	switch {
	case slices.Contains(names, formatFile):
		return true, checkFormat(dir)
	case len(names) == 0 || slices.Contains(names, unfinished):
		return false, nil
	case slices.Contains(names, "WiredTiger"):
		return false, errors.New("it is mongod's data directory, not a dozen store; " +
			"start mongod on it and use its mongodb:// URI, or import a mongodump of it")
	}
	return false, fmt.Errorf("it is not a dozen store: it holds %q but no %s file; "+
		"name a store's directory, or a new or empty one", names[0], formatFile)
}

func checkFormat(dir string) error {
	text, err := os.ReadFile(filepath.Join(dir, formatFile))
	if err != nil {
		return err
	}
	digits, ours := strings.CutPrefix(strings.TrimSpace(string(text)), formatPrefix)
	version, err := strconv.Atoi(digits)
	switch {
	case !ours || err != nil || version < 1:
		return fmt.Errorf("it is not a dozen store, or a damaged one: its %s file does not say %q; "+
			"name another directory, or restore a backup", formatFile, formatPrefix+"N")
	case version > Version:
		return fmt.Errorf("it has format version %d, from a newer dozen, and this one reads up to version %d; "+
			"upgrade dozen to open it", version, Version)
	}
	return nil
}

// Make makes dir, private to its owner.
func Make(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := os.Chmod(dir, 0o700); err != nil && !errors.Is(err, fs.ErrPermission) {
		return err // A mounted volume may belong to somebody else, who has chosen its mode.
	}
	return nil
}

// Begin makes dir a new store that is not complete yet. If a crash leaves it so,
// the next Begin takes it up again.
func Begin(dir string) error {
	if err := Make(dir); err != nil {
		return err
	}
	return write(dir, unfinished, "")
}

// Finish marks the store in dir as complete. From then on, missing data is damage.
func Finish(dir string) error {
	return errors.Join(replace(dir, formatFile, formatPrefix+strconv.Itoa(Version)), syncDir(filepath.Dir(dir)))
}

// Server returns the URI recorded by SetServer, or "" if there is none.
func Server(dir string) string {
	text, _ := os.ReadFile(filepath.Join(dir, serverFile))
	return strings.TrimSpace(string(text))
}

// SetServer records where the store is served. Only the store's holder calls it.
func SetServer(dir, uri string) error { return replace(dir, serverFile, uri) }

// ClearServer forgets where the store was served. Only the store's holder calls it.
func ClearServer(dir string) error {
	if err := os.Remove(filepath.Join(dir, serverFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func replace(dir, name, line string) error {
	if err := write(dir, name+".new", line+"\n"); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(dir, name+".new"), filepath.Join(dir, name)); err != nil {
		return err
	}
	return syncDir(dir)
}

func write(dir, name, text string) error {
	f, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if text != "" {
		if _, err = f.WriteString(text); err == nil {
			err = errors.Join(f.Truncate(int64(len(text))), f.Sync())
		}
	}
	return errors.Join(err, f.Close())
}

func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // It cannot sync a directory.
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
