package command_test

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/dozentest"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/command"
	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

// padded returns a command in which each string "PAD" has been replaced by pad.
// That is much quicker than parsing megabytes of JSON.
func padded(text, pad string) bson.Raw {
	var replace func(v rawbson.Value) rawbson.Value
	replace = func(v rawbson.Value) rawbson.Value {
		if v.Identical(rawbson.String("PAD")) {
			return rawbson.String(pad)
		}
		if v.Type != rawbson.TypeDocument && v.Type != rawbson.TypeArray {
			return v
		}
		var b rawbson.Builder
		for name, element := range v.Doc().All() {
			b.Value(strings.ReplaceAll(string(name), "PAD", pad), replace(element))
		}
		return rawbson.Value{Type: v.Type, Data: b.Doc()}
	}
	return bson.Raw(replace(awkward.Value(text)).Data)
}

func expectCode(t *testing.T, db *mongo.Database, text, pad string, want mongoerr.Code) {
	t.Helper()
	err := db.RunCommand(t.Context(), padded(text, pad)).Err()
	if want == 0 && err != nil || want != 0 && !isRefusal(err, want, "") {
		t.Errorf("%.200s: got %.200v, want code %d", text, err, want)
	}
}

// The codes are those of mongod 8.3.
func TestDocumentSizeLimit(t *testing.T) {
	db := dozentest.New(t)
	fits := strings.Repeat("x", rawbson.MaxSize-len(awkward.Doc(`{"_id":1,"s":""}`)))
	expectCode(t, db, `{"insert":"c","documents":[{"_id":1,"s":"PAD"}]}`, fits, 0)
	oneMore := fits + "x"
	for _, text := range []string{
		`{"insert":"c","documents":[{"_id":2,"s":"PAD"}]}`,
		`{"insert":"c","documents":[{"s":"PAD","t":"PAD"}]}`,
		`{"update":"c","updates":[{"q":{"_id":1},"u":{"$set":{"t":1}}}]}`,
		`{"update":"c","updates":[{"q":{"_id":1},"u":[{"$set":{"t":"$s"}}]}]}`,
		`{"update":"c","updates":[{"q":{"_id":2},"u":{"$set":{"s":"PAD"}},"upsert":true}]}`,
		`{"update":"c","updates":[{"q":{"_id":2},"u":{"s":"PAD"},"upsert":true}]}`,
		`{"findAndModify":"c","update":{"$set":{"t":1}}}`,
		`{"findAndModify":"c","remove":true,"fields":{"a":"$s","b":"$s"}}`,
		`{"find":"c","projection":{"a":"$s","b":"$s"}}`,
		`{"aggregate":"c","pipeline":[{"$set":{"t":"$s"}}],"cursor":{}}`,
		`{"aggregate":"c","pipeline":[{"$set":{"t":"$s"}},{"$out":"c"}],"cursor":{}}`,
		`{"aggregate":"c","pipeline":[{"$set":{"t":"$s"}},{"$merge":"c"}],"cursor":{}}`,
	} {
		expectCode(t, db, text, oneMore, mongoerr.BSONObjectTooLarge)
	}
	docs := do(t, db, `{"find":"c"}`).Get("cursor").Doc().Get("firstBatch").Doc().Values()
	if len(docs) != 1 || len(docs[0].Data) != rawbson.MaxSize {
		t.Errorf("the refused commands changed the collection, which has %d documents", len(docs))
	}
}

func TestKeySizeLimit(t *testing.T) {
	db := dozentest.New(t)
	fits, tooLong := strings.Repeat("x", index.MaxKeySize-16), strings.Repeat("x", index.MaxKeySize)
	do(t, db, `{"createIndexes":"c","indexes":[{"key":{"a":1},"name":"a"}]}`)
	expectCode(t, db, `{"insert":"c","documents":[{"_id":"PAD","a":"PAD"}]}`, fits, 0)
	expectCode(t, db, `{"insert":"c","documents":[{"_id":1,"b":"PAD"}]}`, tooLong, 0)
	for _, text := range []string{
		`{"insert":"c","documents":[{"_id":"PAD"}]}`,
		`{"insert":"c","documents":[{"a":"PAD"}]}`,
		`{"update":"c","updates":[{"q":{"_id":1},"u":{"a":"PAD"}}]}`,
		`{"createIndexes":"c","indexes":[{"key":{"b":1},"name":"b"}]}`,
	} {
		expectCode(t, db, text, tooLong, mongoerr.KeyTooLong)
	}
}

