package project

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
)

// CheckStage refuses an element of a pipeline that is not {name: spec}.
func CheckStage(v rawbson.Value) error {
	switch {
	case v.Type != rawbson.TypeDocument:
		return mongoerr.New(mongoerr.TypeMismatch, "Each element of the 'pipeline' array must be an object")
	case v.Doc().Len() != 1:
		return mongoerr.New(mongoerr.StageNotOneField,
			"A pipeline stage specification object must contain exactly one field.")
	}
	return nil
}

// CheckStageName tells a misspelling from any of MongoDB's stages, whether or not dozen has it.
func CheckStageName(name string) error {
	const others = `$bucket $bucketAuto $changeStream $changeStreamSplitLargeEvent $collStats $count $currentOp
		$densify $documents $facet $fill $geoNear $graphLookup $group $indexStats $limit $listCatalog
		$listClusterCatalog $listLocalSessions $listSampledQueries $listSearchIndexes $listSessions $lookup $match
		$merge $out $planCacheStats $querySettings $queryStats $rankFusion $redact $sample $score $scoreFusion
		$search $searchMeta $setWindowFields $shardedDataDistribution $skip $sort $sortByCount $unionWith $unwind
		$vectorSearch`
	if IsStage(name) || slices.Contains(strings.Fields(others), name) {
		return nil
	}
	return mongoerr.New(mongoerr.UnknownStage, "Unrecognized pipeline stage name: '%s'", name)
}

type stageCompiler func(name string, spec rawbson.Value, scope *expr.Scope) (Transform, error)

func stageNamed(name string) stageCompiler {
	switch name {
	case "$project":
		return compileProject
	case "$addFields", "$set":
		return compileAddFields
	case "$unset":
		return compileUnset
	case "$replaceRoot":
		return compileReplaceRoot
	case "$replaceWith":
		return compileReplaceWith
	}
	return nil
}

// IsStage reports whether [CompileStage] knows the stage.
func IsStage(name string) bool { return stageNamed(name) != nil }

// CompileStage compiles {name: spec}, where name is $project, $addFields, $set,
// $unset, $replaceRoot or $replaceWith.
func CompileStage(name string, spec rawbson.Value, scope *expr.Scope) (Transform, error) {
	compile := stageNamed(name)
	if compile == nil {
		return nil, mongoerr.New(mongoerr.InvalidOptions, "%s is not allowed to be used within an update", name)
	}
	return compile(name, spec, scope)
}

func compileProject(name string, spec rawbson.Value, scope *expr.Scope) (Transform, error) {
	if spec.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.ProjectNotObject, "$project specification must be an object")
	}
	if spec.Doc().IsEmpty() {
		return nil, invalid(name, mongoerr.New(mongoerr.ProjectionEmpty,
			"projection specification must have at least one field"))
	}
	t, err := (&parser{scope: scope}).parse(spec.Doc())
	return t, invalid(name, err)
}

func compileUnset(name string, spec rawbson.Value, scope *expr.Scope) (Transform, error) {
	paths := []rawbson.Value{spec}
	if spec.Type == rawbson.TypeArray {
		paths = spec.Doc().Values()
	} else if spec.Type != rawbson.TypeString {
		return nil, mongoerr.New(mongoerr.UnsetWrongType, "$unset specification must be a string or an array")
	}
	if len(paths) == 0 {
		return nil, mongoerr.New(mongoerr.UnsetEmpty,
			"$unset specification must be a string or an array with at least one field")
	}
	var exclusion rawbson.Builder
	for _, path := range paths {
		if path.Type != rawbson.TypeString {
			return nil, mongoerr.New(mongoerr.UnsetFieldNotString,
				"$unset specification must be a string or an array containing only string values")
		}
		if strings.Contains(path.Text(), "\x00") {
			return nil, invalid(name, expr.CheckFieldName(path.Text()))
		}
		exclusion.Bool(path.Text(), false)
	}
	return compileProject(name, rawbson.Document(exclusion.Doc()), scope)
}

// invalid names the stage in err, which may be nil.
func invalid(stage string, err error) error {
	if err == nil {
		return nil
	}
	return mongoerr.During("Invalid "+stage, err)
}

