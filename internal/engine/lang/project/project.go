// Package project reshapes one document at a time: it is find's projection, and
// the stages that a pipeline and an update share.
package project

import (
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
)

// MaxSize bounds a document between two stages, which may be larger than a stored one.
const MaxSize = 100 << 20

// A Transform makes a document from another, for one goroutine at a time.
type Transform interface {
	// Apply returns a document that may point into doc, and is valid until the next call.
	Apply(doc rawbson.Doc) (rawbson.Doc, error)
}

// Keeps reports whether a stage surely leaves a top-level field as it is.
func Keeps(stage Transform, field string) bool {
	t, ok := stage.(*tree)
	if !ok {
		return false
	}
	if n := t.root.child([]byte(field)); n != nil {
		return n.action == keep
	}
	return t.keepRest
}

// CheckSize returns an error if a document that a stage is building has grown too large.
func CheckSize(size int) error {
	if size > MaxSize {
		return mongoerr.New(mongoerr.ExceededMemoryLimit, "a stage would build a document of more than %d bytes", MaxSize)
	}
	return nil
}

// CheckLimits returns doc, which a stage has built, unless it is too large or too deep.
func CheckLimits(doc rawbson.Doc) (rawbson.Doc, error) {
	if err := CheckSize(len(doc)); err != nil {
		return nil, err
	}
	if doc.DeeperThan(expr.MaxDepth) {
		return nil, mongoerr.New(mongoerr.Overflow, "a stage would build a document with more than %d levels of nesting", expr.MaxDepth)
	}
	return doc, nil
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
		return nil, invalid(name, mongoerr.New(mongoerr.ProjectionEmpty, "projection specification must have at least one field"))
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
		return nil, mongoerr.New(mongoerr.UnsetEmpty, "$unset specification must be a string or an array with at least one field")
	}
	var exclusion rawbson.Builder
	for _, path := range paths {
		if path.Type != rawbson.TypeString {
			return nil, mongoerr.New(mongoerr.UnsetFieldNotString, "$unset specification must be a string or an array containing only string values")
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
