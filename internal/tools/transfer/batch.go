package transfer

import (
	"cmp"
	"context"
	"fmt"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/docfile"
	"github.com/dozen/dozen/internal/tools/lib/target"
)

// A batch is closed at either limit. A larger document travels alone.
const (
	batchRecords = 4096
	batchBytes   = 1 << 20
)

// An outcome is what became of a record.
type outcome uint8

const (
	inserted outcome = iota
	replaced
	duplicate
	rejected
)

// An entry is a record in a batch.
type entry struct {
	place        docfile.Place
	doc          rawbson.Doc // nil if it was rejected before it could be sent
	text, header []byte
	outcome      outcome
	cause        string
}

// A batch is a run of one source's records for one collection. It is sent as a
// ready-made command, since the driver's InsertMany encodes every document again.
type batch struct {
	to      *destination
	entries []entry
	sent    []int  // the entries that have a document
	memory  []byte // of their documents and text
	command rawbson.Builder

	emptyTimestamp bool // a document has a top-level Timestamp(0, 0)
}

func (b *batch) reset() {
	b.entries, b.sent, b.memory, b.emptyTimestamp = b.entries[:0], b.sent[:0], b.memory[:0], false
}

func (b *batch) takes(to *destination, record *docfile.Record) bool {
	hasRoom := len(b.entries) < batchRecords && len(b.memory)+len(record.Doc) <= batchBytes
	return len(b.entries) == 0 || to == b.to && hasRoom
}

func (b *batch) copy(data []byte) []byte {
	b.memory = append(b.memory, data...)
	return b.memory[len(b.memory)-len(data):]
}

func (b *batch) add(to *destination, record *docfile.Record, keepText bool) {
	b.to = to
	e := entry{place: record.Place, header: record.Header, outcome: rejected, cause: record.Cause}
	doc := record.Doc
	if doc != nil && !to.isTimeSeries() { // A measurement needs no _id.
		doc, e.cause = normalized(doc)
	}
	switch {
	case !keepText:
	case record.Text != nil:
		e.text = b.copy(record.Text)
	case doc == nil:
		e.text = canonical(record.Doc)
	}
	if doc == nil {
		b.entries = append(b.entries, e)
	} else {
		b.addDocument(e, doc)
	}
}

// normalized returns doc under the _id rules, or else why it is rejected.
func normalized(doc rawbson.Doc) (_ rawbson.Doc, cause string) {
	doc, err := idrule.Normalize(doc)
	switch {
	case err != nil:
		return nil, err.Error()
	case len(doc) > rawbson.MaxSize:
		return nil, fmt.Sprintf("with an _id the document is larger than the limit of %d MiB", rawbson.MaxSize>>20)
	}
	return doc, ""
}

func (b *batch) addDocument(e entry, doc rawbson.Doc) {
	e.doc, e.outcome = b.copy(doc), inserted
	b.sent = append(b.sent, len(b.entries))
	b.entries = append(b.entries, e)
	b.emptyTimestamp = b.emptyTimestamp || hasEmptyTimestamp(doc)
}

func (b *batch) rejectAll(cause string) {
	for _, i := range b.sent {
		b.entries[i].outcome, b.entries[i].cause = rejected, cause
	}
	b.sent = b.sent[:0]
}

// hasEmptyTimestamp finds the Timestamp(0, 0) that a server replaces with the time, unless it is told not to.
func hasEmptyTimestamp(doc rawbson.Doc) bool {
	for it := doc.Iter(); it.Next(); {
		if it.Type == rawbson.TypeTimestamp && it.Int64() == 0 {
			return true
		}
	}
	return false
}

