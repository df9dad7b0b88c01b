package admin

import (
	"slices"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
)

func TestVerdictOfAMongos(t *testing.T) {
	const reply = `{"ns": "d.c", "valid": false, "raw": {
		"b": {"nrecords": 2, "nIndexes": 3, "valid": false, "errors": ["an index lacks an entry"]},
		"a": {"nrecords": 5, "nIndexes": 3, "valid": true, "errors": []}}}`
	var v Verdict
	if err := bson.UnmarshalExtJSON([]byte(reply), false, &v); err != nil {
		t.Fatal(err)
	}
	v.addUpShards()
	faults := []string{"b: an index lacks an entry"}
	if v.Valid || v.Documents != 7 || v.Indexes != 3 || !slices.Equal(v.Faults, faults) {
		t.Errorf("got %+v", v)
	}
}
