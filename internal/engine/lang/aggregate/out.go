package aggregate

import (
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/param"
)

// A target is the collection that $out or $merge writes to. An empty db is the current one.
type target struct{ db, collection string }

func (t target) isSpecial() bool  { return strings.HasPrefix(t.collection, "system.") }
func (t target) isInternal() bool { return t.db == "admin" || t.db == "config" || t.db == "local" }

func targetOf(spec rawbson.Value) (t target) {
	if spec.Type == rawbson.TypeString {
		return target{collection: spec.Text()}
	}
	if db := spec.Doc().Get("db"); !db.Missing() {
		t.db = db.Text()
	}
	if collection := spec.Doc().Get("coll"); !collection.Missing() {
		t.collection = collection.Text()
	}
	return t
}

func compileOut(spec rawbson.Value) (sink, error) {
	var timeSeries rawbson.Doc
	switch spec.Type {
	case rawbson.TypeString:
	case rawbson.TypeDocument:
		err := param.Check("$out", spec.Doc(),
			param.Required("coll", rawbson.TypeString),
			param.Required("db", rawbson.TypeString),
			param.Optional("timeseries", rawbson.TypeDocument))
		if err != nil {
			return nil, err
		}
		timeSeries = spec.Doc().Get("timeseries").Doc()
	default:
		return nil, mongoerr.New(mongoerr.OutWrongType,
			"$out only supports a string or object argument, but found %s", spec.Type)
	}
	t := targetOf(spec)
	switch {
	case t.collection == "", t.db == "" && spec.Type == rawbson.TypeDocument:
		return nil, mongoerr.New(mongoerr.InvalidNamespace, "Invalid $out target namespace, %s", spec)
	case strings.Contains(t.collection, "$"):
		return nil, mongoerr.New(mongoerr.IllegalOperation,
			"error with target namespace: Invalid collection name: %s", t.collection)
	case t.isSpecial():
		return nil, mongoerr.New(mongoerr.OutToSpecialCollection, "Can't $out to special collection: %s", t.collection)
	case t.isInternal():
		return nil, mongoerr.New(mongoerr.OutToInternalDatabase, "Can't $out to internal database: %s", t.db)
	}
	return func(db Database, in rawbson.Stream) error { return db.Replace(t.db, t.collection, timeSeries, in) }, nil
}
