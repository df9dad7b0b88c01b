// Package update compiles MongoDB's updates and applies them to raw BSON.
//
// An update is a replacement, a pipeline, or operators. Operators compile to a
// tree of the paths that they touch. Applying it copies the document once,
// opening only what lies on those paths. Codes and messages of errors are mongod's.
package update

import (
	"bytes"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/project"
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
	movedID     bool // the last Apply had to put the id back in its place
}

// Compile compiles spec, a document or a pipeline, into which the result points.
// The array of filters for $[name] may be nil, and so may the scope. Only $currentDate needs the clock.
func Compile(spec rawbson.Value, arrayFilters rawbson.Doc, scope *expr.Scope, clock *Clock) (*Update, error) {
	if scope == nil {
		scope = expr.NewScope(nil)
	}
	if err := CheckShape(spec, arrayFilters); err != nil {
		return nil, err
	}
	filters, err := compileArrayFilters(arrayFilters, scope)
	if err != nil {
		return nil, err
	}
	u := &Update{writer: writer{check: scope.Checker(), clock: clock}}
	switch {
	case spec.Type == rawbson.TypeArray && len(filters) > 0:
		err = failedToParse("arrayFilters may not be specified for pipeline-style updates")
	case spec.Type == rawbson.TypeArray:
		u.style = byPipeline
		u.stages, err = compileStages(spec.Doc(), scope.Lazy())
	case rawbson.HasDollar(spec.Doc().First().Name):
		err = u.tree.compile(spec.Doc(), filters, scope)
	default:
		u.style, u.replacement = byReplacement, spec.Doc()
	}
	if err != nil {
		return nil, err
	}
	return u, nil
}

// CheckShape returns those of Compile's errors for which mongod refuses a whole
// command, before it runs any statement.
func CheckShape(spec rawbson.Value, arrayFilters rawbson.Doc) error {
	for it := arrayFilters.Iter(); it.Next(); {
		if it.Type != rawbson.TypeDocument {
			return mongoerr.New(mongoerr.TypeMismatch,
				"BSON field 'update.updates.arrayFilters.%s' is the wrong type '%s', expected type 'object'",
				it.Name, it.Type)
		}
	}
	if spec.Type == rawbson.TypeDocument {
		return nil
	}
	if spec.Type != rawbson.TypeArray {
		return failedToParse("Update argument must be either an object or an array")
	}
	for it := spec.Doc().Iter(); it.Next(); {
		if err := project.CheckStage(it.Value); err != nil {
			return err
		}
		if err := project.CheckStageName(string(it.Doc().First().Name)); err != nil {
			return err
		}
	}
	return nil
}

func compileStages(pipeline rawbson.Doc, scope *expr.Scope) ([]project.Transform, error) {
	var stages []project.Transform
	for it := pipeline.Iter(); it.Next(); {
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
	if u.style == byOperators {
		return u.writer.run(&u.tree.root, target{doc: doc, id: id, position: position})
	}
	result, err := u.replace(doc)
	switch {
	case err != nil:
	case u.style == byReplacement:
		if err = checkReplacement(result); err != nil && bytes.Equal(result, doc) {
			err = nil // mongod checks only a replacement that changes something.
		}
	default:
		err = checkID(result.Get(idrule.Field))
	}
	if err != nil {
		return nil, err
	}
	// mongod looks for a change before it puts the id in its place.
	u.movedID = string(result.First().Name) != idrule.Field
	u.writer.rewrote = !result.IsEmpty() && u.movedID
	return idrule.Replace(id, result)
}

// Rewrote reports whether mongod counts the last Apply as a modification even if
// no byte changed, as when $push adds an element that its $slice drops.
func (u *Update) Rewrote() bool { return u.writer.rewrote }

// replace returns the replacement, or what the pipeline makes of doc.
func (u *Update) replace(doc rawbson.Doc) (_ rawbson.Doc, err error) {
	if u.style == byReplacement {
		return u.replacement, nil
	}
	for _, stage := range u.stages {
		doc, err = stage.Apply(doc)
		if err != nil {
			return nil, err
		}
	}
	return doc, nil
}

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
