package dbapi

import (
	"context"
	"time"

	"github.com/dop251/goja"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A changeStream is the driver's, which resumes by itself after an election or a lost connection.
type changeStream struct {
	api    *API
	on     string
	open   *mongo.ChangeStream
	peeked rawbson.Doc
	token  rawbson.Doc // that of the last event that the script has taken, or a later one
	polled bool
	closed bool
}

func (w *changeStream) Pretty(func(goja.Value) string) string { return "ChangeStreamCursor on " + w.on }

// A watcher is the driver's database or collection.
type watcher interface {
	Watch(context.Context, any, ...options.Lister[options.ChangeStreamOptions]) (*mongo.ChangeStream, error)
}

// watched returns the driver's database with the only read concern that a change stream takes, whatever the client's.
func (d database) watched() *mongo.Database {
	majority := options.Database().SetReadConcern(readconcern.Majority())
	return d.api.client(d.api.store.ForWriting).Database(d.name, majority)
}

func (c connection) watch(in call) any {
	admin := c.api.database("admin")
	return admin.openStream(admin.watched(), c.String(), in, flag("allChangesForCluster", true))
}

func (d database) watch(in call) any { return d.openStream(d.watched(), d.name, in) }

func (c collection) watch(in call) any {
	return c.db.openStream(c.db.watched().Collection(c.name), c.name, in)
}

// openStream takes a pipeline and options, or either alone.
func (d database) openStream(source watcher, name string, in call, more ...field) *changeStream {
	pipeline, given := in.value(0), in.doc(1)
	if pipeline.Type == rawbson.TypeDocument {
		pipeline, given = rawbson.Value{}, pipeline.Doc()
	} else if !pipeline.Missing() && pipeline.Type != rawbson.TypeArray {
		panic(in.wrongType(0, "array", pipeline.Type))
	}
	stages := []bson.Raw{}
	for _, stage := range inside(pipeline).All() {
		if stage.Type != rawbson.TypeDocument {
			panic(d.api.invalid("All pipeline stages must be objects"))
		}
		stages = append(stages, bson.Raw(stage.Doc()))
	}
	open, err := source.Watch(d.context(), stages, streamOptions(with(given, more...)))
	d.api.check(err)
	return &changeStream{api: d.api, on: name, open: open, token: rawbson.Doc(open.ResumeToken()).Clone()}
}

// streamOptions tells the driver those options that it acts on, and passes the others to the server.
func streamOptions(given rawbson.Doc) *options.ChangeStreamOptionsBuilder {
	settings, ofStage, ofCommand := options.ChangeStream(), bson.M{}, bson.M{}
	for key, v := range withOptions(nil, given).All() {
		switch name := string(key); {
		case name == "resumeAfter" && v.Type == rawbson.TypeDocument:
			settings.SetResumeAfter(bson.Raw(v.Doc()))
		case name == "startAfter" && v.Type == rawbson.TypeDocument:
			settings.SetStartAfter(bson.Raw(v.Doc()))
		case name == "startAtOperationTime" && v.Type == rawbson.TypeTimestamp:
			seconds, increment := v.Timestamp()
			settings.SetStartAtOperationTime(&bson.Timestamp{T: seconds, I: increment})
		case name == "batchSize" && v.IsNumber():
			settings.SetBatchSize(int32(integer(v)))
		case name == "maxAwaitTimeMS" && v.IsNumber():
			settings.SetMaxAwaitTime(time.Duration(integer(v)) * time.Millisecond)
		case name == "collation" || name == "comment":
			ofCommand[name] = v.Raw()
		default:
			ofStage[name] = v.Raw()
		}
	}
	return settings.SetCustomPipeline(ofStage).SetCustom(ofCommand)
}

func streamMethods() []method[*changeStream] {
	isClosed := func(w *changeStream, _ call) any { return w.closed }
	itself := func(w *changeStream, _ call) any { return w }
	return []method[*changeStream]{
		{"next()", "wait for the next event", func(w *changeStream, _ call) any {
			if w.closed {
				panic(w.api.realm.Errorf("MongoAPIError", "ChangeStream is closed"))
			}
			return w.next()
		}},
		{"tryNext()", "the next event, or null", func(w *changeStream, _ call) any {
			if w.closed {
				panic(w.api.realm.Errorf("MongoshRuntimeError", "Cannot call tryNext on closed cursor"))
			}
			w.poll()
			return w.take()
		}},
		{"hasNext()", "wait until there is an event", func(w *changeStream, _ call) any { return w.wait() }},
		{"forEach(f)", "call f on each event, until it returns false", func(w *changeStream, in call) any {
			return forEach(in, w.next)
		}},
		{"itcount()", "take the events that are there, and count them", func(w *changeStream, _ call) any {
			n := 0
			for ; w.poll(); n++ {
				w.take()
			}
			return n
		}},
		{"getResumeToken()", "what to give as resumeAfter to go on from here", func(w *changeStream, _ call) any {
			if w.token.IsEmpty() {
				return nil
			}
			return w.token
		}},
		{"close()", "stop watching", func(w *changeStream, _ call) any {
			w.close()
			return goja.Undefined()
		}},
		{"isClosed()", "", isClosed},
		{"isExhausted()", "", isClosed},
		{"disableBlockWarnings()", "", itself},
		{"pretty()", "", itself},
	}
}

// poll asks the server once, unless an event is at hand, and reports whether there is one.
func (w *changeStream) poll() bool {
	if w.peeked != nil || w.closed {
		return w.peeked != nil
	}
	w.api.realm.Poll()
	found := w.open.TryNext(w.api.realm.Context)
	if !found && !w.polled { // The driver's first try only looks at the reply that opened the stream.
		found = w.open.TryNext(w.api.realm.Context)
	}
	w.polled = true
	if found {
		w.api.check(rawbson.Validate(w.open.Current, maxReplyDepth))
		w.peeked = rawbson.Doc(w.open.Current).Clone()
		return true
	}
	w.token = rawbson.Doc(w.open.ResumeToken()).Clone()
	if err := w.open.Err(); err != nil || w.open.ID() == 0 {
		w.close()
		w.api.check(err)
	}
	return false
}

// wait reports whether an event has come, and is false only once the stream has ended.
func (w *changeStream) wait() bool {
	for !w.closed {
		if w.poll() {
			return true
		}
	}
	return false
}

// take returns the event that is at hand, or nil.
func (w *changeStream) take() goja.Value {
	event := w.peeked
	if event == nil {
		return nil
	}
	w.peeked, w.token = nil, rawbson.Doc(w.open.ResumeToken()).Clone()
	if w.open.ID() == 0 && w.open.RemainingBatchLength() == 0 {
		w.close()
	}
	return w.api.codec.DecodeDoc(event)
}

func (w *changeStream) next() goja.Value {
	w.wait()
	return w.take()
}

func (w *changeStream) close() {
	w.closed, w.peeked = true, nil
	_ = w.open.Close(w.api.realm.Context) // If this fails, the server drops the cursor when it has been idle.
}
