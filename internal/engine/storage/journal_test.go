package storage

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io/fs"
	"log/slog"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// A journalRig is a journal on a clock that only Sleep moves.
type journalRig struct {
	*journal
	t     *testing.T
	mem   *vfs.MemFS
	syncs atomic.Int64
	full  atomic.Bool
}

func withJournal(t *testing.T, f func(*testing.T, *journalRig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &journalRig{t: t, mem: vfs.NewCrashableMem()}
		files := errorfs.Wrap(r.mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Path == logName(1) && op.Kind == errorfs.OpFileWriteAt && r.full.Load() {
				return syscall.ENOSPC
			}
			if op.Path == logName(1) && op.Kind == errorfs.OpFileSyncData {
				r.syncs.Add(1)
			}
			return nil
		}))
		syncRecord, err := readSyncRecord(files, "")
		r.check(err)
		health := newHealth(slog.New(slog.DiscardHandler))
		r.journal = newJournal(&disk{FS: files, health: health, syncRecord: syncRecord}, nil)
		f(t, r)
		r.check(r.close())
		r.check(syncRecord.close())
	})
}

func (r *journalRig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// commit logs a record of one byte. Every other one is left in the buffer.
func (r *journalRig) commit() {
	r.lastRecord++
	r.append([]byte{1}, r.lastRecord%2 == 1)
}

// durable returns how many commits would outlive a power loss.
func (r *journalRig) durable() int {
	synctest.Wait()
	info, err := r.mem.CrashClone(vfs.CrashCloneCfg{}).Stat(logName(1))
	if errors.Is(err, fs.ErrNotExist) {
		return 0
	}
	r.check(err)
	return int(info.Size()) / (recordHeaderSize + 1)
}

// The sync must begin within 50 ms, whether writes come in a stream or after a pause.
func TestJournalSyncsInTime(t *testing.T) {
	for _, every := range []int{1, 7, 49, 50, 51, 130} {
		withJournal(t, func(t *testing.T, r *journalRig) {
			var committed []int // by each millisecond
			for now := range 400 {
				if now%every == 0 {
					r.commit()
				}
				committed = append(committed, now/every+1)
				if now >= 50 && r.durable() < committed[now-50] {
					t.Fatalf("with a commit every %d ms, %d of the first %d are on the disk at %d ms",
						every, r.durable(), committed[now-50], now)
				}
				time.Sleep(time.Millisecond)
			}
			if n := r.syncs.Load(); n > 400/50 {
				t.Errorf("with a commit every %d ms there were %d syncs in 400 ms", every, n)
			}
		})
	}
}

func TestJournalSyncsOnRequestAndOnlyOnce(t *testing.T) {
	withJournal(t, func(t *testing.T, r *journalRig) {
		r.commit()
		r.commit()
		if n := r.durable(); n != 0 {
			t.Fatalf("%d commits were synced before anybody asked", n)
		}
		r.sync()
		r.sync()
		if r.durable() != 2 || r.syncs.Load() != 1 {
			t.Errorf("got %d commits on the disk after %d syncs, want 2 after 1", r.durable(), r.syncs.Load())
		}
	})
}

func TestJournalKeepsItsPromiseOnAFullDisk(t *testing.T) {
	withJournal(t, func(t *testing.T, r *journalRig) {
		r.commit()
		r.full.Store(true)
		r.commit()
		r.write()
		r.full.Store(false)
		r.commit() // It must not land behind the hole.
		time.Sleep(syncDelay)
		if r.durable() != 1 || r.disk.health.frozen() == nil {
			t.Errorf("got %d commits on the disk and failure %v, want only the first and a failure",
				r.durable(), r.disk.health.frozen())
		}
	})
}

func FuzzCutRecord(f *testing.F) {
	crc := crc32.MakeTable(crc32.Castagnoli)
	f.Add(append(appendRecordHeader(nil, []byte("batch"), crc), "batch and more"...))
	f.Add(make([]byte, 20))
	f.Fuzz(func(t *testing.T, log []byte) {
		batch, rest := cutRecord(log, crc)
		again := append(append(appendRecordHeader(nil, batch, crc), batch...), rest...)
		if batch != nil && !bytes.Equal(again, log) {
			t.Errorf("%x was read as %x and %x", log, batch, rest)
		}
	})
}
