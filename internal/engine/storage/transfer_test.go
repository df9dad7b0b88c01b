package storage_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

const (
	accounts, openingBalance = 10, 100
	tellers                  = 3
)

// A teller moves money between accounts, and counts each transfer in a document of its own in the same transaction.
type teller struct {
	*client
	number    int
	committed int // how many transfers it knows of
	durable   int // how many of them were promised to be on the disk
	inDoubt   bool
}

// A bank is what the clients know. They stop learning at the moment of a crash.
type bank struct {
	mu      sync.Mutex
	crashed bool
	tellers [tellers]teller
	token   string       // where the consumer resumes
	seen    [tellers]int // the last count that it has seen of each teller
}

// learn runs f unless the crash has come, and reports whether it did.
func (b *bank) learn(f func()) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.crashed {
		f()
	}
	return !b.crashed
}

// transfer makes one attempt, and reports whether to go on.
func (b *bank) transfer(t *testing.T, tl *teller, rng *rand.Rand) bool {
	if !b.learn(tl.begin) {
		return false
	}
	const move = `{"update":"accounts","updates":[{"q":{"_id":%d},"u":{"$inc":{"balance":%d}}}]}`
	amount, durable := 1+rng.IntN(50), rng.IntN(4) == 0
	for _, text := range []string{
		fmt.Sprintf(move, rng.IntN(accounts), -amount),
		fmt.Sprintf(`{"update":"counts","updates":[{"q":{"_id":%d},"u":{"$inc":{"n":1}}}]}`, tl.number),
		fmt.Sprintf(move, rng.IntN(accounts), amount),
	} {
		if _, err := tl.statement("%s", text); err != nil {
			if !mongoerr.Is(err, mongoerr.WriteConflict) {
				t.Error(err)
			}
			return !t.Failed()
		}
	}
	b.learn(func() { tl.inDoubt = true })
	if _, err := tl.statement(`{"commitTransaction":1,"writeConcern":{"j":%t}}`, durable); err != nil {
		t.Error(err)
		return false
	}
	return b.learn(func() {
		tl.committed++
		tl.inDoubt = false
		if durable {
			tl.durable = tl.committed
		}
	})
}

// consume reads the changes of the counts until done, given whether the last batch was empty, says to stop.
func (b *bank) consume(t *testing.T, r *rig, done func(idle bool) bool) {
	reply, err := r.try(`{"aggregate":"counts","cursor":{},"pipeline":[{"$changeStream":{%s}}]}`, b.token)
	for field := "firstBatch"; err == nil; field = "nextBatch" {
		cursor := reply.Get("cursor").Doc()
		events := cursor.Get(field).Doc()
		if !b.learn(func() { b.see(t, events, cursor.Get("postBatchResumeToken").Doc()) }) || done(events.IsEmpty()) {
			return
		}
		reply, err = r.try(`{"getMore":{"$numberLong":"%d"},"collection":"counts","maxTimeMS":1}`,
			cursor.Get("id").Int64())
	}
	t.Error(err)
}

func (b *bank) see(t *testing.T, events, token rawbson.Doc) {
	for _, event := range events.All() {
		number := event.Doc().Get("documentKey").Doc().Get("_id").Int32()
		n := int(event.Doc().Get("updateDescription").Doc().Get("updatedFields").Doc().Get("n").Int32())
		if n != b.seen[number]+1 {
			t.Errorf("the consumer saw transfer %d of teller %d after %d", n, number, b.seen[number])
		}
		b.seen[number] = n
	}
	b.token = fmt.Sprintf(`"resumeAfter":{"_data":%q}`, token.Get("_data").Text())
}

// runUntilCrash lets the clients work until the disk's nth operation, and returns what is left of the disk.
func (b *bank) runUntilCrash(t *testing.T, r *rig, site *crashSite, n, percent int, seed uint64) (left *vfs.MemFS) {
	var operations atomic.Int64
	site.watch(func() {
		if operations.Add(1) == int64(n) {
			b.learn(func() { b.crashed = true })
			left = site.crash(percent)
		}
	}, func() {
		var wg sync.WaitGroup
		for i := range b.tellers {
			rng := rand.New(rand.NewPCG(seed, uint64(i)))
			wg.Go(func() {
				for more := true; more; {
					more = b.transfer(t, &b.tellers[i], rng)
				}
			})
		}
		wg.Go(func() { b.consume(t, r, func(bool) bool { return t.Failed() }) })
		wg.Wait()
	})
	b.crashed = false
	return left
}

