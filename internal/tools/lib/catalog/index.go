package catalog

import (
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// DefaultIndexName returns the name that drivers give an index with this key: a_1_b_-1.
func DefaultIndexName(key rawbson.Doc) string {
	var parts []string
	for name, kind := range key.All() {
		if kind.Type == rawbson.TypeString {
			parts = append(parts, string(name), kind.Text())
		} else {
			parts = append(parts, string(name), strings.TrimSuffix(kind.String(), ".0"))
		}
	}
	return strings.Join(parts, "_")
}
