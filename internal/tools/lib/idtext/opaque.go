package idtext

import (
	"bytes"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/objectid"
)

// IsOpaque reports whether a value says nothing of anyone: it is a constant, an
// ObjectId that a generator made, or a random UUID. The last two may be spelled as text.
func IsOpaque(v rawbson.Value, now time.Time) bool {
	switch v.Type {
	case rawbson.TypeBool, rawbson.TypeUndefined, rawbson.TypeMinKey, rawbson.TypeMaxKey:
		return true
	case rawbson.TypeObjectID:
		return isGenerated(v.ObjectID(), now)
	case rawbson.TypeBinary:
		_, data := v.Binary()
		return v.IsUUID() && isRandomUUID([16]byte(data))
	case rawbson.TypeString:
		if id, _, ok := MatchBytes(v.TextBytes()); ok {
			return isGenerated(id, now)
		}
		id, ok := UUID(v.TextBytes())
		return ok && isRandomUUID(id)
	}
	return false
}

// isGenerated reports whether an ObjectId has a possible date, and is not text that was cast to one.
func isGenerated(id objectid.ID, now time.Time) bool {
	text := bytes.TrimRight(id[:], "\x00")
	isText := utf8.Valid(text) && !bytes.ContainsFunc(text, unicode.IsControl)
	return !isText && !Implausible(id, now)
}

// isRandomUUID reports whether a UUID is of version 4 or 7. The others hold a name's hash or a machine's address.
func isRandomUUID(id [16]byte) bool { return (id[6]>>4 == 4 || id[6]>>4 == 7) && id[8]>>6 == 2 }
