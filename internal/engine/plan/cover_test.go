package plan_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/dozen/dozen/dozentest"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

func TestIndexesAnswerAlone(t *testing.T) {
	const covered, leaps = "PROJECTION_COVERED IXSCAN ", "PROJECTION_COVERED DISTINCT_SCAN ten_n 10 10 0"
	db := filled(t)
	pipeline := func(stages string) string { return `"aggregate":"c","cursor":{},"pipeline":[` + stages + `]` }
	for command, want := range map[string]string{
		`"find":"c","filter":{"n":{"$lt":5}},"projection":{"n":1}`:           "PROJECTION_COVERED IXSCAN n 5 5 0",
		`"find":"c","filter":{"n":{"$lt":5}},"projection":{"n":1,"plain":1}`: "FETCH IXSCAN n 5 5 5",
		`"find":"c","filter":{"n":{"$lt":5}},"projection":{"plain":0}`:       "FETCH IXSCAN n 5 5 5",
		`"find":"c","filter":{"tags":5},"projection":{"tags":1}`:             "FETCH IXSCAN tags 2 2 2",
		`"find":"c","filter":{"tags":5},"projection":{"_id":1}`:              "PROJECTION_COVERED IXSCAN tags 2 2 0",
		`"find":"c","filter":{"s":{"$regex":"99"}}`:                          "FETCH IXSCAN s 19 1000 19",
		`"find":"c","filter":{"ten":{"$gt":7}},"sort":{"n":1},
			"projection":{"n":1}`: "SORT PROJECTION_COVERED IXSCAN ten_n 200 200 0",
		`"find":"c","filter":{"ten":{"$gt":7}},"sort":{"n":1},"skip":5,"limit":2,
			"hint":"ten_n"`: "LIMIT FETCH SKIP SORT IXSCAN ten_n 2 200 2",
		`"find":"c","filter":{"s":{"$regex":"99"}},"projection":{"s":1}`: covered + "s 19 1000 0",
		`"count":"c","query":{"s":{"$regex":"^k01"}}`:                    "COUNT IXSCAN s 10 10 0",
		`"count":"c","query":{"ten":1,"n":{"$mod":[100,1]}}`:             "COUNT IXSCAN ten_n 10 100 0",
		`"count":"c","query":{"$or":[{"n":1},{"s":"k002"}]}`:             "COUNT PROJECTION_COVERED OR n s 2 2 0",

		pipeline(`{"$group":{"_id":"$ten","x":{"$max":"$n"}}}`):           covered + "ten_n 1000 1000 0",
		pipeline(`{"$group":{"_id":"$ten","all":{"$push":"$n"}}}`):        "COLLSCAN 1000 0 1000",
		pipeline(`{"$match":{"ten":1}},{"$project":{"x":{"$abs":"$n"}}}`): covered + "ten_n 100 100 0",
		pipeline(`{"$match":{"ten":1}},{"$project":{"x":"$$ROOT"}}`):      "FETCH IXSCAN ten_n 100 100 100",
		pipeline(`{"$group":{"_id":"$ten"}}`):                             leaps,
		pipeline(`{"$sort":{"ten":1,"n":-1}},
			{"$group":{"_id":"$ten","x":{"$first":"$$ROOT"}}}`): "FETCH DISTINCT_SCAN ten_n 10 10 10",
		pipeline(`{"$sort":{"ten":1,"n":-1}},
			{"$group":{"_id":"$ten","x":{"$last":"$n"}}}`): leaps,
	} {
		if got := summary(run(t, db, `{"explain":{`+command+`}}`)); got != want {
			t.Errorf("%s:\n got %s\nwant %s", command, got, want)
		}
	}
}

