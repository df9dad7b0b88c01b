package docfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// A script is never run. The reader follows the statements that choose a database or a collection,
// and takes the documents from the calls that insert some.
type scriptPatterns struct {
	prompt      *regexp.Regexp
	use         *regexp.Regexp // captures the database, bare or as an argument
	assignment  *regexp.Regexp // captures the variable
	declaration *regexp.Regexp
	statement   *regexp.Regexp // shows that text is a script
	changesDB   *regexp.Regexp
	irrelevant  *regexp.Regexp
	field       *regexp.Regexp // a name and its colon
}

var script = sync.OnceValue(func() scriptPatterns {
	const (
		quoted      = `(?:"(?:[^"\\\r\n]|\\.)*"|'(?:[^'\\\r\n]|\\.)*')`
		declaration = `(?:(?:var|let|const)\s+)?`
		call        = `\(\s*(?:` + quoted + `|[\w$]*)\s*\)`
		members     = `(?:\s*\.[\pL\pN_$]+(?:` + call + `)?|\[\s*` + quoted + `\s*\])*`
	)
	return scriptPatterns{
		prompt:      regexp.MustCompile(`^(?:[\w\-:\[\] ]{0,80}[\w\]])?> `),
		use:         regexp.MustCompile(`^use(?:[ \t]+([\w\-]+)[ \t]*(?:[;\r\n]|$)|\s*\()`),
		assignment:  regexp.MustCompile(`^` + declaration + `([\w$]+)\s*=\s*`),
		declaration: regexp.MustCompile(`^(?:var|let|const)\s+[\w$]+\s*=`),
		statement: regexp.MustCompile(`^(?:db` + members + `\s*\.\w+\s*\(|` +
			`[\w$]+` + members + `\s*\.(?:insert|insertOne|insertMany|save|createIndex)\s*\(|` +
			declaration + `[\w$]+\s*=\s*(?:(?:new )?Mongo\(|connect\(|db\.))`),
		changesDB: regexp.MustCompile(`(?:^|[\s{;])(?:db\s*=[^=]|use\s*\()`),
		field:     regexp.MustCompile(`^(?:` + quoted + `|[\w$]+)\s*:`),
		// Navicat names its database only for a transaction, after it has made the
		// collection and indexes. To follow that would part the documents from those.
		irrelevant: regexp.MustCompile(`^(?:` + declaration + `session\s*=\s*db\.getMongo\(\)\.startSession\(\)|` +
			`db\s*=\s*session\.getDatabase` + call + `|` +
			`session\.(?:startTransaction|commitTransaction|endSession)\(\)|print\(` + quoted + `\))`),
	}
})

func lookAt(text []byte) []byte { return text[:min(len(text), lookAhead)] }

// promptLength returns the length of the shell's prompt, in text copied from a terminal.
func promptLength(text []byte) int { return len(script().prompt.Find(lookAt(text))) }

// startsStatement reports whether text starts with a statement that concerns a database.
func startsStatement(text []byte) bool { return script().statement.Match(lookAt(text)) }

// startsField reports whether text starts with a field's name and its colon.
func startsField(text []byte) bool { return script().field.Match(lookAt(text)) }

// statement reads whatever is neither a document nor an array.
func (t *textReader) statement() error {
	text, patterns := lookAt(t.in.rest), script()
	if n := max(promptLength(text), fenceLength(text), len(patterns.irrelevant.Find(text))); n > 0 {
		t.in.advance(n)
		return nil
	}
	if m := patterns.assignment.FindSubmatch(text); m != nil {
		return t.assign(string(m[1]), len(m[0]))
	}
	if m := patterns.use.FindSubmatch(text); m != nil {
		return t.use(string(m[1]), len(m[0]))
	}
	e := expression{rest: text, variables: t.variables}
	if target, method := e.read(); method != "" {
		return t.call(target, method, len(text)-len(e.rest))
	}
	if hasPrefix(text, `Type "it" for more`) {
		return t.rejectStatement("the shell stopped printing here, so later documents may be missing; " +
			"print them all with toArray()")
	}
	if err := t.rejectStatement(notData); err != nil {
		return err
	}
	if patterns.changesDB.Match(t.record.Text) { // It is inside a block.
		t.forget("db")
	}
	return nil
}

const notData = "not a document or a call that inserts some"

func (t *textReader) rejectStatement(cause string) error {
	return t.reject(t.own, &extjson.SyntaxError{Cause: cause}, false)
}

// assign reads an assignment whose value starts n bytes on.
func (t *textReader) assign(variable string, n int) error {
	text := lookAt(t.in.rest)
	e := expression{rest: text[n:], variables: t.variables}
	value, method := e.read()
	if value.kind == unknownHandle || method != "" || !e.endsStatement() {
		t.forget(variable)
		return t.rejectStatement(notData)
	}
	t.variables[variable] = value
	t.in.advance(len(text) - len(e.rest))
	return nil
}

// forget notes that only running the script could give a variable's value.
func (t *textReader) forget(variable string) {
	delete(t.variables, variable)
	if variable == "db" {
		t.variables["db"] = handle{kind: databaseHandle, computed: true}
	}
}

