package aggregate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/project"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/engine/lang/update"
)

// A mergeWrite is a document that waits in a batch.
type mergeWrite struct {
	doc    rawbson.Doc
	filter rawbson.Doc
	let    rawbson.Doc // the values of the variables
}

func (m *merge) prepare(doc rawbson.Doc, sparse bool) (w mergeWrite, err error) {
	if slices.Contains(m.on, idrule.Field) && doc.Get(idrule.Field).Missing() {
		doc, err = idrule.Normalize(doc)
		if err != nil {
			return w, err
		}
	}
	w.doc = doc
	w.filter, err = m.filterFor(doc, sparse)
	if err != nil || len(m.let) == 0 {
		return w, err
	}
	var let rawbson.Builder
	for _, v := range m.let {
		value, err := v.value.Eval(doc)
		if err := cmp.Or(err, project.CheckSize(let.Size()+len(value.Data))); err != nil {
			return w, err
		}
		let.Value(v.name, value)
	}
	w.let = let.Doc()
	return w, nil
}

// insertUnmatched looks for no match, so a unique index reports one.
func insertUnmatched(merger Merger, doc rawbson.Doc) error {
	if err := idrule.Check(doc.Get(idrule.Field)); err != nil {
		return err
	}
	return merger.Insert(doc)
}

func (m *merge) writeOne(merger Merger, w mergeWrite) error {
	if m.whenMatched != "fail" {
		return m.upsert(merger, w)
	}
	err := insertUnmatched(merger, w.doc)
	if mongoerr.Is(err, mongoerr.DuplicateKey) {
		return mongoerr.During("$merge with whenMatched: fail found an existing document with the same values for "+
			"the 'on' fields", err)
	}
	return err
}

func (m *merge) upsert(merger Merger, w mergeWrite) error {
	if m.writesAsInsert() {
		if err := idrule.Check(w.doc.Get(idrule.Field)); err != nil {
			return err
		}
	}
	err := merger.Upsert(w.filter, func(stored rawbson.Doc) (result, delta rawbson.Doc, err error) {
		if stored != nil {
			return m.matched(stored, w)
		}
		result, err = m.unmatched(w.doc)
		return result, nil, err
	})
	if mongoerr.Is(err, mongoerr.ImmutableField) {
		return mongoerr.During("$merge failed to update the matching document, did you attempt to modify the _id or "+
			"the shard key?", err)
	}
	return err
}

// writesAsInsert reports whether mongod judges each document as an insert would,
// before it looks for a match. Otherwise it judges as an update, with other codes.
func (m *merge) writesAsInsert() bool {
	return m.whenNotMatched == "insert" && m.whenMatched != "pipeline"
}

// filterFor returns the filter for the stored document that agrees with doc in the on fields.
func (m *merge) filterFor(doc rawbson.Doc, sparse bool) (rawbson.Doc, error) {
	var filter rawbson.Builder
	for _, field := range m.on {
		path := strings.Split(field, ".")
		for i := range path {
			if project.Nested(doc, path[:i+1]).Type == rawbson.TypeArray {
				return nil, mongoerr.New(mongoerr.MergeOnValueIsArray,
					"$merge write error: 'on' field '%s' is an array", field)
			}
		}
		v := project.Nested(doc, path)
		if sparse && v.Nullish() {
			return nil, mongoerr.New(mongoerr.MergeOnValueMissing, "$merge write error: 'on' field '%s' cannot be "+
				"missing, null or undefined if supporting index is sparse", field)
		}
		// mongod takes such a value for a condition, and refuses a malformed one.
		if expr.IsOperator(v) && !m.writesAsInsert() {
			if _, err := query.CompileFilter(rawbson.Field(field, v), m.scope); err != nil {
				return nil, err
			}
		}
		filter.Elements(equals(field, v.OrNull()))
	}
	return filter.Doc(), nil
}

func (m *merge) unmatched(doc rawbson.Doc) (rawbson.Doc, error) {
	switch m.whenNotMatched {
	case "discard":
		return nil, nil
	case "fail":
		return nil, mongoerr.New(mongoerr.MergeStageNoMatchingDocument,
			"$merge could not find a matching document in the target collection for at least one document in the "+
				"source collection")
	}
	if m.writesAsInsert() {
		return doc, nil
	}
	replace := rawbson.Document(condition("$replaceWith", "$literal", rawbson.Document(doc)))
	u, err := update.Compile(rawbson.ArrayOf(replace), nil, m.scope, nil)
	if err != nil {
		return nil, err
	}
	everything, err := query.CompileFilter(nil, m.scope)
	if err != nil {
		return nil, err
	}
	return u.Upsert(everything)
}

func (m *merge) matched(stored rawbson.Doc, w mergeWrite) (result, delta rawbson.Doc, err error) {
	doc := w.doc
	switch m.whenMatched {
	case "replace":
		return applyUpdate(stored, replacementBy(doc, stored.Get(idrule.Field)), m.scope)
	case "merge":
		return applyUpdate(stored, rawbson.Document(rawbson.Field("$set", rawbson.Document(doc))), m.scope)
	case "pipeline":
		scope := m.scope
		for _, v := range m.let {
			scope = scope.Bind(v.name, w.let.Get(v.name))
		}
		return applyUpdate(stored, m.pipeline, scope.Bind("new", rawbson.Document(doc)))
	}
	return nil, nil, nil
}

// replacementBy returns doc with its _id, or else the stored one, first. An
// update that started with a $-prefixed field would be read as operators.
func replacementBy(doc rawbson.Doc, id rawbson.Value) rawbson.Value {
	if own := doc.Get(idrule.Field); !own.Missing() {
		id = own
	}
	var b rawbson.Builder
	b.Value(idrule.Field, id)
	project.SetField(&b, doc, []string{idrule.Field}, rawbson.Value{})
	return rawbson.Document(b.Doc())
}

func applyUpdate(stored rawbson.Doc, spec rawbson.Value, scope *expr.Scope) (doc, delta rawbson.Doc, err error) {
	u, err := update.Compile(spec, nil, scope, nil)
	if err != nil {
		return nil, nil, err
	}
	doc, err = u.Apply(stored, -1)
	if err != nil {
		return nil, nil, err
	}
	return doc, u.Delta(stored, doc), nil
}
