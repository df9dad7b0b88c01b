package command

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/engine/storage"
)

func (e *Executor) allConnections() []*Connection {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.SortedFunc(maps.Keys(e.connections), func(a, b *Connection) int { return cmp.Compare(a.id, b.id) })
}

// currentOp lists the running commands. The request's other fields are a filter on them.
func currentOp(c *call) error {
	var spec rawbson.Builder
	scratch := call{Executor: c.Executor, args: c.args} // Other connections are reading the session fields of c.
	it := c.Body.Iter()
	for it.Next(); it.Next(); {
		name, common := string(it.Name), scratch.setCommon(it.Name, it.Value)
		if !common && name != "$all" && name != "$ownOps" && !strings.HasPrefix(name, "$truncate") {
			spec.Element(it.Name, it.Value)
		}
	}
	filter, err := query.CompileFilter(spec.Doc(), expr.NewScope(&c.check))
	if err != nil {
		return err
	}
	c.reply.StartArray("inprog")
	for _, op := range c.operations() {
		if matches, err := filter.Match(op.Doc()); err != nil {
			return err
		} else if matches {
			c.reply.Value("", op)
		}
	}
	c.reply.End()
	return nil
}

func (e *Executor) operations() (ops []rawbson.Value) {
	for _, conn := range e.allConnections() {
		if op := conn.describeOperation(); op != nil {
			ops = append(ops, rawbson.Document(op))
		}
	}
	return ops
}

// expandServerStage replaces a pipeline's leading $currentOp or $listLocalSessions by the documents that it stands for.
func (c *call) expandServerStage(pipeline rawbson.Doc) rawbson.Doc {
	first := pipeline.First()
	if first.Type != rawbson.TypeDocument {
		return pipeline
	}
	var docs []rawbson.Value
	switch string(first.Doc().First().Name) {
	case "$currentOp":
		docs = c.currentOpStage(first.Doc())
	case "$listLocalSessions":
		docs = c.localSessionsStage(first.Doc())
	default:
		return pipeline
	}
	stages := pipeline.Values()
	literal := rawbson.Field("$literal", rawbson.ArrayOf(docs...))
	stages[0] = rawbson.Document(rawbson.Field("$documents", rawbson.Document(literal)))
	return rawbson.ArrayOf(stages...).Doc()
}

func (c *call) currentOpStage(spec rawbson.Doc) []rawbson.Value {
	const name = "$currentOp"
	if c.DB != "admin" || !c.Body.First().IsNumber() {
		c.keep(invalidNamespace("%s must be run against the 'admin' database with {aggregate: 1}", name))
	}
	stage := c.nested(name, spec, name)
	options := c.nested(name, stage.doc(name),
		"allUsers", "localOps", "truncateOps", "idleConnections", "idleSessions", "idleCursors")
	if options.flag("idleConnections") || options.flag("idleCursors") {
		c.keep(mongoerr.Unsupported("listing idle connections or cursors in %s", name))
	}
	return c.operations()
}

// localSessionsStage lists the caller's session, and those of which the server keeps a state. They belong to no user.
func (c *call) localSessionsStage(spec rawbson.Doc) (docs []rawbson.Value) {
	const name = "$listLocalSessions"
	if !c.Body.First().IsNumber() {
		c.keep(invalidNamespace("%s must be run against the database with {aggregate: 1}, not a collection", name))
	}
	stage := c.nested(name, spec, name)
	if options := c.nested(name, stage.doc(name), "allUsers", "users"); options.has("users") {
		c.keep(mongoerr.Unsupported("choosing sessions by user in %s", name))
	}
	lastUse := map[storage.SessionID]time.Time{}
	c.sessions.mu.Lock()
	for id, s := range c.sessions.open {
		lastUse[id] = s.lastUsed
	}
	c.sessions.mu.Unlock()
	lastUse[c.lsid] = c.began
	delete(lastUse, storage.SessionID{})
	for id, used := range lastUse {
		var b rawbson.Builder
		b.Document("_id", rawbson.Field("id", rawbson.Binary(bson.TypeBinaryUUID, id[:])))
		b.Date("lastUse", used.UnixMilli())
		docs = append(docs, rawbson.Document(b.Doc()))
	}
	return docs
}

// describeOperation returns nil if the connection is idle.
func (conn *Connection) describeOperation() rawbson.Doc {
	const room = 4 << 10 // The fields of the command that do not fit are left out.
	conn.mu.Lock()
	defer conn.mu.Unlock()
	c := conn.running
	if c == nil {
		return nil
	}
	collection, elapsed := "$cmd", time.Since(c.began)
	if first := c.Body.First(); first.Type == rawbson.TypeString && len(first.Data) <= room {
		collection = first.Text()
	}
	var b rawbson.Builder
	b.String("type", "op")
	b.Int32("connectionId", conn.id)
	b.String("client", conn.client.Address)
	if conn.appName != "" {
		b.String("appName", conn.appName)
	}
	b.Bool("active", true)
	b.Int32("opid", c.op)
	b.Int64("secs_running", int64(elapsed.Seconds()))
	b.Int64("microsecs_running", elapsed.Microseconds())
	b.String("op", "command")
	b.String("ns", c.DB+"."+collection)
	b.StartDoc("command")
	for name, v := range c.Body.All() {
		// A payload is part of somebody's authentication.
		if b.Size()+len(name)+len(v.Data) <= room && string(name) != "payload" {
			b.Element(name, v)
		}
	}
	b.End()
	return b.Doc()
}

func killOp(c *call) error {
	c.require("op")
	op := c.integer("op")
	if c.err != nil {
		return c.err
	}
	for _, conn := range c.allConnections() {
		conn.interrupt(func(running *call) bool { return int64(running.op) == op })
	}
	c.reply.String("info", "attempting to kill op")
	return nil
}
