package storage

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/storedir"
)

// Backup copies the store as it is now into dir, which must be new or empty.
// Writers go on meanwhile. The copy shares no file with the store, and counts as
// a store only once it is complete and on the disk.
func (s *Store) Backup(check *interrupt.Checker, dir string) error {
	if dir == "" {
		return errors.New("no directory was named")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	return s.backup(check, systemFiles(), dir)
}

func (s *Store) backup(check *interrupt.Checker, files vfs.FS, dir string) (err error) {
	errNotEmpty := fmt.Errorf("%s is not empty; name a new directory", dir)
	if names, err := files.List(dir); !storedir.Empty(names) {
		return errNotEmpty
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	tx, err := s.Read(check)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, tx.Close()) }()
	if err := makeDir(files, dir); err != nil {
		return err
	}
	data := files.PathJoin(dir, storedir.DataDir)
	quiet := slog.New(slog.DiscardHandler) // Its failures are the caller's, not this store's.
	target, err := Open(Options{Dir: data, Create: true, FS: files, Logger: quiet, CacheSize: leastCache})
	switch { // Another backup may have got there first.
	case errors.Is(err, ErrLocked):
		return errNotEmpty
	case err == nil && target.lastTable.Load() != 0:
		return errors.Join(errNotEmpty, target.Close())
	case err == nil:
		err = errors.Join(tx.copyTo(target), target.Close())
		err = cmp.Or(target.health.cause(), err)
	}
	if err == nil {
		err = writeFormat(files, dir)
	}
	if err == nil {
		err = markComplete(files, dir)
	}
	if err != nil {
		for _, name := range []string{storedir.FormatFile, storedir.UnfinishedFile, storedir.DataDir} {
			err = errors.Join(err, files.RemoveAll(files.PathJoin(dir, name)))
		}
	}
	return err
}

// copyTo leaves out the receipts and the history. They have deleted documents, and a watcher must not
// resume on a copy that lacks what the watcher has seen since.
func (tx *Tx) copyTo(target *Store) (err error) {
	it, err := tx.reader.NewIter(&pebble.IterOptions{UpperBound: receiptTable.key(nil)})
	if err != nil {
		return err
	}
	b := target.db.NewBatch()
	defer func() { err = errors.Join(err, tx.store.health.readError(it.Close()), b.Close()) }()
	for it.First(); it.Valid(); it.Next() {
		_ = b.Set(it.Key(), it.Value(), nil)
		if b.Len() < flushSize {
			continue
		}
		if err := errors.Join(target.commit(b), tx.check.CheckNow()); err != nil {
			return err
		}
		b.Reset()
	}
	return errors.Join(target.commit(b), tx.check.CheckNow(), tx.Resume())
}
