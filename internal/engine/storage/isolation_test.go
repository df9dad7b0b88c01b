package storage_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/google/uuid"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/storage"
)

// A client runs the commands of one session.
type client struct {
	*rig
	id        uuid.UUID
	txnNumber int
	starting  bool
}

func (r *rig) newClient() *client { return &client{rig: r, id: uuid.New()} }

func (c *client) begin() {
	c.txnNumber++
	c.starting = true
}

// send runs a command in the session, with more fields.
func (c *client) send(fields, format string, args ...any) (rawbson.Doc, error) {
	text := strings.TrimSuffix(fmt.Sprintf(format, args...), "}")
	return c.try(`%s,"lsid":{"id":{"$uuid":"%s"}}%s}`, text, c.id, fields)
}

// retryable runs a command with the current transaction number, outside a transaction.
func (c *client) retryable(format string, args ...any) (rawbson.Doc, error) {
	return c.send(fmt.Sprintf(`,"txnNumber":{"$numberLong":"%d"}`, c.txnNumber), format, args...)
}

// statement runs a command in the current transaction.
func (c *client) statement(format string, args ...any) (rawbson.Doc, error) {
	fields := fmt.Sprintf(`,"txnNumber":{"$numberLong":"%d"},"autocommit":false`, c.txnNumber)
	if c.starting {
		fields += `,"startTransaction":true`
	}
	c.starting = false
	return c.send(fields, format, args...)
}

func operationTime(reply rawbson.Doc) storage.Timestamp {
	return storage.TimestampOf(reply.Get("operationTime"))
}

const registers = 6

// A state has, for each register, the id of the last write and the number of writes.
type state [registers]struct{ writer, writes int32 }

// An operation writes a register, or reads them all.
type operation struct {
	register int
	read     *state
}

// A record is a transaction that has committed, or a single write.
type record struct {
	id         int32
	single     bool
	after      storage.Timestamp // a commit that was acknowledged before it began
	commit     storage.Timestamp // zero if it wrote nothing
	operations []operation
}

// apply returns s after the record's writes, and whether its reads agree with s and its own writes.
func (r record) apply(s state) (_ state, agrees bool) {
	agrees = true
	for _, op := range r.operations {
		if op.read != nil {
			agrees = agrees && *op.read == s
			continue
		}
		s[op.register].writer = r.id
		s[op.register].writes++
	}
	return s, agrees
}

// checkSnapshotIsolation checks the definition. Each transaction must have read one state of the order of commits,
// no older than its start, and nobody else may have written its registers between that state and its commit.
// That rules out dirty, fractured and non-repeatable reads, phantoms, lost updates and long forks.
func checkSnapshotIsolation(history []record, final state) error {
	commits := slices.DeleteFunc(slices.Clone(history), func(r record) bool { return r.commit == 0 })
	slices.SortFunc(commits, func(a, b record) int { return cmp.Compare(a.commit, b.commit) })
	states := []state{{}}
	for _, r := range commits {
		next, _ := r.apply(states[len(states)-1])
		states = append(states, next)
	}
	if last := states[len(commits)]; last != final {
		return fmt.Errorf("the commits in order give %v, but the store has %v", last, final)
	}
	before := func(t storage.Timestamp) int {
		n, _ := slices.BinarySearchFunc(commits, t, func(r record, t storage.Timestamp) int {
			return cmp.Compare(r.commit, t)
		})
		return n
	}
	for _, r := range history {
		last := len(commits)
		if r.commit != 0 {
			last = before(r.commit)
		}
		fits := func(snapshot state) bool {
			_, agrees := r.apply(snapshot)
			return agrees && !slices.ContainsFunc(r.operations, func(op operation) bool {
				return op.read == nil && snapshot[op.register] != states[last][op.register]
			})
		}
		if !r.single && !slices.ContainsFunc(states[min(before(r.after+1), last+1):last+1], fits) {
			return fmt.Errorf("no snapshot explains transaction %d", r.id)
		}
	}
	return nil
}

// Even registers are in collection c0 and odd ones in c1. A register has no document until it is written.
func writeRegister(rng *rand.Rand, register int, writer int32) string {
	return fmt.Sprintf(`{"update":"c%d","updates":[{"q":{"k":%d},"upsert":true,
		"u":{"$set":{"writer":%d},"$inc":{"writes":1},"$setOnInsert":{%q:%[2]d}}}]}`,
		register%2, register, writer, []string{"_id", "other"}[rng.IntN(2)])
}

