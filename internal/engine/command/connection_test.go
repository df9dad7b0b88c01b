package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
	"weak"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/storage"
	"github.com/dozen/dozen/internal/testkit/awkward"
	"github.com/dozen/dozen/internal/testkit/conformance"
)

// A rig runs commands on a store, with no wire protocol in between.
type rig struct {
	*Executor
	t      testing.TB
	conn   *Connection
	logged bytes.Buffer
}

func newRig(t testing.TB, users *Users) *rig { return openRig(t, users, storage.Options{}) }

func openRig(t testing.TB, users *Users, o storage.Options) *rig {
	r := &rig{t: t}
	o.Logger = slog.New(slog.DiscardHandler)
	store, err := storage.Open(o)
	if err != nil {
		t.Fatal(err)
	}
	r.Executor = New(store, users, slog.New(slog.NewTextHandler(&r.logged, nil)))
	r.conn = r.Connect(t.Context(), Client{})
	t.Cleanup(func() {
		if err := errors.Join(r.Close(), store.Close()); err != nil { // Pebble reports leaked snapshots and iterators.
			t.Error(err)
		}
	})
	return r
}

func (r *rig) run(db string, body rawbson.Doc) (rawbson.Doc, mongoerr.Code) {
	reply := rawbson.Doc(r.conn.Run(Request{DB: db, Body: body}, nil))
	code, _ := reply.Get("code").AsInt64()
	return reply, mongoerr.Code(code)
}

// expect runs a command that must end with the given code, which is 0 for success.
func (r *rig) expect(want mongoerr.Code, text string) rawbson.Doc {
	r.t.Helper()
	reply, code := r.run("test", awkward.Doc(text))
	if code != want {
		r.t.Fatalf("%.200s: got %.300s, want code %d", text, reply, want)
	}
	return reply
}

// open returns the getMore for the cursor that a command leaves.
func (r *rig) open(text string) string {
	r.t.Helper()
	return fmt.Sprintf(`{"getMore":{"$numberLong":"%s"},"collection":"c"}`, r.expect(0,
		text).Get("cursor").Doc().Get("id"))
}

func TestPanicReleasesLocksAndCursors(t *testing.T) {
	r := newRig(t, nil)
	// Only the wire validates, so from here a string can be stored that claims to be longer than its document.
	broken := awkward.Doc(`{"insert":"c","documents":[{"_id":1},{"_id":2},{"_id":3,"a":{"b":"private"}}]}`)
	broken[bytes.Index(broken, []byte("private"))-2] = 0x7f
	if reply, code := r.run("test", broken); code != 0 {
		t.Fatal(reply)
	}
	const match = `{"a.b":{"$ne":"x"}}`
	for _, text := range []string{
		r.open(`{"find":"c","batchSize":1,"filter":` + match + `}`),
		`{"find":"c","filter":` + match + `}`,
		`{"update":"c","updates":[{"q":` + match + `,"u":{"$set":{"n":1}},"multi":true}]}`,
		`{"createIndexes":"c","indexes":[{"key":{"a.b":1},"name":"a"}]}`,
		`{"aggregate":"c","pipeline":[{"$match":` + match + `},{"$out":"c"}],"cursor":{}}`,
		`{"aggregate":"c","pipeline":[{"$match":` + match + `},{"$merge":"c"}],"cursor":{}}`,
	} {
		r.expect(mongoerr.InternalError, text)
		r.expect(0, `{"insert":"c","documents":[{}],"maxTimeMS":10000}`)
		if n := r.cursors.count(); n != 0 {
			t.Errorf("%s left %d cursors", text, n)
		}
	}
	if log := r.logged.String(); strings.Count(log, "operation panicked") != 6 || strings.Contains(log, "private") {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestInterruptedMaintenanceIsNoFailure(t *testing.T) {
	r := newRig(t, nil)
	r.expect(0, `{"insert":"c","documents":[{}]}`)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	r.conn = r.Connect(ctx, Client{Local: true})
	for _, body := range []rawbson.Doc{
		rawbson.Field("compact", rawbson.String("c")),
		rawbson.Field("dozenBackup", rawbson.String(t.TempDir())),
	} {
		db := "test"
		if r.commands[string(body.First().Name)].adminOnly {
			db = "admin"
		}
		if reply, code := r.run(db, body); code != mongoerr.Interrupted || r.logged.Len() > 0 {
			t.Errorf("%s: got %s, and the log %q", body, reply, &r.logged)
		}
	}
}

func TestExpiryRestsOnAFullDisk(t *testing.T) {
	files := vfs.NewMem()
	t.Run("with room", func(t *testing.T) {
		r := openRig(t, nil, storage.Options{Dir: "data", Create: true, FS: files})
		r.expect(0, `{"createIndexes":"c","indexes":[{"key":{"at":1},"name":"at","expireAfterSeconds":0}]}`)
	})
	r := openRig(t, nil, storage.Options{Dir: "data", FS: errorfs.Wrap(files,
		errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind == errorfs.OpCreate {
				return syscall.ENOSPC
			}
			return nil
		}))})
	r.expect(mongoerr.OutOfDiskSpace, `{"drop":"c"}`)
	if err := r.expire(t.Context(), time.Now()); err != nil {
		t.Errorf("a pass would log %v", err)
	}
}

