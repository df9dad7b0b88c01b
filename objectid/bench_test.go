package objectid_test

import (
	"testing"

	"github.com/rs/xid"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/objectid"
)

// Each benchmark runs this package beside the official driver and rs/xid. Inputs
// vary, so that no side gains from branches that the processor has learnt.

const inputs = 1024

func each[T any](convert func(objectid.ID) T) *[inputs]T {
	var all [inputs]T
	for i, id := range randomIDs(inputs) {
		all[i] = convert(id)
	}
	return &all
}

func BenchmarkNew(b *testing.B) {
	b.Run("objectid", func(b *testing.B) {
		for b.Loop() {
			objectid.New()
		}
	})
	b.Run("driver", func(b *testing.B) {
		for b.Loop() {
			bson.NewObjectID()
		}
	})
	b.Run("xid", func(b *testing.B) {
		for b.Loop() {
			xid.New()
		}
	})
}

// BenchmarkFill counts each id as an operation, to compare with BenchmarkNew.
func BenchmarkFill(b *testing.B) {
	ids := make([]objectid.ID, 1000)
	for left := b.N; left > 0; left -= len(ids) {
		objectid.Fill(ids[:min(left, len(ids))])
	}
}

func BenchmarkParse(b *testing.B) {
	hex := each(objectid.ID.String)
	base32 := each(func(id objectid.ID) string { return xid.ID(id).String() })
	b.Run("objectid", func(b *testing.B) {
		for i := uint(0); b.Loop(); i++ {
			_, _ = objectid.Parse(hex[i%inputs])
		}
	})
	b.Run("driver", func(b *testing.B) {
		for i := uint(0); b.Loop(); i++ {
			_, _ = bson.ObjectIDFromHex(hex[i%inputs])
		}
	})
	b.Run("xid", func(b *testing.B) {
		for i := uint(0); b.Loop(); i++ {
			_, _ = xid.FromString(base32[i%inputs])
		}
	})
}

func BenchmarkText(b *testing.B) {
	ids, buf := randomIDs(inputs), make([]byte, 24)
	b.Run("objectid.AppendText", func(b *testing.B) {
		for i := uint(0); b.Loop(); i++ {
			_, _ = ids[i%inputs].AppendText(buf[:0])
		}
	})
	b.Run("objectid.String", func(b *testing.B) {
		for i := uint(0); b.Loop(); i++ {
			keptString = ids[i%inputs].String()
		}
	})
	b.Run("driver.Hex", func(b *testing.B) {
		for i := uint(0); b.Loop(); i++ {
			keptString = bson.ObjectID(ids[i%inputs]).Hex()
		}
	})
	b.Run("xid.Encode", func(b *testing.B) {
		for i := uint(0); b.Loop(); i++ {
			xid.ID(ids[i%inputs]).Encode(buf)
		}
	})
	b.Run("xid.String", func(b *testing.B) {
		for i := uint(0); b.Loop(); i++ {
			keptString = xid.ID(ids[i%inputs]).String()
		}
	})
}

// keptString makes a string outlive its call, as a real caller's would.
var keptString string

func BenchmarkUnmarshalJSON(b *testing.B) {
	oids := each(func(id objectid.ID) []byte { return []byte(`{"$oid":"` + id.String() + `"}`) })
	b.Run("objectid", func(b *testing.B) {
		var id objectid.ID
		for i := uint(0); b.Loop(); i++ {
			_ = id.UnmarshalJSON(oids[i%inputs])
		}
	})
	b.Run("driver", func(b *testing.B) {
		var id bson.ObjectID
		for i := uint(0); b.Loop(); i++ {
			_ = id.UnmarshalJSON(oids[i%inputs])
		}
	})
}
