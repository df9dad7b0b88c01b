package dbapi

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/dop251/goja"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

// cleanUpTimeout bounds the abort of a transaction that a script has left open.
const cleanUpTimeout = 2 * time.Second

// A session is the driver's. The databases that it gives out send their commands in it.
type session struct {
	api     *API
	driver  *mongo.Session
	id      rawbson.Doc
	options rawbson.Doc
	ended   bool
}

func (s *session) Pretty(show func(goja.Value) string) string {
	return show(s.api.codec.DecodeDoc(s.id))
}

func startSession(c connection, in call) any {
	a, given := c.api, in.doc(0)
	settings := options.Session()
	for name, v := range without(given, "readConcern", "writeConcern", "readPreference", "retryWrites").All() {
		switch string(name) {
		case "causalConsistency":
			settings.SetCausalConsistency(v.Truthy())
		case "snapshot":
			settings.SetSnapshot(v.Truthy())
		default:
			panic(a.realm.Unsupported("the " + string(name) + " option of startSession()"))
		}
	}
	defaults, _ := partition(given, "readConcern", "writeConcern", "readPreference")
	settings.SetDefaultTransactionOptions(a.transactionOptions(defaults))
	driver, err := a.client(a.store.ForWriting).StartSession(settings)
	a.check(err)
	s := &session{api: a, driver: driver, id: rawbson.Doc(driver.ID()).Clone(), options: given}
	a.open = append(a.open, s)
	return s
}

func sessionMethods() []method[*session] {
	step := func(run func(s *session, in call) error) func(*session, call) any {
		return func(s *session, in call) any {
			s.checkOpen()
			s.api.checkTransaction(run(s, in))
			return goja.Undefined()
		}
	}
	return []method[*session]{
		{"getDatabase(name)", "a database whose commands run in this session", func(s *session, in call) any {
			d := s.api.database(in.text(0))
			d.session = s
			return d
		}},
		{"withTransaction(f, options)", "run f in a transaction, again after a conflict", (*session).withTransaction},
		{"startTransaction(options)", "begin a transaction", step(func(s *session, in call) error {
			return s.driver.StartTransaction(s.api.transactionOptions(in.doc(0)))
		})},
		{"commitTransaction()", "keep its writes", step(func(s *session, _ call) error {
			return s.driver.CommitTransaction(s.api.realm.Context)
		})},
		{"abortTransaction()", "undo its writes", step(func(s *session, _ call) error {
			return s.driver.AbortTransaction(s.api.realm.Context)
		})},
		{"getOperationTime()", "the time of its last command", (*session).operationTime},
		{"getClusterTime()", "", func(s *session, _ call) any {
			return undefinedIfMissing(rawbson.Doc(s.driver.ClusterTime()).Get("$clusterTime"))
		}},
		{"advanceOperationTime(time)", "", step((*session).advanceOperationTime)},
		{"advanceClusterTime(time)", "", step(func(s *session, in call) error {
			return s.driver.AdvanceClusterTime(bson.Raw(build(embed("$clusterTime", in.requiredDoc(0)))))
		})},
		{"getOptions()", "", func(s *session, _ call) any { return s.options }},
		{"hasEnded()", "", func(s *session, _ call) any { return s.ended }},
		{"endSession()", "end it, and undo an open transaction", func(s *session, _ call) any {
			s.end()
			return goja.Undefined()
		}},
	}
}

func undefinedIfMissing(v rawbson.Value) any {
	if v.Missing() {
		return goja.Undefined()
	}
	return v
}

func (s *session) operationTime(call) any {
	if t := s.driver.OperationTime(); t != nil {
		return rawbson.Timestamp(t.T, t.I)
	}
	return goja.Undefined()
}

func (s *session) advanceOperationTime(in call) error {
	v := in.value(0)
	if v.Type != rawbson.TypeTimestamp {
		panic(in.wrongType(0, "timestamp", v.Type))
	}
	seconds, increment := v.Timestamp()
	return s.driver.AdvanceOperationTime(&bson.Timestamp{T: seconds, I: increment})
}

func (s *session) checkOpen() {
	if s.ended {
		panic(s.api.realm.Errorf("MongoExpiredSessionError", "Use of expired sessions is not permitted"))
	}
}

// end also works after Ctrl-C, which has cancelled the statement's context.
func (s *session) end() {
	ctx, cancel := context.WithTimeout(context.Background(), cleanUpTimeout)
	defer cancel()
	s.driver.EndSession(ctx)
	s.ended = true
	s.api.open = slices.DeleteFunc(s.api.open, func(other *session) bool { return other == s })
}

