// Package update compiles MongoDB's updates and applies them to raw BSON.
//
// An update is a replacement, a pipeline, or operators. Operators compile to a
// tree of the paths that they touch. Applying it copies the document once,
// opening only what lies on those paths. Codes and messages of errors are mongod's.
package update

import (
	"strings"

	"github.com/dozen/dozen/internal/engine/expr"
	"github.com/dozen/dozen/internal/engine/project"
	"github.com/dozen/dozen/internal/idrule"
	"github.com/dozen/dozen/internal/mongoerr"
	"github.com/dozen/dozen/internal/rawbson"
)

type style uint8

const (
	byOperators style = iota
	byReplacement
	byPipeline
)

// An Update is a compiled update, for one goroutine at a time.
type Update struct {
	style       style
	replacement rawbson.Doc
	stages      []project.Transform
	tree        tree
	writer      writer
}

// Compile compiles spec, a document or a pipeline, into which the result points.
// The array of filters for $[name] may be nil, and so may the scope.
func Compile(spec rawbson.Value, arrayFilters rawbson.Doc, scope *expr.Scope) (*Update, error) {
	if scope == nil {
		scope = expr.NewScope(nil)
	}
	if spec.Type != rawbson.TypeDocument && spec.Type != rawbson.TypeArray {
		return nil, failedToParse("Update argument must be either an object or an array")
	}
	filters, err := compileArrayFilters(arrayFilters, scope)
	if err != nil {
		return nil, err
	}
	u := &Update{writer: writer{check: scope.Checker()}}
	switch {
	case spec.Type == rawbson.TypeArray && len(filters) > 0:
		err = failedToParse("arrayFilters may not be specified for pipeline-style updates")
	case spec.Type == rawbson.TypeArray:
		u.style = byPipeline
		u.stages, err = compileStages(spec.Doc(), scope)
	case hasDollar(spec.Doc().First().Name):
		err = u.tree.compile(spec.Doc(), filters, scope)
	default:
		u.style, u.replacement = byReplacement, spec.Doc()
	}
	if err != nil {
		return nil, err
	}
	return u, nil
}

func compileStages(pipeline rawbson.Doc, scope *expr.Scope) ([]project.Transform, error) {
	var stages []project.Transform
	for it := pipeline.Iter(); it.Next(); {
		switch {
		case it.Type != rawbson.TypeDocument:
			return nil, mongoerr.New(mongoerr.TypeMismatch, "Each element of the 'pipeline' array must be an object")
		case it.Doc().Len() != 1:
			return nil, mongoerr.New(40323, "A pipeline stage specification object must contain exactly one field.")
		}
		spec := it.Doc().First()
		stage, err := project.CompileStage(string(spec.Name), spec.Value, scope)
		if err != nil {
			return nil, err
		}
		stages = append(stages, stage)
	}
	return stages, nil
}

// IsReplacement reports whether the update is a whole new document.
func (u *Update) IsReplacement() bool { return u.style == byReplacement }

// Positional reports whether the update uses `$`, and so needs a position.
func (u *Update) Positional() bool { return u.tree.positional }

// Apply returns doc, a stored document, as the update leaves it. The position is
// the array index for `$`, or -1. The result obeys the rules for _id and is valid
// until the next call. The caller checks its exact size.
func (u *Update) Apply(doc rawbson.Doc, position int) (rawbson.Doc, error) {
	id := doc.Get(idrule.Field)
	switch u.style {
	case byReplacement:
		// mongod looks for a change before it puts the id back.
		u.writer.rewrote = string(u.replacement.First().Name) != idrule.Field
		replacement, err := idrule.Replace(id, u.replacement)
		if err != nil {
			return nil, err
		}
		return replacement, checkTopLevelNames(replacement)
	case byPipeline:
		result, err := u.transform(doc)
		if err != nil {
			return nil, err
		}
		u.writer.rewrote = string(result.First().Name) != idrule.Field
		return idrule.Replace(id, result)
	}
	return u.writer.run(&u.tree.root, target{doc: doc, id: id, position: position})
}

// Rewrote reports whether mongod counts the last Apply as a modification even if
// no byte changed, as when $push adds an element that its $slice drops.
func (u *Update) Rewrote() bool { return u.writer.rewrote }

func (u *Update) transform(doc rawbson.Doc) (_ rawbson.Doc, err error) {
	for _, stage := range u.stages {
		if doc, err = stage.Apply(doc); err != nil {
			return nil, err
		}
	}
	return doc, nil
}

// checkTopLevelNames refuses a $-prefixed name in a replacement, unless it is
// part of a DBRef: $ref, then $id, then perhaps $db.
func checkTopLevelNames(doc rawbson.Doc) error {
	var previous []byte
	for it := doc.Iter(); it.Next(); previous = it.Name {
		var allowed bool
		switch next := it; string(it.Name) {
		case "$ref":
			allowed = it.Type == rawbson.TypeString && next.Next() && string(next.Name) == "$id"
		case "$id":
			allowed = string(previous) == "$ref"
		case "$db":
			allowed = it.Type == rawbson.TypeString && string(previous) == "$id"
		}
		if hasDollar(it.Name) && !allowed {
			return dollarError(string(it.Name))
		}
	}
	return nil
}

func dollarError(name string) error {
	switch name {
	case "$ref":
		return mongoerr.New(mongoerr.InvalidDBRef, "The DBRef $ref field must be followed by a $id field")
	case "$id":
		return mongoerr.New(mongoerr.InvalidDBRef, "Found $id field without a $ref before it, which is invalid.")
	case "$db":
		return mongoerr.New(mongoerr.InvalidDBRef, "Found $db field without a $id before it, which is invalid.")
	}
	return mongoerr.New(mongoerr.DollarPrefixedFieldName, "The dollar ($) prefixed field '%s' in '%[1]s' is not allowed in "+
		"the context of an update's replacement document. Consider using an aggregation pipeline with $replaceWith.", name)
}

func hasDollar[S string | []byte](name S) bool { return len(name) > 0 && name[0] == '$' }

// within reports whether a dotted path lies strictly inside another.
func within(path, outer string) bool {
	rest, ok := strings.CutPrefix(path, outer)
	return ok && strings.HasPrefix(rest, ".")
}

func badValue(format string, args ...any) error {
	return mongoerr.New(mongoerr.BadValue, format, args...)
}

func failedToParse(format string, args ...any) error {
	return mongoerr.New(mongoerr.FailedToParse, format, args...)
}
