package expr

import (
	"bytes"
	"context"
	"testing"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

// FuzzEval runs a document as an expression and as an accumulator. Either must
// give well-formed BSON or an error for the client, and leave its input alone.
func FuzzEval(f *testing.F) {
	root := awkward.Doc(`{"n":2,"x":-1.5,"d":{"$numberDecimal":"1E+40"},"s":"aé b",` +
		`"t":{"$date":"2021-03-14T07:00:00Z"},"a":[3,{"b":[1]},null],"o":{"k":"v"}}`)
	for _, spec := range []string{
		`{"$add":["$t",{"$round":[{"$pow":["$x","$n"]},1]},{"$mod":["$d",7]},{"$sin":"$d"}]}`,
		`{"$let":{"vars":{"v":"$a.b"},"in":{"$map":{"input":"$$v","as":"e","in":{"$cond":["$$e",{"$size":"$$e"},` +
			`"$$REMOVE"]}}}}}`,
		`{"$reduce":{"input":{"$filter":{"input":"$a","cond":true,"limit":2}},"initialValue":[],` +
			`"in":{"$setUnion":["$$value",["$$this"]]}}}`,
		`{"$switch":{"branches":[{"case":{"$in":["$n","$a"]},"then":1}],"default":{"$zip":{"inputs":["$a",` +
			`{"$range":[0,"$n"]}]}}}}`,
		`{"p":{"$substrCP":["$s",1,"$n"]},"q":{"$indexOfBytes":["$s","b",0,9]},"r":{"$regexFindAll":{"input":"$s",` +
			`"regex":"(a)|."}}}`,
		`{"$arrayToObject":[{"$objectToArray":{"$setField":{"field":"f","input":"$o",` +
			`"value":{"$toString":"$$ROOT"}}}}]}`,
		`{"$dateToString":{"date":{"$dateTrunc":{"date":"$t","unit":"week","binSize":2}},"format":"%G %z",` +
			`"timezone":"Asia/Tokyo"}}`,
		`{"$dateFromString":{"dateString":"4 May 2020","onError":{"$convert":{"input":"$s","to":"decimal",` +
			`"onError":0}}}}`,
		`{"$slice":[{"$sortArray":{"input":"$a","sortBy":{"b":-1}}},-2,1]}`,
		`{"$lastN":{"input":"$a","n":2}}`,
		`{"$percentile":{"input":"$x","p":[0.5],"method":"approximate"}}`,
		`{"$bottomN":{"output":"$o","sortBy":{"n":1},"n":1}}`,
		`{"$mergeObjects":"$o"}`,
	} {
		f.Add([]byte(awkward.Doc(spec)), []byte(root))
	}
	f.Fuzz(func(t *testing.T, spec, root []byte) {
		if rawbson.Validate(spec, rawbson.MaxDepth) != nil || rawbson.Validate(root, rawbson.MaxDepth) != nil {
			return
		}
		var check interrupt.Checker
		check.Reset(context.Background(), time.Now().Add(100*time.Millisecond))
		original := bytes.Clone(root)
		for _, run := range []func(*Scope, rawbson.Doc, rawbson.Doc) (value, error){runExpression, runAccumulator} {
			v, err := run(NewScope(&check), spec, root)
			if err != nil && mongoerr.From(err).Code == mongoerr.InternalError {
				t.Errorf("%s: %v", rawbson.Doc(spec), err)
			}
			if err == nil && rawbson.Validate(rawbson.Field("v", v), 2*MaxDepth) != nil {
				t.Errorf("%s gave a malformed %s: %x", rawbson.Doc(spec), v.Type, v.Data)
			}
		}
		if !bytes.Equal(root, original) {
			t.Errorf("%s changed its input", rawbson.Doc(spec))
		}
	})
}

func runExpression(s *Scope, spec, root rawbson.Doc) (value, error) {
	e, err := Compile(rawbson.Document(spec), s)
	if err != nil {
		return value{}, err
	}
	return e.Eval(root)
}

func runAccumulator(s *Scope, spec, root rawbson.Doc) (value, error) {
	if spec.IsEmpty() {
		return value{}, nil
	}
	create, err := CompileAccumulator(string(spec.First().Name), spec.First().Value, s, sortByID)
	if err != nil {
		return value{}, err
	}
	a := create()
	err = a.Start(rawbson.Document(root))
	for i := 0; i < 3 && err == nil; i++ {
		err = a.Add(root)
	}
	if err != nil {
		return value{}, err
	}
	return a.Result()
}
