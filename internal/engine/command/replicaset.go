package command

import (
	"cmp"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/storage"
)

// A ReplicaSet is the set whose only member an executor claims to be. The zero value is a standalone server.
type ReplicaSet struct {
	Name string
	Host string // the member's address; if it is "", each client is told the one that it reached
}

// The only member is elected once, and its configuration never changes.
const (
	electionTerm  = 1
	configVersion = 1
	primaryState  = 1
)

// PresentAs makes the executor the primary of a replica set. Call it before the first connection.
func (e *Executor) PresentAs(set ReplicaSet) { e.replicaSet = set }

func (e *Executor) isReplicaSet() bool { return e.replicaSet.Name != "" }

func replicaSetCommands() []command {
	return []command{
		{name: "replSetGetStatus", run: asMember(replSetGetStatus), adminOnly: true, fields: names("initialSync")},
		{name: "replSetGetConfig", run: asMember(replSetGetConfig), adminOnly: true},
		{name: "replSetResizeOplog", run: resizeHistory, adminOnly: true, fields: names("size")},
		{name: "replSetInitiate", run: asMember(replSetInitiate), adminOnly: true},
	}
}

func errStandalone() error {
	return mongoerr.New(mongoerr.NoReplicationEnabled,
		"not running with --replSet: to present a one-node replica set, use dozen serve --replica-set NAME")
}

func asMember(run func(*call) error) func(*call) error {
	return func(c *call) error {
		if !c.isReplicaSet() {
			return errStandalone()
		}
		return run(c)
	}
}

// refuseOplog tells a client that would tail the set's oplog, which it would otherwise find empty for ever.
func (e *Executor) refuseOplog(ns storage.Namespace) error {
	if e.isReplicaSet() && ns == (storage.Namespace{DB: "local", Collection: "oplog.rs"}) {
		return mongoerr.Unsupported("reading the oplog; use a change stream")
	}
	return nil
}

func (c *call) memberHost() string { return cmp.Or(c.replicaSet.Host, c.conn.client.Reached) }

// addOpTime adds the time of the last write, as a position in a replica set's log.
func (c *call) addOpTime(name, dateName string) {
	last := c.store.Now().Value()
	seconds, _ := last.Timestamp()
	c.reply.StartDoc(name)
	c.reply.Value("ts", last)
	c.reply.Int64("t", electionTerm)
	c.reply.End()
	c.reply.Date(dateName, time.Unix(int64(seconds), 0).UnixMilli())
}

// describeMember adds the fields of hello by which drivers discover a replica set.
func (c *call) describeMember() {
	b, host := &c.reply, c.memberHost()
	addStrings(b, "hosts", host)
	b.String("setName", c.replicaSet.Name)
	b.Int32("setVersion", configVersion)
	b.Bool("secondary", false)
	b.String("primary", host)
	b.String("me", host)
	b.Value("electionId", rawbson.ObjectID([12]byte{0x7f, 0xff, 0xff, 0xff, 11: electionTerm}))
	b.StartDoc("lastWrite")
	c.addOpTime("opTime", "lastWriteDate")
	c.addOpTime("majorityOpTime", "majorityWriteDate")
	b.End()
}

func replSetGetStatus(c *call) error {
	b := &c.reply
	b.String("set", c.replicaSet.Name)
	b.Date("date", c.began.UnixMilli())
	b.Int32("myState", primaryState)
	b.Int64("term", electionTerm)
	for _, count := range names("majorityVoteCount writeMajorityCount votingMembersCount writableVotingMembersCount") {
		b.Int32(count, 1)
	}
	b.StartArray("members")
	b.StartDoc("")
	b.Int32("_id", 0)
	b.String("name", c.memberHost())
	b.Double("health", 1)
	b.Int32("state", primaryState)
	b.String("stateStr", "PRIMARY")
	b.Int("uptime", int64(c.began.Sub(c.started).Seconds()))
	c.addOpTime("optime", "optimeDate")
	b.Date("electionDate", c.started.UnixMilli())
	b.Int32("configVersion", configVersion)
	b.Bool("self", true)
	b.End()
	b.End()
	return nil
}

func replSetGetConfig(c *call) error {
	b := &c.reply
	b.StartDoc("config")
	b.String("_id", c.replicaSet.Name)
	b.Int32("version", configVersion)
	b.Int32("term", electionTerm)
	b.StartArray("members")
	b.StartDoc("")
	b.Int32("_id", 0)
	b.String("host", c.memberHost())
	b.Bool("arbiterOnly", false)
	b.Bool("buildIndexes", true)
	b.Bool("hidden", false)
	b.Double("priority", 1)
	b.Document("tags", nil)
	b.Int64("secondaryDelaySecs", 0)
	b.Int32("votes", 1)
	b.End()
	b.End()
	b.Int64("protocolVersion", 1)
	b.Bool("writeConcernMajorityJournalDefault", true)
	b.End()
	return nil
}

// replSetInitiate answers the start-up scripts that are written for mongod, which expect this error on a second run.
func replSetInitiate(*call) error {
	return mongoerr.New(mongoerr.AlreadyInitialized, "already initialized")
}

func errUnknownMode(mode rawbson.Value) error {
	return mongoerr.New(mongoerr.UnknownReplWriteConcern,
		"No write concern mode named '%s' found in replica set configuration", mode.Text())
}

// addConcernError reports a write concern that one member cannot meet. As on mongod, the write is made anyway.
func addConcernError(b *rawbson.Builder, err error) {
	e := mongoerr.From(err)
	b.StartDoc("writeConcernError")
	b.Int32("code", int32(e.Code))
	b.String("codeName", e.Code.String())
	b.String("errmsg", shortened(e.Message))
	b.End()
}
