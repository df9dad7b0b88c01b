package window

import (
	"encoding/binary"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/extsort"
)

const (
	spoolMemory = 16 << 20 // of a partition that may spill
	readAhead   = 32 << 10 // of a cursor, in a partition that has spilled
)

// A partition is the documents with one value of partitionBy, in order.
type partition struct {
	docs        *extsort.Spool // end to end, as meta packs them
	meta        *expr.Meta
	memoryLimit int // of docs
	check       *interrupt.Checker

	maxHeld      int
	heldByOthers int // by the evaluators, except the one that is running
}

func newPartition(o Options) *partition {
	limit := o.Sort.MemoryLimit // If the sort may not spill, all the documents have fitted in this.
	if !o.Sort.NoSpill {
		limit = min(limit, spoolMemory)
	}
	docs := extsort.NewSpool(limit)
	docs.Dir = o.Sort.Dir
	return &partition{
		docs: docs, meta: o.Scope.Meta(), memoryLimit: limit, check: o.Scope.Checker(), maxHeld: o.MaxHeld,
	}
}

// checkHeld returns an error unless the running evaluator may hold size bytes.
func (p *partition) checkHeld(size int) error {
	if p.heldByOthers+size > p.maxHeld {
		return mongoerr.New(mongoerr.ExceededMemoryLimit,
			"the windows of one stage would hold more than %d bytes", p.maxHeld)
	}
	return nil
}

// memory returns about how many bytes the partition and its evaluators hold between two documents.
func (p *partition) memory() int {
	return p.heldByOthers + int(min(p.docs.Size(), int64(p.memoryLimit)))
}

func (p *partition) start() cursor { return cursor{partition: p} }

// A place is that of a document in its partition.
type place struct {
	position int64 // counted from 0
	offset   int64 // in bytes
}

// A cursor reads a partition forwards from its place.
type cursor struct {
	place
	partition *partition
	packed    []byte // the document that was read last
	buffer    []byte // of what has spilled
	buffered  int64  // the offset of buffer
}

func (c *cursor) atEnd() bool { return c.offset == c.partition.docs.Size() }

// next returns a document that is valid until the next call. The cursor must not be at its end.
func (c *cursor) next() (rawbson.Doc, error) {
	size, err := c.skipDocument(0)
	if err == nil && c.partition.meta != nil {
		size, err = c.skipDocument(size)
	}
	if err != nil {
		return nil, err
	}
	c.packed, err = c.read(size)
	if err != nil {
		return nil, err
	}
	c.place = place{c.position + 1, c.offset + size}
	return c.again(), c.partition.check.CheckAfter(len(c.packed))
}

// again returns the document that was read last, and makes its metadata the current one again.
func (c *cursor) again() rawbson.Doc { return c.partition.meta.Unpack(c.packed) }

// skipDocument returns where the document ends that starts so many bytes after the cursor.
func (c *cursor) skipDocument(start int64) (end int64, err error) {
	data, err := c.read(start + 4)
	if err != nil {
		return 0, err
	}
	return start + int64(binary.LittleEndian.Uint32(data[start:])), nil
}

// read returns the n bytes at the cursor.
func (c *cursor) read(n int64) (data []byte, err error) {
	docs := c.partition.docs
	if data := docs.InMemory(c.offset, c.offset+n); data != nil {
		return data, nil
	}
	if c.offset < c.buffered || c.offset+n > c.buffered+int64(len(c.buffer)) {
		c.buffered = c.offset
		c.buffer, err = docs.Read(c.buffer, c.offset, min(c.offset+max(n, readAhead), docs.Size()))
		if err != nil {
			return nil, err
		}
	}
	return c.buffer[c.offset-c.buffered:][:n], nil
}
