package shell

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/dozen/dozen/internal/tools/lib/target"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

// A session is a shell whose values and errors are printed to one buffer.
type session struct {
	*Shell
	t       *testing.T
	printed bytes.Buffer
	signals chan os.Signal
}

func newSession(t *testing.T, location string) *session {
	store := target.New(location)
	t.Cleanup(func() {
		if err := store.Close(); err != nil {
			t.Error(err)
		}
	})
	s := &session{t: t, signals: make(chan os.Signal, 1)}
	s.Shell = New(Config{Store: store, Database: "test", Stdout: &s.printed, Stderr: &s.printed, Interrupts: s.signals})
	return s
}

func (s *session) pipe(input string) (string, error) {
	s.printed.Reset()
	err := s.RunPiped(s.t.Context(), strings.NewReader(input))
	return strings.TrimSuffix(s.printed.String(), "\n"), err
}

func (s *session) expect(input, want string) {
	s.t.Helper()
	if got, _ := s.pipe(input); got != want {
		s.t.Errorf("> %s\n%s\nwant:\n%s", input, got, want)
	}
}

func TestPastedInput(t *testing.T) {
	s := newSession(t, ":memory:")
	s.expect(">void db.c.insertMany([\n... {_id: 1},\n... {_id: 2}, {_id: 3}\n... ])", "")
	s.expect("test> db.c.find()\n...   .sort({_id: -1})\n  .limit(1)\n> 5", "[ { _id: 3 } ]\n5")
	s.expect("if (false) {\n  1\n}\nelse {\n  2\n}", "2")
	s.expect("try {\n  throw 1\n}\ncatch (e) { e + 1 }", "2")
	s.expect("var top = db.c.find()\n  // the first\n\n  .limit(1)\ntop", "[ { _id: 1 } ]")
	s.expect("if (false) 1\n// or\nelse 2\n{a: 1}\n// a document", "2\n{ a: 1 }")
	s.expect("true\n  && false\n  ? 1\n  : 2\n  + 3", "5")
	s.expect("`a\n... b`", "a\n... b")
	s.expect("[\n...[1, 2]\n]", "[ 1, 2 ]")
	s.expect("{a: 1, b: 2}", "{ a: 1, b: 2 }")
	s.expect("let q = 1\nlet q\ntypeof q", "undefined")
	s.expect("use shop; // a comment\ndb", "switched to db shop\nshop")
	s.expect("print('unclosed\n\n7", "SyntaxError: Unexpected token ILLEGAL (1:7)\n7")
	// The lines after a mistake belong to the same statement, and do not run.
	s.expect("if (false) {\n  1 1\n  print('ran')\n}\n7", "SyntaxError: Unexpected number (2:5)\n7")
}

func TestChainedLineRestartsTheCursor(t *testing.T) {
	s := newSession(t, ":memory:")
	s.expect("void db.c.insertMany([{_id: 1}, {_id: 2}])\ndb.c.find()", "[ { _id: 1 }, { _id: 2 } ]")
	s.expect(".sort({_id: -1})", "[ { _id: 2 }, { _id: 1 } ]")
	s.expect("// the last\n\n.limit(1)", "[ { _id: 2 } ]")
}

func TestChainedLineSparesAnOlderValue(t *testing.T) {
	for _, before := range []string{"const result = db.logs", "db.getCollection()"} {
		s := newSession(t, ":memory:")
		s.expect("void db.users.insertOne({})\ndb.users", "test.users")
		_, _ = s.pipe(before)
		if got, err := s.pipe(".deleteMany({})"); !errors.Is(err, ErrFailed) || !strings.Contains(got, "no value to continue") {
			t.Errorf("after %s: printed %q and returned %v", before, got, err)
		}
		s.expect("db.users.countDocuments()", "1")
	}
}

