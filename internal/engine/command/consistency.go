package command

import (
	"cmp"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/storage"
)

// A readConcern is what a request asks of its reads. With one node, every read sees
// every acknowledged write, so afterClusterTime and most levels ask for nothing more.
type readConcern struct {
	hasReadConcern bool
	readLevel      string
	readAt         storage.Timestamp // the time of a snapshot read; zero until it is known
	usesTimes      bool              // the client has sent a cluster time
}

func (c *call) parseReadConcern() {
	a := c.nested("readConcern", c.doc("readConcern"), "level", "afterClusterTime", "atClusterTime", "provenance")
	a.oneOf("level", "local", "available", "majority", "snapshot", "linearizable")
	c.hasReadConcern, c.readLevel = !a.fields.IsEmpty(), a.text("level")
	after, at := a.typed("afterClusterTime", rawbson.TypeTimestamp), a.typed("atClusterTime", rawbson.TypeTimestamp)
	if !at.Missing() {
		c.readAt = storage.TimestampOf(at)
	}
	c.usesTimes = c.usesTimes || !after.Missing() || c.readLevel == "snapshot"
	switch {
	case !after.Missing() && !at.Missing():
		a.fail(mongoerr.InvalidOptions, "Can not specify both afterClusterTime and atClusterTime")
	case !after.Missing() && (c.readLevel == "available" || c.readLevel == "linearizable"):
		a.fail(mongoerr.InvalidOptions, "afterClusterTime can be set only if level is majority, local, or snapshot")
	case !at.Missing() && c.readLevel != "snapshot":
		a.fail(mongoerr.InvalidOptions, "atClusterTime can be set only if level is snapshot")
	case !at.Missing() && c.readAt == 0, !after.Missing() && storage.TimestampOf(after) == 0:
		a.fail(mongoerr.InvalidOptions, "a read concern cannot have a null timestamp")
	}
}

// checkReadConcern refuses a read concern that the command, or its place in a transaction, does not allow.
func (c *call) checkReadConcern(cmd *command) error {
	switch {
	case c.inTransaction && !c.starting && c.hasReadConcern:
		return mongoerr.New(mongoerr.InvalidOptions,
			"Only the first command in a transaction may specify a readConcern")
	case c.inTransaction && (c.readLevel == "available" || c.readLevel == "linearizable"):
		return mongoerr.New(mongoerr.InvalidOptions, "The readConcern level must be either 'local' (default), "+
			"'majority' or 'snapshot' in order to run in a transaction")
	case !c.inTransaction && c.readLevel == "snapshot" && cmd.sessions&snapshotRead == 0:
		return mongoerr.New(mongoerr.InvalidOptions, "Command %s does not support readConcern level snapshot", c.name)
	}
	return nil
}

// read starts the command's reading: in its transaction, at the time that it asks for, or now.
func (c *call) read() (tx *storage.Tx, err error) {
	switch {
	case c.txn != nil:
		tx = c.txn.tx.Statement(&c.check)
		return tx, tx.Resume()
	case c.readLevel == "snapshot":
		tx, c.readAt, err = c.store.ReadAt(&c.check, c.readAt)
		return tx, err
	}
	return c.store.Read(&c.check)
}

// addReadTime tells the client of a snapshot read which time to ask for in its next.
func (c *call) addReadTime() {
	if c.readAt != 0 && c.txn == nil {
		c.reply.Value("atClusterTime", c.readAt.Value())
	}
}

// addTimes adds the times that causal consistency rests on. A replica set sends both in every reply.
// Otherwise they are kept to the commands on data and to pings, and $clusterTime, which drivers then send
// back with every command, to the clients that show a use for it.
func (c *call) addTimes(b *rawbson.Builder) {
	always := c.isReplicaSet()
	asksTime := c.name == "ping" || c.name == "hello" || c.name == "isMaster" // as clients do before they watch
	if !always && (c.lsid == storage.SessionID{} || !c.onData && !asksTime) {
		return
	}
	now := c.store.Now()
	if always || c.usesTimes || c.numbered {
		var unsigned [20]byte
		b.StartDoc("$clusterTime")
		b.Value("clusterTime", now.Value())
		b.StartDoc("signature")
		b.Value("hash", rawbson.Binary(bson.TypeBinaryGeneric, unsigned[:]))
		b.Int64("keyId", 0)
		b.End()
		b.End()
	}
	b.Value("operationTime", cmp.Or(c.operationTime, now).Value())
}

// labelled returns err with the times, and with the label that tells a driver what it may try again.
func (c *call) labelled(err error) error {
	e := *mongoerr.From(err)
	var b rawbson.Builder
	b.Elements(e.Details)
	shutdown := e.Code == mongoerr.InterruptedAtShutdown
	statement := c.inTransaction && c.name != "commitTransaction" && c.name != "abortTransaction"
	switch {
	case c.inTransaction && (e.Code == mongoerr.WriteConflict || e.Code == mongoerr.NoSuchTransaction),
		statement && (shutdown || e.Code == mongoerr.SnapshotUnavailable):
		addStrings(&b, "errorLabels", "TransientTransactionError")
	case c.numbered && shutdown:
		addStrings(&b, "errorLabels", "RetryableWriteError")
	}
	c.addTimes(&b)
	e.Details = b.Doc()
	return &e
}
