package changestream

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/collopt"
	"github.com/dozen/dozen/internal/engine/lang/update"
	"github.com/dozen/dozen/internal/engine/storage"
)

// operationType names a kind of event, and reports whether only showExpandedEvents shows it.
func operationType(kind storage.ChangeKind) (name string, expanded bool) {
	switch kind {
	case storage.Inserted:
		return "insert", false
	case storage.Updated:
		return "update", false
	case storage.Replaced:
		return "replace", false
	case storage.Deleted:
		return "delete", false
	case storage.Dropped:
		return "drop", false
	case storage.Renamed:
		return "rename", false
	case storage.DatabaseDropped:
		return "dropDatabase", false
	case storage.Created:
		return "create", true
	case storage.IndexCreated:
		return "createIndexes", true
	case storage.IndexDropped:
		return "dropIndexes", true
	}
	return "modify", true
}

// IsInternal reports whether MongoDB keeps a database for itself, and so reports none of its changes.
func IsInternal(db string) bool { return db == "admin" || db == "config" || db == "local" }

// IsSystem is like [IsInternal], for a collection.
func IsSystem(collection []byte) bool { return bytes.HasPrefix(collection, []byte("system.")) }

// watches reports whether the stream covers a collection, or a database if that is empty.
func (o *Options) watches(db, collection []byte) bool {
	switch {
	case o.Namespace.DB == "":
		return !IsInternal(string(db)) && !IsSystem(collection)
	case o.Namespace.DB != string(db):
		return false
	case o.Namespace.Collection == "":
		return !IsSystem(collection)
	}
	return o.Namespace.Collection == string(collection)
}

func (o *Options) shows(e *storage.Event) bool {
	dropsView := e.Kind == storage.Dropped && e.UUID == nil
	if _, expanded := operationType(e.Kind); (expanded || dropsView) && !o.Expanded {
		return false
	}
	if e.Kind == storage.Renamed {
		to := e.Details.Get("to").Doc()
		if o.watches(to.Get("db").TextBytes(), to.Get("coll").TextBytes()) {
			return true
		}
	}
	return o.watches(e.DB, e.Collection)
}

// invalidatedBy reports whether an event that the stream shows is its last.
func (o *Options) invalidatedBy(e *storage.Event) bool {
	if o.Namespace.Collection != "" {
		return e.Kind == storage.Dropped || e.Kind == storage.Renamed
	}
	return o.Namespace.DB != "" && e.Kind == storage.DatabaseDropped
}

// render returns an event as the pipeline gets it, with its fields in mongod's order.
func (s *Stream) render(e *storage.Event, id rawbson.Doc) (rawbson.Doc, error) {
	b := &s.builder
	b.Reset()
	if e.Kind == storage.Renamed {
		b.Value("to", e.Details.Get("to"))
	}
	if e.Session != nil {
		b.Int64("txnNumber", e.TxnNumber)
		b.Document("lsid", e.Session)
	}
	name, _ := operationType(e.Kind)
	b.Document(idrule.Field, id)
	b.String("operationType", name)
	b.Value("clusterTime", e.Time.Value())
	if s.Expanded && e.UUID != nil {
		b.Value("collectionUUID", rawbson.Binary(bson.TypeBinaryUUID, e.UUID))
	}
	b.Date("wallTime", e.WallMillis)
	full, err := s.fullDocument(e)
	if err != nil {
		return nil, err
	}
	b.Value("fullDocument", full)
	b.StartDoc("ns")
	b.Value("db", rawbson.String(e.DB))
	if e.Collection != nil {
		b.Value("coll", rawbson.String(e.Collection))
	}
	b.End()
	if e.ID.Missing() {
		s.renderSchemaChange(e)
	} else {
		s.renderWrite(e)
	}
	return b.Doc(), nil
}

func (s *Stream) renderWrite(e *storage.Event) {
	b := &s.builder
	b.StartDoc("documentKey")
	b.Value(idrule.Field, e.ID)
	b.End()
	if e.Kind == storage.Updated {
		b.Document("updateDescription", update.Describe(e.Details, s.Expanded))
	}
	if s.PreImage != NoImage && e.Kind != storage.Inserted {
		b.Value("fullDocumentBeforeChange", documentOrNull(e.Before))
	}
}

