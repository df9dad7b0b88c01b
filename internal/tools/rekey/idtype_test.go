package rekey

import (
	"bytes"
	"testing"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// The search for collisions, and resuming, both rest on this.
func TestConvertKeepsTheKey(t *testing.T) {
	values := append(awkward.Values(), rawbson.String(`ObjectId("507F1F77BCF86CD799439011")`),
		rawbson.String("3B241101-e2bb-4255-8caf-4136c566a962"), rawbson.Binary(4, make([]byte, 16)))
	for _, to := range []IDType{ToObjectID, ToString, ToUUID} {
		r := Request{To: to}
		for _, id := range values {
			next := r.convert(id)
			if next.Missing() {
				continue
			}
			if !bytes.Equal(links.AppendKey(nil, id), links.AppendKey(nil, next)) || !r.convert(next).Identical(next) {
				t.Errorf("to %s: %v becomes %v", to, id, next)
			}
		}
	}
}