func TestNestingLimit(t *testing.T) {
	db := dozentest.New(t)
	nested := func(levels int) string { return strings.Repeat(`{"a":`, levels) + "1" + strings.Repeat("}", levels) }
	expectCode(t, db, `{"insert":"c","documents":[`+nested(rawbson.MaxDepth)+`]}`, "", 0)
	expectCode(t, db, `{"insert":"c","documents":[`+nested(rawbson.MaxDepth+1)+`]}`, "", mongoerr.Overflow)
	expectCode(t, db, `{"update":"c","updates":[{"q":{},"u":{"$set":{"b":`+nested(rawbson.MaxDepth)+`}}}]}`, "",
		mongoerr.Overflow)
}

// Go cannot recover from an overflowing stack, so depth that hides in a string must be bounded too.
func TestDepthInsideAStringIsHarmless(t *testing.T) {
	db := dozentest.New(t)
	do(t, db, `{"insert":"c","documents":[{"a":{"a":"x"}}]}`)
	const levels = 1 << 19
	defer debug.SetMaxStack(debug.SetMaxStack(4 << 20))
	path := strings.Repeat("a.", levels) + "a"
	for pad, commands := range map[string][]string{
		path: {
			`{"find":"c","filter":{"PAD":1}}`,
			`{"find":"c","sort":{"PAD":1}}`,
			`{"find":"c","projection":{"PAD":1}}`,
			`{"distinct":"c","key":"PAD"}`,
			`{"update":"d","updates":[{"q":{},"u":{"$set":{"PAD":1}},"upsert":true}]}`,
			`{"update":"d","updates":[{"q":{"PAD":1},"u":{"$set":{"b":1}},"upsert":true}]}`,
			`{"update":"c","updates":[{"q":{},"u":{"$rename":{"b":"PAD"}}}]}`,
			`{"createIndexes":"c","indexes":[{"key":{"PAD":1},"name":"a"}]}`,
			`{"aggregate":"c","pipeline":[{"$set":{"PAD":1}}],"cursor":{}}`,
			`{"aggregate":"c","pipeline":[{"$unset":"PAD"}],"cursor":{}}`,
			`{"aggregate":"c","pipeline":[{"$lookup":{"from":"c","pipeline":[],"as":"PAD"}}],"cursor":{}}`,
			`{"aggregate":"c","pipeline":[{"$merge":{"into":"c","on":"PAD"}}],"cursor":{}}`,
		},
		"$" + path: {
			`{"find":"c","projection":{"b":"PAD"}}`,
			`{"aggregate":"c","pipeline":[{"$unwind":"PAD"}],"cursor":{}}`,
		},
		strings.Repeat("(", levels) + strings.Repeat(")", levels): {`{"find":"c","filter":{"a.a":{"$regex":"PAD"}}}`},
	} {
		for _, text := range commands {
			err := db.RunCommand(t.Context(), padded(text, pad)).Err()
			_, refused := errors.AsType[mongo.ServerError](err)
			if err != nil && !refused || isRefusal(err, mongoerr.InternalError, "") {
				t.Errorf("%s: %.200v", text, err)
			}
		}
	}
}

func batchOf(name, field string, n int, statement func(i int) rawbson.Doc, rest string) bson.Raw {
	var b rawbson.Builder
	b.String(name, "c")
	b.StartArray(field)
	for i := range n {
		b.Document("", statement(i))
	}
	b.End()
	b.Elements(awkward.Doc(rest))
	return bson.Raw(b.Doc())
}

