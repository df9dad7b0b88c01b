package dbapi

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/dop251/goja"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/target"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

// maxReplyDepth is far more than a server sends, and little for a stack.
const maxReplyDepth = 1000

// onlyReads reports whether a command is known to leave the store as it is.
func onlyReads(command rawbson.Doc) bool {
	switch strings.ToLower(string(command.First().Name)) {
	case "aggregate":
		return !writesOutput(command)
	case "find", "getmore", "killcursors", "count", "distinct", "explain",
		"listcollections", "listdatabases", "listindexes", "listcommands", "collstats", "dbstats", "datasize",
		"validate", "ping", "hello", "ismaster", "buildinfo", "serverstatus", "hostinfo", "connectionstatus",
		"currentop", "getparameter", "getcmdlineopts", "getlog", "whatsmyuri", "usersinfo":
		return true
	}
	return false
}

func writesOutput(aggregate rawbson.Doc) bool {
	for _, stage := range inside(aggregate.Get("pipeline")).All() {
		if name := string(inside(stage).First().Name); name == "$out" || name == "$merge" {
			return true
		}
	}
	return false
}

// handle returns the driver's database on which to send a command.
func (d database) handle(command rawbson.Doc) *mongo.Database {
	open := d.api.store.ForWriting
	if onlyReads(command) {
		open = d.api.store.ForReading
	}
	return d.api.client(open).Database(d.name)
}

// client ends the statement if the store cannot be opened.
func (a *API) client(open func(context.Context) (*mongo.Client, error)) *mongo.Client {
	client, err := open(a.realm.Context)
	if err != nil {
		a.realm.Poll()
		a.realm.Abort(err)
	}
	return client
}

// try sends a command. A reply that lists write errors is no error.
func (d database) try(command rawbson.Doc) (rawbson.Doc, error) {
	reply, err := d.api.store.RunCommand(d.context(), d.handle(command), command)
	if failed, ok := errors.AsType[mongo.WriteException](err); ok {
		reply, err = failed.Raw, nil
	}
	if err != nil {
		return nil, err
	}
	return rawbson.Doc(reply), rawbson.Validate(reply, maxReplyDepth)
}

// run is like try, but throws the error.
func (d database) run(command rawbson.Doc) rawbson.Doc {
	reply, err := d.try(command)
	d.api.check(err)
	return reply
}

// change runs a command that writes, and throws if its write concern was not met.
func (d database) change(command rawbson.Doc) rawbson.Doc {
	reply := d.run(d.withConcern(command))
	d.api.checkConcern(reply)
	return reply
}

// withConcern gathers the loose options w, j and wtimeout into a write concern,
// and gives a command that has none the URI's, except in a transaction.
func (d database) withConcern(command rawbson.Doc) rawbson.Doc {
	loose, command := partition(command, "w", "j", "wtimeout")
	concern := command.Get("writeConcern")
	if !loose.IsEmpty() {
		concern = rawbson.Document(withOptions(inside(concern), loose))
	} else if concern.Missing() && !d.inTransaction() {
		concern = d.api.concern()
	}
	if concern.Type == rawbson.TypeDocument {
		concern = rawbson.Document(plainConcern(concern.Doc()))
	}
	return with(command, field{"writeConcern", concern})
}

// plainConcern puts the server's names for the Node driver's. It also makes w: 0 into
// w: 1: the shell waits for each reply anyway, and that to w: 0 hides errors and counts.
func plainConcern(concern rawbson.Doc) rawbson.Doc {
	concern = with(without(concern, "journal", "wtimeoutMS"),
		field{"j", concern.Get("journal")}, field{"wtimeout", concern.Get("wtimeoutMS")})
	if w := concern.Get("w"); w.IsNumber() && !w.Truthy() {
		return with(concern, number("w", 1))
	}
	return concern
}

func uriConcern(store *target.Target) func() rawbson.Value {
	return sync.OnceValue(func() rawbson.Value {
		concern := store.WriteConcern()
		if concern == nil {
			return rawbson.Value{}
		}
		raw, err := bson.Marshal(concern)
		js.Check(err)
		return rawbson.Document(raw)
	})
}

func (a *API) checkConcern(reply rawbson.Doc) {
	if failure := reply.Get("writeConcernError"); !failure.Missing() {
		panic(a.serverError("MongoWriteConcernError", inside(failure)))
	}
}

// check throws an error of the driver.
func (a *API) check(err error) {
	if err == nil {
		return
	}
	a.realm.Poll()
	if failed, ok := errors.AsType[mongo.CommandError](err); ok && rawbson.Validate(failed.Raw, maxReplyDepth) == nil {
		panic(a.serverError("MongoServerError", rawbson.Doc(failed.Raw)))
	}
	name := "MongoError"
	if mongo.IsNetworkError(err) {
		name = "MongoNetworkError"
	}
	panic(a.realm.Errorf(name, "%s", target.MaskPasswords(err.Error())))
}

// serverError returns an Error with the fields of a failed reply or a write error.
func (a *API) serverError(name string, failure rawbson.Doc) *goja.Object {
	e := a.realm.Errorf(name, "%s", failure.Get("errmsg").TextOrEmpty())
	for key, v := range without(failure, "errmsg", "$clusterTime", "operationTime").All() {
		js.Put(e, string(key), a.codec.Decode(v))
	}
	js.Hide(e, "errmsg", e.Get("message"))
	js.Hide(e, "errorResponse", a.codec.DecodeDoc(failure))
	a.realm.Define(e, "hasErrorLabel", func(args js.Args) any {
		labels := inside(failure.Get("errorLabels")).Values()
		return slices.ContainsFunc(labels, rawbson.String(args.TextOr(0, "")).Identical)
	})
	return e
}
