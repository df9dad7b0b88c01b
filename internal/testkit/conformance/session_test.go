package conformance

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/google/uuid"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

const sessionCases = "testdata/sessions.txt"

var recordFrom = flag.String("record-sessions", "", "rewrite "+sessionCases+" from the replica set at this HOST:PORT")

// TestRecordedSessions speaks the protocol itself, because a driver chooses the session fields of its commands.
func TestRecordedSessions(t *testing.T) {
	text, err := os.ReadFile(sessionCases)
	if err != nil {
		t.Fatal(err)
	}
	address := *recordFrom
	if address == "" {
		address = serve(t)
	}
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	var s *script
	var recorded strings.Builder
	for i, line := range strings.Split(strings.TrimSuffix(string(text), "\n"), "\n") {
		step, want, _ := strings.Cut(line, " => ")
		switch {
		case strings.HasPrefix(line, "== "):
			s = &script{conn: conn, db: "replay_" + strings.ToLower(rand.Text()[:16]), sessions: map[string]uuid.UUID{}}
		case line != "" && line[0] != '#':
			got, err := s.run(step)
			if err != nil {
				t.Fatalf("line %d: %v", i+1, err)
			}
			if got != want && *recordFrom == "" {
				t.Errorf("line %d: %s\n  got:  %s\n  want: %s", i+1, step, got, want)
			}
			line = step + " => " + got
		}
		recorded.WriteString(line + "\n")
	}
	if *recordFrom != "" {
		if err := os.WriteFile(sessionCases, []byte(recorded.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func serve(t *testing.T) (address string) {
	db, err := dozen.OpenMemory()
	if err != nil {
		t.Fatal(err)
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = db.Serve(l) }()
	t.Cleanup(func() {
		if err := db.Close(); err != nil {
			t.Error(err)
		}
	})
	return l.Addr().String()
}

// A script is the state of one case.
type script struct {
	conn     net.Conn
	db       string
	sessions map[string]uuid.UUID
	cursor   int64 // the last that was left open
}

// run sends a step, which is a place in a session and a command, and returns the reduced reply.
func (s *script) run(step string) (string, error) {
	place, text, _ := strings.Cut(step, " ")
	text = strings.ReplaceAll(text, "CURSOR", fmt.Sprintf(`{"$numberLong":"%d"}`, s.cursor))
	parts := strings.Split(place, ":")
	if _, known := s.sessions[parts[0]]; !known {
		s.sessions[parts[0]] = uuid.New()
	}
	for name, id := range s.sessions {
		text = strings.ReplaceAll(text, "LSID_"+name, fmt.Sprintf(`{"id":{"$uuid":"%s"}}`, id))
	}
	command := awkward.Doc(text)
	var b rawbson.Builder
	b.Elements(command)
	switch {
	case !command.Get("$db").Missing():
	case strings.HasSuffix(string(command.First().Name), "Transaction"):
		b.String("$db", "admin")
	default:
		b.String("$db", s.db)
	}
	if id := s.sessions[parts[0]]; place != "-" {
		b.Document("lsid", rawbson.Field("id", rawbson.Binary(bson.TypeBinaryUUID, id[:])))
	}
	if len(parts) == 3 {
		number, err := strconv.ParseInt(parts[1], 10, 64)
		if err != nil {
			return "", err
		}
		b.Int64("txnNumber", number)
		if parts[2] != "write" {
			b.Bool("autocommit", false)
		}
		if parts[2] == "start" {
			b.Bool("startTransaction", true)
		}
	}
	reply, err := s.exchange(b.Doc())
	if err != nil {
		return "", err
	}
	return s.reduce(reply), nil
}

// exchange sends an OP_MSG with one section, and returns the body of the reply.
func (s *script) exchange(body rawbson.Doc) (rawbson.Doc, error) {
	const headerSize, opMsg = 21, 2013
	header := make([]byte, headerSize)
	binary.LittleEndian.PutUint32(header, uint32(headerSize+len(body)))
	binary.LittleEndian.PutUint32(header[12:], opMsg)
	_, writeErr := s.conn.Write(append(header, body...))
	if _, err := io.ReadFull(s.conn, header); err != nil {
		return nil, errors.Join(writeErr, err)
	}
	reply := make([]byte, binary.LittleEndian.Uint32(header)-headerSize)
	_, err := io.ReadFull(s.conn, reply)
	return reply, err
}

func (s *script) reduce(reply rawbson.Doc) string {
	names := &placeholders{db: s.db}
	text := names.pick(reply, "ok", "code", "codeName", "errorLabels",
		"n", "nModified", "upserted", "value", "values", "lastErrorObject", "writeErrors")
	if cursor := reply.Get("cursor"); !cursor.Missing() {
		if id := cursor.Doc().Get("id").Int64(); id != 0 {
			s.cursor = id
		}
		text = names.pick(cursor.Doc(), "firstBatch", "nextBatch")
	}
	return names.mask(text)
}
