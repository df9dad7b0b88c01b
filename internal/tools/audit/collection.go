package audit

import (
	"slices"
	"time"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/tools/audit/personal"
	"github.com/dozen/dozen/internal/tools/audit/report"
	"github.com/dozen/dozen/internal/tools/lib/idtext"
	"github.com/dozen/dozen/internal/tools/lib/links"
	"github.com/dozen/dozen/objectid"
)

// An origin is what a source knows of a collection before reading it.
type origin struct {
	database, name string
	file           string // "" in a store
	options        rawbson.Doc
	indexes        []rawbson.Doc
	clustered      bool  // its secondary indexes point at documents by id
	missing        bool  // it does not exist, but a DBRef names it
	total          int64 // of documents, if only a sample is read; else 0
}

func isClustered(options rawbson.Doc) bool { return options.Get("clusteredIndex").Truthy() }

// A collection gathers what the rules need, in bounded memory.
type collection struct {
	origin
	number         uint32 // its place among the auditor's
	databaseNumber uint32 // likewise
	audited        bool   // otherwise it is only the target of references
	readsOnlyIDs   bool   // its documents come without their other fields
	unread         bool   // so nothing is known of its ids
	denied         bool   // to the user, in an audit of several databases
	finished       bool   // its first reading is over
	now            time.Time
	notes          []string

	equality  *equality
	seniority int // see [links.Seniority]
	family

	toRead     int64 // a server's estimate, for the pass under way
	read       int64
	types      map[rawbson.Type]*tally
	lastType   rawbson.Type // with lastOf, spares a look-up in types
	lastOf     *tally
	idBytes    int64
	previous   rawbson.Value // the last id
	outOfOrder int64         // ids that were smaller than the one before

	invalid, placeholders    tally
	hexStrings, wrappedTexts tally    // ObjectIds as text
	datedHexStrings          int64    // those with a plausible date
	generated                int64    // ObjectIds, as text or not, with a plausible date and bytes that are no text
	printable, misdated      tally    // ObjectIds
	ciphertexts              tally    // ids in a known envelope
	timeline                 timeline // until it is finished
	made                     *report.Timeline
	topLevel                 topLevelFields

	column  *personal.Column // from its first id until it is finished
	verdict personal.Verdict
	sample  reservoir // of ids other than ObjectIds, until it is finished
	pattern pattern

	walker     links.Walker
	layouts    layouts
	schema     schema
	fields     fieldSet
	shelved    slot
	fixedNames map[fieldName]bool // see [schema.fixedNames]

	hasOtherKey bool  // see [collection.isOtherKey]
	separators  uint8 // those that its ids have, and that make no list of a reference; see [separatorsIn]

	hasLinks   bool // some field may be a reference
	references []*link

	duplicates     duplicates
	nearDuplicates nearDuplicates
	leftovers      []leftover // of rekeys
}

func newCollection(o origin, number uint32, now time.Time) *collection {
	const sampledIDs = 2048
	c := &collection{
		origin: o, number: number, now: now, types: map[rawbson.Type]*tally{},
		seniority: links.Seniority(o.name),
		sample:    reservoir{limit: sampledIDs}, fields: fieldSet{byKey: map[fieldKey]*field{}},
		schema: schema{objects: map[string]*object{}},
	}
	c.walker = links.Walker{Documents: true, Classify: c.schema.addField}
	return c
}

func (c *collection) isCapped() bool { return c.options.Get("capped").Truthy() }

// databaseFrom returns the collection's database, or "" if it goes without saying in another collection.
func (c *collection) databaseFrom(other *collection) string {
	if c.database == other.database {
		return ""
	}
	return c.database
}

// nameFrom returns what the collection is called in a sentence about another.
func (c *collection) nameFrom(other *collection) string {
	return report.Qualified(c.databaseFrom(other), c.name)
}

func (c *collection) sampled() bool { return c.total > c.read }

// size returns the number of documents, read or not.
func (c *collection) size() int64 { return max(c.total, c.read) }

// scaled turns a count among the documents read into one among all.
func (c *collection) scaled(n int64) float64 { return float64(n) * float64(c.size()) / float64(c.read) }

func (c *collection) count(t rawbson.Type) int64 {
	if ids := c.types[t]; ids != nil {
		return ids.count
	}
	return 0
}

// ids returns how many of the documents read have an id.
func (c *collection) ids() int64 { return c.read - c.count(rawbson.TypeMissing) }

