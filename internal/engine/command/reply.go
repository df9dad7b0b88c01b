package command

import (
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// AppendError appends the reply of a failed command to dst.
func AppendError(dst []byte, err error) []byte {
	e := mongoerr.From(err)
	var b rawbson.Builder
	b.AppendTo(dst)
	b.Double("ok", 0)
	b.String("errmsg", shortened(e.Message))
	b.Int32("code", int32(e.Code))
	b.String("codeName", e.Code.String())
	b.Elements(e.Details)
	return b.Bytes()
}

// shortened keeps a message that quotes a huge command from making a huge reply.
func shortened(message string) string {
	const longest = 64 << 10
	if len(message) > longest {
		message = message[:longest] + "..."
	}
	return strings.ToValidUTF8(message, "\uFFFD") // Some drivers refuse a reply with other bytes.
}

// addStrings adds an array of strings to a reply.
func addStrings(b *rawbson.Builder, name string, texts ...string) {
	b.StartArray(name)
	for _, text := range texts {
		b.String("", text)
	}
	b.End()
}

// pick returns doc with only the named fields.
func pick(doc rawbson.Doc, names ...string) rawbson.Doc {
	var b rawbson.Builder
	for _, name := range names {
		b.Value(name, doc.Get(name))
	}
	return b.Doc()
}
