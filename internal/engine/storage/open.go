package storage

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// Open opens a store, and undoes whatever a crash left half built. An existing
// store opens even if its disk takes no writes, and then refuses them. Only one
// that has collated keys from other tables must be written first.
func Open(o Options) (_ *Store, err error) {
	s := newStore(o.Logger, o.cacheSize())
	defer func() {
		if err != nil {
			err = errors.Join(err, s.shutDown())
		}
	}()
	opts := s.pebbleOptions()
	if o.Dir == "" {
		opts.FS = vfs.NewMem()
	} else if err := s.useDisk(o, opts); err != nil {
		return nil, err
	}
	s.db, err = pebble.Open(o.Dir, opts)
	if err == nil && s.disk != nil {
		s.journal = newJournal(s.disk, s.db)
		s.journal.beforeWrite = o.BeforeWrite
		err = s.journal.recover()
	}
	if err != nil && s.health.frozen() != nil { // The error may come from a write that was dropped.
		return nil, s.health.cause()
	}
	if err != nil {
		return nil, openError(err)
	}
	s.loadClock()
	err = s.loadCatalog()
	s.loadHistory()
	s.wrote.Store(false)
	switch {
	case o.Create && s.health.cause() != nil:
		return nil, s.health.cause()
	case s.health.frozen() != nil:
		_, err = s.readable()
	}
	if err != nil {
		return nil, openError(fmt.Errorf("read the catalog: %w", err))
	}
	s.compactor.idle = time.AfterFunc(idleStart, s.compactor.start)
	if err := s.recollateAll(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Store) useDisk(o Options, opts *pebble.Options) (err error) {
	files := cmp.Or(o.FS, systemFiles())
	if files == systemFiles() {
		s.spillDir = o.Dir
	}
	if o.Create {
		if err := makeDir(files, o.Dir); err != nil {
			return err
		}
	}
	s.dirLock, err = lockDirectory(files, o.Dir)
	if err != nil {
		return err
	}
	syncRecord, err := readSyncRecord(files, o.Dir)
	if err != nil {
		return err
	}
	// This comes first because Pebble deletes the files that a damaged manifest no longer names.
	if _, faults := syncRecord.verify(); len(faults) > 0 {
		return openError(faults[0])
	}
	defaults := opts.Clone()
	defaults.EnsureDefaults()
	s.disk = &disk{
		FS: files, dir: o.Dir, health: s.health, syncRecord: syncRecord,
		format: opts.FormatMajorVersion.MaxTableFormat(), reading: defaults.MakeReaderOptions(),
	}
	opts.FS, opts.ErrorIfNotExists = s.disk, !o.Create
	opts.EventListener.ManifestCreated = s.disk.manifestCreated
	opts.MaxManifestFileSize = 1 // Renew it as soon as it is mostly history; see renewManifest.
	if o.Create {
		return nil
	}
	return openError(s.disk.restoreMarkers(opts.FormatMajorVersion))
}

// openError blames the files for whatever the operating system did not cause.
func openError(err error) error {
	switch cause := systemError(err); {
	case err == nil:
		return nil
	case errors.Is(err, pebble.ErrDBDoesNotExist):
		return errDataMissing
	case cause != nil && !errors.Is(cause, fs.ErrNotExist):
		return cause
	case pebble.ExtractDataCorruptionInfo(err) != nil:
		return damaged(explain(err))
	}
	return damaged(err)
}

func damaged(cause error) error { return fmt.Errorf("%w: %w; restore a backup", ErrDamaged, cause) }

// Close puts everything on the disk and releases the directory. It reports an
// earlier failure only if the store was written to, since a reader lost nothing by it.
func (s *Store) Close() error {
	s.health.close()
	if !s.wrote.Load() {
		return s.shutDown()
	}
	err := s.dropSnapshots() // The tables would get their versions too.
	if s.journal != nil && s.health.frozen() == nil {
		// Tables are smaller than the log, open at once, and lose only a block to a bad byte.
		err = errors.Join(err, s.journal.checkpoint())
	}
	return errors.Join(err, s.shutDown(), s.health.check())
}

// shutDown releases as much as Open got.
func (s *Store) shutDown() error {
	s.health.close()
	s.loader.close()
	s.sweeper.close()
	defer s.cache.blocks.Unref()
	err := s.dropSnapshots()
	if s.fallback != nil {
		err = errors.Join(err, s.fallback.Close())
	}
	if s.journal != nil {
		err = errors.Join(err, s.journal.close())
	}
	if s.db != nil {
		err = errors.Join(err, s.db.Close())
	}
	if s.disk != nil {
		err = errors.Join(err, s.disk.syncRecord.close())
	}
	if s.dirLock != nil {
		err = errors.Join(err, s.dirLock.Close())
	}
	return err
}
