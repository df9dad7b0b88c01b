package query

import (
	"slices"
	"testing"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

func TestWideOrMatchesWhatItsBranchesDo(t *testing.T) {
	caseless, err := collation.Parse(awkward.Doc(`{"locale":"en","strength":1}`))
	if err != nil {
		t.Fatal(err)
	}
	texts := append(awkward.Texts(), `"word"`, `"WORD"`, `"wörd"`)
	for first := range 4 {
		scope := expr.NewScope(nil).Collated([]*collation.Collation{nil, caseless}[first%2])
		var specs []rawbson.Value
		var branches []*Filter
		for i := first / 2; i < len(texts); i += 2 {
			if !awkward.Value(texts[i]).Nullish() {
				spec := awkward.Doc(`{"same":1,"a":{"$eq":` + texts[i] + `}}`)
				specs, branches = append(specs, rawbson.Document(spec)), append(branches, compiled(t, spec, scope))
			}
		}
		wide := compiled(t, rawbson.Field("$or", rawbson.ArrayOf(specs...)), scope)
		for _, text := range slices.Concat(texts, texts) {
			for _, fields := range []string{`"same":1,"a":`, `"same":2,"a":`, `"same":1,"b":`} {
				doc := awkward.Doc("{" + fields + text + "}")
				want := slices.ContainsFunc(branches, func(f *Filter) bool { return passes(t, f, doc) })
				if got := passes(t, wide, doc); got != want {
					t.Errorf("%s matched: %t", rawbson.Document(doc), got)
				}
			}
		}
		if table := wide.matcher.tableOf(wide.root.Children); table == nil || table.path != "a" {
			t.Error("the branches have no table for a")
		}
	}
}

func compiled(t *testing.T, spec rawbson.Doc, scope *expr.Scope) *Filter {
	t.Helper()
	f, err := CompileFilter(spec, scope)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func passes(t *testing.T, f *Filter, doc rawbson.Doc) bool {
	t.Helper()
	matched, err := f.Match(doc)
	if err != nil {
		t.Fatal(err)
	}
	return matched
}