func TestOpenCursorLimit(t *testing.T) {
	r := newRig(t, nil)
	r.expect(0, `{"insert":"c","documents":[{},{}]}`)
	const find = `{"find":"c","batchSize":1}`
	getMore := r.open(find)
	for range maxCursors - 1 {
		r.expect(0, find)
	}
	r.expect(mongoerr.ExceededMemoryLimit, find)
	r.expect(0, `{"find":"c"}`)
	r.expect(0, getMore)
	r.expect(0, find)
}

func TestIdleCursorsTimeOut(t *testing.T) {
	r := newRig(t, nil)
	r.expect(0, `{"insert":"c","documents":[{},{}]}`)
	idle, staying := r.open(`{"find":"c","batchSize":1}`), r.open(`{"find":"c","batchSize":1,"noCursorTimeout":true}`)
	for cutoff, want := range []int{2, 1} {
		err := r.cursors.closeIdle(time.Now().Add(time.Duration(2*cutoff-1) * cursorTimeout))
		if err != nil || r.cursors.count() != want {
			t.Fatalf("%d cursors are left, want %d: %v", r.cursors.count(), want, err)
		}
	}
	r.expect(mongoerr.CursorNotFound, idle)
	r.expect(0, staying)
}

func TestIdleCursorsShareABoundOnMemory(t *testing.T) {
	r := newRig(t, nil)
	r.cursors.maxMemory = 500_000 // for two copies of the collection
	doc := `{"s":"` + strings.Repeat("x", 10_000) + `"}`
	r.expect(0, `{"insert":"c","documents":[`+strings.Repeat(doc+",", 19)+doc+`]}`)
	const pipeline = `{"aggregate":"c","cursor":{"batchSize":2},"pipeline":[%s]}`
	for _, text := range []string{
		`{"find":"c","sort":{"a":1},"batchSize":1}`,
		`{"find":"c","filter":{"a":{"$ne":"` + strings.Repeat("x", 200_000) + `"}},"batchSize":1}`,
		fmt.Sprintf(pipeline, `{"$group":{"_id":"$_id","s":{"$first":"$s"}}}`),
		fmt.Sprintf(pipeline, `{"$bucketAuto":{"groupBy":"$_id","buckets":5}}`),
		fmt.Sprintf(pipeline, `{"$lookup":{"from":"c","localField":"_id","foreignField":"owner","as":"a"}}`),
		fmt.Sprintf(pipeline, `{"$set":{"a":{"$range":[0,20000]}}}`),
	} {
		first, second := r.open(text), r.open(text)
		r.expect(mongoerr.ExceededMemoryLimit, text)
		small := r.open(`{"find":"c","projection":{"_id":1},"batchSize":1}`)
		r.expect(0, first)
		for _, getMore := range []string{r.open(text), second, small} {
			r.expect(0, getMore)
		}
		if r.cursors.count() != 0 || r.cursors.memory != 0 {
			t.Fatalf("%.200s: %d cursors are left, with %d bytes", text, r.cursors.count(), r.cursors.memory)
		}
	}
}

