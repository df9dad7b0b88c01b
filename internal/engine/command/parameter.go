package command

import (
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

func (e *Executor) parameters() rawbson.Doc {
	var b rawbson.Builder
	b.Document("featureCompatibilityVersion", rawbson.Field("version", rawbson.String(mongoVersion)))
	addStrings(&b, "authenticationMechanisms", mechanism)
	b.Bool("ttlMonitorEnabled", !e.expiry.disabled.Load())
	b.Int("ttlMonitorSleepSecs", e.expiry.seconds.Load())
	return b.Doc()
}

func getParameter(c *call) error {
	all, found := c.Body.First().Identical(rawbson.String("*")), false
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
	before := c.parameters()
	seconds, enabled := c.count("ttlMonitorSleepSecs"), c.flag("ttlMonitorEnabled")
	switch {
	case c.err != nil:
	case c.has("ttlMonitorSleepSecs") == c.has("ttlMonitorEnabled"):
		c.fail(mongoerr.InvalidOptions, "set either ttlMonitorSleepSecs or ttlMonitorEnabled")
	case c.has("ttlMonitorEnabled"):
		c.reply.Value("was", before.Get("ttlMonitorEnabled"))
		c.expiry.disabled.Store(!enabled)
	case seconds < 1:
		c.fail(mongoerr.BadValue, "ttlMonitorSleepSecs must be at least 1")
	default:
		c.reply.Value("was", before.Get("ttlMonitorSleepSecs"))
		c.expiry.seconds.Store(seconds)
	}
	return c.err
}
