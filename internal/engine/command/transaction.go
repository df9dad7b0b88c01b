package command

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/storage"
)

const (
	defaultLifetimeSeconds = 60
	noTxnNumber            = -1
)

// A transaction is a session's open multi-document transaction.
type transaction struct {
	tx         *storage.Tx
	expiry     *time.Timer
	readLevel  string
	api        apiParameters
	hasCursors bool
}

// sessionFields are what a request says of its session.
type sessionFields struct {
	lsid          storage.SessionID // zero for none
	numbered      bool              // it has a txnNumber
	txnNumber     int64
	inTransaction bool
	starting      bool
}

// setTransactionField takes in one of the fields that place a command in a transaction.
func (c *call) setTransactionField(name string) {
	switch name {
	case "txnNumber":
		if v := c.typed("txnNumber", rawbson.TypeInt64); !v.Missing() {
			c.numbered, c.txnNumber = true, v.Int64()
		}
	case "autocommit":
		c.inTransaction = true
		if c.boolean("autocommit") {
			c.fail(mongoerr.InvalidOptions, "Specifying autocommit=true is not allowed.")
		}
	case "startTransaction":
		c.starting = true
		if !c.boolean("startTransaction") {
			c.fail(mongoerr.InvalidOptions, "Specifying startTransaction=false is not allowed.")
		}
	}
}

// checkSessionFields refuses the combinations that mongod does before it looks at the session.
func (c *call) checkSessionFields(cmd *command) error {
	invalid := func(message string) error { return mongoerr.New(mongoerr.InvalidOptions, "%s", message) }
	switch {
	case c.numbered && c.lsid == storage.SessionID{}:
		return invalid("Transaction number requires a session ID to also be specified")
	case c.txnNumber < 0:
		return invalid("Transaction number cannot be negative")
	case c.inTransaction && !c.numbered:
		return invalid("'autocommit' field requires a transaction number to also be specified")
	case c.starting && !c.inTransaction:
		return invalid("'startTransaction' field requires 'autocommit' field to also be specified")
	case c.numbered && !c.inTransaction && cmd.sessions&retryable == 0:
		return mongoerr.New(mongoerr.NotARetryableWriteCommand, "txnNumber may only be provided for multi-document "+
			"transactions and retryable write commands. autocommit:false was not provided, and %s is not a "+
			"retryable write command.", c.name)
	case !c.inTransaction:
		return nil
	case cmd.sessions&transactional == 0:
		return notInTransaction("Cannot run '%s' in a multi-document transaction.", c.name)
	case cmd.sessions&ending == 0 && (c.DB == "config" || c.DB == "local"):
		return notInTransaction("Cannot run command against the '%s' database in a transaction.", c.DB)
	case cmd.sessions&ending == 0 && c.has("writeConcern"):
		return invalid("writeConcern is not allowed within a multi-statement transaction")
	}
	return nil
}

func notInTransaction(format string, values ...any) error {
	return mongoerr.New(mongoerr.OperationNotSupportedInTransaction, format, values...)
}

// runNumbered runs a command that has a txnNumber: a statement of a transaction, or a retryable write.
func (c *call) runNumbered(cmd *command) error {
	s, err := c.sessions.checkOut(c)
	if err != nil {
		return err
	}
	defer c.sessions.checkIn(s)
	if err := c.advance(s); err != nil {
		return cmp.Or(c.err, err)
	}
	c.session, c.txn = s, s.txn
	succeeded := false
	defer func() { // Any failure aborts the transaction, and so does a panic.
		if !succeeded {
			c.logIfFailed("abort", c.endTransaction(s, txnAborted))
		}
	}()
	if c.inTransaction && cmd.sessions&ending == 0 {
		c.keep(c.checkOpen())
	}
	if c.err != nil {
		return c.err
	}
	err = cmd.run(c)
	succeeded = err == nil && !c.hadWriteError
	return err
}

// advance brings the session to the command's transaction number.
func (c *call) advance(s *session) error {
	if !s.loaded {
		if err := s.load(c.store); err != nil {
			return err
		}
	}
	again := c.txnNumber == s.txnNumber
	switch {
	case c.txnNumber < s.txnNumber:
		return mongoerr.New(mongoerr.TransactionTooOld,
			"Cannot use transaction number %d, because the session has already used %d", c.txnNumber, s.txnNumber)
	case again && c.starting:
		return mongoerr.New(mongoerr.ConflictingOperationInProgress,
			"Cannot start a transaction with the number %d, which the session has already used", c.txnNumber)
	case again && !c.inTransaction && s.state != txnRetryableWrite:
		return mongoerr.New(mongoerr.IncompleteTransactionHistory,
			"Cannot retry a write with the number %d, which belongs to a transaction", c.txnNumber)
	case again && !c.inTransaction:
		return c.loadReceipts()
	case c.inTransaction && !c.starting && (!again || s.state == txnRetryableWrite):
		return mongoerr.New(mongoerr.NoSuchTransaction, "Given transaction number %d does not match any in-progress "+
			"transactions. The active transaction number is %d", c.txnNumber, s.txnNumber)
	case again && s.txn != nil:
		return c.checkSameAPI(s.txn.api, "transaction")
	case again:
		return nil
	}
	if err := c.endTransaction(s, txnAborted); err != nil {
		return err
	}
	s.txnNumber, s.state = c.txnNumber, txnRetryableWrite
	if c.starting {
		return c.startTransaction(s)
	}
	return nil
}

