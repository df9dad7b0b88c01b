package validator

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

func errInfo(t *testing.T, spec string, doc rawbson.Doc) rawbson.Doc {
	t.Helper()
	v, err := New(awkward.Doc(spec), nil)
	if err != nil {
		t.Fatal(err)
	}
	if valid, err := v.Accepts(nil, doc); valid || err != nil {
		t.Fatalf("%s: got %v, %v, want a rejection", spec, valid, err)
	}
	return mongoerr.From(v.Rejection(nil, doc)).Details.Get("errInfo").Doc()
}

func TestLargeDetailsAreTruncated(t *testing.T) {
	large := rawbson.Field("a", rawbson.String(strings.Repeat("x", 7<<20)))
	got := errInfo(t, `{"$or":[{"a":1},{"a":2}]}`, large)
	const clause = `details: { operatorName: "$eq", reason: "comparison failed" } }`
	want := `{ truncated: true, details: { operatorName: "$or", clausesNotSatisfied: ` +
		`[ { index: 0, ` + clause + `, { index: 1, ` + clause + ` ] } }`
	if got.String() != want {
		t.Errorf("got %.500s\nwant %s", got, want)
	}
}

func TestDeepDetailsAreLeftOut(t *testing.T) {
	for levels, explained := range map[int]bool{62: true, 63: false} {
		spec := strings.Repeat(`{"$and":[`, levels) + `{"a":1}` + strings.Repeat("]}", levels)
		if got := errInfo(t, spec, rawbson.Empty()); got.Get("details").Missing() == explained {
			t.Errorf("%d levels: got %.200s", levels, got)
		}
	}
}

// Here mongod has no explanation, but an error of its own in the details.
func TestConstantsAreExplained(t *testing.T) {
	got := errInfo(t, `{"$alwaysFalse":1}`, rawbson.Empty()).Get("details").Doc()
	if got.Get("reason").TextOrEmpty() != "expression always evaluates to false" {
		t.Errorf("got %s", got)
	}
}

func TestAnInterruptionIsNoRejection(t *testing.T) {
	v, err := New(awkward.Doc(`{"$jsonSchema":{"properties":{"a":{"items":{"minimum":0}}}}}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	doc := awkward.Doc(`{"a":[` + strings.Repeat("1,", 1000) + `1]}`)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var check interrupt.Checker
	check.Reset(ctx, time.Time{})
	if _, err := v.Accepts(&check, doc); !mongoerr.Is(err, mongoerr.Interrupted) {
		t.Errorf("got %v, want Interrupted", err)
	}
	if valid, err := v.Accepts(nil, doc); !valid || err != nil {
		t.Errorf("the next command got %v, %v", valid, err)
	}
}

// FuzzValidator checks that a validator agrees with the same filter in a query, and can explain each rejection.
func FuzzValidator(f *testing.F) {
	doc := awkward.Doc(`{"_id":1,"a":[1,"x",{"b":[2.5]}],"c":{"d":null},"s":"text"}`)
	for _, spec := range []string{
		`{"a.b":{"$not":{"$gt":1,"$size":1}},"$nor":[{"c":{"$exists":true}},{"s":{"$all":[]}}]}`,
		`{"$or":[{"s":{"$regex":"^x","$mod":[2,0]}},{"$expr":{"$divide":[1,"$s"]}},{"a":{"$elemMatch":{"b":1}}}]}`,
		`{"$jsonSchema":{"required":["z"],"additionalProperties":false,"dependencies":{"a":["y"],"c":{"type":"null"}},
			"patternProperties":{"^s":{"maxLength":1,"pattern":"q","encrypt":{}}},"properties":{"a.b":{"enum":[1]},
			"a":{"items":[{"minimum":2,"multipleOf":3}],"additionalItems":{"oneOf":[{},{"not":{"bsonType":"int"}}]},
			"uniqueItems":true}}}}`,
	} {
		f.Add([]byte(awkward.Doc(spec)), []byte(doc))
	}
	f.Fuzz(func(t *testing.T, spec, doc []byte) {
		if rawbson.Validate(spec, rawbson.MaxDepth) != nil || rawbson.Validate(doc, rawbson.MaxDepth) != nil {
			return
		}
		v, err := New(spec, nil)
		if err != nil {
			return
		}
		valid, _ := v.Accepts(nil, doc)
		filter, _ := query.CompileFilter(spec, nil)
		if matched, err := filter.Match(doc); err == nil && !filter.HasExpr() && matched != valid {
			t.Errorf("%s on %s: the validator says %v", rawbson.Doc(spec), rawbson.Doc(doc), valid)
		}
		if valid {
			return
		}
		rejection := mongoerr.From(v.Rejection(nil, doc))
		if err := rawbson.Validate(rejection.Details, 2*rawbson.MaxDepth); err != nil {
			t.Errorf("%s on %s: %v: %v", rawbson.Doc(spec), rawbson.Doc(doc), rejection, err)
		}
	})
}
