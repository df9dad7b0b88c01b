package conformance

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/dozen/dozen/dozentest"
)

func TestRecordedCases(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.jsonl")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found %d case files, error %v", len(paths), err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".jsonl"), func(t *testing.T) {
			t.Parallel()
			cases, err := Load(path)
			if err != nil {
				t.Fatal(err)
			}
			client := dozentest.New(t).Client()
			for _, c := range cases {
				t.Run(c.Name, func(t *testing.T) {
					if err := Check(client, c); err != nil {
						t.Error(err)
					}
				})
			}
		})
	}
}

func TestCheckNoticesAWrongReply(t *testing.T) {
	client := dozentest.New(t).Client()
	insert := Step{Run: []byte(`{"insert":"c","documents":[{"a":1,"b":2},{"a":3}]}`), Want: []byte(`{"ok": 1, "n": 2}`)}
	find := []byte(`{"find":"c","sort":{"a":1},"projection":{"_id":0}}`)
	for want, right := range map[string]bool{
		`{"ok":1,"ordered":[{"a":1,"b":2},{"a":3}]}`:                   true,
		`{"ok":1,"ordered":[{"a":3},{"a":1,"b":2}]}`:                   false,
		`{"ok":1,"ordered":[{"b":2,"a":1},{"a":3}]}`:                   false,
		`{"ok":1,"ordered":[{"a":1,"b":2},{"a":{"$numberLong":"3"}}]}`: false,
		``: false,
	} {
		err := Check(client, Case{Steps: []Step{insert, {Run: find, Want: []byte(want)}}})
		if (err == nil) != right {
			t.Errorf("expecting %s: got error %v", want, err)
		}
	}
}

// Here mongod would replace each of the stored documents.
func TestMergeComparesKeysAsValues(t *testing.T) {
	const stored = `{"_id":1,"k":1},{"_id":2,"k":"a"},{"_id":3,"k":null}`
	err := Check(dozentest.New(t).Client(), Case{Steps: []Step{
		{Run: []byte(`{"createIndexes":"c","indexes":[{"key":{"k":1},"name":"k","unique":true}]}`),
			Want: []byte(`{"ok":1}`)},
		{Run: []byte(`{"insert":"c","documents":[` + stored + `]}`), Want: []byte(`{"ok":1,"n":3}`)},
		{Run: []byte(`{"aggregate":1,"cursor":{},"pipeline":[
			{"$documents":{"$literal":[{"k":{"$gt":0}},
				{"k":{"$regularExpression":{"pattern":"a","options":""}}},{"k":{"$undefined":true}}]}},
			{"$merge":{"into":"c","on":"k","whenMatched":"replace","whenNotMatched":"discard"}}]}`),
			Want: []byte(`{"ok":1,"unordered":[]}`)},
		{Run: []byte(`{"find":"c","sort":{"_id":1}}`), Want: []byte(`{"ok":1,"ordered":[` + stored + `]}`)},
	}})
	if err != nil {
		t.Fatal(err)
	}
}
