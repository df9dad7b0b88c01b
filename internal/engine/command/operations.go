package command

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dozen/dozen/internal/engine/expr"
	"github.com/dozen/dozen/internal/engine/query"
	"github.com/dozen/dozen/internal/rawbson"
)

func (e *Executor) allSessions() []*Session {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.SortedFunc(maps.Keys(e.sessions), func(a, b *Session) int { return int(a.id - b.id) })
}

// currentOp lists the running commands. The request's other fields are a filter on them.
func currentOp(c *call) error {
	var spec rawbson.Builder
	it := c.Body.Iter()
	for it.Next(); it.Next(); {
		common, _ := c.setCommon(it.Name, it.Value) // parseCommon has refused a bad one.
		if name := string(it.Name); !common && name != "$all" && name != "$ownOps" && !strings.HasPrefix(name, "$truncate") {
			spec.Element(it.Name, it.Value)
		}
	}
	filter, err := query.CompileFilter(spec.Doc(), expr.NewScope(&c.check))
	if err != nil {
		return err
	}
	c.reply.StartArray("inprog")
	for _, s := range c.allSessions() {
		op := s.describeOperation()
		if op == nil {
			continue
		}
		if matches, err := filter.Match(op); err != nil {
			return err
		} else if matches {
			c.reply.Document("", op)
		}
	}
	c.reply.End()
	return nil
}

// describeOperation returns nil if the session is idle.
func (s *Session) describeOperation() rawbson.Doc {
	const longestValue = 1024 // A longer field of the command is left out.
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.running
	if c == nil {
		return nil
	}
	collection, elapsed := "$cmd", time.Since(c.began)
	if first := c.Body.First(); first.Type == rawbson.TypeString {
		collection = first.Text()
	}
	var b rawbson.Builder
	b.String("type", "op")
	b.Int32("connectionId", s.id)
	b.String("client", s.client.Address)
	if s.appName != "" {
		b.String("appName", s.appName)
	}
	b.Bool("active", true)
	b.Int32("opid", c.op)
	b.Int64("secs_running", int64(elapsed.Seconds()))
	b.Int64("microsecs_running", elapsed.Microseconds())
	b.String("op", "command")
	b.String("ns", c.DB+"."+collection)
	b.StartDoc("command")
	for name, v := range c.Body.All() {
		if len(v.Data) <= longestValue && string(name) != "payload" { // which is part of somebody's authentication
			b.Element(name, v)
		}
	}
	b.End()
	return b.Doc()
}

func killOp(c *call) error {
	a := c.args()
	a.require("op")
	op := a.integer("op")
	if a.err != nil {
		return a.err
	}
	for _, s := range c.allSessions() {
		s.mu.Lock()
		if s.running != nil && int64(s.running.op) == op {
			s.cancel()
		}
		s.mu.Unlock()
	}
	c.reply.String("info", "attempting to kill op")
	return nil
}
