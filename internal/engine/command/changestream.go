package command

import (
	"cmp"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/changestream"
	"github.com/dozen/dozen/internal/engine/lang/aggregate"
	"github.com/dozen/dozen/internal/engine/storage"
)

// watch opens the change stream of an aggregate command.
func (c *call) watch(size int64) error {
	ns := c.aggregatedNamespace()
	c.keep(refuseTimeSeries(c.store.Collection(ns)))
	if c.store.View(ns) != nil {
		c.keep(storage.ErrIsView(ns))
	}
	scope, err := c.collatedScope(c.collationOption().or(nil)) // A change stream takes no default from its collection.
	if err != nil {
		return err
	}
	pipeline, err := aggregate.CompileEvents(c.array("pipeline"), aggregate.Options{Scope: scope})
	if err != nil {
		return err
	}
	options := c.changeStreamOptions(ns, pipeline)
	if level := c.doc("readConcern").Get("level"); !level.Missing() && level.TextOrEmpty() != "majority" {
		c.fail(mongoerr.InvalidOptions, "$changeStream cannot run with a readConcern other than 'majority'")
	}
	if c.err != nil {
		return c.err
	}
	cur := c.newCursor(storage.Namespace{DB: ns.DB, Collection: cmp.Or(ns.Collection, "$cmd.aggregate")})
	cur.budget = 0 // maxTimeMS limits this command, not the life of the stream.
	return c.replyBatch(cur, "firstBatch", size, func() (err error) {
		cur.changes, err = changestream.Open(c.store, &c.check, options)
		return err
	})
}

func (c *call) changeStreamOptions(ns storage.Namespace, pipeline *aggregate.EventPipeline) changestream.Options {
	a := c.nested("$changeStream", pipeline.Spec, "resumeAfter", "startAfter", "startAtOperationTime",
		"fullDocument", "fullDocumentBeforeChange", "allChangesForCluster", "showExpandedEvents")
	a.oneOf("fullDocument", "default", "updateLookup", "whenAvailable", "required")
	a.oneOf("fullDocumentBeforeChange", "off", "whenAvailable", "required")
	o := changestream.Options{
		Namespace: ns, Pipeline: pipeline.Apply, Split: pipeline.Split, Expanded: a.boolean("showExpandedEvents"),
		PreImage: imageNamed(a.text("fullDocumentBeforeChange")), PostImage: imageNamed(a.text("fullDocument")),
		ResumeAfter: a.doc("resumeAfter"), StartAfter: a.doc("startAfter"),
		StartAt: a.typed("startAtOperationTime", rawbson.TypeTimestamp),
	}
	switch {
	case a.has("resumeAfter") && a.has("startAfter"):
		a.fail(mongoerr.TwoResumeTokens, "Do not specify both 'resumeAfter' and 'startAfter' in a $changeStream stage")
	case a.has("startAtOperationTime") && (a.has("resumeAfter") || a.has("startAfter")):
		a.fail(mongoerr.TokenAndOperationTime, "Only one type of resume option is allowed, but multiple were found")
	}
	switch everything := a.boolean("allChangesForCluster"); {
	case everything && ns == storage.Namespace{DB: "admin"}:
		o.Namespace = storage.Namespace{}
	case everything:
		a.fail(mongoerr.InvalidOptions, "A $changeStream with 'allChangesForCluster:true' may only be opened on "+
			"the 'admin' database, and with no collection name; found %s", ns)
	case changestream.IsInternal(ns.DB):
		a.keep(invalidNamespace("$changeStream may not be opened on the internal %s database", ns.DB))
	case changestream.IsSystem([]byte(ns.Collection)):
		a.keep(invalidNamespace("$changeStream may not be opened on the internal %s collection", ns))
	}
	return o
}

func imageNamed(name string) changestream.Image {
	switch name {
	case "updateLookup":
		return changestream.CurrentDocument
	case "whenAvailable":
		return changestream.AvailableImage
	case "required":
		return changestream.RequiredImage
	}
	return changestream.NoImage
}

// fillEvents adds a batch of a change stream to the reply.
func (c *call) fillEvents(cur *cursor, size int64) (int64, error) {
	n, err := cur.changes.Fill(&c.reply, size)
	if cur.changes.Ended() {
		cur.left = 0
	}
	return n, err
}

// StopWaiting makes the commands that wait for a change event or a capped collection return,
// now and from now on. Call it at most once.
func (e *Executor) StopWaiting() { close(e.closing) }

// resizeHistory is replSetResizeOplog, which unlike on mongod needs no replica set and takes small sizes.
func resizeHistory(c *call) error {
	const mostMegabytes = 1 << 30
	c.require("size")
	megabytes := c.count("size")
	if megabytes < 1 || megabytes > mostMegabytes {
		c.fail(mongoerr.BadValue, "size must be from 1 to %d megabytes, got %d", mostMegabytes, megabytes)
	}
	if c.err != nil {
		return c.err
	}
	return c.store.ResizeHistory(megabytes << 20)
}
