package shell

import (
	"net"
	"testing"

	"github.com/dozen/dozen"
)

// servedReplicaSet returns the URI of a store, which the shell treats as it does any replica set.
func servedReplicaSet(t *testing.T) string {
	db, err := dozen.OpenMemory(dozen.WithReplicaSet("rs0", ""))
	if err != nil {
		t.Fatal(err)
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = db.Serve(l) }() // A failure shows in the test's commands.
	t.Cleanup(func() {
		if err := db.Close(); err != nil {
			t.Error(err)
		}
	})
	return "mongodb://" + l.Addr().String() + "/?replicaSet=rs0&w=majority&readConcernLevel=local"
}

func onBothStores(t *testing.T, test func(*session)) {
	t.Run("embedded", func(t *testing.T) { test(newSession(t, ":memory:")) })
	t.Run("replica set", func(t *testing.T) { test(newSession(t, servedReplicaSet(t))) })
}

func TestSessions(t *testing.T) { onBothStores(t, checkSessions) }

// The values and messages are those that mongosh printed on a replica set.
func checkSessions(s *session) {
	s.expect("void db.c.insertOne({_id: 1, n: 1})", "")
	s.expect("s = db.getMongo().startSession(); c = s.getDatabase('test').c; Object.keys(s.id)", "[ 'id' ]")
	s.expect("s.commitTransaction()", "MongoTransactionError: No transaction started")
	s.expect("s.startTransaction()\ns.startTransaction()", "MongoTransactionError: Transaction already in progress")
	s.expect("c.updateOne({}, {$inc: {n: 1}}); [c.findOne().n, db.c.findOne().n]", "[ 2, 1 ]")
	s.expect("s.commitTransaction(); db.c.findOne()", "{ _id: 1, n: 2 }")
	s.expect("s.startTransaction({readConcern: {level: 'snapshot'}, writeConcern: {w: 'majority'}})", "")
	s.expect("c.deleteMany({}); s.abortTransaction(); db.c.countDocuments()", "1")

	s.expect("s.withTransaction(() => { c.insertOne({_id: 2}); return c.countDocuments() })", "2")
	s.expect("s.withTransaction(() => { c.insertOne({_id: 3}); throw new Error('no') })", "Error: no")
	s.expect("s.withTransaction(async () => { c.insertOne({_id: 4}); return 7 })", "7")
	s.expect("s.withTransaction(async () => { c.insertOne({_id: 5}); throw new Error('no') })", "Error: no")
	s.expect("db.c.distinct('_id')", "[ 1, 2, 4 ]")
	s.expect("s.getOperationTime() instanceof Timestamp", "true")
	s.expect("s.endSession(); c.findOne()", "MongoExpiredSessionError: Use of expired sessions is not permitted")
}

func TestWithTransactionRunsAgainAfterAConflict(t *testing.T) {
	s := newSession(t, ":memory:")
	s.expect(`db.c.insertOne({_id: 1, n: 0}); s = db.getMongo().startSession(); c = s.getDatabase('test').c; runs = 0
		s.withTransaction(() => {
			const {n} = c.findOne()
			if (++runs == 1) db.c.updateOne({}, {$set: {n: 10}})
			c.updateOne({}, {$set: {n: n + 1}})
		}); [runs, db.c.findOne().n]`, "0\n[ 2, 11 ]")
}

func TestAwaitInATransactionWritesNothing(t *testing.T) {
	s := newSession(t, ":memory:")
	s.expect("s = db.getMongo().startSession(); c = s.getDatabase('test').c; c.countDocuments()", "0")
	s.expect("try { s.withTransaction(async () => { await c.insertOne({}); c.insertOne({}) }) } catch (e) { e.name }",
		"MongoshUnimplementedError")
	s.expect("db.c.countDocuments()", "0")
}

func TestWatch(t *testing.T) { onBothStores(t, checkWatch) }

func checkWatch(s *session) {
	s.expect("w = db.c.watch([{$unset: 'ns'}], {fullDocument: 'updateLookup', maxAwaitTimeMS: 1})",
		"ChangeStreamCursor on c")
	s.expect("w.tryNext()", "null")
	s.expect("db.c.insertOne({_id: 5}); w.next().fullDocument", "{ _id: 5 }")
	s.expect("t = w.getResumeToken(); Object.keys(t)", "[ '_data' ]")
	s.expect("db.c.updateOne({}, {$set: {a: 1}}); [w.hasNext(), w.next().fullDocument]", "[ true, { _id: 5, a: 1 } ]")
	s.expect("db.c.watch({resumeAfter: t}).next().operationType", "update")
	s.expect("db.watch([], {startAfter: t}).next().ns", "{ db: 'test', coll: 'c' }")
	s.expect("db.getMongo().watch([], {startAfter: t}).next().ns", "{ db: 'test', coll: 'c' }")
	s.expect("d = db.d.watch(); db.d.insertOne({}); d.tryNext().operationType", "insert")
	s.expect("db.c.drop(); [w.next().operationType, w.next().operationType]", "[ 'drop', 'invalidate' ]")
	s.expect("w.isClosed()", "true")
	s.expect("w.next()", "MongoAPIError: ChangeStream is closed")
	s.expect("try { db.c.watch([], {fulDocument: 1}) } catch (e) { e.code }", "40415")
}
