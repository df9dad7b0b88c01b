package command

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/storage"
)

// A call is one run of a command. Its args read the body.
type call struct {
	*Executor
	Request
	args
	conn  *Connection
	name  string
	op    int32
	began time.Time
	ctx   context.Context
	check interrupt.Checker
	reply rawbson.Builder
	api   apiParameters

	sessionFields
	readConcern
	session       *session          // nil without a txnNumber
	txn           *transaction      // nil outside an open one
	receipts      []storage.Receipt // of an earlier attempt at a retryable write
	operationTime storage.Timestamp // of its last commit
	onData        bool              // it is a command that reads or writes documents
	hadWriteError bool

	timeLimit time.Duration // 0 for none
	durable   bool          // the write concern waits for the disk

	unmetConcern error // why a one-node replica set cannot meet the write concern
}

func (c *call) identify() (*command, error) {
	name := c.Body.First().Name
	cmd, known := c.commands[string(name)]
	switch {
	case !c.conn.Admitted() && (!known || !cmd.handshake):
		return nil, mongoerr.New(mongoerr.Unauthorized, "Command %s requires authentication", name)
	case !known:
		return nil, refuseCommand(string(name), c.Body.Get("apiStrict").Truthy())
	}
	c.name, c.onData = cmd.name, cmd.sessions != 0
	if cmd.adminOnly && c.DB != "admin" {
		return nil, mongoerr.New(mongoerr.Unauthorized, "%s may only be run against the admin database.", name)
	}
	return cmd, checkDatabaseName(c.DB)
}

// parseCommon takes in the fields that any command may have, and refuses those that cmd does not know.
func (c *call) parseCommon(cmd *command) error {
	c.args = args{owner: c.name, fields: c.Body}
	var seen uint64
	it := c.Body.Iter()
	for it.Next(); it.Next(); {
		if i := slices.Index(cmd.fields, string(it.Name)); i >= 0 {
			if seen&(1<<i) != 0 {
				return mongoerr.New(mongoerr.IDLDuplicateField,
					"BSON field '%s.%s' is a duplicate field", c.name, it.Name)
			}
			seen |= 1 << i
			continue
		}
		switch known := c.setCommon(it.Name, it.Value); {
		case known:
		case slices.Contains(cmd.refused, string(it.Name)):
			if !asksNothing(it.Value) {
				c.keep(c.refuseOption(string(it.Name)))
			}
		case !cmd.anyFields:
			c.keep(unknownField(c.name, it.Name))
		}
	}
	if c.err != nil && !c.inTransaction { // In a transaction the fault must also abort it.
		return c.err
	}
	for _, s := range c.Sequences {
		switch {
		case cmd.anyFields:
		case cmd.sequence == "":
			return mongoerr.New(mongoerr.SequenceNotSupported,
				"The %s command does not support document sequences.", c.name)
		case s.Name != cmd.sequence:
			return unknownField(c.name, []byte(s.Name))
		}
	}
	return cmp.Or(c.checkSessionFields(cmd), c.checkReadConcern(cmd))
}

// asksNothing reports whether v leaves an option off.
func asksNothing(v rawbson.Value) bool {
	return v.Nullish() || v.Type == rawbson.TypeBool && !v.Bool() || v.Type == rawbson.TypeDocument && v.Doc().IsEmpty()
}

func (c *call) refuseOption(name string) error {
	if first := c.Body.First(); c.name == "create" && first.Type == rawbson.TypeString {
		if ns := (storage.Namespace{DB: c.DB, Collection: first.Text()}); c.store.Collection(ns) != nil {
			return otherOptions(ns)
		}
	}
	if feature(name) != "" {
		return mongoerr.Unsupported("%s (the %s option of %s)", feature(name), name, c.name)
	}
	return mongoerr.Unsupported("the %s option of %s", name, c.name)
}

// setCommon takes in a field that any command may have, and reports whether it is one.
func (c *call) setCommon(name []byte, v rawbson.Value) bool {
	switch string(name) {
	case "$db", "$readPreference", "comment":
		// None changes a result on a single node.
	case "$clusterTime":
		c.usesTimes = true
	case "apiVersion", "apiStrict", "apiDeprecationErrors":
		c.setAPIField(string(name), v)
	case "lsid":
		c.lsid = c.sessionID("OperationSessionInfo.lsid", v)
	case "txnNumber", "startTransaction", "autocommit":
		c.setTransactionField(string(name))
	case "maxTimeMS":
		c.timeLimit = c.parseTimeLimit()
	case "writeConcern":
		c.durable = c.parseWriteConcern()
	case "readConcern":
		c.parseReadConcern()
	default:
		return false
	}
	return true
}

