package dbapi

import (
	"slices"
	"time"

	"github.com/dop251/goja"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

// A cursor sends its command when the first document is asked for.
type cursor struct {
	db         database
	command    rawbson.Doc
	transforms []goja.Value // the functions given to map
	verbosity  string       // if set, the cursor prints as its plan
	maxAwait   time.Duration

	open   *mongo.Cursor
	peeked rawbson.Doc
	closed bool
}

func (d database) cursor(command rawbson.Doc) *cursor { return &cursor{db: d, command: command} }

func (*cursor) Pretty(func(goja.Value) string) string { return "[Cursor]" }

// cursorOptions are the methods that change the command, and return the cursor.
func cursorOptions() []method[*cursor] {
	option := func(name string) func(*cursor, call) any {
		return func(c *cursor, in call) any { return c.set(name, in.api.codec.Encode(in.required(0))) }
	}
	toggle := func(name string) func(*cursor, call) any {
		return func(c *cursor, in call) any { return c.set(name, rawbson.Bool(!in.Has(0) || in.At(0).ToBoolean())) }
	}
	return append([]method[*cursor]{
		{"sort(keys)", "order the documents", option("sort")},
		{"skip(n)", "pass over the first n", option("skip")},
		{"limit(n)", "stop after n", func(c *cursor, in call) any {
			if n := integer(in.value(0)); n < 0 { // the old way to ask for a single batch
				return c.set("limit", rawbson.Int(int64(-n)))
			}
			return option("limit")(c, in)
		}},
		{"projection(fields)", "choose the fields", option("projection")},
		{"hint(index)", "use this index", option("hint")},
		{"min(keys)", "start at this index key", option("min")},
		{"max(keys)", "stop before this index key", option("max")},
		{"batchSize(n)", "fetch n documents at a time", option("batchSize")},
		{"maxTimeMS(ms)", "give up after this long", option("maxTimeMS")},
		{"comment(text)", "label the command", option("comment")},
		{"allowDiskUse(allow)", "let a large sort use the disk", toggle("allowDiskUse")},
		{"collation(rules)", "compare strings by these rules", option("collation")},
		{"readConcern(level)", "", func(c *cursor, in call) any {
			return c.set("readConcern", rawbson.Document(build(text("level", in.text(0)))))
		}},
		{"noCursorTimeout()", "", toggle("noCursorTimeout")},
		{"allowPartialResults()", "", toggle("allowPartialResults")},
		{"returnKey()", "give the index keys in place of the documents", toggle("returnKey")},
		{"showRecordId()", "add $recordId to each document", toggle("showRecordId")},
		{"pretty()", "", func(c *cursor, _ call) any { return c }},
		{"readPref()", "", unsupported[*cursor]},
	}, tailableOptions()...)
}

func cursorMethods() []method[*cursor] {
	return []method[*cursor]{
		{"hasNext()", "whether a document is left", func(c *cursor, _ call) any { return c.wait() }},
		{"next()", "the next document, or null", func(c *cursor, _ call) any {
			c.wait()
			return c.next()
		}},
		{"tryNext()", "like next, but never waits", func(c *cursor, _ call) any { return c.next() }},
		{"toArray()", "all the documents that are left", (*cursor).toArray},
		{"forEach(f)", "call f on each, until it returns false", (*cursor).forEach},
		{"map(f)", "pass each through f", func(c *cursor, in call) any {
			c.transforms = append(c.transforms, callback(in))
			return c
		}},
		{"count()", "count the matches without reading them", (*cursor).count},
		{"size()", "", (*cursor).count},
		{"itcount()", "count the documents by reading them", func(c *cursor, _ call) any {
			n := 0
			for range c.documents {
				n++
			}
			return n
		}},
		{"explain(verbosity)", "the plan", func(c *cursor, in call) any {
			return c.db.explain(c.command, verbosity(in.value(0)))
		}},
		{"finish()", "", func(c *cursor, _ call) any { return c.db.explain(c.command, c.verbosity) }},
		{"close()", "release the cursor", func(c *cursor, _ call) any {
			c.close()
			return goja.Undefined()
		}},
		{"isClosed()", "", func(c *cursor, _ call) any { return c.closed }},
		{"isExhausted()", "", func(c *cursor, _ call) any {
			if c.open != nil {
				c.peek() // It closes the cursor at the end.
			}
			return c.closed
		}},
		{"objsLeftInBatch()", "", (*cursor).buffered},
	}
}

func (c *cursor) isFind() bool { return string(c.command.First().Name) == "find" }

// set adds an option. On a pipeline, some options are stages instead.
func (c *cursor) set(name string, v rawbson.Value) *cursor {
	if c.open != nil {
		panic(c.db.api.realm.Errorf("MongoCursorInUseError", "Cursor is already initialized"))
	}
	option := field{name, v}
	if !c.isFind() {
		switch name {
		case "sort", "skip", "limit":
			option = c.pipelineWith("$"+name, v)
		case "projection":
			option = c.pipelineWith("$project", v)
		case "batchSize":
			option = embed("cursor", build(option))
		}
	}
	c.command = c.db.api.withPlainSort(with(c.command, option))
	return c
}

func (c *cursor) pipelineWith(stage string, v rawbson.Value) field {
	stages := append(inside(c.command.Get("pipeline")).Values(), rawbson.Document(rawbson.Field(stage, v)))
	return field{"pipeline", rawbson.ArrayOf(stages...)}
}

func (c *cursor) start() {
	api := c.db.api
	if c.verbosity != "" {
		panic(api.realm.InvalidInput("an explained cursor has no documents; use finish()"))
	}
	api.abandoned.close(api.realm.Context)
	open, err := api.store.RunCommandCursor(c.db.context(), c.db.handle(c.command), c.command)
	api.check(err)
	size := max(integer(c.command.Get("batchSize")), integer(inside(c.command.Get("cursor")).Get("batchSize")))
	if size > 0 {
		open.SetBatchSize(int32(size))
	}
	if c.maxAwait > 0 && c.command.Get("awaitData").Truthy() {
		open.SetMaxAwaitTime(c.maxAwait)
	}
	c.open = open
	api.abandoned.track(c)
}

// peek returns the next document without taking it, or nil at the end.
func (c *cursor) peek() rawbson.Doc {
	if c.peeked != nil || c.closed {
		return c.peeked
	}
	if c.open == nil {
		c.start()
	}
	api := c.db.api
	api.realm.Poll()
	if !c.advance() {
		return nil
	}
	api.check(rawbson.Validate(c.open.Current, maxReplyDepth))
	c.peeked = rawbson.Doc(c.open.Current).Clone()
	return c.peeked
}

func (c *cursor) take() rawbson.Doc {
	doc := c.peek()
	c.peeked = nil
	return doc
}

// documents yields those that are left.
func (c *cursor) documents(yield func(rawbson.Doc) bool) {
	for doc := c.take(); doc != nil; doc = c.take() {
		if !yield(doc) {
			return
		}
	}
}

// next returns the next value, or nil at the end.
func (c *cursor) next() goja.Value {
	doc := c.take()
	if doc == nil {
		return nil
	}
	var v goja.Value = c.db.api.codec.DecodeDoc(doc)
	for _, f := range c.transforms {
		v = c.db.api.realm.Call(f, goja.Undefined(), v)
	}
	return v
}

func (c *cursor) close() {
	c.closed, c.peeked = true, nil
	if c.open != nil {
		c.db.api.check(c.open.Close(c.db.api.realm.Context))
	}
}

func (c *cursor) first(call) any {
	v := c.next()
	c.close()
	return v
}

func (c *cursor) toArray(in call) any {
	var values []goja.Value
	for v := c.next(); v != nil; v = c.next() {
		values = append(values, v)
	}
	return in.api.codec.Results(values)
}

// callback returns the function to call on each document. mongosh waits for an async
// one; goja cannot, and would put off all that follows an await until the script ends.
func callback(in call) goja.Value {
	if js.Tag(in.required(0)) == "AsyncFunction" {
		panic(in.api.realm.Unsupported("an async function in " + in.method + "() (leave out async and await)"))
	}
	return in.At(0)
}

func (c *cursor) forEach(in call) any { return forEach(in, c.next) }

// forEach calls the function that was given on each value, until next returns nil or the function false.
func forEach(in call, next func() goja.Value) any {
	r, f := in.api.realm, callback(in)
	for v := next(); v != nil; v = next() {
		if r.Call(f, goja.Undefined(), v).StrictEquals(r.ToValue(false)) {
			break
		}
	}
	return goja.Undefined()
}

// count heeds skip and limit, as mongosh does and the old shell did not.
func (c *cursor) count(in call) any {
	if !c.isFind() {
		panic(in.api.realm.InvalidInput("%s() needs a cursor from find; use itcount()", in.method))
	}
	options, _ := partition(c.command, "skip", "limit", "hint", "maxTimeMS", "collation", "readConcern")
	command := build(field{"count", c.command.Get("find")}, field{"query", c.command.Get("filter")})
	return integer(c.db.run(withOptions(command, options)).Get("n"))
}

func (c *cursor) buffered(call) any {
	switch {
	case c.open == nil || c.closed:
		return 0
	case c.peeked != nil:
		return c.open.RemainingBatchLength() + 1
	}
	return c.open.RemainingBatchLength()
}

// IsCursor reports whether v is a cursor.
func IsCursor(v goja.Value) bool {
	_, ok := js.Unwrap[*cursor](v)
	return ok
}

// Page takes what to print for a cursor: an array of up to size values, or
// undefined if none is left. It reports whether there are more.
func Page(v goja.Value, size int) (page goja.Value, more bool) {
	c, _ := js.Unwrap[*cursor](v)
	if c.verbosity != "" {
		return c.db.api.codec.DecodeDoc(c.db.explain(c.command, c.verbosity)), false
	}
	var values []goja.Value
	for len(values) < size && c.peek() != nil {
		values = append(values, c.next())
	}
	if values == nil {
		return goja.Undefined(), false
	}
	return c.db.api.codec.Results(values), c.peek() != nil
}

// Rewind returns a cursor like v that has not started. Any other value it
// returns as it is, and also a cursor that would write again.
func Rewind(v goja.Value) goja.Value {
	c, ok := js.Unwrap[*cursor](v)
	if !ok || !onlyReads(c.command) {
		return v
	}
	unstarted := &cursor{db: c.db, command: c.command, transforms: c.transforms, verbosity: c.verbosity}
	return c.db.api.cursors.Wrap(unstarted)
}

// Result returns a value like the one that a method of v gives, if it is a
// cursor or a collection, and otherwise nil. It sends no command.
func Result(v goja.Value, name string) goja.Value {
	if d, ok := js.Unwrap[database](v); ok && name == "getCollection" {
		return d.member("", "any")
	}
	if c, ok := js.Unwrap[collection](v); ok && (name == "find" || name == "aggregate") {
		return c.db.api.cursors.Wrap(c.db.cursor(nil))
	}
	if IsCursor(v) && slices.ContainsFunc(cursorOptions(), func(m method[*cursor]) bool { return m.name() == name }) {
		return v
	}
	return nil
}
