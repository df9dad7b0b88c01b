package docfile

import (
	"fmt"
	"hash/crc64"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// An archive of mongodump is a magic number and then blocks, each of documents and a terminator:
//
//	magic
//	{version}  {db, collection, metadata}...  terminator      the prelude
//	{db, collection, EOF: false}  document...  terminator     a run of one collection's documents
//	{db, collection, EOF: true, CRC}  terminator              that collection's end
//
// The runs of different collections are interleaved.
const (
	archiveMagic = "\x6d\xe2\x99\x81"
	terminator   = "\xff\xff\xff\xff"
)

// A member is a collection in an archive.
type member struct {
	collection *Collection // nil if it is skipped
	crc        uint64      // of its documents so far
	pending    bool        // its end must still come
}

type archiveReader struct {
	*reading
	members  map[string]*member // by namespace
	order    []string
	notified map[Notice]bool
}

func (r *reading) readArchive() error {
	a := archiveReader{reading: r, members: map[string]*member{}, notified: map[Notice]bool{}}
	r.in.advance(len(archiveMagic))
	if err := a.prelude(); err != nil {
		return err
	}
	for r.in.need(1) {
		if err := a.block(); err != nil {
			return err
		}
	}
	for _, namespace := range a.order {
		if a.members[namespace].pending {
			return r.cutOff(fmt.Sprintf("before the last documents of %q", namespace))
		}
	}
	return r.finish()
}

// next returns the frame at the window, or moves past a terminator and returns nil.
func (a *archiveReader) next() ([]byte, error) {
	if !a.in.need(len(terminator)) {
		return nil, a.cutOff("inside a block of the archive")
	}
	if hasPrefix(a.in.rest, terminator) {
		a.in.advance(len(terminator))
		return nil, nil
	}
	return a.frame()
}

// header is like next for the archive's own documents, and moves past them too.
func (a *archiveReader) header() (rawbson.Doc, error) {
	frame, err := a.next()
	if frame == nil {
		return nil, err
	}
	if err := rawbson.Validate(frame, rawbson.MaxDepth); err != nil {
		return nil, a.failf("the archive is damaged: %w", err)
	}
	a.in.advance(len(frame))
	return rawbson.Doc(frame).Clone(), nil
}

func (a *archiveReader) prelude() error {
	for {
		entry, err := a.header()
		if entry == nil {
			return err
		}
		if entry.Get("collection").Missing() {
			continue
		}
		c := Collection{Database: entry.Get("db").TextOrEmpty(), Name: entry.Get("collection").TextOrEmpty()}
		if _, err := parseMetadata([]byte(entry.Get("metadata").TextOrEmpty()), &c); err != nil {
			c.BadMetadata = true
			a.notify(Notice{Loss: true, Text: fmt.Sprintf("left out the indexes and options of %q: %v", c.Name, err)})
		}
		a.declare(c)
	}
}

func (a *archiveReader) declare(c Collection) *member {
	m := &member{}
	n, skip := reasonToSkip(&c)
	if c.Database == "" && c.Name == "oplog" {
		n, skip = Notice{Text: oplogNotice}, true
	}
	switch {
	case !skip:
		m.collection = a.collection(c.Database, c.Name)
		if a.readings == 1 {
			m.collection.Options, m.collection.Indexes = c.Options, c.Indexes
			m.collection.Dumped, m.collection.BadMetadata = true, c.BadMetadata
		}
		m.pending = c.Options.Get("viewOn").Missing()
	case !a.notified[n]:
		a.notified[n] = true
		a.notify(n)
	}
	namespace := c.Database + "." + c.Name
	a.members[namespace] = m
	if c.IsTimeSeries() {
		a.members[c.Database+"."+BucketsPrefix+c.Name] = m
	}
	a.order = append(a.order, namespace)
	return m
}

func (a *archiveReader) block() error {
	header, err := a.header()
	if header == nil {
		return err
	}
	database, name := header.Get("db").TextOrEmpty(), header.Get("collection").TextOrEmpty()
	namespace := database + "." + name
	m := a.members[namespace]
	switch {
	case m != nil:
	case name == "oplog" || strings.HasPrefix(name, "system."):
		m = a.declare(Collection{Database: database, Name: name})
	default:
		return a.failf("the archive is damaged: a block belongs to %q, which its prelude does not list", namespace)
	}
	m.pending = !header.Get("EOF").Truthy()
	if crc, ok := header.Get("CRC").AsInt64(); !m.pending && ok && crc != 0 && uint64(crc) != m.crc {
		return a.failf("the archive is damaged: the documents of %q do not match their checksum", namespace)
	}
	return a.documents(m)
}

func (a *archiveReader) documents(m *member) error {
	for {
		frame, err := a.next()
		if frame == nil {
			return err
		}
		m.crc = crc64.Update(m.crc, crc64.MakeTable(crc64.ECMA), frame)
		if m.collection == nil {
			a.in.advance(len(frame))
		} else if err := a.emitFrame(m.collection, frame); err != nil {
			return err
		}
	}
}
