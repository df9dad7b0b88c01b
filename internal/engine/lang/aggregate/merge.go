package aggregate

import (
	"cmp"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/param"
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
