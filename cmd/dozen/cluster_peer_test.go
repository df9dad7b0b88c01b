//go:build peers

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/testkit/peer"
)

// TestPeerReplicaSet runs the tools on one set of three members. Each subtest has a database of its own.
func TestPeerReplicaSet(t *testing.T) {
	set := peer.ThreeMembers(t)
	client := peer.Connect(t, set.URI())
	for _, test := range []struct {
		name string
		run  func(*clusterTest)
	}{
		{"read_options", (*clusterTest).readOptions},
		{"dump", (*clusterTest).dump},
		{"lost_replies", (*clusterTest).lostReplies},
		{"election", (*clusterTest).election},
		{"primary_killed", (*clusterTest).primaryKilled},
		{"member_down", (*clusterTest).memberDown},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.run(&clusterTest{T: t, set: set, db: client.Database(test.name), dir: t.TempDir()})
		})
	}
}

type clusterTest struct {
	*testing.T
	set *peer.Set
	db  *mongo.Database
	dir string
}

// start runs dozen on the set, with more options in its URI.
func (c *clusterTest) start(uriOptions string, args ...string) *process {
	uri := c.set.URI(strings.Fields(uriOptions)...)
	return startDozen(c.T, c.dir, append(args, "--store", uri, "-d", c.db.Name())...)
}

// numbers writes c.jsonl with ids from 0 up to n.
func (c *clusterTest) numbers(n int) {
	writeLines(c, filepath.Join(c.dir, "c.jsonl"), n, `{"_id":%d}`, func(n int) []any { return []any{n} })
}

func (c *clusterTest) file(name, text string) {
	path := filepath.Join(c.dir, name)
	noError(c, os.MkdirAll(filepath.Dir(path), 0o700))
	noError(c, os.WriteFile(path, []byte(text), 0o600))
}

func (c *clusterTest) wantCollections(want ...string) {
	c.Helper()
	got, err := c.db.ListCollectionNames(c.Context(), bson.D{})
	slices.Sort(got)
	if err != nil || !slices.Equal(got, want) {
		c.Fatalf("the collections are %q, %v; want %q", got, err, want)
	}
}

func (c *clusterTest) wantCount(want int64) {
	c.Helper()
	if got, err := c.db.Collection("c").CountDocuments(c.Context(), bson.D{}); err != nil || got != want {
		c.Fatalf("%d documents are stored, %v; want %d", got, err, want)
	}
}

// A failPoint is a fault that a member has been told to have, at most until the end of the test.
type failPoint struct {
	admin   *mongo.Database
	name    string
	entered int64 // how often it had been reached before
}

func (c *clusterTest) failPoint(member *peer.Server, name string, mode any, data bson.M) *failPoint {
	f := &failPoint{admin: c.set.Admin(member), name: name}
	command := bson.D{{Key: "configureFailPoint", Value: name}, {Key: "mode", Value: mode}, {Key: "data", Value: data}}
	reply, err := f.admin.RunCommand(c.Context(), command).Raw()
	noError(c, err)
	f.entered = reply.Lookup("count").AsInt64()
	c.Cleanup(func() { noError(c, f.off()) })
	return f
}

func (f *failPoint) off() error {
	command := bson.D{{Key: "configureFailPoint", Value: f.name}, {Key: "mode", Value: "off"}}
	return f.admin.RunCommand(context.Background(), command).Err()
}

func (c *clusterTest) awaitEntry(f *failPoint) {
	noError(c, f.admin.RunCommand(c.Context(), bson.D{
		{Key: "waitForFailPoint", Value: f.name}, {Key: "timesEntered", Value: f.entered + 1},
		{Key: "maxTimeMS", Value: 60_000},
	}).Err())
}

// pauseInserts stops the primary inside a batch, when some of that batch is stored.
func (c *clusterTest) pauseInserts() *failPoint {
	return c.failPoint(c.set.Primary(c), "hangDuringBatchInsert", bson.M{"skip": 10},
		bson.M{"shouldCheckForInterrupt": true})
}

