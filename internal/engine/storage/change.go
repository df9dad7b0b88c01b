package storage

import (
	"time"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A Commit describes what one batch changes, for the history that is written with it.
type Commit struct {
	// Time is that of the first change. In a long transaction the others share it; otherwise each has the next.
	Time      Timestamp
	Wall      time.Time
	Session   rawbson.Doc // the lsid of a session's transaction; nil for other writes
	TxnNumber int64
	Changes   []Change // in the order in which they were made
}

// A Change is one change of a document or of the catalog.
type Change struct {
	Kind ChangeKind
	// Collection is the collection after the change, or before it was dropped.
	// For DatabaseDropped it has only the name of the database.
	Collection *Collection
	// Before and After are the document, or nil where there is none. Unless the collection keeps images,
	// Before has only the id, and an update may have no After. See Modify for its Before.
	Before, After rawbson.Doc
	// Previous is the collection before it was Renamed. One whose place it takes gets no Dropped.
	Previous *Collection
	// Details is the delta of an update, or the operationDescription of a change of the catalog.
	Details rawbson.Doc
}

// A ChangeKind says what a [Change] did.
type ChangeKind uint8

// The kinds of change. The history stores their numbers.
const (
	Inserted ChangeKind = iota + 1
	Updated
	Replaced
	Deleted
	Created
	Dropped
	Renamed
	DatabaseDropped
	IndexCreated
	IndexDropped
	Modified
)
