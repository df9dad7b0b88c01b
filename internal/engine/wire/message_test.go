package wire

import (
	"bytes"
	"strconv"
	"testing"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/command"
)

type sample struct {
	message []byte
	want    mongoerr.Code
}

// samples have the codes of mongod 7.0, except that it hangs up on more than two sequences.
func samples() map[string]sample {
	const insert, fatal = `{"insert":"c","$db":"test"}`, mongoerr.ProtocolError
	const hugeString = "\x00\x0d\x00\x00\x00\x02a\x00\xff\xff\xff\x7f\x00\x00"
	empty := []byte(rawbson.Empty())
	deep := rawbson.Empty()
	for range maxDepth {
		deep = rawbson.Field("a", rawbson.Document(deep))
	}
	one, many := sequence("documents", empty), [][]byte{body(ping)}
	for n := range maxSequences + 1 {
		many = append(many, sequence(strconv.Itoa(n)))
	}
	return map[string]sample{
		"command":            {msg(0, body(ping)), 0},
		"optional flag":      {msg(1<<16, body(ping)), 0},
		"checksum":           {checksummed(body(ping)), 0},
		"sequence first":     {msg(0, sequence("documents", empty, empty), body(insert)), 0},
		"legacy hello":       {legacyQuery("admin.$cmd", `{"isMaster":1}`), 0},
		"wrapped hello":      {legacyQuery("admin.$cmd", `{"$query":{"hello":1}}`), 0},
		"legacy find":        {legacyQuery("test.c", `{}`), mongoerr.UnsupportedOpQueryCommand},
		"legacy command":     {legacyQuery("test.$cmd", `{"drop":"c"}`), mongoerr.UnsupportedOpQueryCommand},
		"no database":        {msg(0, body(`{"ping":1}`)), mongoerr.MessageMissingDatabase},
		"unknown BSON type":  {msg(0, []byte("\x00\x08\x00\x00\x00\x63a\x00\x00")), mongoerr.InvalidBSON},
		"string claims 2 GB": {msg(0, []byte(hugeString)), mongoerr.InvalidBSON},
		"too deep":           {msg(0, body(insert), sequence("documents", deep)), mongoerr.Overflow},
		"empty sequence":     {msg(0, body(insert), sequence("documents")), mongoerr.InvalidLength},
		"foreign sequence":   {msg(0, body(insert), sequence("updates", empty)), mongoerr.IDLUnknownField},
		"nameless sequence":  {msg(0, body(ping), sequence("", empty)), 0},
		"bulkWrite": {msg(0, body(`{"bulkWrite":1,"$db":"admin"}`), sequence("ops", empty), sequence("nsInfo", empty)),
			mongoerr.CommandNotSupported},
		"two sequences":       {msg(0, body(insert), one, sequence("x", empty)), mongoerr.IDLUnknownField},
		"unknown command":     {msg(0, one, body(`{"x":1,"$db":"test"}`), sequence("y")), mongoerr.CommandNotFound},
		"sequence twice":      {msg(0, body(insert), one, one), mongoerr.MessageDuplicateSequence},
		"sequence in body":    {msg(0, body(insertOne), one), mongoerr.MessageSequenceInBody},
		"unwanted sequence":   {msg(0, body(`{"count":"c","$db":"test"}`), one), mongoerr.SequenceNotSupported},
		"many sequences":      {msg(0, many...), mongoerr.InvalidLength},
		"unanswered error":    {append(msg(moreToCome, body(insert), one, one), msg(0, body(ping))...), 0},
		"HTTP":                {[]byte("GET / HTTP/1.1\r\n"), fatal},
		"negative size":       {header(1<<31, opMsg), fatal},
		"less than a header":  {header(headerSize-1, opMsg), fatal},
		"one byte too many":   {header(command.MaxMessageSize+1, opMsg), fatal},
		"only a header":       {frame(opMsg), fatal},
		"compressed":          {frame(2012, make([]byte, 9)), fatal},
		"unknown flag":        {msg(1<<2, body(ping)), fatal},
		"wrong checksum":      {msg(checksumPresent, body(ping), make([]byte, 4)), fatal},
		"two bodies":          {msg(0, body(ping), body(ping)), mongoerr.MessageTwoBodies},
		"no body":             {msg(0, sequence("documents", empty)), mongoerr.MessageMissingBody},
		"unknown section":     {msg(0, body(ping), []byte{9}, empty), mongoerr.MessageUnknownSection},
		"body cut off":        {msg(0, body(ping)[:20]), fatal},
		"document cut off":    {msg(0, body(insert), sequence("documents", deep[:9], []byte{0})), fatal},
		"legacy one cut off":  {frame(opQuery, []byte("\x00\x00\x00\x00a\x00")), fatal},
		"bytes after the end": {msg(0, body(ping), []byte{0}), fatal},
	}
}

func TestBadMessageEndsAtMostItsOwnConnection(t *testing.T) {
	r := newRig(t, DefaultLimits(), nil)
	bystander := r.dial()
	for name, s := range samples() {
		t.Run(name, func(t *testing.T) {
			c := client{r.dial().TCPConn, t}
			c.send(s.message)
			c.expect(s.want)
			if s.want == mongoerr.ProtocolError {
				c.expectEnd()
			} else {
				c.do(ping)
			}
		})
		bystander.do(ping)
	}
}

func TestLargestMessageAndBatch(t *testing.T) {
	c := newRig(t, DefaultLimits(), nil).dial()
	insert := body(`{"insert":"c","$db":"test"}`)
	padded := func(size int) []byte { return rawbson.Field("s", rawbson.Binary(0, make([]byte, size-13))) }
	room := command.MaxMessageSize - len(msg(0, insert, sequence("documents")))
	c.send(msg(0, insert, sequence("documents", padded(room/3), padded(room/3), padded(room-room/3*2))))
	if reply := c.expect(0); reply.Get("n").Int32() != 3 {
		t.Errorf("the largest message got %s", reply)
	}
	c.send(msg(0, insert, sequence("documents", bytes.Repeat(rawbson.Empty(), 100_001))))
	c.expect(mongoerr.InvalidLength)
	c.send(msg(0, insert, sequence("documents", bytes.Repeat(rawbson.Empty(), 100_000))))
	if reply := c.expect(0); reply.Get("n").Int32() != 100_000 {
		t.Errorf("the largest batch got %s", reply)
	}
}

// FuzzMessage checks that the commands get nothing but valid BSON, whatever the bytes.
func FuzzMessage(f *testing.F) {
	for _, s := range samples() {
		f.Add(s.message)
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		if len(b) < headerSize {
			return
		}
		var m message
		if err := m.parse(b); err != nil {
			if mongoerr.From(err).Code == mongoerr.InternalError {
				t.Fatalf("the error has no code: %v", err)
			}
			return
		}
		docs := []rawbson.Doc{m.Body}
		for _, s := range m.Sequences {
			docs = append(docs, s.Docs...)
		}
		for _, doc := range docs {
			if err := rawbson.Validate(doc, maxDepth); err != nil {
				t.Fatalf("a document passed with %v", err)
			}
		}
	})
}