// send stores the batch and sets each entry's outcome.
func (b *batch) send(ctx context.Context, s *store) error {
	mode := s.Mode
	if b.to.isTimeSeries() {
		mode = Insert // No id is ever taken there.
	}
	reply, refusals, err := s.write(ctx, b.to.database, b.build(mode))
	if b.to.bypass && mongoerr.Received(err, mongoerr.Unauthorized) {
		b.to.bypass = false // The user lacks that privilege, so documents that fail the validator are rejected.
		reply, refusals, err = s.write(ctx, b.to.database, b.build(mode))
	}
	// A server does not record an update that changed nothing, so a retry runs it again, even
	// after a later update of the same document. Sending the batch anew restores their order.
	for err == nil && mode != Insert && s.retrier.Repeated {
		_, _, err = s.write(ctx, b.to.database, b.build(mode))
	}
	if err != nil {
		return err
	}
	if mode != Insert {
		b.markReplaced(reply.Get("upserted"))
	}
	for _, refusal := range refusals {
		if failsEveryWrite(refusal) || refusal.Index >= len(b.sent) {
			return refusal
		}
		e := &b.entries[b.sent[refusal.Index]]
		e.outcome, e.cause = rejected, cmp.Or(b.to.withRealName(refusal.Message), fmt.Sprintf("E%d", refusal.Code))
		if mongoerr.Code(refusal.Code) == mongoerr.DuplicateKey {
			e.outcome = duplicate
		}
	}
	return nil
}

func (b *batch) markReplaced(upserted rawbson.Value) {
	for _, i := range b.sent {
		b.entries[i].outcome = replaced
	}
	for _, v := range upserted.Doc().All() {
		if n, ok := v.Doc().Get("index").AsInt64(); ok && n < int64(len(b.sent)) {
			b.entries[b.sent[n]].outcome = inserted
		}
	}
}

// failsEveryWrite tells the errors that are the store's fault from those that are a document's or an index's.
func failsEveryWrite(err error) bool {
	return target.IsTransient(err) || mongoerr.Received(err,
		mongoerr.InternalError, mongoerr.Unauthorized, mongoerr.MaxTimeMSExpired, mongoerr.InvalidNamespace,
		mongoerr.OperationFailed, mongoerr.Interrupted, mongoerr.DatabaseDifferCase, mongoerr.OutOfDiskSpace,
		mongoerr.CommandNotSupportedOnView, mongoerr.WriteConcernTimeout, mongoerr.IndexBuildAborted)
}

func (b *batch) build(mode Mode) *rawbson.Builder {
	c := &b.command
	c.Reset()
	verb, list := "insert", "documents"
	if mode != Insert {
		verb, list = "update", "updates"
	}
	c.String(verb, b.to.writeName())
	c.Bool("ordered", false)
	if b.emptyTimestamp {
		c.Bool("bypassEmptyTsReplacement", true)
	}
	if b.to.bypass {
		c.Bool("bypassDocumentValidation", true)
	}
	c.StartArray(list)
	for _, i := range b.sent {
		if doc := b.entries[i].doc; mode == Insert {
			c.Document("", doc)
		} else {
			addUpsert(c, doc, mode)
		}
	}
	c.End()
	return c
}

func addUpsert(c *rawbson.Builder, doc rawbson.Doc, mode Mode) {
	c.StartDoc("")
	defer c.End()
	c.Bool("upsert", true)
	c.StartDoc("q")
	c.Value(idrule.Field, doc.First().Value)
	c.End()
	if mode == Upsert && !hasDollarName(doc) {
		c.Document("u", doc)
		return
	}
	result := wrap("$literal", rawbson.Document(doc))
	if mode == Merge { // $set would sort the new fields, and take a name with a dot for a path.
		result = wrap("$mergeObjects", rawbson.ArrayOf(rawbson.String("$$ROOT"), result))
	}
	c.Value("u", rawbson.ArrayOf(wrap("$replaceWith", result)))
}

// hasDollarName finds a field such as $schema, which a server takes in an insert but not in a plain replacement.
func hasDollarName(doc rawbson.Doc) bool {
	for it := doc.Iter(); it.Next(); {
		if rawbson.HasDollar(it.Name) {
			return true
		}
	}
	return false
}

func wrap(name string, v rawbson.Value) rawbson.Value {
	return rawbson.Document(rawbson.Field(name, v))
}