// mixedDocument has fields in any order, with values whose keys are equal though their types are not.
func mixedDocument(r *rand.Rand, id string) string {
	values := []string{`1`, `1.0`, `{"$numberLong":"1"}`, `{"$numberDecimal":"1.0"}`, `0`, `{"$numberDouble":"-0.0"}`,
		`{"$numberDouble":"NaN"}`, `{"$numberDouble":"-Infinity"}`, `-2.5`, `-7`, `{"$numberLong":"-9007199254740993"}`,
		`{"$numberLong":"9223372036854775807"}`, `{"$numberLong":"-9223372036854775808"}`, `null`, `"a"`, `"A"`, `""`,
		`"a\u0000b"`, `{"$symbol":"a"}`, `true`, `{"$date":{"$numberLong":"-5"}}`, `{"$timestamp":{"t":1,"i":2}}`,
		`{"$oid":"0123456789abcdef01234567"}`, `{"$binary":{"base64":"AAE=","subType":"05"}}`, `{"$minKey":1}`, `{}`}
	object := func(fields ...string) string {
		r.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
		return strings.Join(fields[min(r.IntN(4), r.IntN(2)):], ",")
	}
	field := func(name string) string { return fmt.Sprintf(`%q:%s`, name, values[r.IntN(len(values))]) }
	nested := `"d":{` + object(field("x"), field("y")) + `}`
	if r.IntN(8) == 0 {
		nested = field("d")
	}
	return `{"_id":` + id + `,` + object(field("a"), field("b"), nested, field("other")) + `}`
}

func TestCoveredResultsAreThoseOfTheDocuments(t *testing.T) {
	const seed = 1
	r := rand.New(rand.NewPCG(seed, 0))
	for _, collation := range []string{`{"locale":"simple"}`, `{"locale":"en","strength":2}`} {
		db := dozentest.New(t)
		run(t, db, `{"create":"c","collation":`+collation+`}`)
		run(t, db, `{"createIndexes":"c","indexes":[{"name":"i","key":{"a":1,"d.y":-1,"b":-1,"d.x":1}},
			{"name":"unique","key":{"b":1,"_id":-1},"unique":true}]}`)
		for n := range 600 { // Each is written twice, so that some change only a type or the order.
			id := fmt.Sprintf([]string{`%d`, `%d.0`, `"id%d"`}[n%3], n/6)
			run(t, db, `{"update":"c","updates":[{"q":{"_id":`+id+`},"u":`+mixedDocument(r, id)+`,"upsert":true}]}`)
		}
		run(t, db, `{"update":"c","updates":[{"q":{"a":1},"u":{"$set":{"a":1.0}},"multi":true}]}`)
		if reply := run(t, db, `{"validate":"c"}`); !reply.Get("valid").Truthy() {
			t.Errorf("seed %d: %s", seed, reply)
		}
		same := func(command, hint string) {
			result := func(hint string) rawbson.Doc {
				return run(t, db, `{`+command+`,"hint":`+hint+`}`).Get("cursor").Doc().Get("firstBatch").Doc()
			}
			if got, want := result(hint), result(`{"$natural":1}`); !bytes.Equal(got, want) || want.IsEmpty() {
				t.Errorf("seed %d: %s:\n got %.600s\nwant %.600s", seed, command, got, want)
			}
		}
		for _, projection := range []string{`{"a":1}`, `{"b":1,"a":1,"_id":0}`, `{"d.x":1,"d.y":1,"a":1,"b":1}`,
			`{"a.z":1,"t":{"$type":"$b"}}`, `{"d.z":"$a"}`} {
			for _, filter := range []string{`{}`, `{"b":{"$exists":false}}`, `{"d.x":{"$ne":1}}`, `{"b":null}`} {
				query := `"find":"c","sort":{"_id":1},"limit":99,"filter":` + filter + `,"projection":` + projection
				same(query, `"i"`)
				same(query, `"unique"`)
			}
		}
		for _, end := range []string{"$first", "$last"} {
			same(`"aggregate":"c","cursor":{},"pipeline":[{"$sort":{"b":1,"_id":-1}},
				{"$group":{"_id":"$b","id":{"`+end+`":"$_id"}}},{"$unset":"_id"},{"$sort":{"id":1}}]`, `"unique"`)
		}
	}
}
