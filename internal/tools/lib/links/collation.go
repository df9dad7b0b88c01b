package links

import (
	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A Collation tells which values a collection takes for equal.
type Collation = collation.Collation

// NewCollation returns the collation in the options of a collection, or the simple one if it cannot be read.
func NewCollation(options rawbson.Doc) *Collation {
	c, _ := collation.Of(options)
	return c
}
