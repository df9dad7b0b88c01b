package timeseries

import (
	"bytes"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/storage"
)

// An Update is an update statement, as far as the rules of a time series concern it.
type Update struct {
	Filter        rawbson.Doc
	Spec          rawbson.Value // operators, a replacement or a pipeline
	Multi, Upsert bool
}

func refuseUpdate(format string, values ...any) error {
	return mongoerr.New(mongoerr.InvalidOptions, "Cannot perform "+format, values...)
}

// CheckUpdate refuses what MongoDB does: an update must find measurements by their meta value, and change only that.
func CheckUpdate(series *storage.Collection, u Update) error {
	meta := series.Options.TimeSeries.Meta
	switch {
	case !u.Multi:
		return refuseUpdate("a non-multi update on a time-series collection")
	case u.Upsert:
		return refuseUpdate("an upsert on a time-series collection")
	case meta == "":
		return refuseUpdate("an update on a time-series collection that does not have a metaField")
	case !readsOnly(meta, u.Filter):
		return refuseUpdate("an update on a time-series collection when querying on a field that is not "+
			"the metaField '%s'", meta)
	case u.Spec.Type == rawbson.TypeArray:
		return refuseUpdate("an update on a time-series collection using a pipeline update")
	case !rawbson.HasDollar(u.Spec.Doc().First().Name):
		return refuseUpdate("an update on a time-series collection using a replacement document")
	case !changesOnly(meta, u.Spec.Doc()):
		return refuseUpdate("an update on a time-series collection which updates a field that is not "+
			"the metaField '%s'", meta)
	}
	return nil
}

// isUnder reports whether path is a top-level field, which may be "" for none, or leads into it.
func isUnder(field, path string) bool {
	root, _, _ := strings.Cut(path, ".")
	return field != "" && root == field
}

// readsOnly reports whether a filter looks at nothing but a field. It leaves malformed filters to their compiler.
func readsOnly(field string, filter rawbson.Doc) bool {
	for name, v := range filter.All() {
		switch name := string(name); name {
		case "$comment":
		case "$and", "$or", "$nor":
			if v.Type != rawbson.TypeArray {
				continue
			}
			for _, branch := range v.Doc().All() {
				if branch.Type == rawbson.TypeDocument && !readsOnly(field, branch.Doc()) {
					return false
				}
			}
		default:
			if !isUnder(field, name) {
				return false
			}
		}
	}
	return true
}

func changesOnly(field string, operators rawbson.Doc) bool {
	for operator, operands := range operators.All() {
		if operands.Type != rawbson.TypeDocument {
			continue
		}
		for path, v := range operands.Doc().All() {
			if !isUnder(field, string(path)) || string(operator) == "$rename" && !isUnder(field, v.TextOrEmpty()) {
				return false
			}
		}
	}
	return true
}

// UpdateMeta gives a stored measurement the meta value that apply makes of a document with only an _id
// and its present one. It returns the new measurement, or nil if nothing changes.
func UpdateMeta(
	tx *storage.Tx, series *storage.Collection, stored rawbson.Doc, apply func(rawbson.Doc) (rawbson.Doc, error),
) (rawbson.Doc, error) {
	fields, old := series.Options.TimeSeries.Fields, series.Visible(stored)
	var b rawbson.Builder
	b.Value(idrule.Field, rawbson.Null())
	b.Value(fields.Meta, metaOf(old, fields))
	applied, err := apply(b.Doc())
	if err != nil {
		return nil, err
	}
	measurement := arrange(old, fields, metaOf(applied, fields))
	if bytes.Equal(measurement, old) {
		return nil, nil
	}
	if err := check(series, measurement); err != nil {
		return nil, err
	}
	return measurement, tx.Update(series, stored, storage.StoredMeasurement(storage.Serial(stored), measurement), nil)
}
