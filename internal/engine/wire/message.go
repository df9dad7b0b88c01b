package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/command"
)

// A message starts with four little-endian int32s: its length, its id, the id of
// the message that it answers, and its opcode.
const headerSize = 16

const (
	opReply = 1
	opQuery = 2004 // only for a driver's first hello
	opMsg   = 2013
)

// The flags of OP_MSG. An unknown one among the low 16 bits is an error.
const (
	checksumPresent = 1 << 0
	moreToCome      = 1 << 1 // the client wants no reply
	requiredFlags   = 1<<16 - 1
)

// maxDepth leaves room for a command around a document that is as deep as can be stored.
const maxDepth = rawbson.MaxDepth + 76

// maxSequences bounds the memory that a message takes once it is parsed. No command has more than two.
const maxSequences = 16

var le = binary.LittleEndian

// A message is a request that has been framed. Its parts point into the bytes that it came in.
type message struct {
	id     uint32
	opcode uint32
	silent bool
	command.Request
}

// messageSize reads the length of the message that starts with header.
func messageSize(header []byte, limit int) (int, error) {
	size := int(int32(le.Uint32(header)))
	if size < headerSize || size > limit {
		return 0, mongoerr.New(mongoerr.ProtocolError,
			"a message claims %d bytes; the limits are %d and %d", size, headerSize, limit)
	}
	return size, nil
}

// parse reads and validates a whole message. After a ProtocolError the connection
// cannot go on; after any other error it can.
func (m *message) parse(b []byte) error {
	m.readHeader(b)
	switch m.opcode {
	case opMsg:
		return m.parseMsg(b)
	case opQuery:
		return m.parseQuery(b[headerSize:])
	}
	return malformed("opcode %d is not supported", m.opcode)
}

func (m *message) readHeader(b []byte) {
	*m = message{id: le.Uint32(b[4:]), opcode: le.Uint32(b[12:])}
}

func malformed(format string, args ...any) error {
	return mongoerr.New(mongoerr.ProtocolError, "malformed message: %s", fmt.Sprintf(format, args...))
}

func (m *message) parseMsg(whole []byte) error {
	b := whole[headerSize:]
	if len(b) < 8 {
		return malformed("OP_MSG is cut off")
	}
	flags, b := le.Uint32(b), b[4:]
	if flags&requiredFlags&^(checksumPresent|moreToCome) != 0 {
		return malformed("OP_MSG has unknown flags %#x", flags)
	}
	if flags&checksumPresent != 0 {
		end := len(whole) - 4
		if crc32.Checksum(whole[:end], crc32.MakeTable(crc32.Castagnoli)) != le.Uint32(whole[end:]) {
			return malformed("OP_MSG does not match its checksum")
		}
		b = b[:len(b)-4]
	}
	m.silent = flags&moreToCome != 0
	for len(b) > 0 {
		var err error
		if b, err = m.parseSection(b[0], b[1:]); err != nil {
			return err
		}
	}
	if m.Body == nil {
		return mongoerr.New(mongoerr.MessageMissingBody, "OP_MSG messages must have a body")
	}
	for _, s := range m.Sequences {
		if !m.Body.Get(s.Name).Missing() {
			return mongoerr.New(mongoerr.MessageSequenceInBody,
				"Duplicate field between body and document sequence %s", s.Name)
		}
	}
	db := m.Body.Get("$db")
	if db.Type != rawbson.TypeString {
		return mongoerr.New(mongoerr.MessageMissingDatabase, "OP_MSG requests require a $db argument")
	}
	m.DB = db.Text()
	return nil
}

func (m *message) parseSection(kind byte, b []byte) (rest []byte, err error) {
	const kindBody, kindSequence = 0, 1
	section, rest, ok := rawbson.Split(b) // A sequence too starts with its length.
	switch {
	case kind != kindBody && kind != kindSequence:
		return nil, mongoerr.New(mongoerr.MessageUnknownSection, "Unknown section kind %d", kind)
	case !ok:
		return nil, malformed("a section does not fit in its message")
	case kind == kindSequence:
		return rest, m.parseSequence(section[4:])
	case m.Body != nil:
		return nil, mongoerr.New(mongoerr.MessageTwoBodies, "Multiple body sections in message")
	}
	m.Body = section
	return rest, validate(section)
}

func (m *message) parseSequence(b []byte) error {
	name, b, found := bytes.Cut(b, []byte{0})
	s := command.Sequence{Name: string(name)}
	switch {
	case !found:
		return malformed("the name of a document sequence does not end")
	case len(m.Sequences) == maxSequences:
		return mongoerr.New(mongoerr.InvalidLength, "a message may have at most %d document sequences", maxSequences)
	case slices.ContainsFunc(m.Sequences, func(other command.Sequence) bool { return other.Name == s.Name }):
		return mongoerr.New(mongoerr.MessageDuplicateSequence, "Duplicate document sequence: %s", name)
	}
	for len(b) > 0 {
		doc, rest, ok := rawbson.Split(b)
		if !ok {
			return malformed("a document does not fit in its sequence")
		}
		if err := errors.Join(validate(doc), command.CheckBatchSize(len(s.Docs)+1)); err != nil {
			return err
		}
		s.Docs, b = append(s.Docs, doc), rest
	}
	m.Sequences = append(m.Sequences, s)
	return nil
}

func validate(doc rawbson.Doc) error {
	err := rawbson.Validate(doc, maxDepth)
	if err == nil {
		return nil
	}
	if invalid, ok := errors.AsType[*rawbson.InvalidError](err); ok && invalid.TooDeep {
		return mongoerr.New(mongoerr.Overflow, "%v", err)
	}
	return mongoerr.New(mongoerr.InvalidBSON, "%v", err)
}

// parseQuery reads flags, a namespace, two counts and a document.
func (m *message) parseQuery(b []byte) error {
	namespace, b, found := bytes.Cut(b[min(4, len(b)):], []byte{0})
	body, _, ok := rawbson.Split(b[min(8, len(b)):])
	if !found || !ok {
		return malformed("OP_QUERY is cut off")
	}
	if err := validate(body); err != nil {
		return err
	}
	first := body.First()
	if first.Type == rawbson.TypeDocument && strings.TrimPrefix(string(first.Name), "$") == "query" {
		body = first.Doc()
	}
	db, isCommand := strings.CutSuffix(string(namespace), ".$cmd")
	if !isCommand || !isHello(body) {
		return mongoerr.New(mongoerr.UnsupportedOpQueryCommand,
			"Unsupported OP_QUERY command: %s. The client driver may require an upgrade.", body.First().Name)
	}
	m.DB, m.Body = db, body
	return nil
}

func isHello(body rawbson.Doc) bool {
	name := string(body.First().Name)
	return name == "hello" || name == "isMaster" || name == "ismaster"
}

// startReply returns the start of the reply to m, in buf. The document comes next, then endReply.
func (m *message) startReply(buf []byte) []byte {
	buf = le.AppendUint32(le.AppendUint32(le.AppendUint32(buf[:0], 0), m.id+1), m.id)
	if m.opcode != opQuery {
		return append(le.AppendUint32(le.AppendUint32(buf, opMsg), 0), 0) // no flags, and the kind of a body
	}
	var flagsCursorAndStart [16]byte
	return le.AppendUint32(append(le.AppendUint32(buf, opReply), flagsCursorAndStart[:]...), 1)
}

func endReply(reply []byte) []byte {
	le.PutUint32(reply, uint32(len(reply)))
	return reply
}
