package command

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

func (e *Executor) allConnections() []*Connection {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.SortedFunc(maps.Keys(e.connections), func(a, b *Connection) int { return cmp.Compare(a.id, b.id) })
}

// currentOp lists the running commands. The request's other fields are a filter on them.
func currentOp(c *call) error {
	var spec rawbson.Builder
	it := c.Body.Iter()
	for it.Next(); it.Next(); {
		name, common := string(it.Name), c.setCommon(it.Name, it.Value)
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

// expandCurrentOp replaces a pipeline's leading $currentOp by the documents that it stands for.
func (c *call) expandCurrentOp(pipeline rawbson.Doc) rawbson.Doc {
	const name = "$currentOp"
	first := pipeline.First()
	if first.Type != rawbson.TypeDocument || string(first.Doc().First().Name) != name {
		return pipeline
	}
	if c.DB != "admin" || !c.Body.First().IsNumber() {
		c.keep(invalidNamespace("%s must be run against the 'admin' database with {aggregate: 1}", name))
	}
	stage := c.nested(name, first.Doc(), name)
	options := c.nested(name, stage.doc(name),
		"allUsers", "localOps", "truncateOps", "idleConnections", "idleSessions", "idleCursors")
	if options.flag("idleConnections") || options.flag("idleCursors") {
		c.keep(mongoerr.Unsupported("listing idle connections or cursors in %s", name))
	}
	stages := pipeline.Values()
	literal := rawbson.Field("$literal", rawbson.ArrayOf(c.operations()...))
	stages[0] = rawbson.Document(rawbson.Field("$documents", rawbson.Document(literal)))
	return rawbson.ArrayOf(stages...).Doc()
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
