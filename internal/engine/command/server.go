package command

import (
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

// dozen presents itself as this version of MongoDB.
const (
	mongoMajor  = 7
	wireVersion = 21
)

var mongoVersion = strconv.Itoa(mongoMajor) + ".0"

// A counter is a kind of operation in serverStatus.
type counter int

const (
	countCommand counter = iota
	countInsert
	countQuery
	countUpdate
	countDelete
	countGetMore
	counterKinds
)

func acknowledge(*call) error { return nil }

// hello leaves out topologyVersion and compression, so that drivers neither
// stream their monitoring nor compress.
func hello(c *call) error {
	b := &c.reply
	if c.name == "hello" {
		b.Bool("isWritablePrimary", true)
	} else {
		b.Bool("ismaster", true)
	}
	if c.isReplicaSet() {
		c.describeMember()
	}
	if c.Body.Get("helloOk").Truthy() {
		b.Bool("helloOk", true)
	}
	b.Int32("maxBsonObjectSize", rawbson.MaxSize)
	b.Int32("maxMessageSizeBytes", MaxMessageSize)
	b.Int32("maxWriteBatchSize", maxWriteBatch)
	b.Date("localTime", c.began.UnixMilli())
	b.Int32("logicalSessionTimeoutMinutes", 30)
	b.Int32("connectionId", c.conn.id)
	b.Int32("minWireVersion", 0)
	b.Int32("maxWireVersion", wireVersion)
	b.Bool("readOnly", false)
	if !c.Body.Get("saslSupportedMechs").Missing() {
		addStrings(b, "saslSupportedMechs", mechanism)
	}
	query.Values(c.Body, "client.application.name", func(v rawbson.Value) {
		const longest = 128 // as drivers enforce
		if v.Type == rawbson.TypeString && len(v.Text()) <= longest {
			c.conn.mu.Lock()
			defer c.conn.mu.Unlock()
			c.conn.appName = v.Text()
		}
	})
	return nil
}

func buildInfo(c *call) error {
	b, zero := &c.reply, rawbson.Int32(0)
	b.String("version", mongoVersion+".0")
	b.Value("versionArray", rawbson.ArrayOf(rawbson.Int32(mongoMajor), zero, zero, zero))
	b.String("gitVersion", "dozen")
	b.String("dozen", Version())
	addStrings(b, "modules")
	addStrings(b, "storageEngines", "pebble")
	b.String("javascriptEngine", "none")
	b.Int32("bits", strconv.IntSize)
	b.Bool("debug", false)
	b.Int32("maxBsonObjectSize", rawbson.MaxSize)
	return nil
}

func whatsMyURI(c *call) error {
	c.reply.String("you", c.conn.client.Address)
	return nil
}

func hostInfo(c *call) error {
	b := &c.reply
	b.StartDoc("system")
	b.Date("currentTime", c.began.UnixMilli())
	b.String("hostname", hostName())
	b.Int32("cpuAddrSize", strconv.IntSize)
	b.Int("numCores", int64(runtime.NumCPU()))
	b.String("cpuArch", runtime.GOARCH)
	b.End()
	b.StartDoc("os")
	b.String("type", runtime.GOOS)
	b.String("name", runtime.GOOS)
	b.End()
	b.Document("extra", nil)
	return nil
}

func serverStatus(c *call) error {
	b, uptime := &c.reply, time.Since(c.started)
	b.String("host", hostName())
	b.String("version", mongoVersion+".0")
	b.String("process", "dozen")
	b.Int64("pid", int64(os.Getpid()))
	b.Double("uptime", uptime.Truncate(time.Second).Seconds())
	b.Int64("uptimeMillis", uptime.Milliseconds())
	b.Date("localTime", c.began.UnixMilli())
	b.Document("connections", rawbson.Field("current", rawbson.Int(int64(len(c.allConnections())))))
	if c.isReplicaSet() {
		b.StartDoc("repl")
		b.Bool("isWritablePrimary", true)
		c.describeMember()
		b.End()
	}
	b.StartDoc("opcounters")
	for kind, name := range [counterKinds]string{"command", "insert", "query", "update", "delete", "getmore"} {
		b.Int64(name, c.counters[kind].Load())
	}
	b.End()
	b.StartDoc("storageEngine")
	b.String("name", "pebble")
	b.Bool("persistent", c.store.Persistent())
	b.End()
	b.StartDoc("metrics")
	b.StartDoc("cursor")
	b.Document("open", rawbson.Field("total", rawbson.Int64(int64(c.cursors.count()))))
	b.End()
	b.End()
	return nil
}

func listCommands(c *call) error {
	c.reply.StartDoc("commands")
	for _, name := range slices.Sorted(maps.Keys(c.commands)) {
		if cmd := c.commands[name]; cmd.name == name {
			c.reply.StartDoc(name)
			c.reply.String("help", "")
			c.reply.Bool("requiresAuth", !cmd.handshake)
			c.reply.Bool("adminOnly", cmd.adminOnly)
			addStrings(&c.reply, "apiVersions", cmd.apiVersions()...)
			c.reply.End()
		}
	}
	c.reply.End()
	return nil
}

// getCmdLineOpts has no options of mongod's to report. Those of the host program are not the client's business.
func getCmdLineOpts(c *call) error {
	addStrings(&c.reply, "argv", "dozen")
	c.reply.Document("parsed", nil)
	return nil
}

// getLog has only the log that shells ask for when they connect, and no warnings in it.
func getLog(c *call) error {
	const only = "startupWarnings"
	switch name := c.text("getLog"); name {
	case "*":
		addStrings(&c.reply, "names", only)
	case only:
		c.reply.Int32("totalLinesWritten", 0)
		addStrings(&c.reply, "log")
	default:
		c.fail(mongoerr.OperationFailed, "No log named '%s'", name)
	}
	return c.err
}
