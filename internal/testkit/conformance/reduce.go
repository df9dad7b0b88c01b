package conformance

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/objectid"
)

// reduce renders the parts of a reply that a client relies on as JSON.
func (p *placeholders) reduce(command rawbson.Doc, r reply) (got []byte, err error) {
	defer func() { // The accessors panic on a wrong type or a corrupt document.
		if cause := recover(); cause != nil {
			got, err = nil, fmt.Errorf("malformed reply: %v", cause)
		}
	}()
	docs := make([]string, len(r.docs))
	for i, doc := range r.docs {
		docs[i] = renderDoc(rawbson.Doc(doc), string(command.First().Name) == "listIndexes")
	}
	var text string
	switch {
	case r.body != nil:
		text = p.pick(rawbson.Doc(r.body), "ok", "code", "codeName", "keyPattern", "keyValue",
			"n", "nModified", "upserted", "value", "values", "lastErrorObject", "writeErrors", "errInfo", "violations",
			"nNonCompliantDocuments")
	case opensChangeStream(command):
		text = `{"ok":1,"ordered":` + maskEvents(array(docs)) + `}`
	case isSorted(command):
		text = `{"ok":1,"ordered":` + array(docs) + `}`
	default:
		text = `{"ok":1,"unordered":` + array(p.sortSet(docs)) + `}`
	}
	p.ids = append(p.ids, p.newIDs(text)...)
	return []byte(p.mask(text)), nil
}

// pick renders those of the named fields that doc has, in the order named.
func (p *placeholders) pick(doc rawbson.Doc, names ...string) string {
	code, _ := doc.Get("code").AsInt64()
	var fields []string
	for _, name := range names {
		if v := doc.Get(name); !v.Missing() && (name != "errmsg" || code == int64(mongoerr.DuplicateKey)) {
			fields = append(fields, quote(name)+":"+p.renderField(name, v))
		}
	}
	return object(fields)
}

func (p *placeholders) renderField(name string, v rawbson.Value) string {
	switch name {
	case "ok", "code", "n", "nModified", "index": // Clients accept any numeric type.
		if n, ok := v.AsInt64(); ok {
			return strconv.FormatInt(n, 10)
		}
	case "errmsg":
		message := v.Text() // Drop any "... :: caused by :: " before it.
		return quote(message[max(0, strings.Index(message, "E11000")):])
	case "values":
		return array(p.sortSet(each(v, render)))
	case "lastErrorObject":
		return p.pick(v.Doc(), "n", "updatedExisting", "upserted")
	case "writeErrors":
		return p.pickEach(v, "index", "code", "keyPattern", "keyValue", "errInfo", "errmsg")
	case "upserted":
		if v.Type == rawbson.TypeArray { // In lastErrorObject it is the _id itself.
			return p.pickEach(v, "index", "_id")
		}
	}
	return render(v)
}

func (p *placeholders) pickEach(list rawbson.Value, names ...string) string {
	return array(each(list, func(v rawbson.Value) string { return p.pick(v.Doc(), names...) }))
}

// isSorted reports whether a command asks for its results in a particular order.
func isSorted(command rawbson.Doc) bool {
	if spec := command.Get("sort"); spec.Type == rawbson.TypeDocument {
		return !spec.Doc().IsEmpty()
	}
	pipeline := command.Get("pipeline")
	if pipeline.Type != rawbson.TypeArray {
		return false
	}
	sorted := false
	for _, stage := range pipeline.Doc().All() {
		if stage.Type != rawbson.TypeDocument {
			continue
		}
		switch string(stage.Doc().First().Name) {
		case "$sort", "$sortByCount":
			sorted = true
		case "$group", "$unionWith", "$sample":
			sorted = false
		}
	}
	return sorted
}

// render writes v as canonical Extended JSON, except that an int32 is a bare number.
func render(v rawbson.Value) string {
	switch v.Type {
	case rawbson.TypeInt32:
		return strconv.Itoa(int(v.Int32()))
	case rawbson.TypeDocument:
		return renderDoc(v.Doc(), false)
	case rawbson.TypeArray:
		return array(each(v, render))
	}
	text, err := bson.MarshalExtJSON(bson.Raw(rawbson.Field("v", v)), true, false)
	if err != nil {
		panic(err)
	}
	return string(text[len(`{"v":`) : len(text)-1])
}

func renderDoc(doc rawbson.Doc, sortFields bool) string {
	var fields []string
	for name, v := range doc.All() {
		fields = append(fields, quote(string(name))+":"+render(v))
	}
	if sortFields {
		slices.Sort(fields)
	}
	return object(fields)
}

func each(list rawbson.Value, f func(rawbson.Value) string) []string {
	if list.Type != rawbson.TypeArray {
		panic(fmt.Sprintf("got a %s in place of an array", list.Type))
	}
	var items []string
	for _, v := range list.Doc().All() {
		items = append(items, f(v))
	}
	return items
}

func array(items []string) string   { return "[" + strings.Join(items, ",") + "]" }
func object(fields []string) string { return "{" + strings.Join(fields, ",") + "}" }
func quote(s string) string         { return render(rawbson.String(s)) }

// placeholders translate what differs between two runs of one case, the
// database's name and the generated ObjectIds, to and from {{db}} and {{id1}}.
type placeholders struct {
	db       string
	commands string   // the case's commands in lower case; ids found here are literal
	start    string   // the value of startPlaceholder
	ids      []string // generated ids in hex; ids[0] is {{id1}}
}

func newPlaceholders(db string, c Case) *placeholders {
	var commands strings.Builder
	for _, s := range c.Steps {
		commands.Write(s.Run)
	}
	return &placeholders{db: db, commands: strings.ToLower(commands.String())}
}

func idPlaceholder(i int) string { return fmt.Sprintf("{{id%d}}", i+1) }

// expand replaces placeholders by their values.
func (p *placeholders) expand(text string) string {
	for i, id := range p.ids {
		text = strings.ReplaceAll(text, idPlaceholder(i), id)
	}
	text = strings.ReplaceAll(text, startPlaceholder, p.start)
	return strings.ReplaceAll(text, "{{db}}", p.db)
}

// mask is the inverse of expand.
func (p *placeholders) mask(text string) string {
	for i, id := range p.ids {
		text = strings.ReplaceAll(text, id, idPlaceholder(i))
	}
	return strings.ReplaceAll(text, p.db, "{{db}}")
}

// newIDs lists the generated ids in text that have no placeholder yet. An id is
// generated if no command spells it and it carries about the current time.
func (p *placeholders) newIDs(text string) []string {
	var ids []string
	for _, after := range strings.Split(text, `{"$oid":"`)[1:] {
		hex, _, _ := strings.Cut(after, `"`)
		id, err := objectid.Parse(hex)
		if err == nil && time.Since(id.Time()).Abs() < time.Hour && !strings.Contains(p.commands, hex) &&
			!slices.Contains(p.ids, hex) && !slices.Contains(ids, hex) {
			ids = append(ids, hex)
		}
	}
	return ids
}

// sortSet puts unordered results in an order that is the same on every run.
func (p *placeholders) sortSet(items []string) []string {
	keys := make(map[string]string, len(items))
	for _, item := range items {
		key := p.mask(item)
		for _, id := range p.newIDs(item) {
			key = strings.ReplaceAll(key, id, "~")
		}
		keys[item] = key
	}
	slices.SortFunc(items, func(a, b string) int { return strings.Compare(keys[a], keys[b]) })
	return items
}