// use reads "use name", which takes n bytes, or a call of use whose argument starts there.
func (t *textReader) use(name string, n int) error {
	if name == "" {
		text := lookAt(t.in.rest)
		e := expression{rest: text[n:], variables: t.variables}
		name, _ = e.argument()
		n = len(text) - len(e.rest)
	}
	if name == "" {
		t.forget("db")
		return t.rejectStatement(notData)
	}
	t.variables["db"] = handle{kind: databaseHandle, database: name}
	t.in.advance(n)
	return nil
}

// call reads a call of a method, whose arguments start n bytes on.
func (t *textReader) call(target handle, method string, n int) error {
	switch {
	case target.computed && t.options.NeedDatabase:
		return t.failf("the script computes the name of its database, and a script is never run; " +
			"name the database with -d, or run the script with dozen shell")
	case target.kind == collectionHandle:
		return t.method(n, target.database, target.name, method)
	case target.kind == databaseHandle && method == "createCollection":
		return t.withArguments(n, func(args []rawbson.Value) bool { return t.createCollection(target.database, args) })
	}
	return t.rejectStatement(notData)
}

// method reads a call on a collection, whose arguments start n bytes on.
func (t *textReader) method(n int, database, name, method string) error {
	switch method {
	case "insert", "insertOne", "insertMany", "save":
		t.in.advance(n)
		return t.insert(t.collection(database, name))
	case "createIndex", "ensureIndex":
		c := t.collection(database, name)
		return t.withArguments(n, func(args []rawbson.Value) bool { return t.createIndex(c, args) })
	case "drop":
		if !t.dropNoted {
			t.dropNoted = true
			t.noticef("the script's drop() calls are not run")
		}
		return t.withArguments(n, func([]rawbson.Value) bool { return true })
	case "find", "findOne": // It stands above its output.
		t.in.advance(lineLength(t.in.rest))
		return nil
	}
	return t.rejectStatement(fmt.Sprintf("%s() is not data, and a script is never run", method))
}

// insert reads the arguments of an insert, whose documents may be too many to hold at once.
func (t *textReader) insert(c *Collection) error {
	for first := true; ; first = false {
		var err error
		switch next, ok := t.peek(); {
		case !ok:
			return t.cutOff("inside a call")
		case next == ')':
			t.in.advance(1)
			return nil
		case next == ',':
			t.in.advance(1)
		case first && next == '[':
			err = t.array(c)
		case first:
			err = t.document(c, true)
		case next == '{':
			err = t.insertOptions(c)
		default:
			return nil // The call was not closed. What follows is read for itself.
		}
		if err != nil {
			return err
		}
	}
}

// insertOptions moves past a later argument. The shell would drop a document given there without a word.
func (t *textReader) insertOptions(c *Collection) error {
	doc, n, err := t.parser.Doc(t.in.rest)
	for name := range doc.All() {
		if !slices.Contains([]string{"ordered", "writeConcern", "w", "bypassDocumentValidation"}, string(name)) {
			err = errors.ErrUnsupported
		}
	}
	if err != nil {
		const cause = "only a call's first argument is inserted; put several documents in [ ]"
		return t.reject(c, &extjson.SyntaxError{Cause: cause}, true)
	}
	t.in.advance(n)
	return nil
}

// withArguments reads a short call whose arguments start n bytes on, and rejects it unless use takes them.
func (t *textReader) withArguments(n int, use func([]rawbson.Value) bool) error {
	t.in.need(windowSize / 2)
	var args []rawbson.Value
	for text := t.in.rest; ; {
		n += extjson.Space(text[n:])
		if hasPrefix(text[n:], ",") {
			n++
			continue
		}
		if hasPrefix(text[n:], ")") && use(args) {
			t.in.advance(n + 1)
			return nil
		}
		v, size, err := t.parser.Value(text[n:])
		if err != nil {
			return t.rejectStatement("the call's arguments cannot be read")
		}
		args = append(args, v.Clone())
		n += size
	}
}

// optionsAfter returns the options that may follow a call's one argument of the given type.
func optionsAfter(first rawbson.Type, args []rawbson.Value) (options rawbson.Doc, ok bool) {
	// RockMongo writes [] for none.
	if len(args) == 2 && (args[1].Type == rawbson.TypeDocument || args[1].Identical(rawbson.ArrayOf())) {
		options, args = args[1].Doc(), args[:1]
	}
	return options, len(args) == 1 && args[0].Type == first
}

func (t *textReader) createCollection(database string, args []rawbson.Value) bool {
	options, ok := optionsAfter(rawbson.TypeString, args)
	if ok && t.readings == 1 {
		t.collection(database, args[0].Text()).Options = options
	}
	return ok
}

func (t *textReader) createIndex(c *Collection, args []rawbson.Value) bool {
	options, ok := optionsAfter(rawbson.TypeDocument, args)
	if !ok || t.readings > 1 {
		return ok
	}
	var spec rawbson.Builder
	spec.Value("key", args[0])
	if options.Get("name").Missing() {
		spec.String("name", catalog.DefaultIndexName(args[0].Doc()))
	}
	spec.Elements(options)
	c.Indexes = append(c.Indexes, spec.Doc())
	return true
}
