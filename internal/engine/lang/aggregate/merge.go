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

// write merges the documents of in. As on mongod, one that collides or finds no
// match does not keep the others out, and the first such error comes at the end.
func (m *merge) write(db Database, in rawbson.Stream) (err error) {
	merger, err := db.Merge(m.into.db, m.into.collection, m.on)
	if err != nil {
		return err
	}
	var rejected error
	defer func() { err = cmp.Or(err, merger.Close(), rejected) }() // It holds a lock, which a panic too must release.
	return rawbson.ForEach(in, func(doc rawbson.Doc) error {
		err := m.writeOne(merger, doc)
		if mongoerr.Is(err, mongoerr.DuplicateKey) || mongoerr.Is(err, mongoerr.MergeStageNoMatchingDocument) {
			rejected, err = cmp.Or(rejected, err), nil
		}
		return err
	})
}

func (m *merge) writeOne(merger Merger, doc rawbson.Doc) (err error) {
	if slices.Contains(m.on, idrule.Field) && doc.Get(idrule.Field).Missing() {
		if doc, err = idrule.Normalize(doc); err != nil {
			return err
		}
	}
	filter, err := m.filterFor(doc, merger.Sparse())
	if err != nil {
		return err
	}
	if m.writesAsInsert() {
		if err := idrule.Check(doc.Get(idrule.Field)); err != nil {
			return err
		}
	}
	if m.whenMatched == "fail" {
		// Match nothing and insert, so that the unique index reports the collision.
		filter = equalsAny(idrule.Field, nil)
	}
	err = merger.Upsert(filter, func(stored rawbson.Doc) (rawbson.Doc, error) {
		if stored == nil {
			return m.unmatched(doc)
		}
		return m.matched(stored, doc)
	})
	switch {
	case mongoerr.Is(err, mongoerr.ImmutableField):
		return mongoerr.During("$merge failed to update the matching document, did you attempt to modify the _id or the shard key?", err)
	case mongoerr.Is(err, mongoerr.DuplicateKey) && m.whenMatched == "fail":
		return mongoerr.During("$merge with whenMatched: fail found an existing document with the same values for the 'on' fields", err)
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
			if nested(doc, path[:i+1]).Type == rawbson.TypeArray {
				return nil, mongoerr.New(mongoerr.MergeOnValueIsArray, "$merge write error: 'on' field '%s' is an array", field)
			}
		}
		v := nested(doc, path)
		if sparse && v.Nullish() {
			return nil, mongoerr.New(mongoerr.MergeOnValueMissing, "$merge write error: 'on' field '%s' cannot be missing, null or undefined if supporting index is sparse", field)
		}
		if expr.IsOperator(v) && !m.writesAsInsert() { // mongod takes it for a condition, and refuses a malformed one.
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
			"$merge could not find a matching document in the target collection for at least one document in the source collection")
	}
	if m.writesAsInsert() {
		return doc, nil
	}
	u, err := update.Compile(becomes(doc), nil, m.scope, nil)
	if err != nil {
		return nil, err
	}
	everything, err := query.CompileFilter(nil, m.scope)
	if err != nil {
		return nil, err
	}
	return u.Upsert(everything)
}

func (m *merge) matched(stored, doc rawbson.Doc) (rawbson.Doc, error) {
	switch m.whenMatched {
	case "replace":
		return applyUpdate(stored, replacementBy(doc, stored.Get(idrule.Field)), m.scope)
	case "merge":
		return applyUpdate(stored, rawbson.Document(rawbson.Field("$set", rawbson.Document(doc))), m.scope)
	case "pipeline":
		scope, err := m.let.bind(m.scope, doc)
		if err != nil {
			return nil, err
		}
		return applyUpdate(stored, m.pipeline, scope.Bind("new", rawbson.Document(doc)))
	}
	return nil, nil
}

// becomes returns the update pipeline that makes doc of any document.
func becomes(doc rawbson.Doc) rawbson.Value {
	return rawbson.ArrayOf(rawbson.Document(condition("$replaceWith", "$literal", rawbson.Document(doc))))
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

func applyUpdate(stored rawbson.Doc, spec rawbson.Value, scope *expr.Scope) (rawbson.Doc, error) {
	u, err := update.Compile(spec, nil, scope, nil)
	if err != nil {
		return nil, err
	}
	return u.Apply(stored, -1)
}
