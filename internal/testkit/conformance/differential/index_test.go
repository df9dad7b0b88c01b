package differential

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/dozentest"
	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

// TestIndexesChangeNoAnswer puts the same documents in a collection with a random
// index and in one without, and asks both the same questions.
func TestIndexesChangeNoAnswer(t *testing.T) {
	seed := setting(t, "DOZEN_SEED", 1)
	for n := range setting(t, "DOZEN_ROUNDS", 15) {
		t.Run(fmt.Sprintf("seed %d, round %d", seed, n), func(t *testing.T) {
			w := newTwins(t, filterGenerator{NewGenerator(seed, n)}, false)
			for range 60 {
				w.ask()
			}
		})
	}
}

// twins are the collections "plain" and "indexed".
type twins struct {
	filterGenerator
	t     *testing.T
	db    *mongo.Database
	paths []string // of the index
	index string
	whole bool // the index has every document, and so may be hinted

	collated  bool                 // the collections, the index and the questions may have collations
	byDefault *collation.Collation // that of the collections
	asked     *collation.Collation // that of the current question
}

func emptyTwins(t *testing.T, g filterGenerator, collated bool) *twins {
	w := &twins{filterGenerator: g, t: t, db: dozentest.New(t), collated: collated}
	w.byDefault = w.pickCollation()
	for _, name := range []string{"plain", "indexed"} {
		w.must(fmt.Sprintf(`{"create":%q,%s}`, name, collationField(w.byDefault)))
	}
	return w
}

func newTwins(t *testing.T, g filterGenerator, collated bool) *twins {
	w := emptyTwins(t, g, collated)
	keys := g.keys(func() string { return g.Pick(g.Path(), g.Path(), "a.a", "a.b", "c.a", "_id") }, 3)
	for name := range awkward.Doc(keys).All() {
		w.paths = append(w.paths, string(name))
	}
	partial := fmt.Sprintf(`,"partialFilterExpression":{%q:%s}`, w.path(),
		g.Pick(`{"$exists":true}`, `{"$gt":0}`, `{"$lte":2}`, `1`, `null`, `{"$in":[1,"a",null]}`,
			`{"$type":"number"}`, `{"$gte":"b"}`))
	options := g.Pick("", "", `,"sparse":true`, partial)
	w.whole = options == ""
	options += "," + collationField(w.pickCollation())
	if len(w.paths) == 1 && w.paths[0] == "_id" {
		keys, options, w.whole = `{"_id":1}`, "", true
	}
	w.index = keys
	w.fill(`"key":` + keys + options)
	return w
}

// fill creates the index with the given key and options, and inserts the documents.
func (w *twins) fill(index string) {
	w.must(`{"createIndexes":"indexed","indexes":[{"name":"i",` + index + `}]}`)
	w.t.Logf("index: %s", index)

	g := w.filterGenerator
	flat := g.OneIn(3) // An index with no arrays allows more plans.
	for id := range 40 {
		doc := g.document(id)
		for flat && strings.Contains(doc, "[") {
			doc = g.Document(id)
		}
		// The index refuses some documents, such as those with parallel arrays.
		if _, err := w.run(`{"insert":"indexed","documents":[` + doc + `]}`); err == nil {
			w.must(`{"insert":"plain","documents":[` + doc + `]}`)
		}
	}
}

// path returns a path that is likely to be indexed, or the array that holds one.
func (w *twins) path() string {
	path := w.Pick(w.paths...)
	outer, _, _ := strings.Cut(path, ".")
	return w.Pick(w.paths[0], w.paths[0], path, path, outer, w.Path())
}

func (w *twins) run(command string) (rawbson.Doc, error) {
	reply, err := w.db.RunCommand(w.t.Context(), bson.Raw(awkward.Doc(command))).Raw()
	return rawbson.Doc(reply), err
}

func (w *twins) must(command string) {
	if _, err := w.run(command); err != nil {
		w.t.Fatalf("%s: %v", command, err)
	}
}