func (c *collection) isPersonal() bool       { return c.verdict.Count > 0 }
func (c *collection) hasOnlyObjectIDs() bool { return c.count(rawbson.TypeObjectID) == c.ids() }

// isComplete reports whether all of its ids were read, so that references to it can be checked.
func (c *collection) isComplete() bool { return !c.unread && !c.sampled() }

func (c *collection) observe(id rawbson.Value, doc rawbson.Doc) {
	c.read++
	c.tallyOf(id.Type).add(id)
	if c.layouts.shouldWalk(doc) {
		c.sampleFields(doc)
	}
	if id.Missing() {
		return
	}
	if c.column == nil {
		c.column = personal.NewColumn(c.name)
	}
	c.column.Add(id, doc)
	c.idBytes += int64(len(id.Data))
	if c.previous.Type == id.Type && sortkey.Compare(id, c.previous) < 0 {
		c.outOfOrder++
	}
	c.previous = rawbson.Value{Type: id.Type, Data: append(c.previous.Data[:0], id.Data...)}
	if !c.readsOnlyIDs {
		c.topLevel.observe(id, doc)
	}
	switch {
	case idrule.Check(id) != nil:
		c.invalid.add(id)
	case idtext.IsPlaceholder(id):
		c.placeholders.add(id)
	case id.Type == rawbson.TypeObjectID:
		c.observeObjectID(id)
	default:
		c.observeCustom(id)
	}
}

func (c *collection) sampleFields(doc rawbson.Doc) {
	c.schema.addDocument(nil)
	c.walker.Walk(doc, func(site *links.Site) {
		if site.Value.Type == rawbson.TypeDocument {
			c.schema.addDocument(site.Path)
		}
		c.fields.sample(site)
	})
}

func (c *collection) tallyOf(t rawbson.Type) *tally {
	if c.lastOf == nil || c.lastType != t {
		if c.types[t] == nil {
			c.types[t] = &tally{}
		}
		c.lastType, c.lastOf = t, c.types[t]
	}
	return c.lastOf
}

func (c *collection) observeObjectID(id rawbson.Value) {
	oid := objectid.ID(id.ObjectID())
	misdated := idtext.Implausible(oid, c.now)
	switch {
	case idtext.Printable(oid) && (misdated || isWordlike(id.Data)):
		c.printable.add(id)
	case misdated:
		c.misdated.add(id)
	default:
		c.generated++
		c.timeline.add(oid.Time().Unix())
	}
}

func (c *collection) observeCustom(id rawbson.Value) {
	c.sample.offer(id)
	if inEnvelope(id) {
		c.ciphertexts.add(id)
	}
	if id.Type != rawbson.TypeString {
		return
	}
	switch oid, wrapped, ok := idtext.MatchBytes(id.TextBytes()); {
	case wrapped:
		c.wrappedTexts.add(id)
	case ok:
		c.hexStrings.add(id)
		if idtext.Implausible(oid, c.now) {
			return
		}
		c.datedHexStrings++
		if !idtext.Printable(oid) {
			c.generated++
		}
	}
}

// hasOnlyGeneratedIDs reports whether the ids are ObjectIds with possible dates, too many to be so by chance.
// Those cannot be personal, and most collections have them, so they are spared the costly search for hashes.
func (c *collection) hasOnlyGeneratedIDs() bool {
	return c.ids() >= fewestToJudge && c.generated == c.ids()
}

// finish judges the samples and frees them, so that many collections fit in memory.
func (c *collection) finish() {
	if c.finished {
		return
	}
	if c.column != nil && !c.hasOnlyGeneratedIDs() {
		c.verdict = c.column.Verdict()
	}
	c.pattern, c.made, c.fixedNames = c.findPattern(), c.timeline.chart(), c.schema.fixedNames()
	c.hasOtherKey = slices.ContainsFunc(c.fields.list, c.isOtherKey)
	for _, id := range c.sample.values {
		c.separators |= separatorsIn(id)
	}
	c.timeline, c.layouts = timeline{}, layouts{}
	c.column, c.sample, c.previous, c.finished = nil, reservoir{}, rawbson.Value{}, true
	c.schema.findMaps()
	c.fields.mergeMaps(&c.schema)
	c.walker.Classify = nil // The default is faster, and will do unless there are ids in a map.
	c.releaseDocument()
}

// releaseDocument lets go of the last document that was walked, and so of the whole batch that it lies in.
func (c *collection) releaseDocument() {
	c.walker = links.Walker{Documents: true, Classify: c.walker.Classify}
}