// load finds out what the session did before the store was last opened.
func (s *session) load(store *storage.Store) error {
	receipts, err := store.Receipts(s.id)
	if len(receipts) > 0 && receipts[0].TxnNumber >= s.txnNumber {
		s.txnNumber, s.state = receipts[0].TxnNumber, txnRetryableWrite
		if receipts[0].Statement == storage.WholeTransaction {
			s.state = txnCommitted
		}
	}
	s.loaded = err == nil
	return err
}

func (c *call) startTransaction(s *session) error {
	s.state = txnAborted
	tx, err := c.store.Begin(c.doc("lsid").Clone(), c.txnNumber)
	if err != nil {
		return err
	}
	if c.readAt != 0 && c.readAt != c.store.Now() {
		return errors.Join(mongoerr.New(mongoerr.SnapshotTooOld,
			"a transaction can start only at the present time, not at %s", c.readAt.Value()), tx.Close())
	}
	e, txnNumber := c.Executor, c.txnNumber
	expiry := time.AfterFunc(time.Duration(e.sessions.lifetimeSeconds.Load())*time.Second, func() {
		e.logIfFailed("abort", e.abortFromOutside(s, txnNumber))
	})
	s.state, s.txn = txnOpen, &transaction{tx: tx, expiry: expiry, readLevel: c.readLevel, api: c.api}
	return nil
}

// endTransaction closes the open transaction of s, if there is one, and its cursors. The caller has the turn.
func (e *Executor) endTransaction(s *session, state txnState) (err error) {
	txn := s.txn
	if txn == nil {
		return nil
	}
	s.state, s.txn = state, nil
	txn.expiry.Stop()
	if txn.hasCursors {
		err = e.cursors.closeIf(func(cur *cursor) bool { return cur.txn == txn })
	}
	return errors.Join(err, txn.tx.Close())
}

func (c *call) checkOpen() error {
	switch {
	case !c.inTransaction:
		return mongoerr.New(mongoerr.CommandFailed, "%s must be run within a transaction", c.name)
	case c.session.state == txnCommitted:
		return mongoerr.New(mongoerr.TransactionCommitted,
			"Transaction with { txnNumber: %d } has been committed.", c.txnNumber)
	case c.session.state == txnAborted:
		return mongoerr.New(mongoerr.NoSuchTransaction,
			"Transaction with { txnNumber: %d } has been aborted.", c.txnNumber)
	}
	return nil
}

func commitTransaction(c *call) error {
	if c.inTransaction && c.session.state == txnCommitted {
		return nil // The client did not get the first reply.
	}
	if err := c.checkOpen(); err != nil {
		return err
	}
	tx := c.txn.tx
	tx.AddReceipt(storage.Receipt{Session: c.lsid, TxnNumber: c.txnNumber, Statement: storage.WholeTransaction})
	if err := tx.Commit(); err != nil {
		c.session.loaded = false // If the disk has failed, only the receipt can say whether the commit is stored.
		return err
	}
	c.operationTime = tx.Time()
	return c.endTransaction(c.session, txnCommitted)
}

func abortTransaction(c *call) error {
	if err := c.checkOpen(); err != nil {
		return err
	}
	return c.endTransaction(c.session, txnAborted)
}

// joinTransaction returns the command's handle on its transaction, for writing to ns.
func (c *call) joinTransaction(ns storage.Namespace) (*storage.Tx, error) {
	if strings.HasPrefix(ns.Collection, "system.") {
		return nil, mongoerr.New(mongoerr.SystemCollectionInTransaction,
			"Cannot write to system collection %s within a transaction.", ns)
	}
	if err := checkSeriesInTransaction(c.txn.tx.Collection(ns)); err != nil {
		return nil, err
	}
	tx := c.txn.tx.Statement(&c.check)
	return tx, tx.Join(ns)
}

// checkSchemaChange refuses, as mongod does, to make a collection or an index under a read concern other than local.
func (c *call) checkSchemaChange() {
	if c.txn != nil && c.txn.readLevel != "" && c.txn.readLevel != "local" {
		c.fail(mongoerr.InvalidOptions,
			"Command %s does not support this transaction's readConcern level %s", c.name, c.txn.readLevel)
	}
}

// checkStages refuses the stages of a pipeline that cannot be part of a transaction.
func (c *call) checkStages(pipeline rawbson.Doc) {
	if c.txn == nil {
		return
	}
	for _, stage := range pipeline.All() {
		if stage.Type != rawbson.TypeDocument {
			continue
		}
		switch name := string(stage.Doc().First().Name); name {
		case "$out", "$merge", "$unionWith", "$changeStream", "$collStats", "$indexStats", "$currentOp":
			c.keep(notInTransaction("Stage not supported inside of a multi-document transaction: %s", name))
		}
	}
}
