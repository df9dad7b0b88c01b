package storage

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2"

	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/storedir"
)

// OpenDir opens the store in dir, or makes one if dir is missing or empty.
func OpenDir(dir string, log *slog.Logger) (*Store, error) {
	exists, err := storedir.Exists(dir)
	if err == nil && !exists {
		err = storedir.Begin(dir)
	}
	if err != nil {
		return nil, err
	}
	// A file lock does not keep out its own process, and Pebble tells stores apart only by path.
	if dir, err = filepath.Abs(dir); err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	s, err := Open(Options{Dir: storedir.Data(dir), Create: !exists, Logger: log})
	if err != nil {
		return nil, err
	}
	if err = storedir.ClearServer(dir); err == nil && !exists {
		err = storedir.Finish(dir)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Backup copies the store as it is now into dir, which must be new or empty.
// Writers go on meanwhile. The copy shares no file with the store, and counts as
// a store only once it is complete and on the disk.
func (s *Store) Backup(check *interrupt.Checker, dir string) (err error) {
	if entries, err := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("%s is not empty; name a new directory", dir)
	} else if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	tx, err := s.Read(check)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, tx.Close()) }()
	if err := storedir.Make(dir); err != nil {
		return err
	}
	if err := os.Mkdir(storedir.Data(dir), 0o700); err != nil {
		return err // which also stops the second of two backups into one directory
	}
	target, err := Open(Options{Dir: storedir.Data(dir), Create: true, Logger: s.health.log})
	if err == nil {
		err = errors.Join(tx.copyTo(target), target.Close())
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(storedir.Data(dir)))
	}
	return storedir.Finish(dir)
}

func (tx *Tx) copyTo(target *Store) (err error) {
	it, err := tx.reader.NewIter(nil)
	if err != nil {
		return err
	}
	b := target.db.NewBatch()
	defer func() { err = errors.Join(err, it.Close(), b.Close()) }()
	for it.First(); it.Valid(); it.Next() {
		if _ = b.Set(it.Key(), it.Value(), nil); b.Len() < flushSize {
			continue
		}
		if err := errors.Join(target.commit(b, pebble.NoSync), tx.check.CheckNow()); err != nil {
			return err
		}
		b.Reset()
	}
	return target.commit(b, pebble.Sync)
}