func TestIdleCursorLetsGoOfItsReply(t *testing.T) {
	r := newRig(t, nil)
	r.expect(0, `{"insert":"c","documents":[{},{}]}`)
	reply := weak.Make(&r.conn.Run(Request{DB: "test", Body: awkward.Doc(`{"find":"c","batchSize":1}`)}, make([]byte,
		0, 1<<20))[0])
	runtime.GC()
	if r.cursors.count() != 1 || reply.Value() != nil {
		t.Error("the buffer of the first batch cannot be collected")
	}
}

func TestStrangerCanOnlyShakeHands(t *testing.T) {
	users, err := NewUsers(map[string]string{"ann": "secret"})
	if err != nil {
		t.Fatal(err)
	}
	r := newRig(t, users)
	allowed := names("hello isMaster ismaster ping buildInfo buildinfo saslStart saslContinue endSessions")
	for _, name := range slices.AppendSeq([]string{"noSuchCommand"}, maps.Keys(r.commands)) {
		reply, code := r.run("admin", rawbson.Field(name, rawbson.String("c")))
		if (code != mongoerr.Unauthorized) != slices.Contains(allowed, name) {
			t.Errorf("%s: got %s", name, reply)
		}
	}
	sasl := func(command, message string) mongoerr.Code {
		var b rawbson.Builder
		b.Elements(awkward.Doc(command))
		b.Value("payload", rawbson.Binary(0, []byte(message)))
		_, code := r.run("admin", b.Doc())
		return code
	}
	const start, next = `{"saslStart":1,"mechanism":"SCRAM-SHA-256"}`, `{"saslContinue":1}`
	for _, step := range []struct {
		command, message string
		want             mongoerr.Code
	}{
		{next, "", mongoerr.ProtocolError},
		{`{"saslStart":1,"mechanism":"PLAIN"}`, "\x00ann\x00secret", mongoerr.MechanismUnavailable},
		{start, "nonsense", mongoerr.AuthenticationFailed},
		{start, "n,,n=nobody,r=abc", 0}, // It looks like a user who exists.
		{start, "n,,n=ann,r=abc", 0},
		{next, "c=biws,r=abc,p=", mongoerr.AuthenticationFailed},
		{next, "", mongoerr.ProtocolError},
	} {
		if got := sasl(step.command, step.message); got != step.want || r.conn.Admitted() {
			t.Errorf("%+v: got code %d; admitted: %t", step, got, r.conn.Admitted())
		}
	}
}

// FuzzCommand runs any valid BSON as a command, starting from the recorded cases.
func FuzzCommand(f *testing.F) {
	for _, file := range names("admin aggregate command index query update") {
		cases, err := conformance.Load(filepath.Join("..", "..", "testkit", "conformance", "testdata", file+".jsonl"))
		if err != nil {
			f.Fatal(err)
		}
		for some := range slices.Chunk(cases, len(cases)/30+1) {
			var body bson.Raw
			if step := some[0].Steps[len(some[0].Steps)-1]; bson.UnmarshalExtJSON(step.Run, false, &body) == nil {
				f.Add([]byte(body), step.DB == "admin")
			}
		}
	}
	setUp := []rawbson.Doc{
		awkward.Doc(`{"insert":"c","documents":[{"_id":1,"a":1,"b":"x"},{"_id":"2","a":[1,{"b":2.5}]},{"_id":3,
			"a":{"b":null}}]}`),
		awkward.Doc(`{"createIndexes":"c","indexes":[{"key":{"a":1},"name":"a"}]}`),
	}
	f.Fuzz(func(t *testing.T, body []byte, admin bool) {
		if rawbson.Validate(body, rawbson.MaxDepth) != nil {
			return
		}
		r := newRig(t, nil)
		for _, command := range setUp {
			r.run("test", command)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		request := Request{DB: "test", Body: body}
		if admin {
			request.DB = "admin"
		}
		reply := rawbson.Doc(r.Connect(ctx, Client{}).Run(request, nil)) // Not being local, it writes no backup.
		if err := rawbson.Validate(reply, 2*rawbson.MaxDepth); err != nil || r.logged.Len() > 0 {
			t.Fatalf("%s: invalid reply (%v) or internal error:\n%s", request.Body, err, &r.logged)
		}
		verdict, code := r.run("test", awkward.Doc(`{"validate":"c"}`))
		if code == 0 && !verdict.Get("valid").Truthy() {
			t.Fatalf("%s left %s", request.Body, verdict)
		}
	})
}
