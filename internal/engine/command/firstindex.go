package command

import (
	"slices"

	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/engine/storage"
	"github.com/dozen/dozen/internal/engine/timeseries"
)

// yieldFirstIndex drops the index that a time series was made with, if one of wanted is that index without
// the collection's collation. MongoDB 7.0 makes it so and 8 does not, and the dumps of both must restore.
func yieldFirstIndex(tx *storage.Tx, coll *storage.Collection, wanted []*index.Spec) (*storage.Collection, error) {
	first, err := timeseries.FirstIndexes(coll.Options)
	if len(first) == 0 || coll.Collation() == nil || tx.IsLong() {
		return coll, err
	}
	present := coll.Index(first[0].Name)
	isSimpleTwin := func(spec *index.Spec) bool {
		spec, err := spec.In(coll.Collation())
		return err == nil && spec.Name == present.Name && spec.HasKey(present.Key) && spec.Collation == nil
	}
	if present == nil || !present.SameEntries(first[0]) || !slices.ContainsFunc(wanted, isSimpleTwin) {
		return coll, nil
	}
	if err := tx.Exclude(); err != nil {
		return nil, err
	}
	return tx.DropIndex(coll, present), nil
}
