package command

import (
	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/project"
	"github.com/dozen/dozen/internal/engine/storage"
)

// This file has the options of find that deal in the keys of an index.

// minMax reads min and max.
func (a *args) minMax() (least, bound rawbson.Doc) {
	least, bound = a.doc("min"), a.doc("max")
	if least.IsEmpty() || bound.IsEmpty() {
		return least, bound
	}
	same := least.Len() == bound.Len()
	for l, b := least.Iter(), bound.Iter(); same && l.Next() && b.Next(); {
		same = string(l.Name) == string(b.Name)
	}
	if !same {
		a.fail(mongoerr.MinMaxOtherFields, "min and max must have the same field names")
	}
	return least, bound
}

// refuseKeysOfSeries refuses returnKey and showRecordId if ns is a time series.
func (c *call) refuseKeysOfSeries(ns storage.Namespace) {
	if (c.boolean("returnKey") || c.boolean("showRecordId")) && c.store.Collection(ns).IsTimeSeries() {
		c.fail(mongoerr.InvalidPipelineOperator, "returnKey and showRecordId are not supported on a time series")
	}
}

// A shaper makes the document that find returns from one that it has found.
type shaper func(rawbson.Doc) (rawbson.Doc, error)

func (s shaper) Apply(doc rawbson.Doc) (rawbson.Doc, error) { return s(doc) }

// compileShaper compiles projection, returnKey and showRecordId. It returns nil if they change nothing.
// It tells s which fields they read.
func (a *args) compileShaper(s *selection, scope *expr.Scope) (project.Transform, error) {
	fields, returnKey, showRecordID := a.doc("projection"), a.boolean("returnKey"), a.boolean("showRecordId")
	projection, err := compileProjection(fields, s, scope)
	switch {
	case a.err != nil:
		return nil, a.err
	case err != nil:
		return nil, err
	case returnKey:
		return keyShaper(fields, s.IsLookup() && !a.boolean("tailable"), scope)
	case showRecordID:
		return recordIDShaper(projection, scope)
	case projection != nil && !s.IsLookup():
		s.Fields = projectedPaths(projection, fields)
	}
	return projection, nil
}

// projectedPaths returns the paths that a projection reads, or nil if it may read any.
func projectedPaths(projection project.Transform, spec rawbson.Doc) []string {
	paths := []string{}
	known := project.ReadsPaths(projection, spec, func(path string) bool {
		paths = append(paths, path)
		return true
	})
	if !known {
		return nil
	}
	return paths
}

// keyShaper gives the key by which a document was found, which is empty if it was by none.
// Of the projection, only the fields that ask for the sort key count.
func keyShaper(projection rawbson.Doc, byID bool, scope *expr.Scope) (project.Transform, error) {
	var names []string
	for name, v := range projection.All() {
		if v.Type == rawbson.TypeDocument && v.Doc().Get("$meta").TextOrEmpty() == "sortKey" {
			names = append(names, string(name))
		}
	}
	indexKey, err := scope.ReadMeta(expr.IndexKey)
	var sortKey expr.Expr
	if names != nil && err == nil {
		sortKey, err = scope.ReadMeta(expr.SortValues)
	}
	var b rawbson.Builder
	return shaper(func(doc rawbson.Doc) (rawbson.Doc, error) {
		b.Reset()
		key, err := indexKey.Eval(doc)
		if !key.Missing() {
			b.Elements(key.Doc())
		} else if byID {
			b.Value(idrule.Field, doc.Get(idrule.Field))
		}
		for i := 0; i < len(names) && err == nil; i++ {
			key, err = sortKey.Eval(doc)
			b.Value(names[i], key)
		}
		return b.Doc(), err
	}), err
}

// recordIDShaper adds $recordId to what the projection, which may be nil, gives.
func recordIDShaper(projection project.Transform, scope *expr.Scope) (project.Transform, error) {
	recordID, err := scope.ReadMeta(expr.RecordID)
	var b rawbson.Builder
	return shaper(func(doc rawbson.Doc) (rawbson.Doc, error) {
		id, err := recordID.Eval(doc)
		if projection != nil && err == nil {
			doc, err = projection.Apply(doc)
		}
		if err != nil {
			return nil, err
		}
		b.Reset()
		project.SetField(&b, doc, []string{"$recordId"}, id)
		return b.Doc(), nil
	}), err
}