func TestErrors(t *testing.T) {
	const overflow = "RangeError: Maximum call stack size exceeded"
	const strayAwait = "'await' is only allowed within async functions; leave it out, since every method of db returns its result"
	for input, want := range map[string]string{
		"function f() { f() }; f()":                                     overflow,
		"a = []; a[0] = a; a.flat(Infinity)":                            overflow,
		"o = {toJSON() { return {o} }}; JSON.stringify(o)":              overflow,
		"a = []; for (i = 0; i < 1e4; i++) a = [a]; a + ''":             overflow,
		"JSON.parse('['.repeat(1e6))":                                   overflow,
		"'x'.repeat(2 ** 40)":                                           "RangeError: Invalid string length",
		"o = {}; for (i = 0; i < 1e4; i++) o = {o}; db.c.insertOne(o)":  "BSONError: the value is nested more than 200 levels deep",
		"(async () => { throw new Error('late') })(); void 0":           "Error: late",
		"throw {get message() { throw 1 }, __proto__: Error.prototype}": "Error: what was thrown threw again when it was printed",

		// mongosh stores or returns a wrong value for these.
		"Long('x')":                                  "BSONError: x is not a 64-bit integer",
		"NumberLong('99999999999999999999')":         "BSONError: 99999999999999999999 is not a 64-bit integer",
		"NumberInt(2 ** 31)":                         "BSONError: 2147483648 is not a 32-bit integer",
		"UUID('x')":                                  "BSONError: x is not a UUID: want 32 hex digits, with or without dashes",
		"HexData(0, 'xyz')":                          `TypeError: "xyz" is not valid hex`,
		"db.c.insertOne({d: new Date(NaN)})":         "BSONError: an Invalid Date cannot be converted to BSON",
		"db.c.insertOne({s: new Set([1])})":          "BSONError: a value of type Set cannot be converted to BSON; use Array.from",
		"db.c.insertOne({k: new Map().keys()})":      "BSONError: a value of type Map Iterator cannot be converted to BSON; use Array.from",
		"db.c.insertOne({b: new ArrayBuffer(1)})":    "BSONError: an ArrayBuffer cannot be converted to BSON; use Buffer.from",
		"db.c.deleteMany((async () => ({a: 1}))())":  "BSONError: a Promise cannot be converted to BSON; await it",
		"db.c.insertOne({d: new Date(Long(15e11))})": "BSONError: an Invalid Date cannot be converted to BSON",
		"ISODate(Long(15e11))":                       `MongoshInvalidInputError: [COMMON-10001] "1500000000000" is not a valid ISODate`,
		"db.c.insertOne(5)":                          "MongoInvalidArgumentError: Only a document can be inserted, not a value of type int",

		"Long(-1, -1, true)":                       "BSONError: the unsigned Long 18446744073709551615 is too large for BSON; use a BigInt",
		"Buffer.alloc(4).writeUInt32BE(undefined)": "RangeError: undefined is out of range for this integer of 4 bytes",
		"Buffer.from('0011-2233', 'hex')":          `TypeError: "0011-2233" is not valid hex`,
		"LegacyJavaUUID('0011')":                   "BSONError: 0011 is not a UUID: want 32 hex digits, with or without dashes",

		"EJSON.stringify(1, {legacy: true})":               "MongoshUnimplementedError: writing EJSON's legacy format is not supported by dozen shell",
		"x = await db.c.findOne()":                         "SyntaxError: " + strayAwait + " (1:5)",
		"for await (d of db.c.find()) print(d)":            "SyntaxError: " + strayAwait + " (1:5)",
		"function f() { print(await g()) }":                "SyntaxError: " + strayAwait + " (1:22)",
		"(1).toLocaleString('de')":                         "MongoshUnimplementedError: the locale de is not supported by dozen shell",
		"new Date().toLocaleString('en', {month: 'long'})": "MongoshUnimplementedError: the locale option month is not supported by dozen shell",
		"'a'.localeCompare('b', 'en', {numeric: true})":    "MongoshUnimplementedError: the locale option numeric is not supported by dozen shell",
		"db.c.find().forEach(async d => d)":                "MongoshUnimplementedError: an async function in Cursor.forEach() (leave out async and await) is not supported by dozen shell",
		"db.c.find().map(async d => d)":                    "MongoshUnimplementedError: an async function in Cursor.map() (leave out async and await) is not supported by dozen shell",
		"DBRef('c', 1).oid = 2":                            "TypeError: DBRef.oid cannot be changed; make a new DBRef",
		"Timestamp({seconds: 5})":                          "BSONError: a part of a Timestamp is from 0 to 4294967295, not [object Object]",
		"Long.fromString('1', 1)":                          "BSONError: a radix is from 2 to 36, not 1",
		"HexData('x', '00')":                               "BSONError: a binary subtype is from 0 to 255, not x",
		"BinData(0, 'AQID').toUUID()":                      "BSONError: toUUID() needs a UUID, not 3 bytes of subtype 0",
		"UUID(null)":                                       "BSONError: null is not a UUID: want 32 hex digits, with or without dashes",
		"NumberDecimal(null)":                              "BSONError: null not a valid Decimal128 string",
		"quit('failed')":                                   "MongoshInvalidInputError: [COMMON-10001] the exit status must be a number, not failed",
		"db.c.find().sort([1])":                            "MongoInvalidArgumentError: Invalid sort format: [ 1 ]",
		"db.c.findOne().a":                                 "TypeError: Cannot read property 'a' of undefined or null",
		"db.c.insertOne({c: db.c.find()})":                 "BSONError: a Cursor cannot be converted to BSON",
		"db.runCommand('a\\0')":                            `BSONError: key "a\x00" must not contain null bytes`,
		"db.c.bulkWrite([{deleteMany: {}}])":               "MongoInvalidArgumentError: deleteMany needs a filter",
		"db.getMongo().startSession()":                     "MongoshUnimplementedError: Mongo.startSession() is not supported by dozen shell",
		"throw Error('mongodb://u:secret@host')":           "Error: mongodb://u:***@host",
	} {
		got, err := newSession(t, ":memory:").pipe(input + "\n'next'")
		if got != want+"\nnext" || !errors.Is(err, ErrFailed) {
			t.Errorf("> %s\n%s\n(%v)\nwant:\n%s", input, got, err, want)
		}
	}
}

