package command

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/update"
	"github.com/dozen/dozen/internal/engine/storage"
)

// A modification is one statement of update, or the update of findAndModify.
type modification struct {
	selection
	spec                rawbson.Value
	arrayFilters        rawbson.Doc
	constants           rawbson.Doc
	upsert              bool
	keepEmptyTimestamps bool

	call   *call
	update *update.Update
}

// modification reads the update in the named field, with its options.
func (a *args) modification(s selection, field string) modification {
	m := modification{selection: s, spec: a.get(field), arrayFilters: a.array("arrayFilters")}
	a.keep(update.CheckShape(m.spec, m.arrayFilters))
	return m
}

func (c *call) parseUpdate(statement rawbson.Doc) modification {
	a := c.nested("update.updates", statement,
		"q", "u", "multi", "upsert", "arrayFilters", "hint", "collation", "c", "sort")
	a.require("q", "u")
	m := a.modification(a.selection("q"), "u")
	m.upsert, m.constants, m.sort = a.boolean("upsert"), a.doc("c"), a.doc("sort")
	if m.sort != nil && c.api.isStrict() {
		a.keep(errUnstableField("sort"))
	}
	if !a.boolean("multi") {
		m.Limit = 1
	} else if m.sort != nil {
		a.fail(mongoerr.FailedToParse, "Cannot specify sort with multi=true")
	}
	return m
}

func (m *modification) compile(c *call, scope *expr.Scope) (err error) {
	m.call = c
	if m.constants != nil && m.spec.Type != rawbson.TypeArray {
		return mongoerr.New(mongoerr.UpdateConstantsWithoutPipeline,
			"Constant values may only be specified for pipeline updates")
	}
	for name, v := range m.constants.All() {
		scope = scope.Bind(string(name), v)
	}
	if m.update, err = update.Compile(m.spec, m.arrayFilters, scope, &c.clock); err != nil {
		return err
	}
	if m.Limit == 0 && m.update.IsReplacement() {
		return mongoerr.New(mongoerr.FailedToParse, "multi update is not supported for replacement-style update")
	}
	return m.selection.compile(scope)
}

// updated returns what the update makes of a selected document.
func (m *modification) updated(old rawbson.Doc) (rawbson.Doc, error) {
	position := -1
	if m.update.Positional() {
		var err error
		if _, position, err = m.Filter.MatchPosition(old); err != nil {
			return nil, err
		}
	}
	return m.update.Apply(old, position)
}

// apply updates the stored document old. It returns the new one, or nil if nothing changes.
func (m *modification) apply(tx *storage.Tx, coll *storage.Collection, old rawbson.Doc) (rawbson.Doc, error) {
	if coll.IsTimeSeries() {
		return m.applyToMeta(tx, coll, old)
	}
	doc, err := m.updated(old)
	if err != nil {
		return nil, err
	}
	doc = m.stamped(doc)
	if bytes.Equal(doc, old) && !m.update.Rewrote() {
		return nil, nil
	}
	return doc, m.call.storeUpdate(tx, coll, old, doc, m.update.Delta(old, doc))
}

// storeUpdate stores doc, whose id equals that of old.
func (c *call) storeUpdate(tx *storage.Tx, coll *storage.Collection, old, doc, delta rawbson.Doc) error {
	if err := checkLimits(doc); err != nil {
		return err
	}
	if err := c.validateDocument(coll, old, doc); err != nil {
		return err
	}
	return tx.Update(coll, old, doc, delta)
}

func (m *modification) stamped(doc rawbson.Doc) rawbson.Doc {
	if m.keepEmptyTimestamps || !m.update.IsReplacement() {
		return doc
	}
	return fillTimestamps(doc, &m.call.clock)
}

func (m *modification) insert(tx *storage.Tx, ns storage.Namespace) (rawbson.Doc, error) {
	doc, err := m.update.Upsert(m.Filter)
	if err != nil {
		return nil, err
	}
	if coll := tx.Collection(ns); coll != nil && !m.IsLookup() {
		if err := tx.ClaimUpsert(coll, m.filter); err != nil {
			return nil, err
		}
	}
	return m.call.insertInto(tx, ns, m.stamped(doc))
}

func (m *modification) run(tx *storage.Tx, ns storage.Namespace) (o outcome, err error) {
	err = m.change(tx, ns, func(coll *storage.Collection, old rawbson.Doc) error {
		doc, err := m.apply(tx, coll, old)
		if err != nil {
			return executing("update", err)
		}
		o.matched++
		if doc != nil {
			o.modified++
		}
		return nil
	})
	if err != nil {
		return outcome{}, err // mongod too counts nothing of a statement that fails halfway.
	}
	m.update.Release()
	if o.matched == 0 && m.upsert {
		doc, err := m.insert(tx, ns)
		if err != nil {
			return o, executing("update", err)
		}
		o.matched, o.upserted = 1, doc.First().Value
	}
	return o, nil
}

func executing(command string, err error) error {
	if err == nil || errors.Is(err, storage.ErrStale) {
		return err
	}
	return mongoerr.During("Plan executor error during "+command, err)
}

func updateCommand(c *call) error {
	b, keepEmptyTimestamps := c.parseBatch("updates"), c.boolean("bypassEmptyTsReplacement")
	modifications := make([]modification, len(b.statements))
	for i, statement := range b.statements {
		modifications[i] = c.parseUpdate(statement)
	}
	scope, err := c.scope()
	if err != nil {
		return err
	}
	var modified int64
	var upserted []rawbson.Value
	upsertedBytes := 0
	err = c.runBatch(b, true, func(tx *storage.Tx, i int) (outcome, error) {
		m := modifications[i]
		if m.upsert && upsertedBytes > maxUpsertedBytes {
			return outcome{}, mongoerr.New(mongoerr.BSONObjectTooLarge,
				"the reply has no room for more than %d bytes of upserted ids; send fewer upserts at a time",
				maxUpsertedBytes)
		}
		m.keepEmptyTimestamps = keepEmptyTimestamps
		collated, err := c.statementScope(&m.selection, tx.Collection(b.ns), scope)
		if err != nil {
			return outcome{}, err
		}
		err = cmp.Or(m.checkSeries(tx.Collection(b.ns)), c.checkRetryable(&m.selection), m.compile(c, collated))
		if err != nil {
			return outcome{}, err
		}
		return m.run(tx, b.ns)
	}, func(i int, o outcome) {
		modified += o.modified
		if !o.upserted.Missing() {
			var entry rawbson.Builder
			entry.Int32("index", int32(i))
			entry.Value(idrule.Field, o.upserted)
			upserted = append(upserted, rawbson.Document(entry.Doc()))
			upsertedBytes += len(upserted[len(upserted)-1].Data)
		}
	})
	if upserted != nil {
		c.reply.Value("upserted", rawbson.ArrayOf(upserted...))
	}
	c.reply.Int("nModified", modified)
	return err
}
