package aggregate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/param"
	"github.com/dozen/dozen/internal/engine/lang/project"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/engine/lang/update"
)

// A merge is $merge.
type merge struct {
	into           target
	on             []string
	whenMatched    string // a mode's name, or "pipeline"
	whenNotMatched string
	let            variables
	pipeline       rawbson.Value
	scope          *expr.Scope
}

func compileMerge(spec rawbson.Value, o Options) (sink, error) {
	if spec.Type == rawbson.TypeString {
		spec = rawbson.Document(rawbson.Field("into", spec))
	}
	if spec.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.TypeMismatch,
			"$merge requires a string or object argument, but found %s", spec.Type)
	}
	doc := spec.Doc()
	err := param.Check("$merge", doc,
		param.Required("into"), param.Optional("on"), param.Optional("whenMatched"),
		param.Optional("whenNotMatched", rawbson.TypeString), param.Optional("let", rawbson.TypeDocument))
	if err != nil {
		return nil, err
	}
	m := &merge{scope: o.Scope}
	err = cmp.Or(m.setInto(doc.Get("into")), m.setOn(doc.Get("on")), m.setWhenMatched(doc.Get("whenMatched")))
	if err != nil {
		return nil, err
	}
	return m.write, cmp.Or(m.setWhenNotMatched(doc.Get("whenNotMatched")), m.setLet(doc.Get("let")))
}

func (m *merge) setInto(v rawbson.Value) error {
	switch v.Type {
	case rawbson.TypeString:
	case rawbson.TypeDocument:
		err := param.Check("into", v.Doc(),
			param.Optional("db", rawbson.TypeString), param.Optional("coll", rawbson.TypeString))
		if err != nil {
			return err
		}
	default:
		return mongoerr.New(mongoerr.MergeIntoWrongType,
			"$merge 'into' field  must be either a string or an object, but found %s", v.Type)
	}
	m.into = targetOf(v)
	switch {
	case m.into.collection == "" && v.Type == rawbson.TypeDocument:
		return mongoerr.New(mongoerr.MergeIntoMissingCollection,
			"$merge 'into' field must specify a 'coll' that is not empty, null or undefined")
	case m.into.collection == "":
		return mongoerr.New(mongoerr.InvalidNamespace, "Invalid $merge target namespace: ''")
	case m.into.isSpecial():
		return mongoerr.New(mongoerr.MergeIntoSpecialCollection,
			"Cannot $merge to special collection: %s", m.into.collection)
	case m.into.isInternal():
		return mongoerr.New(mongoerr.MergeIntoInternalDatabase, "Cannot $merge to internal database: %s", m.into.db)
	}
	return nil
}

func (m *merge) setOn(v rawbson.Value) error {
	fields := []rawbson.Value{v}
	switch v.Type {
	case rawbson.TypeMissing:
		fields[0] = rawbson.String("_id")
	case rawbson.TypeString:
	case rawbson.TypeArray:
		fields = v.Doc().Values()
		if len(fields) == 0 {
			return mongoerr.New(mongoerr.MergeOnEmpty,
				"If explicitly specifying $merge 'on', must include at least one field")
		}
	default:
		return mongoerr.New(mongoerr.MergeOnWrongType,
			"$merge 'on' field  must be either a string or an array of strings, but found %s", v.Type)
	}
	for _, field := range fields {
		if field.Type != rawbson.TypeString {
			return mongoerr.New(mongoerr.MergeOnFieldNotString,
				"$merge 'on' array elements must be strings, but found %s", field.Type)
		}
		if slices.Contains(m.on, field.Text()) {
			return mongoerr.New(mongoerr.MergeOnRepeatedField, "Found a duplicate field '%s'", field.Text())
		}
		if err := cmp.Or(expr.CheckPath(field.Text()), m.scope.Checker().Check()); err != nil {
			return err
		}
		m.on = append(m.on, field.Text())
	}
	return nil
}