func TestPromisesShowTheirState(t *testing.T) {
	newSession(t, ":memory:").expect("p = Promise.reject(2); p.catch(() => {}); [Promise.resolve(1), p, new Promise(() => {})]",
		"[ Promise { 1 }, Promise { <rejected> 2 }, Promise { <pending> } ]")
}

func TestHelpNeedsNoParentheses(t *testing.T) {
	if got, err := newSession(t, ":memory:").pipe("db.c.find().help"); err != nil || !strings.HasPrefix(got, "Cursor methods:") {
		t.Errorf("printed %q and returned %v", got, err)
	}
}

func TestConsole(t *testing.T) {
	s := newSession(t, ":memory:")
	s.expect("console.assert(1, 'a'); console.assert(0, 'b', 2); console.assert()", "Assertion failed: b 2\nAssertion failed")
	s.expect("console.dir({a: 1}, {depth: null})", "{ a: 1 }")
	got, _ := s.pipe("console.time('a'); console.timeEnd('a'); console.timeEnd('a')")
	if !regexp.MustCompile(`^a: \d+\.\d{3}ms\nWarning: No such label 'a'`).MatchString(got) {
		t.Errorf("the timer printed %q", got)
	}
}

func TestUnknownOptionIsRefused(t *testing.T) {
	got, err := newSession(t, ":memory:").pipe("db.c.updateOne({}, {$set: {a: 1}}, {upsret: true})")
	if !errors.Is(err, ErrFailed) || !strings.Contains(got, "upsret") {
		t.Errorf("printed %q and returned %v", got, err)
	}
}

func TestEveryWriteIsAcknowledged(t *testing.T) {
	s := newSession(t, ":memory:")
	s.expect("void db.c.insertOne({_id: 1}, {w: 0})\ntry { db.c.insertOne({_id: 1}, {w: 0}) } catch (e) { e.code }", "11000")
	s.expect("db.c.deleteOne({}, {writeConcern: {w: 0}})", "{ acknowledged: true, deletedCount: 1 }")
}

func TestOldFormOfUpdate(t *testing.T) {
	s := newSession(t, ":memory:")
	s.expect("void db.c.insertMany([{}, {}])\ndb.c.update({}, {$set: {a: 1}}, 0, 1).matchedCount",
		"DeprecationWarning: Collection.update() is deprecated. Use updateOne, updateMany, or bulkWrite.\n2")
	s.expect("db.c.update({a: 2}, {$set: {b: 1}}, true).upsertedCount", "1")
}

func TestPrintedDBRefReadsBack(t *testing.T) {
	newSession(t, ":memory:").expect("EJSON.stringify(DBRef('c', 1, {x: 2}))", `{"$ref":"c","$id":1,"x":2}`)
}

func TestWritesAreSplitIntoBatches(t *testing.T) {
	s := newSession(t, ":memory:")
	s.expect(`docs = [0, 1, 2, 3, 0, 5].map(_id => ({_id, text: "x".repeat(3e6)})); void 0
		try { db.c.insertMany(docs, {ordered: false}) } catch (e) { print(e.writeErrors[0].index, e.result.insertedIds) }`,
		"4 { '0': 0, '1': 1, '2': 2, '3': 3, '5': 5 }")
}

func TestAbandonedCursorsAreClosed(t *testing.T) {
	const moreThanTheStoreAllows = "10500"
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // as if the heap were large
	newSession(t, ":memory:").expect("void db.c.insertMany([{}, {}, {}])\n"+
		"for (i = 0; i < "+moreThanTheStoreAllows+"; i++) db.c.find().batchSize(1).next(); i", moreThanTheStoreAllows)
}