func TestReplyHoldsAWholeBatchOfErrors(t *testing.T) {
	const most = 100_000
	db := dozentest.New(t)
	doc := rawbson.Field("_id", rawbson.String(strings.Repeat("x", 100)))
	same := func(int) rawbson.Doc { return doc }
	err := db.RunCommand(t.Context(), batchOf("insert", "documents", most+1, same, `{}`)).Err()
	if !isRefusal(err, mongoerr.InvalidLength, "") {
		t.Errorf("one write too many: %.200v", err)
	}
	reply, _ := db.RunCommand(t.Context(), batchOf("insert", "documents", most, same, `{"ordered":false}`)).Raw()
	failures := rawbson.Doc(reply).Get("writeErrors").Doc().Values()
	if len(failures) != most-1 || len(reply) > rawbson.MaxSize {
		t.Fatalf("got %d write errors in %d bytes", len(failures), len(reply))
	}
	last := failures[most-2].Doc()
	if last.Get("index").Int32() != most-1 || last.Get("code").Int32() != int32(mongoerr.DuplicateKey) {
		t.Errorf("the last write error is %s", last)
	}
}

func TestReplyNamesEveryUpsert(t *testing.T) {
	const statements, idSize = 60, 900_000
	db := dozentest.New(t)
	upsert := func(i int) rawbson.Doc {
		return awkward.Doc(fmt.Sprintf(`{"q":{"_id":{"$in":[]}},"u":[{"$set":{"_id":{"$concat":["%02d","$$pad"]}}}],
			"upsert":true}`, i))
	}
	rest := fmt.Sprintf(`{"ordered":false,"let":{"pad":"%s"}}`, strings.Repeat("x", idSize))
	reply, err := db.RunCommand(t.Context(), batchOf("update", "updates", statements, upsert, rest)).Raw()
	upserted, refused := len(rawbson.Doc(reply).Get("upserted").Doc().Values()),
		len(rawbson.Doc(reply).Get("writeErrors").Doc().Values())
	stored := int(do(t, db, `{"count":"c"}`).Get("n").Int32())
	if !isRefusal(err, mongoerr.BSONObjectTooLarge,
		"upserted ids") || upserted != stored || upserted+refused != statements ||
		upserted*idSize < rawbson.MaxSize || len(reply) > command.MaxMessageSize {
		t.Errorf("%d stored, %d upserted, %d refused, in %d bytes: %.200v", stored, upserted, refused, len(reply), err)
	}
}

// endless holds the lock of c, if that has a document, until it is interrupted.
const endless = `{"delete":"c","deletes":[{"q":` + awkward.EndlessFilter + `,"limit":1}]}`

// start runs a command until it ends or ctx does. It returns once currentOp shows it.
func start(ctx context.Context, t *testing.T, db *mongo.Database, text string) (op rawbson.Value, result <-chan error) {
	t.Helper()
	ended := make(chan error, 1)
	doc := awkward.Doc(text)
	go func() { ended <- db.RunCommand(ctx, bson.Raw(doc)).Err() }()
	mine := fmt.Sprintf(`{"currentOp":1,"command.%s":{"$exists":true}}`, doc.First().Name)
	for {
		if running := do(t, db.Client().Database("admin"), mine).Get("inprog").Doc(); !running.IsEmpty() {
			return running.First().Doc().Get("opid"), ended
		}
		select {
		case err := <-ended:
			t.Fatalf("%s ended early: %v", text, err)
		case <-time.After(time.Millisecond):
		}
	}
}

func withOneDocument(t *testing.T) *mongo.Database {
	db := dozentest.New(t)
	do(t, db, `{"insert":"c","documents":[{"_id":1}]}`)
	return db
}

// openEndless returns a getMore that will not end by itself.
func openEndless(t *testing.T, db *mongo.Database, options string) (id, getMore string) {
	cursor := do(t, db, `{"find":"c","batchSize":0,"filter":`+awkward.EndlessFilter+options+`}`).Get("cursor").Doc()
	id = fmt.Sprintf(`{"$numberLong":"%s"}`, cursor.Get("id"))
	return id, `{"getMore":` + id + `,"collection":"c"}`
}

