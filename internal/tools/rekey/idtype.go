package rekey

import (
	"strings"
	"time"

	"github.com/google/uuid"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
	"github.com/dozen/dozen/internal/tools/lib/idtext"
	"github.com/dozen/dozen/internal/tools/lib/links"
	"github.com/dozen/dozen/objectid"
)

// An IDType is the type that the ids will have.
type IDType string

// The types that ids can be changed to.
const (
	ToObjectID IDType = "objectid"
	ToString   IDType = "string"
	ToUUID     IDType = "uuid"
)

func (t IDType) bsonType() rawbson.Type {
	switch t {
	case ToString:
		return rawbson.TypeString
	case ToUUID:
		return rawbson.TypeBinary
	}
	return rawbson.TypeObjectID
}

// convert returns id in the wanted type, or a missing value if it has no such spelling.
//
// The result always has the same [links.AppendKey] as id. Hence only ids that
// share that key can become one, a dangling reference never comes to meet a new
// id, and rewriting a reference a second time changes nothing.
func (r Request) convert(id rawbson.Value) rawbson.Value {
	t, id := r.To, r.LegacyUUID.Standard(id)
	var text []byte
	if id.IsText() {
		text = id.TextBytes()
	}
	switch {
	case t == ToString:
		return asString(id)
	case t == ToObjectID && id.Type == rawbson.TypeObjectID, t == ToUUID && id.IsUUID():
		return id
	case t == ToObjectID:
		if parsed, _, ok := idtext.MatchBytes(text); ok {
			return rawbson.ObjectID(parsed)
		}
	case t == ToUUID:
		if parsed, ok := idtext.UUID(text); ok {
			return rawbson.Binary(bson.TypeBinaryUUID, parsed[:])
		}
	}
	return rawbson.Value{}
}

func asString(id rawbson.Value) rawbson.Value {
	if text := links.AppendText(nil, id); len(text) > 0 || id.IsText() {
		return rawbson.String(text)
	}
	return rawbson.Value{}
}

// mint returns a new id. An ObjectId is dated at, a result of creationTime, or
// now if that is missing.
func (t IDType) mint(at rawbson.Value) (rawbson.Value, error) {
	switch {
	case t == ToString:
		return rawbson.String(uuid.NewString()), nil
	case t == ToUUID:
		id := uuid.New()
		return rawbson.Binary(bson.TypeBinaryUUID, id[:]), nil
	case at.Missing():
		return rawbson.ObjectID(objectid.New()), nil
	}
	id, err := objectid.NewAt(time.UnixMilli(at.Int64()))
	return rawbson.ObjectID(id), err
}

// creationTime returns the date at a dotted path, or a missing value if there
// is none that an ObjectId can hold.
func creationTime(doc rawbson.Doc, path string) rawbson.Value {
	v := rawbson.Document(doc)
	for name := range strings.SplitSeq(path, ".") {
		if v.Type != rawbson.TypeDocument {
			return rawbson.Value{}
		}
		v = v.Doc().Get(name)
	}
	millis, ok := millisOf(v)
	if _, err := objectid.Min(time.UnixMilli(millis)); !ok || err != nil {
		return rawbson.Value{}
	}
	return rawbson.Date(millis)
}

func millisOf(v rawbson.Value) (millis int64, ok bool) {
	if v.Type == rawbson.TypeString {
		return extjson.ParseDate(v.TextBytes())
	}
	return v.AsMillis()
}