func TestInterrupt(t *testing.T) {
	for _, input := range []string{
		"ready(); for (;;) try { for (;;); } catch {}",
		"ready(); for (;;) try { sleep(1e9) } catch {}",
		"ready(); for (;;) try { db.c.findOne() } catch {}",
	} {
		s := newSession(t, ":memory:")
		s.realm.Define(s.realm.GlobalObject(), "ready", func(js.Args) any {
			s.signals <- os.Interrupt
			return nil
		})
		if _, err := s.pipe(input); !errors.Is(err, ErrInterrupted) {
			t.Errorf("%s: %v", input, err)
		}
		s.expect("db.c.countDocuments()", "0")
	}
}

func TestMemoryLimit(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(64 << 20))
	newSession(t, ":memory:").expect("(() => { for (const a = [];;) a.push(new Uint8Array(1e5)) })()\n1", string(errMemory)+"\n1")
}

func TestComplete(t *testing.T) {
	s := newSession(t, ":memory:")
	s.expect("void db.books.insertOne({}); id = ObjectId(); book = {title: 1}; void 0", "")
	for line, want := range map[string][]string{
		"db.bo":                            {"books"},
		"> db.getCollectionN":              {"getCollectionNames"},
		"x = db.books.insertO":             {"insertOne"},
		"db.books.find({a: f(1)}).li":      {"limit"},
		"db.books.find().sort({a: 1}).toA": {"toArray"},
		"db.getCollection('a.b').dropI":    {"dropIndex", "dropIndexes"},
		"db.books.drop().":                 nil,
		"id.getT":                          {"getTimestamp"},
		"ObjectId().st":                    {"str"},
		"book.":                            {"title"},
		"print(ISO":                        {"ISODate"},
		"show c":                           {"collections"},
		"use te":                           {"test"},
		"nothing.here.":                    nil,
		"  ":                               {"  "},
		"row = 'a":                         {`\t`},
		"f('a', ISO":                       {"ISODate"},
	} {
		if _, got := s.complete(t.Context(), line); !slices.Equal(got, want) {
			t.Errorf("complete(%q) = %q, want %q", line, got, want)
		}
	}
	s.expect("db.books.countDocuments()", "1")
}

func TestHistoryEntries(t *testing.T) {
	for statement, want := range map[string][]string{
		"":                                nil,
		"db.c.find({\n  a: 1\n})":         {"db.c.find({ a: 1 })"},
		"f(1, // one\n2)":                 {"f(1, // one", "2)"},
		"u = 'mongodb://ada:secret@host'": {"u = 'mongodb://ada:***@host'"},
		"db.auth('ada', 'secret')":        nil,
		"db.createUser({\nuser: 'a',\npwd: 'secret'": nil,
		"db.runCommand({'updateUser': 'a'})":         nil,
		"let password = 'secret'":                    nil,
		"db.books.find({author: 'Ada'})":             {"db.books.find({author: 'Ada'})"},
	} {
		if got := historyEntries(strings.Split(statement, "\n")); !slices.Equal(got, want) {
			t.Errorf("historyEntries(%q) = %q, want %q", statement, got, want)
		}
	}
}

func TestHistoryFile(t *testing.T) {
	h := history{filepath.Join(t.TempDir(), "dozen", "history")}
	_, err := h.load()
	if err := errors.Join(err, h.add("one"), os.Chmod(h.path, 0o644), h.add("two")); err != nil {
		t.Fatal(err)
	}
	if got, err := h.load(); err != nil || !slices.Equal(got, []string{"one", "two"}) {
		t.Errorf("load() = %q, %v", got, err)
	}
	if info, err := os.Stat(h.path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v; want mode 0600", info, err)
	}
}

func TestStoredTextCannotActOnATerminal(t *testing.T) {
	s := newSession(t, ":memory:")
	s.out.terminal, s.diag.terminal = true, true
	s.expect(`print("\x1b]0;title\x07\r\x9b\u202e\té")`, `\x1B]0;title\x07\r\x9B\u202E`+"\té")
	s.expect(`throw Error("\x1b[2J")`, `Error: \x1B[2J`)
}

// The helper scripts for legacy UUIDs were written for the old mongo shell.
func TestBinaryHasTheOldShellsMethods(t *testing.T) {
	newSession(t, ":memory:").expect("b = HexData(3, '01ff'); [b.hex(), b.base64(), b.subtype()]", "[ '01ff', 'Af8=', 3 ]")
}