// audit compares the recovered store with what the clients know, and tells them the rest.
func (b *bank) audit(t *testing.T, r *rig, killedOnly bool) {
	check(t, faults(r.store))
	sum := 0
	for _, account := range firstBatch(r.do(t, `{"find":"accounts","hint":"balance"}`)).All() {
		sum += int(account.Doc().Get("balance").Int32())
	}
	if sum != accounts*openingBalance {
		t.Errorf("the accounts hold %d, want %d", sum, accounts*openingBalance)
	}
	for i, count := range firstBatch(r.do(t, `{"find":"counts"}`)).Values() {
		tl, stored := &b.tellers[i], int(count.Doc().Get("n").Int32())
		tl.rig = r
		least, most := max(tl.durable, b.seen[i]), tl.committed
		if killedOnly {
			least = max(least, tl.committed)
		}
		if tl.inDoubt {
			most++
			if _, err := tl.statement(`{"commitTransaction":1}`); (err == nil) != (stored == most) {
				t.Errorf("teller %d has %d of %d transfers, and its retried commit got %v", i, stored, most, err)
			}
		}
		if stored < least || stored > most {
			t.Errorf("teller %d has %d transfers, want %d to %d", i, stored, least, most)
		}
		tl.committed, tl.inDoubt = stored, false
	}
}

func TestTransfersSurviveCrashes(t *testing.T) {
	t.Parallel()
	crashes := byMode(9, 24, 1000)
	site := newCrashSite(vfs.NewCrashableMem())
	r := newRig(t, site)
	r.do(t, `{"createIndexes":"accounts","indexes":[{"key":{"balance":1},"name":"balance"}]}`)
	for i := range accounts {
		r.do(t, `{"insert":"accounts","documents":[{"_id":%d,"balance":%d}]}`, i, openingBalance)
	}
	var b bank
	for i := range b.tellers {
		b.tellers[i] = teller{client: r.newClient(), number: i}
		r.do(t, `{"insert":"counts","documents":[{"_id":%d,"n":0}]}`, i)
	}
	b.consume(t, r, func(bool) bool { return true })
	r.do(t, `{"fsync":1}`)
	rng := rand.New(rand.NewPCG(16, 0))
	for n := 0; n < crashes && !t.Failed(); n++ {
		percent := []int{100, 0, 50}[n%3]
		left := b.runUntilCrash(t, r, site, 1+rng.IntN(100), percent, uint64(n))
		check(t, r.close())
		if left == nil {
			t.FailNow() // A client has said why.
		}
		site = newCrashSite(left)
		r = &rig{files: site}
		check(t, r.open())
		b.audit(t, r, percent == 100)
	}
	batches := 0
	b.consume(t, r, func(idle bool) bool {
		batches++
		return idle && batches > 1
	})
	for i, tl := range b.tellers {
		if b.seen[i] != tl.committed {
			t.Errorf("the consumer saw %d of the %d transfers of teller %d", b.seen[i], tl.committed, i)
		}
	}
	t.Logf("%d crashes, after which the tellers have %v transfers", crashes, b.seen)
	check(t, r.close())
}

func TestRetryAfterAKillIsAnsweredFromItsReceipt(t *testing.T) {
	t.Parallel()
	mem := vfs.NewCrashableMem()
	c := newRig(t, mem).newClient()
	for _, text := range []string{
		`{"insert":"a","documents":[{"_id":1},{"_id":2},{"_id":1},{"_id":3}],"ordered":false}`,
		`{"update":"a","updates":[{"q":{"_id":1},"u":{"$inc":{"n":1}}},{"q":{"k":1},"u":{"a":1},"upsert":true}]}`,
		`{"findAndModify":"a","query":{"_id":2},"update":{"$inc":{"n":1}}}`,
		`{"delete":"a","deletes":[{"q":{},"limit":1}]}`,
	} {
		c.txnNumber++
		first, firstErr := c.retryable("%s", text)
		restarted := *c
		restarted.rig = &rig{files: killed(t, mem).restore(t)}
		check(t, restarted.open())
		second, secondErr := restarted.retryable("%s", text)
		for _, name := range []string{"n", "nModified", "upserted", "value"} {
			if !first.Get(name).Identical(second.Get(name)) || fmt.Sprint(firstErr) != fmt.Sprint(secondErr) {
				t.Errorf("%s: got %s, %v, and then %s, %v", text, first, firstErr, second, secondErr)
			}
		}
		if got, want := restarted.mustState(t), c.mustState(t); got != want {
			t.Errorf("%s: the retry left %s, want %s", text, got, want)
		}
		check(t, restarted.close())
	}
}

func TestIDsInReceiptsReachNoBackupAndCompactErasesThem(t *testing.T) {
	t.Parallel()
	c := newRig(t, vfs.NewMem()).newClient()
	const id, remove = "name@example.com-0123456789", `{"findAndModify":"a","remove":true}`
	c.do(t, `{"insert":"a","documents":[{"_id":%q}]}`, id)
	_, err := c.retryable(remove)
	check(t, err)
	backup := vfs.NewMem()
	check(t, c.store.BackupTo(backup, "/"))
	if names := takeSnapshot(t, backup).holders([]string{id}); len(names) > 0 {
		t.Errorf("the id is in %v of the backup", names)
	}
	c.do(t, `{"compact":"a"}`)
	_, err = c.retryable(remove)
	wantCode(t, err, mongoerr.IncompleteTransactionHistory)
	check(t, c.close())
	if names := takeSnapshot(t, c.files).holders([]string{id}); len(names) > 0 {
		t.Errorf("the id is still in %v", names)
	}
}