// ask compares the answers to one random command.
func (w *twins) ask() {
	w.asked = w.pickCollation()
	filter := w.filter(w.path, 2)
	if w.OneIn(10) {
		filter = fmt.Sprintf(`{"$expr":{"%s":["$%s",{"$literal":%s}]}}`,
			w.Pick("$eq", "$eq", "$gt", "$gte", "$lt", "$lte"), w.path(), w.operand())
	} else if w.OneIn(10) {
		filter = fmt.Sprintf(`{"$expr":{"$in":["$%s",{"$literal":[%s]}]}}`, w.path(), w.List(0, 3, w.operand))
	}
	if w.OneIn(2) {
		filter = w.simpleFilter()
	}
	sort := w.Pick(w.index, w.keys(w.path, 2))
	if !strings.Contains(sort, `"_id"`) {
		sort = w.total(sort)
	}
	verb, rest := "find", fmt.Sprintf(`"filter":%s,"sort":{"_id":1}`, filter)
	switch w.IntN(6) {
	case 0:
		verb, rest = "count", `"query":`+filter
	case 1:
		verb, rest = "distinct", fmt.Sprintf(`"key":%q,"query":%s`, w.Pick("_id", w.path()), w.Pick(filter, "{}"))
	case 2:
		rest = fmt.Sprintf(`"filter":%s,"sort":%s,"skip":%d,"limit":%d`, w.Pick(filter, "{}"), sort, w.IntN(3),
			w.IntN(6))
	case 3:
		w.askOrder(w.Pick(filter, "{}"))
		return
	}
	if verb == "find" && w.OneIn(2) { // An index may cover it.
		rest += fmt.Sprintf(`,"projection":{%q:1}`, w.path())
	}
	rest += "," + collationField(w.asked)
	want, err := w.run(fmt.Sprintf(`{%q:"plain",%s}`, verb, rest))
	if err != nil {
		return // An index may skip the document that fails.
	}
	if w.whole && w.OneIn(2) {
		rest += `,"hint":` + w.index
	}
	command := fmt.Sprintf(`{%q:"indexed",%s}`, verb, rest)
	got, err := w.run(command)
	if err != nil && strings.Contains(rest, `"hint"`) && strings.Contains(err.Error(), "parallel arrays") {
		return // Without the hint, the order of _id may spare the sort that fails.
	}
	if err != nil || !w.asked.Equal(answer(got), answer(want)) {
		w.t.Errorf("%s\nwith the index: %s, %v\nwithout it: %s", command, answer(got), err, answer(want))
	}
}

// simpleFilter has conditions that an index can use, on several of its fields.
func (w *twins) simpleFilter() string {
	value := func() string { return w.Pick("0", "1", "2", `"a"`, "null", w.operand()) }
	condition := func() string {
		return w.Pick(fmt.Sprintf(`{%q:%s}`, w.Pick("$eq", "$ne", "$gt", "$gte", "$lt", "$lte"), value()),
			fmt.Sprintf(`{%q:[%s,%s,%s]}`, w.Pick("$in", "$in", "$nin"), value(), value(), value()))
	}
	parts := []string{"{}"}
	for _, path := range w.paths {
		if !w.OneIn(3) {
			parts = append(parts, fmt.Sprintf(`{%q:%s}`, path, condition()))
		}
	}
	if w.OneIn(5) {
		parts = []string{fmt.Sprintf(`{"a":{"$elemMatch":{"a":%s,"b":%s}}}`, condition(), condition())}
	}
	return `{"$and":[` + strings.Join(parts, ",") + `]}`
}

// askOrder sorts by the fields that an index can supply, with nothing to break ties.
func (w *twins) askOrder(filter string) {
	spec := w.Pick(w.index, w.keys(func() string { return w.Pick(w.paths...) }, 2))
	sort, err := query.CompileSort(awkward.Doc(spec), expr.NewScope(nil).Collated(w.asked))
	if err != nil {
		w.t.Fatal(err)
	}
	window := fmt.Sprintf(`"skip":%d,"limit":%d,%s`, w.IntN(3), w.IntN(2)*9, collationField(w.asked))
	keys := func(collection string) (all []string, err error) {
		reply, err := w.run(fmt.Sprintf(`{"find":%q,"filter":%s,"sort":%s,%s}`, collection, filter, spec, window))
		for it := answer(reply).Doc().Iter(); err == nil && it.Next(); {
			var key []byte
			key, err = sort.AppendKey(nil, it.Doc())
			all = append(all, string(key))
		}
		return all, err
	}
	if want, err := keys("plain"); err == nil {
		if got, err := keys("indexed"); err != nil || !slices.Equal(got, want) {
			w.t.Errorf("filter %s, sort %s\nkeys with the index: %x, %v\nwithout it: %x", filter, spec, got, err, want)
		}
	}
}

func answer(reply rawbson.Doc) rawbson.Value {
	if cursor := reply.Get("cursor"); !cursor.Missing() {
		return cursor.Doc().Get("firstBatch")
	}
	return reply.First().Value
}