func (s *Stream) renderSchemaChange(e *storage.Event) {
	if s.Expanded && e.Details != nil {
		s.builder.Document("operationDescription", e.Details)
	}
	if e.Before != nil {
		s.builder.Document("stateBeforeChange", e.Before)
	}
}

func renderInvalidation(e *storage.Event, id rawbson.Doc) rawbson.Doc {
	var b rawbson.Builder
	b.Document(idrule.Field, id)
	b.String("operationType", "invalidate")
	b.Value("clusterTime", e.Time.Value())
	b.Date("wallTime", e.WallMillis)
	return b.Doc()
}

func documentOrNull(doc rawbson.Doc) rawbson.Value {
	if doc == nil {
		return rawbson.Null()
	}
	return rawbson.Document(doc)
}

// fullDocument returns that field of an event, which may be missing.
func (s *Stream) fullDocument(e *storage.Event) (rawbson.Value, error) {
	switch {
	case e.Kind == storage.Inserted || e.Kind == storage.Replaced:
		return rawbson.Document(e.After), nil
	case e.Kind != storage.Updated || s.PostImage == NoImage:
		return rawbson.Value{}, nil
	case s.PostImage == CurrentDocument:
		doc, err := s.lookUp(e)
		return documentOrNull(doc), err
	}
	return documentOrNull(e.After), nil
}

// lookUp returns the document of an event as it is now, or nil.
func (s *Stream) lookUp(e *storage.Event) (doc rawbson.Doc, err error) {
	tx, err := s.store.ReadOne(s.check)
	if err != nil {
		return nil, err
	}
	if coll := tx.Collection(storage.Namespace{DB: string(e.DB), Collection: string(e.Collection)}); coll != nil {
		doc, err = tx.Get(nil, coll, coll.AppendIDKey(nil, e.ID))
	}
	return doc, errors.Join(err, tx.Close())
}

// checkImages refuses an event that lacks an image which the stream requires.
func (o *Options) checkImages(e *storage.Event) error {
	var which string
	switch {
	case o.PreImage == RequiredImage && e.Before == nil && !e.ID.Missing() && e.Kind != storage.Inserted:
		which = "pre"
	case o.PostImage == RequiredImage && e.After == nil && e.Kind == storage.Updated:
		which = "post"
	default:
		return nil
	}
	return mongoerr.New(mongoerr.NoMatchingDocument, "Change stream was configured to require a %s-image, but none "+
		"was found for an event of %s.%s; enable %s on the collection", which, e.DB, e.Collection, collopt.ImagesOption)
}

// split divides an event that is too large among fragments, with its smallest fields first.
func split(event rawbson.Doc, t token) []output {
	const room = rawbson.MaxSize - 256 // A fragment has its token and its number too.
	size := func(field rawbson.Element) int { return 2 + len(field.Name) + len(field.Data) }
	var fields []rawbson.Element
	for name, v := range event.All() {
		if string(name) != idrule.Field {
			fields = append(fields, rawbson.Element{Name: name, Value: v})
		}
	}
	slices.SortStableFunc(fields, func(a, b rawbson.Element) int { return cmp.Compare(size(a), size(b)) })
	var groups [][]rawbson.Element
	used := room
	for _, field := range fields {
		if used+size(field) > room {
			groups, used = append(groups, nil), 0
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], field)
		used += size(field)
	}
	fragments := make([]output, len(groups))
	for i, group := range groups {
		t.fragment++
		var b rawbson.Builder
		b.Document(idrule.Field, t.doc())
		b.StartDoc("splitEvent")
		b.Int32("fragment", int32(t.fragment))
		b.Int32("of", int32(len(groups)))
		b.End()
		for _, field := range group {
			b.Element(field.Name, field.Value)
		}
		fragments[i] = output{b.Doc(), t}
	}
	return fragments
}
