package guard

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/idtext"
)

// A textProfile counts what some strings look like. Each is in one of the first six counts.
type textProfile struct {
	placeholders, addresses, objectIDs, uuids, hashes, others int64

	hashLength   int  // of the first hash; one of another length is among the others
	upper, lower bool // some ObjectId, UUID or hash has such a letter
}

const (
	objectIDLength = 24
	leastHash      = 32 // hex digits; fewer may be a number or a word
)

func (t *textProfile) add(v rawbson.Value) {
	text := v.TextBytes()
	isHex := len(bytes.Trim(text, "0123456789abcdefABCDEF")) == 0
	_, isUUID := idtext.UUID(text)
	switch {
	case idtext.IsPlaceholder(v):
		t.placeholders++
		return
	case isAddress(text):
		t.addresses++
		return
	case isHex && len(text) == objectIDLength:
		t.objectIDs++
	case isUUID:
		t.uuids++
	case isHex && len(text) >= leastHash && (t.hashes == 0 || len(text) == t.hashLength):
		t.hashes++
		t.hashLength = len(text)
	default:
		t.others++
		return
	}
	t.upper = t.upper || bytes.ContainsAny(text, "ABCDEF")
	t.lower = t.lower || bytes.ContainsAny(text, "abcdef")
}

// The patterns end in \z, since $ would let a line feed follow.
const (
	addressPattern  = `[^@\s]@[^@\s]+\.[A-Za-z]{2}`
	objectIDPattern = `^\s*[0-9a-f]{24}\s*\z|ObjectId\(|\$oid`
)

// isAddress reports whether text has a match for addressPattern.
func isAddress(text []byte) bool {
	for word := range bytes.FieldsSeq(text) {
		pieces := bytes.Split(word, []byte("@"))
		for i := 1; i < len(pieces); i++ {
			if len(pieces[i-1]) > 0 && isDomain(pieces[i]) {
				return true
			}
		}
	}
	return false
}

func isDomain(text []byte) bool {
	isLetter := func(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
	for i := 1; i+2 < len(text); i++ {
		if text[i] == '.' && isLetter(text[i+1]) && isLetter(text[i+2]) {
			return true
		}
	}
	return false
}

// shape asks for a format only if every string that is no mistake has it. Addresses and ObjectIds are
// mistakes unless most of the strings are such.
func (t *textProfile) shape() shape {
	total := t.addresses + t.objectIDs + t.uuids + t.hashes + t.others
	hex, refused := t.hexDigit(), placeholderPattern()
	var name, format string
	switch {
	case t.addresses*2 > total:
		name, refused = "an e-mail address", refused+"|"+objectIDPattern
		if t.uuids+t.hashes+t.others == 0 {
			format = "@"
		} else {
			name = "text, but no ObjectId"
		}
	case t.objectIDs*2 > total && t.uuids+t.hashes+t.others == 0:
		name, format = "an ObjectId as text", fmt.Sprintf(`^%s{%d}\z`, hex, objectIDLength)
	case t.objectIDs*2 > total:
		name, refused = "text, but no e-mail address", refused+"|"+addressPattern
	case t.uuids > 0 && t.hashes+t.others == 0:
		name, format = "a UUID as text", fmt.Sprintf(`^%[1]s{8}(-%[1]s{4}){3}-%[1]s{12}\z`, hex)
	case t.hashes > 0 && t.uuids+t.others == 0:
		name, format = fmt.Sprint(t.hashLength, " hex digits"), fmt.Sprintf(`^%s{%d}\z`, hex, t.hashLength)
		refused = `^0+\z`
	default:
		name, refused = "text, but no e-mail address or ObjectId", refused+"|"+addressPattern+"|"+objectIDPattern
	}
	s := shape{name: name, bsonType: rawbson.TypeString.String()}
	if format != "" {
		s.keywords = doc("pattern", format)
	}
	mistake := append(doc("bsonType", s.bsonType), bson.E{Key: "pattern", Value: "(?i)" + refused})
	s.keywords = append(s.keywords, bson.E{Key: "not", Value: mistake})
	return s
}

func (t *textProfile) hexDigit() string {
	switch {
	case t.upper && !t.lower:
		return "[0-9A-F]"
	case t.lower && !t.upper:
		return "[0-9a-f]"
	}
	return "[0-9A-Fa-f]"
}

func placeholderPattern() string {
	texts := idtext.PlaceholderTexts()
	for i, text := range texts {
		texts[i] = regexp.QuoteMeta(text)
	}
	return `^\s*(` + strings.Join(texts, "|") + `)\s*\z`
}
