package changestream

import (
	"strings"
	"testing"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/storage"
)

func FuzzToken(f *testing.F) {
	f.Add(token{Position: storage.EndOf(7), kind: betweenEvents}.doc().Get("_data").Text())
	f.Add(token{fragment: 2, uuid: [16]byte{1}}.doc().Get("_data").Text())
	f.Add("82")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parseToken(rawbson.Field("_data", rawbson.String(text)))
		if again := parsed.doc().Get("_data").Text(); err == nil && !strings.EqualFold(again, text) {
			t.Errorf("%s was read as %s", text, again)
		}
	})
}
