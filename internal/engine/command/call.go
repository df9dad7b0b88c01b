package command

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/storage"
)

// A call is one run of a command.
type call struct {
	*Executor
	Request
	conn  *Connection
	name  string
	op    int32
	began time.Time
	ctx   context.Context
	check interrupt.Checker
	reply rawbson.Builder

	timeLimit time.Duration // 0 for none
	durable   bool          // the write concern waits for the disk
}

func (c *call) identify() (*command, error) {
	name := c.Body.First().Name
	cmd, known := commands()[string(name)]
	switch {
	case !c.conn.Admitted() && (!known || !cmd.handshake):
		return nil, mongoerr.New(mongoerr.Unauthorized, "Command %s requires authentication", name)
	case !known:
		return nil, refuseCommand(string(name))
	}
	c.name = cmd.name
	if cmd.adminOnly && c.DB != "admin" {
		return nil, mongoerr.New(mongoerr.Unauthorized, "%s may only be run against the admin database.", name)
	}
	return cmd, checkDatabaseName(c.DB)
}

// parseCommon takes in the fields that any command may have, and refuses those that cmd does not know.
func (c *call) parseCommon(cmd *command) error {
	var seen uint64
	it := c.Body.Iter()
	for it.Next(); it.Next(); {
		if i := slices.Index(cmd.fields, string(it.Name)); i >= 0 {
			if seen&(1<<i) != 0 {
				return mongoerr.New(mongoerr.IDLDuplicateField, "BSON field '%s.%s' is a duplicate field", c.name, it.Name)
			}
			seen |= 1 << i
			continue
		}
		known, err := c.setCommon(it.Name, it.Value)
		switch {
		case err != nil:
			return err
		case known:
		case slices.Contains(cmd.refused, string(it.Name)):
			if !asksNothing(it.Value) {
				return c.refuseOption(string(it.Name))
			}
		case !cmd.anyFields:
			return unknownField(c.name, it.Name)
		}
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
	return nil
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

func (c *call) setCommon(name []byte, v rawbson.Value) (known bool, err error) {
	switch string(name) {
	case "$db", "lsid", "$readPreference", "$clusterTime", "comment", "apiStrict", "apiDeprecationErrors":
		// None changes a result on a standalone server.
	case "apiVersion":
		if !v.Identical(rawbson.String("1")) {
			err = mongoerr.New(mongoerr.APIVersionError, "Cannot accept API version %s", v)
		}
	case "txnNumber", "startTransaction", "autocommit":
		err = errNoTransactions()
	case "maxTimeMS":
		c.timeLimit, err = parseTimeLimit(c.args())
	case "writeConcern":
		c.durable, err = parseWriteConcern(c.args())
	case "readConcern":
		err = checkReadConcern(c.args())
	default:
		return false, nil
	}
	return true, err
}

// Drivers recognise the start of this message, and tell the user to turn retryable writes off.
func errNoTransactions() error {
	return mongoerr.New(mongoerr.IllegalOperation,
		"Transaction numbers are only allowed on a replica set member or mongos: dozen does not support transactions")
}

func parseTimeLimit(a args) (time.Duration, error) {
	millis := a.count("maxTimeMS")
	if _, whole := a.get("maxTimeMS").AsInt64(); !whole && a.has("maxTimeMS") {
		a.fail(mongoerr.FailedToParse, "maxTimeMS has non-integral value")
	}
	if millis > math.MaxInt32 {
		a.fail(mongoerr.BadValue, "BSON field 'maxTimeMS' value must be <= %d, actual value '%d'", math.MaxInt32, millis)
	}
	return time.Duration(millis) * time.Millisecond, a.err
}

// parseWriteConcern reports whether the write must be on the disk before it is acknowledged.
func parseWriteConcern(outer args) (bool, error) {
	a := argsOf("WriteConcernOptions", outer.doc("writeConcern"), "w", "j", "fsync", "wtimeout", "provenance")
	durable := a.flag("j") || a.flag("fsync")
	switch w := a.get("w"); {
	case w.Identical(rawbson.String("majority")):
		durable = true
	case w.Type == rawbson.TypeString:
		a.fail(mongoerr.BadValue, "cannot use non-majority 'w' mode %s when a host is not a member of a replica set", w)
	case !w.Missing():
		if n, ok := w.AsFloat64(); !ok || n < 0 || n > 50 {
			a.fail(mongoerr.FailedToParse, "w has to be a non-negative number and not greater than 50; found: %s", w)
		} else if n >= 2 {
			a.fail(mongoerr.BadValue, "cannot use 'w' > 1 when a host is not replicated")
		}
	}
	return durable, errors.Join(outer.err, a.err)
}

func checkReadConcern(outer args) error {
	a := argsOf("readConcern", outer.doc("readConcern"), "level", "afterClusterTime", "atClusterTime", "provenance")
	a.oneOf("level", "local", "available", "majority", "snapshot", "linearizable")
	if level := a.text("level"); level == "snapshot" || level == "linearizable" || a.has("afterClusterTime") || a.has("atClusterTime") {
		a.fail(mongoerr.NotAReplicaSet, "node needs to be a replica set member to use readConcern: %s", a.fields)
	}
	return errors.Join(outer.err, a.err)
}

func (c *call) args() args { return args{owner: c.name, fields: c.Body} }

func (c *call) deadline(limit time.Duration) time.Time {
	if limit == 0 {
		return time.Time{}
	}
	return c.began.Add(limit)
}

// scope returns the variables of the command's expressions.
func (c *call) scope(a *args) (*expr.Scope, error) {
	let := a.doc("let")
	if a.err != nil {
		return nil, a.err
	}
	scope := expr.NewScope(&c.check)
	if let.IsEmpty() {
		return scope, nil
	}
	return scope.Let(let)
}

// reading runs f on a snapshot.
func (c *call) reading(f func(*storage.Tx) error) (err error) {
	tx, err := c.store.Read(&c.check)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, tx.Close()) }()
	return f(tx)
}

// writing runs f with the namespaces locked, and commits if it succeeds.
func (c *call) writing(f func(*storage.Tx) error, namespaces ...storage.Namespace) error {
	return write(c.store, &c.check, f, namespaces...)
}

func write(store *storage.Store, check *interrupt.Checker, f func(*storage.Tx) error, namespaces ...storage.Namespace) (err error) {
	tx, err := store.Write(check, namespaces...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, tx.Close()) }()
	if err := f(tx); err != nil {
		return err
	}
	return tx.Commit()
}
