package plan_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/dozen/dozen/dozentest"
)

// The first branch reads the index forwards, since it has one value of k, and the second backwards, in leaps.
func TestBranchesMayReadOneIndexInBothDirections(t *testing.T) {
	t.Parallel()
	reply := run(t, skewed(t), `{"find":"c","sort":{"k":-1},"limit":3,"maxTimeMS":10000,
		"filter":{"$or":[{"k":5,"u":{"$lt":200}},{"k":{"$gt":195},"u":{"$gt":5000,"$lt":5200}}]}}`)
	if got, want := texts(reply, "cursor.firstBatch.k"), []string{"199", "198", "197"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAUsersFieldIsNotTakenForAStub(t *testing.T) {
	t.Parallel()
	db := filled(t)
	run(t, db, `{"insert":"d","documents":[{"_id":1,"$stub":5,"n":2},{"_id":2,"$stub":"x","n":1}]}`)
	reply := run(t, db, `{"find":"d","sort":{"n":1},"limit":20000,"projection":{"_id":0,"n":1}}`)
	if got, want := texts(reply, "cursor.firstBatch.n"), []string{"1", "2"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDistinctLeapsAmongTheElementsOfArrays(t *testing.T) {
	t.Parallel()
	db := dozentest.New(t)
	run(t, db, `{"insert":"c","documents":[{"a":[]},{},{"a":[{"$undefined":true}]},{"a":[null]},{"a":[[1],3]},{"a":4}`+
		strings.Repeat(`,{"a":[1,2]}`, 100)+`,{"a":[2,5]}]}`)
	const distinct = `{"distinct":"c","key":"a"}`
	want := run(t, db, distinct).Get("values")
	run(t, db, `{"createIndexes":"c","indexes":[{"name":"a","key":{"a":1}}]}`)
	if got := run(t, db, distinct).Get("values"); !got.Identical(want) {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := summary(run(t, db, `{"explain":`+distinct+`}`)), "FETCH DISTINCT_SCAN a 9 11 9"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	groups := run(t, db, `{"aggregate":"c","cursor":{},"pipeline":[{"$group":{"_id":"$a"}},{"$count":"n"}]}`)
	if got := texts(groups, "cursor.firstBatch.n"); !slices.Equal(got, []string{"8"}) {
		t.Errorf("got %v groups of whole arrays, want 8", got)
	}
}

// The second branch has no bounds on the first field, and so reads all of the sparse index.
func TestBranchReadsPastTheEndOfTheOneBefore(t *testing.T) {
	t.Parallel()
	db := dozentest.New(t)
	run(t, db, `{"insert":"c","documents":[{"_id":1,"a":1},{"_id":2,"a":9,"b":2},{"_id":3,"a":9}]}`)
	run(t, db, `{"createIndexes":"c","indexes":[{"name":"a_b","key":{"a":1,"b":1},"sparse":true}]}`)
	reply := run(t, db, `{"find":"c","filter":{"$or":[{"a":1},{"b":2}]}}`)
	if got, want := texts(reply, "cursor.firstBatch._id"), []string{"1", "2"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
