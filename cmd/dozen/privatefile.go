package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// checkReplaceable finds, before long work, the usual reasons for writePrivately to fail.
func checkReplaceable(path string) error {
	if info, err := os.Lstat(path); path == "-" || err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s: it is not a regular file", path)
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// writePrivately replaces a file, whole or not at all, with one that only its
// owner can read. Unlike a docfile.Output it is written under a name that can be
// foreseen, so that a rerun removes the old ids that a killed run left there.
func writePrivately(path string, write func(io.Writer) error) error {
	partial := path + ".partial"
	_ = os.Remove(partial) // If it stays, creating it fails.
	f, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = errors.Join(write(f), f.Sync(), f.Close()); err == nil {
		err = os.Rename(partial, path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(partial))
	}
	return nil
}
