package docfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// A script is read by matching the few statements that export tools write.
type scriptPatterns struct {
	prompt     *regexp.Regexp
	use        *regexp.Regexp // the database
	method     *regexp.Regexp // the database, the collection in quotes, the same bare, the method
	create     *regexp.Regexp
	irrelevant *regexp.Regexp
	field      *regexp.Regexp // a name and its colon
}

var script = sync.OnceValue(func() scriptPatterns {
	const (
		quoted  = `(?:"(?:[^"\\\r\n]|\\.)*"|'(?:[^'\\\r\n]|\\.)*')`
		sibling = `\.get(?:SiblingDB|Database)\(\s*(` + quoted + `)\s*\)`
	)
	return scriptPatterns{
		prompt: regexp.MustCompile(`^(?:[\w\-:\[\] ]{0,80}[\w\]])?> `),
		use: regexp.MustCompile(`^(?:use[ \t]+([\w\-]+)[ \t]*(?:[;\r\n]|$)|use\(\s*(` + quoted + `)\s*\)|` +
			`db\s*=\s*db` + sibling + `)`),
		method: regexp.MustCompile(`^db(?:` + sibling + `)?\s*(?:(?:\.getCollection\(|\[)\s*(` + quoted + `)\s*[)\]]|` +
			`\.([\pL\pN_$.]+))\s*\.(\w+)\s*\(`),
		field:  regexp.MustCompile(`^(?:` + quoted + `|[\w$]+)\s*:`),
		create: regexp.MustCompile(`^db\.createCollection\s*\(`),
		// Navicat names its database only for a transaction, after it has made the
		// collection and indexes. To follow that would part the documents from those.
		irrelevant: regexp.MustCompile(`^(?:(?:var |let |const )?session\s*=\s*db\.getMongo\(\)\.startSession\(\)|` +
			`db\s*=\s*session` + sibling + `|session\.(?:startTransaction|commitTransaction|endSession)\(\)|print\(` + quoted + `\))`),
	}
})

func lookAt(text []byte) []byte { return text[:min(len(text), lookAhead)] }

// promptLength returns the length of the shell's prompt, in text copied from a terminal.
func promptLength(text []byte) int { return len(script().prompt.Find(lookAt(text))) }

// startsStatement reports whether text starts with a call on a collection.
func startsStatement(text []byte) bool {
	return hasPrefix(text, "db") && (script().method.Match(lookAt(text)) || script().create.Match(lookAt(text)))
}

// startsField reports whether text starts with a field's name and its colon.
func startsField(text []byte) bool { return script().field.Match(lookAt(text)) }

// matchedName returns the one of a pattern's alternatives that matched, without its quotes.
func matchedName(alternatives ...[]byte) string {
	name := bytes.Join(alternatives, nil)
	if v, err := extjson.ParseValue(name); err == nil && v.Type == rawbson.TypeString {
		return v.Text()
	}
	return string(name)
}

// statement reads whatever is neither a document nor an array.
func (t *textReader) statement() error {
	text, patterns := lookAt(t.in.rest), script()
	if m := patterns.method.FindSubmatch(text); m != nil {
		return t.method(len(m[0]), cmp.Or(matchedName(m[1]), t.database), matchedName(m[2], m[3]), string(m[4]))
	}
	if m := patterns.create.Find(text); m != nil {
		return t.withArguments(len(m), t.createCollection)
	}
	if m := patterns.use.FindSubmatch(text); m != nil {
		t.database = matchedName(m[1:]...)
		t.in.advance(len(m[0]))
		return nil
	}
	if n := max(promptLength(text), fenceLength(text), len(patterns.irrelevant.Find(text))); n > 0 {
		t.in.advance(n)
		return nil
	}
	if hasPrefix(text, `Type "it" for more`) {
		return t.rejectStatement("the shell stopped printing here, so later documents may be missing; print them all with toArray()")
	}
	return t.rejectStatement("not a document or a call that inserts some")
}

func (t *textReader) rejectStatement(cause string) error {
	return t.reject(t.own, &extjson.SyntaxError{Cause: cause}, false)
}

// method reads a call on a collection, whose arguments start n bytes on.
func (t *textReader) method(n int, database, name, method string) error {
	switch method {
	case "insert", "insertOne", "insertMany", "save":
		t.in.advance(n)
		return t.insert(t.collection(database, name))
	case "createIndex", "ensureIndex":
		return t.withArguments(n, func(args []rawbson.Value) bool { return t.createIndex(t.collection(database, name), args) })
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
		return t.reject(c, &extjson.SyntaxError{Cause: "only a call's first argument is inserted; put several documents in [ ]"}, true)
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
		args, n = append(args, v.Clone()), n+size
	}
}

// optionsAfter returns the options that may follow a call's one argument of the given type.
func optionsAfter(first rawbson.Type, args []rawbson.Value) (options rawbson.Doc, ok bool) {
	// RockMongo writes [] for none.
	if len(args) == 2 && (args[1].Type == rawbson.TypeDocument || args[1].Type == rawbson.TypeArray && args[1].Doc().IsEmpty()) {
		options, args = args[1].Doc(), args[:1]
	}
	return options, len(args) == 1 && args[0].Type == first
}

func (t *textReader) createCollection(args []rawbson.Value) bool {
	options, ok := optionsAfter(rawbson.TypeString, args)
	if ok && t.readings == 1 {
		t.collection(t.database, args[0].Text()).Options = options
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