func (m *merge) setWhenMatched(v rawbson.Value) (err error) {
	switch v.Type {
	case rawbson.TypeMissing:
		m.whenMatched = "merge"
	case rawbson.TypeString:
		m.whenMatched = v.Text()
		err = checkMode("whenMatched", m.whenMatched, "merge", "replace", "keepExisting", "fail")
	case rawbson.TypeArray:
		m.whenMatched, m.pipeline = "pipeline", v
		_, err = splitStages(v.Doc())
	default:
		err = mongoerr.New(mongoerr.MergeWhenMatchedWrongType,
			"$merge 'whenMatched' field  must be either a string or an array, but found %s", v.Type)
	}
	return err
}

func (m *merge) setWhenNotMatched(v rawbson.Value) error {
	m.whenNotMatched = "insert"
	if v.Missing() {
		return nil
	}
	m.whenNotMatched = v.Text()
	if err := checkMode("$merge.whenNotMatched", m.whenNotMatched, "insert", "discard", "fail"); err != nil {
		return err
	}
	if m.whenNotMatched != "insert" && (m.whenMatched == "fail" || m.whenMatched == "keepExisting") {
		return mongoerr.New(mongoerr.MergeModesConflict,
			"Combination of $merge modes 'whenMatched: %s' and 'whenNotMatched: %s' is not supported",
			m.whenMatched, m.whenNotMatched)
	}
	return nil
}

func checkMode(field, mode string, known ...string) error {
	if !slices.Contains(known, mode) {
		return mongoerr.New(mongoerr.BadValue,
			"Enumeration value '%s' for field '%s' is not a valid value.", mode, field)
	}
	return nil
}

func (m *merge) setLet(let rawbson.Value) (err error) {
	if m.pipeline.Missing() {
		if let.Missing() {
			return nil
		}
		return mongoerr.New(mongoerr.MergeLetWithoutPipeline,
			"Cannot use 'let' variables with 'whenMatched: %s' mode", m.whenMatched)
	}
	if v := let.Doc().Get("new"); !v.Missing() && !v.Identical(rawbson.String("$$ROOT")) {
		return mongoerr.New(mongoerr.MergeLetRedefinesNew,
			"'let' may not define a value for the reserved 'new' variable other than '$$ROOT'")
	}
	m.let, err = compileVariables(let, m.scope)
	if err != nil {
		return err
	}
	_, err = update.Compile(m.pipeline, nil, m.let.declare(m.scope).Declare("new"), nil)
	return err
}

// write merges the documents of in. As on mongod, one that collides or finds no
// match does not keep the others out, and the first such error comes at the end.
func (m *merge) write(db Database, in rawbson.Stream) (err error) {
	merger, err := db.Merge(m.into.db, m.into.collection, m.on)
	if err != nil {
		return err
	}
	var rejected error
	// The merger holds a lock, which a panic too must release.
	defer func() { err = cmp.Or(err, merger.Close(), rejected) }()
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
		doc, err = idrule.Normalize(doc)
		if err != nil {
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
	err = merger.Upsert(filter, func(stored rawbson.Doc) (result, delta rawbson.Doc, err error) {
		if stored != nil {
			return m.matched(stored, doc)
		}
		result, err = m.unmatched(doc)
		return result, nil, err
	})
	switch {
	case mongoerr.Is(err, mongoerr.ImmutableField):
		return mongoerr.During("$merge failed to update the matching document, did you attempt to modify the _id or "+
			"the shard key?", err)
	case mongoerr.Is(err, mongoerr.DuplicateKey) && m.whenMatched == "fail":
		return mongoerr.During("$merge with whenMatched: fail found an existing document with the same values for "+
			"the 'on' fields", err)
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

func (m *merge) matched(stored, doc rawbson.Doc) (result, delta rawbson.Doc, err error) {
	switch m.whenMatched {
	case "replace":
		return applyUpdate(stored, replacementBy(doc, stored.Get(idrule.Field)), m.scope)
	case "merge":
		return applyUpdate(stored, rawbson.Document(rawbson.Field("$set", rawbson.Document(doc))), m.scope)
	case "pipeline":
		scope, err := m.let.bind(m.scope, doc)
		if err != nil {
			return nil, nil, err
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
