package sortkey_test

import (
	"testing"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

func TestLenFindsTheEndOfEveryKey(t *testing.T) {
	for _, plain := range awkward.Values() {
		for _, v := range []rawbson.Value{plain, rawbson.ArrayOf(plain, rawbson.Document(rawbson.Field("a", plain)))} {
			keys := map[bool][]byte{false: sortkey.Append(nil, v), true: sortkey.AppendDescending(nil, v)}
			for descending, key := range keys {
				if got := sortkey.Len(sortkey.Append(key, v), descending); got != len(key) {
					t.Errorf("%s, descending %t: got %d, want %d", v, descending, got, len(key))
				}
				if got := sortkey.Len(key[:len(key)-1], descending); got != -1 {
					t.Errorf("%s, descending %t, cut short: got %d, want -1", v, descending, got)
				}
			}
		}
	}
}
