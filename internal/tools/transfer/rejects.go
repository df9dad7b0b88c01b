package transfer

import (
	"bytes"
	"fmt"
	"io"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// A rejectsFile keeps refused records as they were written, so that they can be
// corrected and imported. A row of CSV comes under its header, and BSON as canonical JSON.
type rejectsFile struct {
	w      io.Writer
	to     *destination
	header []byte
}

// keep writes a record. If the import has several collections, a comment says which it was meant for.
func (r *rejectsFile) keep(b *batch, e *entry, several bool) error {
	if r.w == nil {
		return nil
	}
	var out []byte
	if several && b.to != r.to {
		out, r.header = fmt.Appendf(out, "// %q\n", b.to), nil
	}
	if !bytes.Equal(e.header, r.header) {
		out = append(out, e.header...)
	}
	r.to, r.header = b.to, e.header
	if e.text == nil {
		e.text = canonical(e.doc)
	}
	if _, err := r.w.Write(append(append(out, e.text...), '\n')); err != nil {
		return fmt.Errorf("keep a refused record: %w", err)
	}
	return nil
}

func canonical(doc rawbson.Doc) []byte { return extjson.AppendDoc(nil, doc, extjson.Canonical) }
