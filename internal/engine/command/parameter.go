package command

import (
	"math"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

func (e *Executor) parameters() rawbson.Doc {
	var b rawbson.Builder
	b.Document("featureCompatibilityVersion", rawbson.Field("version", rawbson.String(mongoVersion)))
	addStrings(&b, "authenticationMechanisms", mechanism)
	b.Bool("enableTestCommands", false)
	b.Bool("ttlMonitorEnabled", !e.expiry.disabled.Load())
	b.Int("ttlMonitorSleepSecs", e.expiry.seconds.Load())
	b.Int("transactionLifetimeLimitSeconds", e.sessions.lifetimeSeconds.Load())
	return b.Doc()
}

func (c *call) asksAllParameters() bool {
	asked := c.Body.First().Value
	if asked.Type != rawbson.TypeDocument {
		return asked.Identical(rawbson.String("*"))
	}
	a := c.nested("getParameter", asked.Doc(), "allParameters", "showDetails")
	if a.boolean("showDetails") {
		a.keep(mongoerr.Unsupported("the showDetails option of getParameter"))
	}
	return a.boolean("allParameters")
}

func getParameter(c *call) error {
	all, found := c.asksAllParameters(), false
	if c.err != nil {
		return c.err
	}
	for name, v := range c.parameters().All() {
		if all || !c.Body.Get(string(name)).Missing() {
			c.reply.Element(name, v)
			found = true
		}
	}
	if !found {
		return mongoerr.New(mongoerr.InvalidOptions, "no option found to get")
	}
	return nil
}

func setParameter(c *call) error {
	given := slices.DeleteFunc(slices.Clone(c.commands[c.name].fields), func(name string) bool { return !c.has(name) })
	if len(given) != 1 {
		return mongoerr.New(mongoerr.InvalidOptions,
			"set exactly one of %s", strings.Join(c.commands[c.name].fields, ", "))
	}
	name := given[0]
	c.reply.Value("was", c.parameters().Get(name))
	if name == "ttlMonitorEnabled" {
		if enabled := c.flag(name); c.err == nil {
			c.expiry.disabled.Store(!enabled)
		}
		return c.err
	}
	switch seconds := c.count(name); {
	case c.err != nil:
	case seconds < 1 || seconds > math.MaxInt32:
		c.fail(mongoerr.BadValue, "%s must be at least 1, and at most %d", name, math.MaxInt32)
	case name == "ttlMonitorSleepSecs":
		c.expiry.seconds.Store(seconds)
	default:
		c.sessions.lifetimeSeconds.Store(seconds)
	}
	return c.err
}
