package docfile

import (
	"encoding/binary"
	"fmt"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// maxFrame allows for the server's own documents, such as an oplog's, which may pass rawbson.MaxSize a little.
const maxFrame = rawbson.MaxSize + 16<<10

func (r *reading) readBSON() error {
	c := r.ownCollection()
	for r.in.need(1) {
		frame, err := r.frame()
		if err == nil {
			err = r.emitFrame(c, frame)
		}
		if err != nil {
			return err
		}
	}
	return r.finish()
}

// frame returns the bytes that the length at the window covers. A wrong length
// ends the reading, since nothing else says where the next document starts.
func (r *reading) frame() ([]byte, error) {
	if !r.in.need(4) {
		return nil, r.cutOff("inside a document's length")
	}
	n := int(int32(binary.LittleEndian.Uint32(r.in.rest)))
	switch {
	case n < 5 || n > maxFrame:
		return nil, r.failf("the file is damaged: a document claims %d bytes, and the limit is %d MiB",
			n, rawbson.MaxSize>>20)
	case !r.in.need(n):
		return nil, r.cutOff(fmt.Sprintf("after %d of a document's %d bytes", len(r.in.rest), n))
	case r.in.rest[n-1] != 0:
		return nil, r.failf("the file is damaged: a document does not end after the %d bytes that it claims", n)
	}
	return r.in.rest[:n:n], nil
}

func (r *reading) emitFrame(c *Collection, frame []byte) error {
	record := Record{Collection: c}
	switch err := rawbson.Validate(frame, rawbson.MaxDepth); {
	case err != nil:
		record.Cause = err.Error()
		record.Text = extjson.AppendDoc(nil, rawbson.Field("damagedBSON", rawbson.Binary(0, frame)), extjson.Canonical)
	case len(frame) > rawbson.MaxSize:
		record.Cause = fmt.Sprintf("the document is larger than the limit of %d MiB", rawbson.MaxSize>>20)
		record.Text = extjson.AppendDoc(nil, frame, extjson.Canonical)
	default:
		if fields, isBucket := c.bucketFields(frame); isBucket {
			return r.emitBucket(c, frame, fields)
		}
		record.Doc = frame
	}
	return r.emit(record, len(frame))
}
