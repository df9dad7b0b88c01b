package audit

import (
	"bytes"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// placeholderTexts are what programs write when they have no id.
var placeholderTexts = [...]string{
	"", "undefined", "null", "nil", "<nil>", "none", "nan", "[object Object]",
	"000000000000000000000000", "00000000-0000-0000-0000-000000000000",
}

func isPlaceholder(id rawbson.Value) bool {
	allZero := func(b []byte) bool { return !slices.ContainsFunc(b, func(c byte) bool { return c != 0 }) }
	switch id.Type {
	case rawbson.TypeNull:
		return true
	case rawbson.TypeObjectID:
		return allZero(id.Data)
	case rawbson.TypeBinary:
		_, data := id.Binary()
		return (len(data) == 0 || len(data) == 16) && allZero(data)
	case rawbson.TypeString:
		text := bytes.TrimSpace(id.TextBytes())
		return slices.ContainsFunc(placeholderTexts[:], func(p string) bool {
			return len(p) == len(text) && strings.EqualFold(p, string(text))
		})
	}
	return id.IsNaN()
}

// isWordlike reports whether printable bytes are of the kind that people type as a key.
func isWordlike(b []byte) bool {
	const rare = "!\"$%&()*;<=>?[\\]^`{|}~"
	return bytes.IndexAny(b, rare) == bytes.LastIndexAny(b, rare) // one at most
}