// A replacement puts the value of an expression in the document's place.
type replacement struct {
	with    expr.Expr
	subject string // what an error calls the expression, with mongod's stray space
}

func compileReplaceRoot(_ string, spec rawbson.Value, scope *expr.Scope) (Transform, error) {
	if spec.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.ReplaceRootNotObject,
			"expected an object as specification for $replaceRoot stage, got %s", spec.Type)
	}
	for name := range spec.Doc().All() {
		if string(name) != "newRoot" {
			return nil, mongoerr.New(mongoerr.IDLUnknownField,
				"BSON field '$replaceRoot.%s' is an unknown field.", name)
		}
	}
	if spec.Doc().IsEmpty() {
		return nil, mongoerr.New(mongoerr.IDLFailedToParse,
			"BSON field '$replaceRoot.newRoot' is missing but a required field")
	}
	with, err := expr.Compile(spec.Doc().First().Value, scope)
	return &replacement{with, "'newRoot' expression "}, err
}

func compileReplaceWith(_ string, spec rawbson.Value, scope *expr.Scope) (Transform, error) {
	with, err := expr.Compile(spec, scope)
	return &replacement{with, "'replacement document' "}, err
}

func (r *replacement) Apply(doc rawbson.Doc) (rawbson.Doc, error) {
	v, err := r.with.Eval(doc)
	if err != nil {
		return nil, err
	}
	return AsDocument(r.subject, v)
}

// AsDocument returns v, which is to become a whole document, or an error that calls it subject.
func AsDocument(subject string, v rawbson.Value) (rawbson.Doc, error) {
	if v.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.NewRootNotObject,
			"%s must evaluate to an object, but resulting value was: %s. Type of resulting value: '%s'.",
			subject, expr.Describe(v), v.Type)
	}
	return v.Doc(), nil
}

// An additions parses the specification of $addFields, in which every value is an expression.
type additions struct {
	spec  rawbson.Doc
	scope *expr.Scope
	tree  tree
}

func compileAddFields(name string, spec rawbson.Value, scope *expr.Scope) (Transform, error) {
	if spec.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.AddFieldsNotObject,
			"%s specification stage must be an object, got %s", name, spec.Type)
	}
	a := &additions{spec: spec.Doc(), scope: scope, tree: tree{keepRest: true, check: scope.Checker()}}
	return &a.tree, invalid(name, a.fields(nil, a.spec))
}

func (a *additions) fields(prefix []string, spec rawbson.Doc) error {
	for name, v := range spec.All() {
		if prefix != nil && rawbson.HasDollar(name) {
			return mongoerr.New(mongoerr.AddFieldsNotOneOperator, "an expression specification must contain exactly "+
				"one field, the name of the expression. Found %d fields in %s, while parsing object %s",
				spec.Len(), spec, a.spec)
		}
		if prefix != nil && slices.Contains(name, '.') {
			return mongoerr.New(mongoerr.AddFieldsNestedDot,
				"cannot use dotted field name '%s' in a sub object: %s", name, a.spec)
		}
		path, err := extend(prefix, string(name))
		if err != nil {
			return err
		}
		if isNested(v) {
			err = a.fields(path, v.Doc())
		} else {
			err = a.add(path, v)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isNested reports whether v lists fields, rather than being one expression.
func isNested(v rawbson.Value) bool {
	return v.Type == rawbson.TypeDocument && !v.Doc().IsEmpty() && (!expr.IsOperator(v) || v.Doc().Len() > 1)
}

func (a *additions) add(path []string, spec rawbson.Value) error {
	value, err := expr.Compile(spec, a.scope)
	if err != nil {
		return err
	}
	collision := a.tree.root.insert(path, node{action: compute, value: value})
	if collision < 0 {
		return nil
	}
	other, n := slices.Clone(path[:collision+1]), &a.tree.root
	for _, name := range other {
		n = n.child([]byte(name))
	}
	for n.action == descend {
		n = n.children[0]
		other = append(other, n.name)
	}
	return mongoerr.New(mongoerr.AddFieldsPathCollision,
		"specification contains two conflicting paths. Cannot specify both '%s' and '%s': %s",
		strings.Join(path, "."), strings.Join(other, "."), a.spec)
}