func readRegisters(rng *rand.Rand) string {
	first := []string{`{"$match":{}}`, `{"$match":{"k":{"$gte":0}}}`, `{"$sort":{"writer":-1}}`}[rng.IntN(3)]
	return fmt.Sprintf(`{"aggregate":"one","cursor":{},"pipeline":[
		{"$lookup":{"from":"c0","pipeline":[%s],"as":"even"}},{"$lookup":{"from":"c1","pipeline":[%[1]s],"as":"odd"}},
		{"$project":{"all":{"$concatArrays":["$even","$odd"]}}},{"$unwind":"$all"},{"$replaceWith":"$all"}]}`, first)
}

func parseState(reply rawbson.Doc) *state {
	var s state
	for _, v := range firstBatch(reply).All() {
		register := &s[v.Doc().Get("k").Int32()]
		register.writer = v.Doc().Get("writer").Int32()
		register.writes += v.Doc().Get("writes").Int32()
	}
	return &s
}

var errAborted = errors.New("aborted on purpose")

func (c *client) randomTransaction(rng *rand.Rand, r *record) error {
	if rng.IntN(4) == 0 {
		r.single, r.operations = true, []operation{{register: rng.IntN(registers)}}
		reply, err := c.send("", "%s", writeRegister(rng, r.operations[0].register, r.id))
		if err == nil {
			r.commit = operationTime(reply)
		}
		return err
	}
	c.begin()
	wrote := false
	for range 1 + rng.IntN(5) {
		op, reads := operation{register: rng.IntN(registers)}, rng.IntN(3) > 0
		text := writeRegister(rng, op.register, r.id)
		if reads {
			text = readRegisters(rng)
		}
		reply, err := c.statement("%s", text)
		if err != nil {
			return err
		}
		if reads {
			op.read = parseState(reply)
		}
		wrote = wrote || !reads
		r.operations = append(r.operations, op)
	}
	if rng.IntN(8) == 0 {
		_, err := c.statement(`{"abortTransaction":1}`)
		return cmp.Or(err, errAborted)
	}
	reply, err := c.statement(`{"commitTransaction":1}`)
	if err == nil && wrote {
		r.commit = operationTime(reply)
	}
	return err
}

func randomHistory(t *testing.T, seed uint64) (history []record, final state) {
	const clients, each = 6, 60
	r := newRig(t, vfs.NewMem())
	r.insert(t, "one", 0, 1, 0)
	for _, name := range []string{"c0", "c1"} {
		r.do(t, `{"createIndexes":%q,"indexes":[
			{"key":{"k":1},"name":"k","unique":true},{"key":{"writer":1},"name":"writer"}]}`, name)
	}
	var mu sync.Mutex
	var acknowledged atomic.Uint64
	var wg sync.WaitGroup
	for n := range clients {
		wg.Go(func() {
			c, rng := r.newClient(), rand.New(rand.NewPCG(seed, uint64(n)))
			for i := range each {
				rec := record{id: int32(1 + n*each + i), after: storage.Timestamp(acknowledged.Load())}
				switch err := c.randomTransaction(rng, &rec); {
				case err == nil:
					mu.Lock()
					history = append(history, rec)
					acknowledged.Store(max(acknowledged.Load(), uint64(rec.commit)))
					mu.Unlock()
				case !errors.Is(err, errAborted) && (rec.single || !mongoerr.Is(err, mongoerr.WriteConflict)):
					t.Errorf("seed %d: %v", seed, err)
				}
			}
		})
	}
	wg.Wait()
	check(t, faults(r.store))
	final = *parseState(r.do(t, "%s", readRegisters(rand.New(rand.NewPCG(seed, 0)))))
	check(t, r.close())
	return history, final
}

