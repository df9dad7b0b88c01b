package query

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// maxTrimmedFields bounds the names that each field of a document is compared with.
const maxTrimmedFields = 16

// A Trimmer cuts documents down to the top-level fields in which some paths start, so that
// a sort or a spill holds less. A nil Trimmer leaves them whole.
type Trimmer struct {
	names []string
	out   rawbson.Builder
}

// NewTrimmer returns a trimmer for the paths, or nil if they start in too many fields.
func NewTrimmer(paths []string) *Trimmer {
	t := new(Trimmer)
	for _, path := range paths {
		name, _, _ := strings.Cut(path, ".")
		if !slices.Contains(t.names, name) {
			t.names = append(t.names, name)
		}
		if len(t.names) > maxTrimmedFields {
			return nil
		}
	}
	return t
}

// Trim returns what is left of doc, which is valid until the next call.
func (t *Trimmer) Trim(doc rawbson.Doc) rawbson.Doc {
	if t == nil {
		return doc
	}
	t.out.Reset()
	for it := doc.Iter(); it.Next(); {
		for _, name := range t.names {
			if name == string(it.Name) {
				t.out.Element(it.Name, it.Value)
			}
		}
	}
	return t.out.Doc()
}
