package plan_test

import (
	"slices"
	"testing"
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