// readOptions holds the secondaries back, so that a read shows which member has answered it.
func (c *clusterTest) readOptions() {
	c.numbers(3)
	c.start("w=3", "import", "c.jsonl").want(exitDone, "inserted 3,")
	for _, level := range []string{"snapshot", "linearizable", "majority", "available"} {
		option := "readConcernLevel=" + level
		c.start(option+" w=3", "import", "--drop", "c.jsonl").want(exitDone, "inserted 3,")
		c.start(option, "export", "-c", "c").want(exitDone, `"_id":2`)
		c.start(option, "audit").want(exitDone, "3 documents")
		c.start(option, "check").want(exitDone, "documents: 3,")
		c.start(option, "shell", "--eval", "db.c.estimatedDocumentCount() + db.c.find().itcount()").
			want(exitDone, "^6\n")
	}
	for _, member := range c.set.Members {
		if member != c.set.Primary(c) {
			c.awaitEntry(c.failPoint(member, "rsSyncApplyStop", "alwaysOn", bson.M{}))
		}
	}
	c.numbers(5)
	c.start("readPreference=secondaryPreferred readConcernLevel=majority w=1", "import", "--drop", "c.jsonl").
		want(exitDone, "inserted 5,")
	c.wantCount(5)
	c.start("readPreference=secondary", "export", "-c", "c").want(exitDone, `^(.*\n){3}$`)
	c.start("readPreference=secondary", "shell", "--eval", "db.c.countDocuments()").want(exitDone, "^3\n")
}

func (c *clusterTest) dump() {
	name := strings.Repeat("n", 255-len("dump."))
	c.file("dump/n%24abc.bson", "")
	c.file("dump/n%24abc.metadata.json", `{"collectionName": "`+name+`", "options": {
		"collation": {"locale": "en", "strength": 2}, "storageEngine": {"mmapv1": {}},
		"validator": {"a": {"$ne": "`+strings.Repeat("x", 2<<20)+`"}}}, "indexes": [
		{"v": 2, "key": {"a": 1}, "name": "a_1", "unique": true, "storageEngine": {"mmapv1": {}}},
		{"v": 2, "key": {"b": 1}, "name": "b_1", "collation": {"locale": "en", "strength": 2}}]}`)
	c.start("", "import", "--drop", "dump").want(exitDone, "ignored the storage engine settings")
	c.wantCollections(name)
	c.start("", "shell", "--eval", `print(db.getCollectionInfos()[0].options.validator.a.$ne.length,
		db.`+name+`.getIndexes().map(i => [i.name, i.unique, i.collation?.strength]).join(" "))`).
		want(exitDone, "^2097152 _id_,,2 a_1,true, b_1,,2\n")

	c.file("s.js", `db.createCollection("s", {collation: {locale: "fr"}}); db.s.createIndex({a: 1})`)
	c.start("", "import", "s.js").want(exitDone, "")
	c.start("", "shell", "--eval", "db.s.getIndexes()[1].collation.locale").want(exitDone, "^fr\n")
}

// lostReplies has each kind of write take effect and then report that the primary has stepped down.
func (c *clusterTest) lostReplies() {
	loseReply := func(command string) {
		c.failPoint(c.set.Primary(c), "failCommand", bson.M{"times": 1}, bson.M{
			"failCommands": bson.A{command}, "writeConcernError": bson.M{"code": 189, "errmsg": "stepped down"},
		})
	}
	c.file("s.js", `db.createCollection("c", {validator: {a: {$gt: 0}}}); db.c.createIndex({a: 1})
		db.c.insertMany([{_id: 1, a: 1}, {_id: 1, a: 2}, {_id: 2, a: 3}])`)
	for _, command := range []string{"drop", "create", "insert", "createIndexes", "renameCollection"} {
		loseReply(command)
		c.start("", "import", "--drop", "--json", "s.js").
			want(exitRejected, `"inserted":2,"replaced":0,"duplicates":1,"rejected":0}]}`)
		c.wantCollections("c")
	}
	loseReply("update")
	c.file("c.jsonl", "{_id: 2, a: 4}\n{_id: 3, a: 9}\n{_id: 3, a: 9}\n{_id: 3, a: 5}\n")
	c.start("", "import", "--mode", "upsert", "c.jsonl").want(exitDone, "inserted 1, replaced 3,")
	loseReply("update")
	c.start("", "shell", "--eval", `db.c.updateOne({_id: 3}, {$inc: {a: 1}}); db.c.updateMany({}, {$inc: {a: 1}})
		db.c.deleteMany({a: 0}); db.c.findOne({_id: 3}).a`).want(exitDone, "^7\n")

	loseReply("insert")
	c.start("retryWrites=false", "import", "--drop", "c.jsonl").want(exitFailed, "no collection was replaced")
	c.wantCollections("c")
	c.wantCount(3)
	loseReply("renameCollection")
	c.start("retryWrites=false", "import", "--drop", "c.jsonl").want(exitFailed, "2 documents went in")
	c.wantCount(2)
}

