// Package storage keeps collections, their indexes and the catalog in Pebble.
//
// All access is through a [Tx]. Readers see a snapshot and never wait. Writers wait
// only for the same document or unique key; see claim.go. A document, its index entries
// and its history change in one commit; see commit.go. See keys.go for what is stored,
// and journal.go for when it reaches the disk.
package storage

import (
	"bytes"
	"errors"
	"hash/maphash"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// ErrLocked means that the store is open already, in this process or another.
var ErrLocked = errors.New("it is in use by another process, or by another Open in this one")

// ErrDamaged means that the store's files are too damaged to be opened.
var ErrDamaged = errors.New("it is damaged")

var errDataMissing = damaged(errors.New("its data files are missing"))

const (
	memTableSize = 16 << 20
	maxMemTables = 4
	blockSize    = 16 << 10  // scans twice as fast as with Pebble's 4 KiB
	indexSize    = 128 << 10 // most tables then have one index block, and a lookup one step less
)

// Options says where Pebble's files live.
type Options struct {
	Dir    string // "" for a store in memory
	Create bool   // Dir may hold no store yet
	FS     vfs.FS // the operating system's if nil
	Logger *slog.Logger
	// CacheSize is how many bytes of blocks and pages may stay in memory. If it is 0, that depends on the machine.
	CacheSize int64
	// BeforeWrite, unless it is nil, is called once, before the first commit reaches the disk.
	BeforeWrite func() error
}

// A Store is safe for concurrent use. Every Tx must end before Close.
type Store struct {
	db        *pebble.DB
	dirLock   io.Closer
	disk      *disk    // nil in memory
	journal   *journal // nil in memory
	health    *health
	compactor compactor
	sweeper   sweeper
	cache     *memoryCache
	loader    pageLoader
	wrote     atomic.Bool // a commit has begun since Open
	locks     lockTable
	claims    claimTable
	kept      keptSnapshots
	past      past
	longSize  atomic.Int64 // the memory of all long transactions
	spillDir  string

	// committing puts the commits in one order: that of their times, of the log and of the history.
	committing sync.Mutex
	now        atomic.Uint64 // see Now
	builds     []*buildLog   // of the indexes that are being built beside writers
	pending    Commit        // the one that is being applied, kept here to spare an allocation
	timeBound  Timestamp     // as stored in clockTable
	history    history

	// publishing makes a change of the catalog and the batch that stores it one
	// step for a reader, which takes both the catalog and a snapshot.
	publishing sync.RWMutex
	catalog    atomic.Pointer[catalog]
	lastTable  atomic.Uint32
	bloomBytes atomic.Int64

	fallbackMu sync.Mutex
	fallback   *Store // serves reads once the store is frozen; see readable
}

func newStore(log *slog.Logger, cacheSize int64) *Store {
	return &Store{
		health:  newHealth(log),
		cache:   newMemoryCache(cacheSize),
		sweeper: sweeper{debts: map[table]sweepDebt{}},
		locks:   lockTable{locks: map[Namespace]*namespaceLock{}},
		claims:  claimTable{seed: maphash.MakeSeed(), claims: map[uint64]claim{}},
	}
}

func (s *Store) pebbleOptions() *pebble.Options {
	opts := &pebble.Options{
		FormatMajorVersion:          pebble.FormatFlushableIngestExcises,
		DisableWAL:                  true, // See journal.
		Cache:                       s.cache.blocks,
		Merger:                      patchMerger(),
		MemTableSize:                memTableSize,
		MemTableStopWritesThreshold: maxMemTables,
		L0CompactionThreshold:       4,
		FlushDelayDeleteRange:       10 * time.Second,
	}
	opts.Levels[0].BlockSize, opts.Levels[0].IndexBlockSize = blockSize, indexSize
	opts.Levels[0].BlockRestartInterval = 4 // A lookup steps over fewer documents, each a miss in the CPU's cache.
	opts.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	// Fresh tables are soon rewritten, and the most read: only the later ones are compressed.
	opts.Levels[1] = opts.Levels[0]
	opts.Levels[0].Compression = func() *sstable.CompressionProfile { return sstable.NoCompression }
	opts.Levels[1].Compression = func() *sstable.CompressionProfile { return sstable.SnappyCompression }
	opts.TargetFileSizes[0] = 4 << 20
	opts.Experimental.SpanPolicyFunc = splitAtReservedTables
	s.installHooks(opts)
	return opts
}

// splitAtReservedTables ends a file before the reserved tables. Every commit writes to those, so
// each flush would otherwise leave a file that overlaps all later collections, and slows their reads.
func splitAtReservedTables(start []byte) (_ pebble.SpanPolicy, end []byte, _ error) {
	if reserved := firstReservedTable.key(nil); bytes.Compare(start, reserved) < 0 {
		end = reserved
	}
	return pebble.SpanPolicy{}, end, nil
}

// SpillDir returns where sorts put their temporary files: beside the data, which
// is as private as they are, or "" for the system's directory.
func (s *Store) SpillDir() string { return s.spillDir }

// Persistent reports whether the store outlives the process.
func (s *Store) Persistent() bool { return s.journal != nil }

// Sync returns once every committed write is on the disk.
func (s *Store) Sync() error {
	if s.journal != nil {
		s.journal.awaited.Store(true)
		s.journal.sync()
	}
	return s.health.frozen()
}
