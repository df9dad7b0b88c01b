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
		got, err := s.pipe(".deleteMany({})")
		if !errors.Is(err, ErrFailed) || !strings.Contains(got, "no value to continue") {
			t.Errorf("after %s: printed %q and returned %v", before, got, err)
		}
		s.expect("db.users.countDocuments()", "1")
	}
}

func TestErrors(t *testing.T) {
	for _, e := range readTranscript(t, "errors") {
		got, err := newSession(t, ":memory:").pipe(e.input + "\n'next'")
		if want := strings.TrimSpace(e.output); got != want+"\nnext" || !errors.Is(err, ErrFailed) {
			t.Errorf("> %s\n%s\n(%v)\nwant:\n%s", e.input, got, err, want)
		}
	}
}

func TestPromisesShowTheirState(t *testing.T) {
	s := newSession(t, ":memory:")
	s.expect("p = Promise.reject(2); p.catch(() => {}); [Promise.resolve(1), p, new Promise(() => {})]",
		"[ Promise { 1 }, Promise { <rejected> 2 }, Promise { <pending> } ]")
}

func TestHelpNeedsNoParentheses(t *testing.T) {
	got, err := newSession(t, ":memory:").pipe("db.c.find().help")
	if err != nil || !strings.HasPrefix(got, "Cursor methods:") {
		t.Errorf("printed %q and returned %v", got, err)
	}
}

func TestConsole(t *testing.T) {
	s := newSession(t, ":memory:")
	s.expect("console.assert(1, 'a'); console.assert(0, 'b', 2); console.assert()",
		"Assertion failed: b 2\nAssertion failed")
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
	s.expect("void db.c.insertOne({_id: 1}, {w: 0})", "")
	s.expect("try { db.c.insertOne({_id: 1}, {w: 0}) } catch (e) { e.code }", "11000")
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
		try { db.c.insertMany(docs, {ordered: false}) } catch (e) {
			print(e.writeErrors[0].index, e.result.insertedIds)
		}`,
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
	s := newSession(t, ":memory:")
	s.expect("(() => { for (const a = [];;) a.push(new Uint8Array(1e5)) })()\n1", string(errMemory)+"\n1")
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
	s := newSession(t, ":memory:")
	s.expect("b = HexData(3, '01ff'); [b.hex(), b.base64(), b.subtype()]", "[ '01ff', 'Af8=', 3 ]")
}