func (c *clusterTest) election() {
	const n = 10_000
	c.numbers(n)
	pause := c.pauseInserts()
	importing := c.start("", "import", "c.jsonl")
	c.awaitEntry(pause)
	c.set.Elect(c)
	importing.want(exitDone, fmt.Sprintf("read %d, inserted %[1]d, replaced 0, duplicates 0,", n))
	c.wantCount(n)
}

func (c *clusterTest) primaryKilled() {
	const n = 10_000
	c.numbers(n)
	pause := c.pauseInserts()
	importing := c.start("", "import", "--drop", "c.jsonl")
	c.awaitEntry(pause)
	c.set.Stop(c, c.set.Primary(c))
	c.set.Elect(c)
	importing.want(exitDone, fmt.Sprintf("read %d, inserted %[1]d, replaced 0, duplicates 0,", n))
	c.wantCount(n)
	c.wantCollections("c")
}

func (c *clusterTest) memberDown() {
	c.set.Stop(c, c.set.Secondary(c))
	c.file("shop.js", `db.users.insertMany([{_id: "ann@example.org", n: 1}, {_id: "bob@example.org", n: 2}])
		db.users.createIndex({n: 1}, {unique: true})
		db.orders.insertMany([{user: "ann@example.org"}, {user: "bob@example.org"}]); db.orders.createIndex({user: 1})`)
	c.start("", "import", "--drop", "shop.js").want(exitDone, "inserted 4,")
	c.start("", "check").want(exitDone, "users  documents: 2, indexes: 2")
	c.start("", "audit").want(exitRejected, "personal-id")
	const orderOfAnn = `db.orders.countDocuments({user: db.users.findOne({n: 1})._id}) +
		" " + typeof db.users.findOne()._id`
	c.start("", "rekey", "plan", "-c", "users", "--keep-as", "email", "--rewrite", "orders.user", "-o", "plan.json").
		want(exitDone, "")
	c.start("readPreference=secondaryPreferred wtimeoutMS=60000", "rekey", "apply", "plan.json").want(exitDone, "")
	c.start("", "shell", "--eval", orderOfAnn).want(exitDone, "^1 object\n")
	c.start("readConcernLevel=snapshot", "rekey", "undo", "plan.json").want(exitDone, "")
	c.start("", "shell", "--eval", orderOfAnn).want(exitDone, "^1 string\n")

	c.start("w=3 wtimeoutMS=200", "import", "--drop", "shop.js").want(exitFailed, "replication timed out")
	c.wantCollections("orders", "users")
	c.start("w=3 wtimeoutMS=200", "shell", "--eval", "db.users.updateOne({n: 2}, {$set: {n: 3}})").
		want(exitRejected, "replication timed out")

	// Without a timeout, the write waits until Ctrl-C.
	waiting := c.failPoint(c.set.Primary(c), "failCommand", "alwaysOn",
		bson.M{"failCommands": bson.A{"insert"}, "blockConnection": true, "blockTimeMS": 1})
	importing := c.start("w=3", "import", "--drop", "shop.js")
	c.awaitEntry(waiting)
	noError(c, importing.Process.Signal(os.Interrupt))
	importing.want(exitFailed, "interrupted; 0 documents went in")
	c.wantCollections("orders", "users")
}

func TestPeerRoleForOneCollection(t *testing.T) {
	server, dir := peer.Mongod(t, "--auth"), t.TempDir()
	shell := func(user, script string) {
		startDozen(t, dir, "shell", "--store", "mongodb://"+user+server.Addr, "--eval", script).want(exitDone, "")
	}
	shell("", `db.getSiblingDB("admin").runCommand({createUser: "root", pwd: "r", roles: ["root"]})`)
	shell("root:r@", `db.c.insertOne({}); db.other.insertOne({})
		const privilege = {resource: {db: "test", collection: "c"}, actions: ["find", "insert", "validate"]}
		db.runCommand({createRole: "one", privileges: [privilege], roles: []})
		db.runCommand({createUser: "ann", pwd: "a", roles: ["one"]})`)
	noError(t, os.WriteFile(filepath.Join(dir, "c.json"), []byte("{a: 1}"), 0o600))
	dozen := func(args ...string) *process {
		return startDozen(t, dir, append(args, "--store", "mongodb://ann:a@"+server.Addr+"/test")...)
	}
	dozen("import", "c.json").want(exitDone, "inserted 1,")
	dozen("import", "--drop", "c.json").want(exitFailed, "dozen_import.c.*not authorized")
	dozen("export", "-c", "c").want(exitDone, `"a":1`)
	dozen("audit", "-c", "c").want(exitDone, "2 documents")
	dozen("check", "-d", "test").want(exitDone, "^ok +test.c  documents: 2, indexes: 1\n$")
}
