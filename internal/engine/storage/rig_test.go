package storage_test

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/command"
	"github.com/dozen/dozen/internal/engine/storage"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

const dataDir = "data"

const createTwoIndexes = `{"createIndexes":"a","indexes":[
	{"key":{"u":1},"name":"u","unique":true},{"key":{"tags":1},"name":"tags"}]}`

// long makes the tests try every case where they would take a sample.
var long = os.Getenv("DOZEN_LONG") != ""

// byMode returns the size of a sweep: with -short, as under the race detector; by default; or in the long mode.
func byMode(inShort, byDefault, inLong int) int {
	switch {
	case long:
		return inLong
	case testing.Short():
		return inShort
	}
	return byDefault
}

var quiet = slog.New(slog.DiscardHandler)

// A rig runs MongoDB's commands on a store, without the wire protocol between.
type rig struct {
	files    vfs.FS
	store    *storage.Store // nil while it is closed
	executor *command.Executor
	log      logBuffer
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newRig makes a store, which is closed at the end of the test.
func newRig(t testing.TB, files vfs.FS) *rig {
	t.Helper()
	r := &rig{files: files}
	check(t, r.start(true))
	t.Cleanup(func() { _ = r.close() }) // A test that cares has closed it.
	return r
}

func (r *rig) open() error { return r.start(false) }

func (r *rig) start(create bool) error {
	log := slog.New(slog.NewTextHandler(&r.log, nil))
	store, err := storage.Open(storage.Options{Dir: dataDir, Create: create, FS: r.files, Logger: log})
	if err == nil {
		r.store, r.executor = store, command.New(store, nil, log)
	}
	return err
}

func (r *rig) close() error {
	store := r.store
	r.store = nil
	if store == nil {
		return nil
	}
	return errors.Join(r.executor.Close(), store.Close())
}

func (r *rig) reopen() error {
	if err := r.close(); err != nil {
		return err
	}
	return r.open()
}

func (r *rig) flush() error { return r.store.Pebble().Flush() }

// run runs a command on the database "db", or on "admin" if it belongs there.
func (r *rig) run(body rawbson.Doc) (rawbson.Doc, error) {
	conn := r.executor.Connect(context.Background(), command.Client{InProcess: true, Local: true})
	defer conn.Close()
	db := "db"
	if name := string(body.First().Name); name == "renameCollection" || name == "fsync" ||
		strings.HasSuffix(name, "Transaction") {
		db = "admin"
	}
	reply := rawbson.Doc(conn.Run(command.Request{DB: db, Body: body}, nil))
	failure := reply
	if failures := reply.Get("writeErrors"); !failures.Missing() {
		failure = failures.Doc().First().Doc()
	}
	if code := failure.Get("code"); !code.Missing() {
		return nil, mongoerr.New(mongoerr.Code(code.Int32()), "%s", failure.Get("errmsg").Text())
	}
	return reply, nil
}

func (r *rig) try(format string, args ...any) (rawbson.Doc, error) {
	return r.run(awkward.Doc(fmt.Sprintf(format, args...)))
}

func (r *rig) do(t testing.TB, format string, args ...any) rawbson.Doc {
	t.Helper()
	reply, err := r.try(format, args...)
	check(t, err)
	return reply
}

// insertion returns the command that inserts documents with the ids from first up to but not including end.
func insertion(collection string, first, end, padding int) rawbson.Doc {
	var b rawbson.Builder
	b.String("insert", collection)
	b.StartArray("documents")
	for i := first; i < end; i++ {
		b.StartDoc("")
		b.Int("_id", int64(i))
		b.String("u", fmt.Sprint("user", i))
		b.Value("tags", rawbson.ArrayOf(rawbson.Int(int64(i%3)), rawbson.Int(int64(i%5))))
		b.String("pad", strings.Repeat("x", padding))
		b.End()
	}
	b.End()
	return b.Doc()
}

func (r *rig) insert(t testing.TB, collection string, first, end, padding int) {
	t.Helper()
	_, err := r.run(insertion(collection, first, end, padding))
	check(t, err)
}

func firstBatch(reply rawbson.Doc) rawbson.Doc {
	return reply.Get("cursor").Doc().Get("firstBatch").Doc()
}

// state describes all that a client can see: the collections, their indexes and their documents.
func (r *rig) state() (string, error) {
	list, err := r.try(`{"listCollections":1}`)
	if err != nil {
		return "", err
	}
	var lines []string
	for _, entry := range firstBatch(list).All() {
		name := entry.Doc().Get("name").Text()
		indexes, err := r.try(`{"listIndexes":%q}`, name)
		if err != nil {
			return "", err
		}
		docs, err := r.try(`{"find":%q,"batchSize":1000000}`, name)
		if err != nil {
			return "", err
		}
		indexes, docs = firstBatch(indexes), firstBatch(docs)
		lines = append(lines, fmt.Sprintf("%s: %d indexes %08x, %d documents %08x",
			name, indexes.Len(), crc32.ChecksumIEEE(indexes), docs.Len(), crc32.ChecksumIEEE(docs)))
	}
	slices.Sort(lines)
	return strings.Join(lines, "; "), nil
}

func (r *rig) mustState(t testing.TB) string {
	t.Helper()
	state, err := r.state()
	check(t, err)
	return state
}

// faults returns what dozen check would find.
func faults(s *storage.Store) error {
	_, found, err := s.VerifyFiles(nil)
	if err != nil {
		return err
	}
	tx, err := s.Read(nil)
	if err != nil {
		return err
	}
	for _, c := range s.Collections() {
		verdict, err := tx.Verify(c)
		found = append(found, err)
		for _, fault := range verdict.Faults {
			found = append(found, errors.New(fault))
		}
	}
	return errors.Join(append(found, tx.Close())...)
}

// recovered opens the store in files, checks that it is sound and holds nothing half built, and returns its state.
func recovered(files vfs.FS) (_ string, err error) {
	r := &rig{files: files}
	if err := r.open(); err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, r.close()) }()
	if n, err := r.store.Leftovers(); n > 0 || err != nil {
		return "", errors.Join(fmt.Errorf("%d keys belong to nothing", n), err)
	}
	if err := faults(r.store); err != nil {
		return "", err
	}
	return r.state()
}