func TestHistoriesHaveSnapshotIsolation(t *testing.T) {
	for seed := range uint64(byMode(4, 8, 300)) {
		if err := checkSnapshotIsolation(randomHistory(t, seed)); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func TestCheckerNoticesAnomalies(t *testing.T) {
	write, other := operation{register: 0}, operation{register: 1}
	first := record{id: 1, commit: 1, operations: []operation{write, other}}
	for name, second := range map[string]record{
		"lost update":    {id: 2, commit: 2, operations: []operation{{read: &state{}}, write}},
		"fractured read": {id: 2, operations: []operation{{read: &state{{1, 1}}}}},
		"stale read":     {id: 2, after: 1, operations: []operation{{read: &state{}}}},
		"dirty read":     {id: 2, operations: []operation{{read: &state{{9, 1}}}}},
	} {
		final, _ := first.apply(state{})
		final, _ = second.apply(final)
		if checkSnapshotIsolation([]record{first, second}, final) == nil {
			t.Errorf("a %s went unnoticed", name)
		}
	}
}

// Writers move unique keys, add arrays and change many documents at once, while indexes come and go.
func TestIndexesAreBuiltBesideWriters(t *testing.T) {
	const documents, writers = 1000, 3
	r := newRig(t, vfs.NewMem())
	r.insert(t, "a", 0, documents, 10)
	var done atomic.Bool
	var increments atomic.Int64
	var wg sync.WaitGroup
	for n := range writers {
		wg.Go(func() {
			rng := rand.New(rand.NewPCG(1, uint64(n)))
			for i := 0; !done.Load(); i++ {
				id, own := rng.IntN(documents), documents+n
				reply, err := r.try("%s", []string{
					fmt.Sprintf(`{"update":"a","updates":[{"q":{"_id":%d},
						"u":{"$inc":{"n":1},"$set":{"u":"%d-%d","tags":[%[3]d,1]}}}]}`, id, n, i),
					fmt.Sprintf(`{"update":"a","updates":[{"q":{"_id":{"$lt":%d},"tags":{"$gte":0}},
						"u":{"$inc":{"n":1}},"multi":true}]}`, id/20),
					fmt.Sprintf(`{"insert":"a","documents":[{"_id":%d,"u":"own%[1]d","pad":[1,2]}]}`, own),
					fmt.Sprintf(`{"delete":"a","deletes":[{"q":{"_id":%d},"limit":1}]}`, own),
				}[i%4])
				if err != nil {
					t.Error(err)
					return
				}
				modified, _ := reply.Get("nModified").AsInt64()
				increments.Add(modified)
			}
		})
	}
	for range 3 {
		_, dropErr := r.try(`{"dropIndexes":"a","index":"*"}`)
		_, err := r.try(`{"createIndexes":"a","indexes":[{"key":{"u":1},"name":"u","unique":true},
			{"key":{"tags":1,"n":1},"name":"tags"},{"key":{"pad":1},"name":"pad"}]}`)
		if err := errors.Join(dropErr, err, faults(r.store)); err != nil {
			t.Error(err)
		}
	}
	done.Store(true)
	wg.Wait()
	sum := r.do(t, `{"aggregate":"a","cursor":{},"pipeline":[{"$group":{"_id":0,"n":{"$sum":"$n"}}}]}`)
	if got, _ := firstBatch(sum).First().Doc().Get("n").AsInt64(); got != increments.Load() {
		t.Errorf("the documents hold %d increments, want %d", got, increments.Load())
	}
	check(t, r.close())
	_, err := recovered(r.files)
	check(t, err)
}

// The store remembers only so many writes, and must find an old transaction's conflicts without them.
func TestOldTransactionAfterManyWrites(t *testing.T) {
	r := newRig(t, vfs.NewMem())
	r.insert(t, "a", 0, 2, 0)
	loser, winner := r.newClient(), r.newClient()
	for _, c := range []*client{loser, winner} {
		c.begin()
		_, err := c.statement(`{"find":"a"}`)
		check(t, err)
	}
	const increment = `{"update":"a","updates":[{"q":{"_id":%d},"u":{"$inc":{"n":1}}}]}`
	r.do(t, increment, 0)
	r.do(t, `{"aggregate":1,"cursor":{},"pipeline":[{"$documents":[{}]},{"$set":{"k":{"$range":[0,300]}}},
		{"$set":{"i":{"$range":[0,1000]}}},{"$unwind":"$i"},
		{"$project":{"k":{"$map":{"input":"$k","in":{"$add":["$$this",{"$multiply":["$i",300]}]}}}}},{"$out":"b"}]}`)
	r.do(t, `{"createIndexes":"c","indexes":[{"key":{"k":1},"name":"k","unique":true}]}`)
	r.do(t, `{"aggregate":"b","cursor":{},"pipeline":[{"$merge":"c"}]}`)
	_, err := loser.statement(increment, 0)
	wantCode(t, err, mongoerr.WriteConflict)
	for _, text := range []string{fmt.Sprintf(increment, 1), fmt.Sprintf(increment, 1), `{"commitTransaction":1}`} {
		_, err := winner.statement("%s", text)
		check(t, err)
	}
}
