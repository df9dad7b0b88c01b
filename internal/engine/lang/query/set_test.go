package query

import (
	"slices"
	"testing"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

func TestHashedSetHoldsTheValuesThatAreEqual(t *testing.T) {
	all := awkward.Values()
	for first := range 3 {
		var members []rawbson.Value
		for i := first; i < len(all); i += 3 {
			members = append(members, all[i])
		}
		set := hashedSet{Set: NewSet(slices.Clone(members), nil)}
		for _, v := range slices.Concat(all, all) {
			want := slices.ContainsFunc(members, func(member rawbson.Value) bool { return sortkey.Equal(member, v) })
			if got := set.contains(v); got != want {
				t.Errorf("contains(%s) = %t", v, got)
			}
		}
		if set.keys.Len() == 0 {
			t.Error("the set was never hashed")
		}
	}
}
