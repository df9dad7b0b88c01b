package changestream

import (
	"encoding/binary"
	"encoding/hex"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/storage"
)

// A token says how far a stream has come. Clients hold it as {_data: hex}, of these bytes:
//
//	1 byte     0x82, with which mongod too starts a token before its time
//	12 bytes   the position
//	1 byte     the kind
//	4 bytes    the number of the fragment, or 0 for an event that is not split
//	16 bytes   the UUID of the event's collection or zeros; between events, the id of the history
//
// The tokens of a stream ascend as text. Unlike mongod's, they hold no _id.
type token struct {
	storage.Position
	kind     tokenKind
	fragment uint32
	uuid     [16]byte
}

type tokenKind byte

const (
	afterEvent        tokenKind = iota
	afterInvalidation           // which the event at the position caused
	betweenEvents               // the stream has no more events up to the position
)

const (
	tokenMark  = 0x82
	kindOffset = 1 + storage.PositionSize
	tokenSize  = kindOffset + 1 + 4 + 16
)

func eventToken(e *storage.Event) token {
	t := token{Position: e.Position}
	copy(t.uuid[:], e.UUID)
	return t
}

func (t token) doc() rawbson.Doc {
	data := t.Append(append(make([]byte, 0, tokenSize), tokenMark))
	data = binary.BigEndian.AppendUint32(append(data, byte(t.kind)), t.fragment)
	data = append(data, t.uuid[:]...)
	return rawbson.Field("_data", rawbson.String(strings.ToUpper(hex.EncodeToString(data))))
}

func parseToken(doc rawbson.Doc) (token, error) {
	text := doc.Get("_data")
	if text.Type != rawbson.TypeString {
		return token{}, mongoerr.New(mongoerr.ResumeTokenWithoutData,
			"Bad resume token: _data of missing or of wrong type: %s", doc)
	}
	data, err := hex.DecodeString(text.Text())
	if err != nil {
		return token{}, mongoerr.New(mongoerr.FailedToParse, "resume token string was not a valid hex string")
	}
	if len(data) != tokenSize || data[0] != tokenMark || tokenKind(data[kindOffset]) > betweenEvents {
		return token{}, errTokenNotFound()
	}
	return token{
		Position: storage.ParsePosition(data[1:]),
		kind:     tokenKind(data[kindOffset]),
		fragment: binary.BigEndian.Uint32(data[kindOffset+1:]),
		uuid:     [16]byte(data[kindOffset+5:]),
	}, nil
}

// before returns the last position before that of the token.
func (t token) before() storage.Position {
	if t.Index > 0 {
		return storage.Position{Time: t.Time, Index: t.Index - 1}
	}
	return storage.EndOf(max(t.Time, 1) - 1)
}

// fatal returns an error after which a driver must not try to resume.
func fatal(code mongoerr.Code, message string) error {
	labels := rawbson.Field("errorLabels", rawbson.ArrayOf(rawbson.String("NonResumableChangeStreamError")))
	return &mongoerr.Error{Code: code, Message: message, Details: labels}
}

func errTokenNotFound() error {
	return fatal(mongoerr.ChangeStreamFatalError,
		"cannot resume stream; the resume token was not found. It does not come from this store")
}

func errHistoryLost() error {
	return fatal(mongoerr.ChangeStreamHistoryLost, "Resume of change stream was not possible, "+
		"as the resume point may no longer be in the oplog. Read the data again, and watch from the present")
}
