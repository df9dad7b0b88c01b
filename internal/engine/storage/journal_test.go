package storage

import (
	"log/slog"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

const logName = "000001.log"

// A journalRig is a journal with one log, on a clock that only Sleep moves.
type journalRig struct {
	*journal
	t     *testing.T
	mem   *vfs.MemFS
	log   vfs.File
	syncs atomic.Int64
	full  atomic.Bool
}

func withJournal(t *testing.T, f func(*testing.T, *journalRig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &journalRig{t: t, mem: vfs.NewCrashableMem()}
		files := errorfs.Wrap(r.mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Path == logName && op.Kind == errorfs.OpFileWrite && r.full.Load() {
				return syscall.ENOSPC
			}
			if op.Path == logName && (op.Kind == errorfs.OpFileSyncData || op.Kind == errorfs.OpFileSync) {
				r.syncs.Add(1)
			}
			return nil
		}))
		syncRecord, err := readSyncRecord(files, "")
		r.check(err)
		health := newHealth(slog.New(slog.DiscardHandler))
		r.journal = newJournal(&disk{FS: files, health: health, syncRecord: syncRecord})
		r.log, err = r.Create(logName, vfs.WriteCategoryUnspecified)
		r.check(err)
		r.check(syncDir(files, ""))
		f(t, r)
		r.check(r.log.Close())
		r.check(r.close())
	})
}

func (r *journalRig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// commit does what Pebble does for a commit of one byte.
func (r *journalRig) commit() {
	_, err := r.log.Write([]byte{1})
	r.check(err)
	r.check(r.log.SyncData())
}

// durable returns how many commits would outlive a power loss.
func (r *journalRig) durable() int {
	synctest.Wait()
	info, err := r.mem.CrashClone(vfs.CrashCloneCfg{}).Stat(logName)
	r.check(err)
	return int(info.Size())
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
		r.full.Store(false)
		r.commit() // It must not land behind the hole.
		time.Sleep(syncDelay)
		if r.durable() != 1 || r.health.frozen() == nil {
			t.Errorf("got %d commits on the disk and failure %v, want only the first and a failure",
				r.durable(), r.health.frozen())
		}
	})
}