// EndSessions ends the sessions that scripts have left open, whose transactions would hold up other writers.
func (a *API) EndSessions() {
	for len(a.open) > 0 {
		a.open[0].end()
	}
}

// context returns the context for a command of d.
func (d database) context() context.Context {
	if d.session == nil {
		return d.api.realm.Context
	}
	d.session.checkOpen()
	return mongo.NewSessionContext(d.api.realm.Context, d.session.driver)
}

func (d database) inTransaction() bool {
	return d.session != nil && d.session.driver.TransactionRunning()
}

func (a *API) transactionOptions(given rawbson.Doc) *options.TransactionOptionsBuilder {
	settings := options.Transaction()
	for name, v := range withOptions(nil, given).All() {
		switch string(name) {
		case "readConcern":
			settings.SetReadConcern(&readconcern.ReadConcern{Level: textOrField(v, "level")})
		case "writeConcern":
			settings.SetWriteConcern(driverConcern(plainConcern(inside(v))))
		case "readPreference":
			if textOrField(v, "mode") != "primary" {
				panic(a.realm.Unsupported("a session's read preference other than primary"))
			}
		default:
			panic(a.realm.Unsupported("the " + string(name) + " option of a transaction"))
		}
	}
	return settings
}

// textOrField reads an option that is either a word or a document with that word in a field.
func textOrField(v rawbson.Value, name string) string {
	if v.Type == rawbson.TypeDocument {
		v = v.Doc().Get(name)
	}
	return v.TextOrEmpty()
}

// driverConcern leaves out wtimeout, which the driver cannot send.
func driverConcern(concern rawbson.Doc) *writeconcern.WriteConcern {
	var result writeconcern.WriteConcern
	if w := concern.Get("w"); w.IsNumber() {
		result.W = integer(w)
	} else if !w.Missing() {
		result.W = w.TextOrEmpty()
	}
	if j := concern.Get("j"); !j.Missing() {
		result.Journal = new(j.Truthy())
	}
	return &result
}

// checkTransaction is check, with the Node driver's error for a step that comes out of turn.
func (a *API) checkTransaction(err error) {
	// The driver does not export these errors, which come from no server.
	_, fromServer := errors.AsType[mongo.ServerError](err)
	if err != nil && !fromServer && strings.Contains(strings.ToLower(err.Error()), "transaction") {
		message := err.Error()
		panic(a.realm.Errorf("MongoTransactionError", "%s%s", strings.ToUpper(message[:1]), message[1:]))
	}
	a.check(err)
}

// A thrownError carries what a script threw through the driver, which retries by its labels.
type thrownError struct{ value goja.Value }

func (thrownError) Error() string { return "the transaction's function threw" }

func (e thrownError) HasErrorLabel(label string) bool {
	thrown, ok := e.value.(*goja.Object)
	if !ok || thrown.Get("errorLabels") == nil {
		return false
	}
	labels, _ := thrown.Get("errorLabels").Export().([]any)
	return slices.Contains(labels, any(label))
}

func (s *session) withTransaction(in call) any {
	s.checkOpen()
	f, settings := in.required(0), s.api.transactionOptions(in.doc(1))
	returned := false
	defer func() {
		if !returned { // The statement was stopped halfway.
			s.end()
		}
	}()
	result, err := s.driver.WithTransaction(s.api.realm.Context, func(context.Context) (any, error) {
		return s.attempt(f)
	}, settings)
	returned = true
	if thrown, ok := errors.AsType[thrownError](err); ok {
		panic(thrown.value)
	}
	s.api.checkTransaction(err)
	return result
}

// attempt calls the function of withTransaction once.
func (s *session) attempt(f goja.Value) (result goja.Value, err error) {
	r := s.api.realm
	if thrown := r.Try(func() { result = r.Call(f, goja.Undefined()) }); thrown != nil {
		return nil, thrownError{thrown.Value()}
	}
	promise, ok := js.Promise(result)
	if !ok {
		return result, nil
	}
	r.Invoke(result.(*goja.Object), "catch", func(goja.FunctionCall) goja.Value { return goja.Undefined() })
	switch promise.State() {
	case goja.PromiseStateFulfilled:
		return promise.Result(), nil
	case goja.PromiseStateRejected:
		return nil, thrownError{promise.Result()}
	}
	// What follows the await runs only after the script. It must not write outside the transaction then.
	s.end()
	return nil, thrownError{r.Unsupported("await in the function of withTransaction() (leave it out)")}
}
