package storage

import (
	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// Collation returns the collation of c's ids, which is also the default of its queries and
// indexes. It is the simple one if c is nil.
func (c *Collection) Collation() *collation.Collation {
	if c == nil {
		return nil
	}
	return c.Options.Collation
}

// AppendIDKey appends the key under which c stores the document with the given id.
func (c *Collection) AppendIDKey(dst []byte, id rawbson.Value) []byte {
	return idrule.AppendKey(dst, id, c.Collation())
}
