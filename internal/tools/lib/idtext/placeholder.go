package idtext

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

// PlaceholderTexts returns the texts that are placeholders, in any case and with any spaces around them.
func PlaceholderTexts() []string { return slices.Clone(placeholderTexts[:]) }

// IsPlaceholder reports whether id is what a program writes when it has none: null, NaN, zeros, or such a text.
func IsPlaceholder(id rawbson.Value) bool {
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