// killed returns the files of an open store as the death of the process would leave them.
func killed(t testing.TB, mem *vfs.MemFS) snapshot {
	list := func() []string {
		names, err := mem.List(dataDir)
		check(t, err)
		return slices.Sorted(slices.Values(names))
	}
	for {
		names := list()
		keepAll := vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: rand.New(rand.NewPCG(0, 0))}
		files := takeSnapshot(t, mem.CrashClone(keepAll))
		if slices.Equal(names, list()) {
			// CrashClone undoes removals.
			maps.DeleteFunc(files, func(name string, _ []byte) bool { return !slices.Contains(names, name) })
			return files
		}
	}
}

// A snapshot has the contents of the files in a store's data directory.
type snapshot map[string][]byte

func takeSnapshot(t testing.TB, files vfs.FS) snapshot {
	t.Helper()
	names, err := files.List(dataDir)
	check(t, err)
	s := snapshot{}
	for _, name := range names {
		s[name] = readFile(t, files, files.PathJoin(dataDir, name))
	}
	return s
}

func readFile(t testing.TB, files vfs.FS, path string) []byte {
	t.Helper()
	f, err := files.Open(path)
	check(t, err)
	content, err := io.ReadAll(f)
	check(t, errors.Join(err, f.Close()))
	return content
}

func (s snapshot) restore(t testing.TB) *vfs.MemFS {
	t.Helper()
	files := vfs.NewMem()
	check(t, files.MkdirAll(dataDir, 0o700))
	for name, content := range s {
		f, err := files.Create(files.PathJoin(dataDir, name), vfs.WriteCategoryUnspecified)
		check(t, err)
		_, err = f.Write(slices.Clone(content))
		check(t, errors.Join(err, f.Close()))
	}
	return files
}