func TestTimeLimit(t *testing.T) {
	db := withOneDocument(t)
	for _, text := range []string{
		`{"find":"c","filter":FILTER`,
		`{"count":"c","query":FILTER`,
		`{"distinct":"c","key":"a","query":FILTER`,
		`{"aggregate":"c","pipeline":[{"$match":FILTER},{"$out":"c"}],"cursor":{}`,
		`{"findAndModify":"c","query":FILTER,"remove":true`,
		`{"update":"c","updates":[{"q":FILTER,"u":{}}]`,
		`{"delete":"c","deletes":[{"q":FILTER,"limit":0}]`,
		`{"explain":{"find":"c","filter":FILTER}`,
	} {
		expectCode(t, db, strings.Replace(text, "FILTER", awkward.EndlessFilter, 1)+`,"maxTimeMS":10}`, "",
			mongoerr.MaxTimeMSExpired)
	}
	_, getMore := openEndless(t, db, `,"maxTimeMS":200`)
	expectCode(t, db, strings.TrimSuffix(getMore, "}")+`,"maxTimeMS":10}`, "", mongoerr.BadValue)
	expectCode(t, db, getMore, "", mongoerr.MaxTimeMSExpired)
	expectCode(t, db, getMore, "", mongoerr.CursorNotFound)
}

func TestTimeLimitWhileWaitingForATransaction(t *testing.T) {
	db := withOneDocument(t)
	session := beginTransaction(t, db)
	_, err := db.Collection("c").BulkWrite(mongo.NewSessionContext(t.Context(), session), []mongo.WriteModel{
		mongo.NewDeleteOneModel().SetFilter(bson.D{}), mongo.NewInsertOneModel().SetDocument(bson.M{"_id": 2}),
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		`{"insert":"c","documents":[{"_id":2}]`,
		`{"findAndModify":"c","remove":true`,
		`{"createIndexes":"c","indexes":[{"key":{"a":1},"name":"a"}]`,
		`{"aggregate":"c","pipeline":[{"$set":{"a":1}},{"$merge":"c"}],"cursor":{}`,
		`{"drop":"c"`,
		`{"dropDatabase":1`,
	} {
		expectCode(t, db, text+`,"maxTimeMS":10}`, "", mongoerr.MaxTimeMSExpired)
	}
	if got := found(t, db, ""); got != "[ { _id: 1 } ]" {
		t.Errorf("a reader found %s", got)
	}
}

func TestEndlessWriteHoldsUpNoOtherWriter(t *testing.T) {
	db := withOneDocument(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	start(ctx, t, db, endless)
	do(t, db, `{"insert":"c","documents":[{"_id":2}]}`)
	do(t, db, `{"update":"c","updates":[{"q":{},"u":{"$set":{"a":1}},"multi":true}]}`)
	// An index build waits for the endless write, and still lets others through.
	start(ctx, t, db, `{"createIndexes":"c","indexes":[{"key":{"a":1},"name":"a"}]}`)
	do(t, db, `{"delete":"c","deletes":[{"q":{"_id":1},"limit":1}]}`)
	if got := found(t, db, ""); got != "[ { _id: 2, a: 1 } ]" {
		t.Errorf("a reader found %s", got)
	}
}

func TestKillOp(t *testing.T) {
	db := withOneDocument(t)
	op, result := start(t.Context(), t, db, endless)
	do(t, db.Client().Database("admin"), fmt.Sprintf(`{"killOp":1,"op":%s}`, op))
	if err := <-result; !isRefusal(err, mongoerr.Interrupted, "") {
		t.Errorf("got %v", err)
	}
	// The connection that was used last is used next, and its next command is not killed too.
	expectCode(t, db, strings.TrimSuffix(endless, "}")+`,"maxTimeMS":10}`, "", mongoerr.MaxTimeMSExpired)
}

func TestKillingACursorInterruptsItsReader(t *testing.T) {
	db := withOneDocument(t)
	id, getMore := openEndless(t, db, "")
	_, result := start(t.Context(), t, db, getMore)
	do(t, db, `{"killCursors":"c","cursors":[`+id+`]}`)
	if err := <-result; !isRefusal(err, mongoerr.CursorKilled, "") && !isRefusal(err, mongoerr.CursorNotFound, "") {
		t.Errorf("got %v", err)
	}
}

func TestContextEndsACommand(t *testing.T) {
	db := withOneDocument(t)
	ctx, cancel := context.WithCancel(t.Context())
	_, result := start(ctx, t, db, endless)
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
	ctx, cancel = context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := db.RunCommand(ctx, bson.Raw(awkward.Doc(endless))).Err(); !mongo.IsTimeout(err) {
		t.Errorf("past the deadline: %v", err)
	}
	do(t, db, `{"insert":"c","documents":[{}]}`)
}
