package command_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/dozentest"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

func wantCode(t *testing.T, db *mongo.Database, command string, code mongoerr.Code) {
	t.Helper()
	if _, err := try(t, db, command); !mongoerr.Received(err, code) {
		t.Errorf("%.200s: got %v, want code %d", command, err, code)
	}
}

func TestValidatorsViewsAndConvertedIndexesAreStored(t *testing.T) {
	dir := t.TempDir()
	withStore(t, dir, func(db *mongo.Database) {
		do(t, db, `{"create":"base","validator":{"a":{"$gt":0}}}`)
		do(t, db, `{"insert":"base","documents":[{"_id":1,"a":1,"b":1},{"_id":2,"a":2,"b":1}]}`)
		do(t, db, `{"createIndexes":"base","indexes":[{"name":"a","key":{"a":1},"prepareUnique":true},
			{"name":"b","key":{"b":1},"prepareUnique":true}]}`)
		do(t, db, `{"collMod":"base","index":{"name":"a","unique":true}}`)
		do(t, db, `{"create":"c","viewOn":"base","pipeline":[{"$match":{"a":2}},{"$unset":"b"}]}`)
		do(t, db, `{"create":"gone","viewOn":"c"}`)
		do(t, db, `{"drop":"gone"}`)
	})
	withStore(t, dir, func(db *mongo.Database) {
		wantCode(t, db, `{"insert":"base","documents":[{"a":0}]}`, mongoerr.DocumentValidationFailure)
		wantCode(t, db, `{"insert":"base","documents":[{"a":1}]}`, mongoerr.DuplicateKey)
		wantCode(t, db, `{"insert":"base","documents":[{"a":3,"b":1}]}`, mongoerr.DuplicateKey)
		do(t, db, `{"insert":"gone","documents":[{}]}`)
		if got := found(t, db, ""); got != "[ { _id: 2, a: 2 } ]" {
			t.Errorf("the view gave %s", got)
		}
		for _, name := range []string{"base", "system.views"} {
			if reply := do(t, db, `{"validate":"`+name+`"}`); !reply.Get("valid").Truthy() {
				t.Error(reply)
			}
		}
	})
}

func TestAFilterOnAViewUsesAnIndex(t *testing.T) {
	db := dozentest.New(t)
	do(t, db, `{"insert":"base","documents":[{"k":1},{"k":2},{"k":3}]}`)
	do(t, db, `{"createIndexes":"base","indexes":[{"name":"k","key":{"k":1}}]}`)
	do(t, db, `{"create":"v","viewOn":"base","pipeline":[{"$match":{"x":null}},{"$set":{"y":1}}]}`)
	for _, command := range []string{`{"find":"v","filter":{"k":2}}`, `{"count":"v","query":{"k":2}}`} {
		if plan := do(t, db, `{"explain":`+command+`}`).String(); !strings.Contains(plan, "totalDocsExamined: 1,") {
			t.Errorf("%s: %s", command, plan)
		}
	}
}

func TestAViewCountsEachTimeThatItIsRead(t *testing.T) {
	db := dozentest.New(t)
	reading := func(name, other string) string {
		stages := strings.Repeat(`{"$unionWith":"`+other+`"},`, 500)
		return fmt.Sprintf(`{"create":%q,"viewOn":"c","pipeline":[%s{"$limit":1}]}`, name, stages)
	}
	do(t, db, reading("a", "c"))
	do(t, db, reading("b", "a"))
	wantCode(t, db, reading("d", "b"), mongoerr.ViewPipelineMaxSizeExceeded)
}

func TestAnIndexBecomesUniqueBesideWriters(t *testing.T) {
	const writers, keys = 4, 200
	db := dozentest.New(t)
	do(t, db, `{"createIndexes":"c","indexes":[{"name":"k","key":{"k":1},"prepareUnique":true}]}`)
	var running, halfway sync.WaitGroup
	halfway.Add(writers)
	for range writers {
		running.Go(func() {
			for k := range keys {
				if k == keys/2 {
					halfway.Done()
				}
				_, err := db.Collection("c").InsertOne(t.Context(), bson.Raw(awkward.Doc(fmt.Sprintf(`{"k":%d}`, k))))
				if err != nil && !mongo.IsDuplicateKeyError(err) {
					t.Error(err)
				}
			}
		})
	}
	halfway.Wait()
	_, err := try(t, db, `{"collMod":"c","index":{"name":"k","unique":true}}`)
	running.Wait()
	reply := do(t, db, `{"validate":"c"}`)
	if n, _ := reply.Get("nrecords").AsInt64(); err != nil || n != keys || !reply.Get("valid").Truthy() {
		t.Errorf("got %v and %s", err, reply)
	}
}