func (a *args) parseTimeLimit() time.Duration {
	millis := a.count("maxTimeMS")
	if _, whole := a.get("maxTimeMS").AsInt64(); !whole && a.has("maxTimeMS") {
		a.fail(mongoerr.FailedToParse, "maxTimeMS has non-integral value")
	}
	if millis > math.MaxInt32 {
		a.fail(mongoerr.BadValue,
			"BSON field 'maxTimeMS' value must be <= %d, actual value '%d'", math.MaxInt32, millis)
	}
	return time.Duration(millis) * time.Millisecond
}

// parseWriteConcern reports whether the write must be on the disk before it is acknowledged.
func (c *call) parseWriteConcern() bool {
	a := c.nested("WriteConcernOptions", c.doc("writeConcern"), "w", "j", "fsync", "wtimeout", "provenance")
	durable := a.flag("j") || a.flag("fsync")
	switch w := a.get("w"); {
	case w.Identical(rawbson.String("majority")):
		durable = true
	case w.Type == rawbson.TypeString && c.isReplicaSet():
		c.unmetConcern = errUnknownMode(w)
	case w.Type == rawbson.TypeString:
		a.fail(mongoerr.BadValue, "cannot use non-majority 'w' mode %s when a host is not a member of a replica set", w)
	case !w.Missing():
		if n, ok := w.AsFloat64(); !ok || n < 0 || n > maxMembers {
			a.fail(mongoerr.FailedToParse, "w has to be a non-negative number and not greater than 50; found: %s", w)
		} else if n >= 2 && c.isReplicaSet() {
			c.unmetConcern = mongoerr.New(mongoerr.UnsatisfiableWriteConcern, "Not enough data-bearing nodes")
		} else if n >= 2 {
			a.fail(mongoerr.BadValue, "cannot use 'w' > 1 when a host is not replicated")
		}
	}
	return durable
}

func (c *call) deadline(limit time.Duration) time.Time {
	if limit == 0 {
		return time.Time{}
	}
	return c.began.Add(limit)
}

// newScope returns a scope with only the system variables.
func (c *call) newScope() *expr.Scope {
	scope := expr.NewScope(&c.check)
	if c.api.isStrict() {
		return scope.Strict()
	}
	return scope
}

// scope returns the variables of the command's expressions.
func (c *call) scope() (*expr.Scope, error) { return c.collatedScope(nil) }

// collatedScope is like scope, with strings compared under order.
func (c *call) collatedScope(order *collation.Collation) (*expr.Scope, error) {
	let := c.doc("let")
	if c.err != nil {
		return nil, c.err
	}
	scope := c.newScope().Collated(order)
	if let.IsEmpty() {
		return scope, nil
	}
	return scope.Let(let)
}

// reading runs f on a snapshot, unless the arguments have a fault.
func (c *call) reading(f func(*storage.Tx) error) (err error) {
	if c.err != nil {
		return c.err
	}
	tx, err := c.read()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, tx.Close()) }()
	return f(tx)
}

// writing runs f as a writer of ns, and commits if it succeeds, unless the arguments have a fault.
// In a transaction the commit is left to that.
func (c *call) writing(ns storage.Namespace, f func(*storage.Tx) error) (err error) {
	if c.err != nil {
		return c.err
	}
	var tx *storage.Tx
	if c.txn != nil {
		tx, err = c.joinTransaction(ns)
	} else {
		tx, err = c.store.Write(&c.check, ns)
	}
	if err != nil {
		return err
	}
	return c.commitAfter(tx, f)
}

// altering is like writing, for a change of the catalog that the namespaces' writers must stay out of.
func (c *call) altering(f func(*storage.Tx) error, namespaces ...storage.Namespace) error {
	return c.alteringLater(func(tx *storage.Tx) error {
		if err := tx.Exclude(); err != nil {
			return err
		}
		return f(tx)
	}, namespaces...)
}

// alteringLater is like altering, but leaves it to f to exclude the writers when it must.
func (c *call) alteringLater(f func(*storage.Tx) error, namespaces ...storage.Namespace) error {
	if c.err != nil {
		return c.err
	}
	tx, err := c.store.Alter(&c.check, namespaces...)
	if err != nil {
		return err
	}
	return c.commitAfter(tx, f)
}

func (c *call) commitAfter(tx *storage.Tx, f func(*storage.Tx) error) (err error) {
	defer func() { err = errors.Join(err, tx.Close()) }()
	if err := f(tx); err != nil {
		return err
	}
	err = tx.Commit()
	c.operationTime = tx.Time()
	return err
}

// retrying runs a statement again for as long as other writers make it stale. It has then changed nothing.
func retrying(tx *storage.Tx, statement func() error) error {
	for {
		if err := statement(); !errors.Is(err, storage.ErrStale) {
			return err
		}
		if err := cmp.Or(tx.Checker().Check(), tx.Refresh()); err != nil {
			return err
		}
	}
}
