// Package storedir knows what a store's directory holds:
//
//	FORMAT   "dozen store format 2"; called FORMAT.new until the store is complete
//	SERVER   the URI of the dozen serve that holds the store, while one does
//	data/    Pebble's files and the logs
package storedir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// formatVersion is the format that this build writes, and the newest that it reads.
const formatVersion = 2

// The names in a store's directory.
const (
	FormatFile     = "FORMAT"
	UnfinishedFile = "FORMAT.new"
	DataDir        = "data"
	serverFile     = "SERVER"
)

const formatPrefix = "dozen store format "

// Format returns the text of the FORMAT file that this build writes.
func Format() string { return formatPrefix + strconv.Itoa(formatVersion) + "\n" }

// isClutter reports whether a directory may hold name and still count as empty.
func isClutter(name string) bool {
	return name == ".DS_Store" || name == "lost+found" || name == ".gitkeep" || name == ".keep"
}

// Empty reports whether a directory with these names in it counts as empty.
func Empty(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !isClutter(name) })
}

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
		if !isClutter(e.Name()) {
			names = append(names, e.Name())
		}
	}
	_, lockErr := os.Stat(filepath.Join(dir, DataDir, "LOCK"))
	switch {
	case slices.Contains(names, FormatFile):
		return true, checkFormat(dir)
	case len(names) == 0 || slices.Contains(names, UnfinishedFile):
		return false, nil
	case slices.Equal(names, []string{DataDir}) && lockErr == nil:
		return false, fmt.Errorf("it is not a dozen store: it holds %q but no %s file, "+
			"as a backup does that was cut short; take the backup again, or %s", DataDir, FormatFile, formatRepair())
	case slices.Contains(names, "WiredTiger"):
		return false, errors.New("it is mongod's data directory, not a dozen store; " +
			"start mongod on it and use its mongodb:// URI, or import a mongodump of it")
	}
	return false, fmt.Errorf("it is not a dozen store: it holds %q but no %s file; "+
		"name a store's directory, or a new or empty one", names[0], FormatFile)
}

// formatRepair tells how to replace the FORMAT file. Only the user can know that the
// store is whole, and that no newer dozen has written to it.
func formatRepair() string {
	return fmt.Sprintf("if it is a complete store that no newer dozen has opened, put the line %q in its %s file",
		strings.TrimSpace(Format()), FormatFile)
}

func checkFormat(dir string) error {
	text, err := os.ReadFile(filepath.Join(dir, FormatFile))
	if err != nil {
		return err
	}
	digits, ours := strings.CutPrefix(strings.TrimSpace(string(text)), formatPrefix)
	version, err := strconv.Atoi(digits)
	switch {
	case !ours || err != nil || version < 1:
		return fmt.Errorf("it is not a dozen store, or a damaged one: its %s file does not say %q; "+
			"name another directory, or %s", FormatFile, formatPrefix+"N", formatRepair())
	case version > formatVersion:
		return fmt.Errorf("it has format version %d, from a newer dozen, and this one reads up to version %d; "+
			"upgrade dozen to open it", version, formatVersion)
	}
	return nil
}

// Server returns the URI recorded by SetServer, or "" if there is none.
func Server(dir string) string {
	text, _ := os.ReadFile(filepath.Join(dir, serverFile))
	return strings.TrimSpace(string(text))
}

// SetServer records where the store is served. Only the store's holder calls it.
func SetServer(dir, uri string) error {
	path := filepath.Join(dir, serverFile)
	unfinished := path + ".new"
	if err := os.WriteFile(unfinished, []byte(uri+"\n"), 0o600); err != nil {
		_ = os.Remove(unfinished) // It may not have been made.
		return err
	}
	return os.Rename(unfinished, path)
}

// ClearServer forgets where the store was served. Only the store's holder calls it.
func ClearServer(dir string) error {
	if err := os.Remove(filepath.Join(dir, serverFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
