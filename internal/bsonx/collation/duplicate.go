package collation

import (
	"encoding/hex"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// Duplicate is [mongoerr.Duplicate] for an index under c. As on mongod, it shows the key of each string.
func (c *Collation) Duplicate(namespace, index string, pattern, values rawbson.Doc) error {
	if c == nil {
		return mongoerr.Duplicate(namespace, index, pattern, values)
	}
	var inMessage, inDetails rawbson.Builder
	var inHex []rawbson.Value
	for name, v := range values.All() {
		inHex = append(inHex, rawbson.Bool(v.IsText()))
		if v.IsText() {
			key := hex.EncodeToString(c.appendText(nil, v.TextBytes()))
			inMessage.String(string(name), "CollationKey(0x"+key+")")
			inDetails.String(string(name), key)
			continue
		}
		v.Data = AppendMapped(nil, v, c.appendReadable)
		inMessage.Element(name, v)
		inDetails.Element(name, v)
	}
	var details rawbson.Builder
	details.Document("keyPattern", pattern)
	details.Document("keyValue", inDetails.Doc())
	if slices.ContainsFunc(inHex, rawbson.Value.Bool) {
		details.Value("hexEncoded", rawbson.ArrayOf(inHex...))
	}
	details.Document("collation", c.doc)
	message := fmt.Sprintf("E11000 duplicate key error collection: %s index: %s collation: %s dup key: %s",
		namespace, index, c.doc, inMessage.Doc())
	return &mongoerr.Error{Code: mongoerr.DuplicateKey, Message: message, Details: details.Doc()}
}

// appendReadable appends the key of a nested string as it is, or in hexadecimal if a driver could not read it so.
func (c *Collation) appendReadable(dst, text []byte) []byte {
	key := c.appendText(nil, text)
	if utf8.Valid(key) {
		return append(dst, key...)
	}
	return hex.AppendEncode(dst, key)
}
