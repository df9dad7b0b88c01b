package objectid

import (
	"encoding/binary"
	"fmt"
)

// The BSON types that an ID can be read from.
const (
	bsonString    = 0x02
	bsonUndefined = 0x06
	bsonObjectID  = 0x07
	bsonNull      = 0x0a
)

// MarshalBSONValue makes version 2 of the MongoDB driver store id as an
// ObjectId, rather than as binary data. The error is always nil.
func (id ID) MarshalBSONValue() (typ byte, data []byte, err error) {
	return bsonObjectID, id[:], nil
}

// UnmarshalBSONValue reads an ObjectId. As the driver's own type does, it also
// reads a string of 24 hex digits, and null or undefined as the zero ID.
func (id *ID) UnmarshalBSONValue(typ byte, data []byte) error {
	switch typ {
	case bsonObjectID:
		return id.UnmarshalBinary(data)
	case bsonNull, bsonUndefined:
		*id = ID{}
		return nil
	case bsonString:
		// A string is the length of the rest in four bytes, the text, and a NUL.
		n := len(data)
		if n < 5 || int(binary.LittleEndian.Uint32(data)) != n-4 || data[n-1] != 0 {
			return refuse("unmarshal BSON", data, "malformed string")
		}
		return id.parse(data[4 : n-1])
	}
	return refuse("unmarshal BSON", data, fmt.Sprintf("want an ObjectId, got BSON type %#02x", typ))
}
