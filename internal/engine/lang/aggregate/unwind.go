package aggregate

import (
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/project"
)

// An unwind is $unwind.
type unwind struct {
	path      []string
	indexPath []string // or nil
	preserve  bool

	withElement, withIndex rawbson.Builder
}

func compileUnwind(spec rawbson.Value) (*unwind, error) {
	if spec.Type == rawbson.TypeString {
		spec = rawbson.Document(rawbson.Field("path", spec))
	}
	if spec.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.UnwindWrongType,
			"expected either a string or an object as specification for $unwind stage, got %s", spec.Type)
	}
	u := new(unwind)
	for name, v := range spec.Doc().All() {
		if err := u.setOption(string(name), v); err != nil {
			return nil, err
		}
	}
	if u.path == nil {
		return nil, mongoerr.New(mongoerr.UnwindMissingPath, "no path specified to $unwind stage")
	}
	return u, nil
}

func (u *unwind) setOption(name string, v rawbson.Value) (err error) {
	switch name {
	case "path":
		if v.Type != rawbson.TypeString {
			return mongoerr.New(mongoerr.UnwindPathNotString,
				"expected a string as the path for $unwind stage, got %s", v.Type)
		}
		if path, ok := strings.CutPrefix(v.Text(), "$"); ok {
			u.path, err = expr.SplitPath(path)
		} else if path != "" {
			return mongoerr.New(mongoerr.UnwindPathLacksDollar,
				"path option to $unwind stage should be prefixed with a '$': %s", path)
		}
	case "preserveNullAndEmptyArrays":
		if v.Type != rawbson.TypeBool {
			return mongoerr.New(mongoerr.UnwindPreserveNotBool,
				"expected a boolean for the preserveNullAndEmptyArrays option to $unwind stage, got %s", v.Type)
		}
		u.preserve = v.Bool()
	case "includeArrayIndex":
		if v.Type != rawbson.TypeString || v.Text() == "" {
			return mongoerr.New(mongoerr.UnwindIndexNotString,
				"expected a non-empty string for the includeArrayIndex  option to $unwind stage, got %s", v.Type)
		}
		if rawbson.HasDollar(v.TextBytes()) {
			return mongoerr.New(mongoerr.UnwindIndexHasDollar,
				"includeArrayIndex option to $unwind stage should not be prefixed with a '$': %s", v.Text())
		}
		u.indexPath, err = expr.SplitPath(v.Text())
	default:
		return mongoerr.New(mongoerr.UnwindUnknownArgument, "unrecognized option to $unwind stage: %s", name)
	}
	return err
}

func (u *unwind) open(_ Database, in rawbson.Stream) rawbson.Stream {
	var rest rawbson.Builder
	return flatMap(in, func(doc rawbson.Doc) (rawbson.Stream, error) {
		v := project.Nested(doc, u.path)
		if v.Type != rawbson.TypeArray {
			if v.Nullish() && !u.preserve {
				return rawbson.StreamOf(), nil
			}
			doc, err := u.indexed(doc, rawbson.Null())
			return rawbson.StreamOf(doc), err
		}
		// Without the array, each copy costs only what it keeps.
		doc, err := withField(&rest, doc, u.path, rawbson.Null())
		it := v.Doc().Iter()
		return u.copyForEach(doc, closeNothing, func() (rawbson.Value, error) {
			if !it.Next() {
				return rawbson.Value{}, nil
			}
			return it.Value, nil
		}), err
	})
}

// copyForEach returns a copy of doc for each element that next gives before a missing one.
func (u *unwind) copyForEach(doc rawbson.Doc, closer func() error, next func() (rawbson.Value, error)) rawbson.Stream {
	count, done := int64(0), false
	return funcStream{close: closer, next: func() (rawbson.Doc, error) {
		if done {
			return nil, nil
		}
		element, err := next()
		done = element.Missing()
		if err != nil || done && (count > 0 || !u.preserve) {
			return nil, err
		}
		out, err := withField(&u.withElement, doc, u.path, element)
		if err != nil {
			return nil, err
		}
		count++
		if done || u.indexPath == nil { // The second spares making a long that nothing takes.
			return u.indexed(out, rawbson.Null())
		}
		return u.indexed(out, rawbson.Int64(count-1))
	}}
}

func (u *unwind) indexed(doc rawbson.Doc, index rawbson.Value) (rawbson.Doc, error) {
	if u.indexPath == nil {
		return doc, nil
	}
	return withField(&u.withIndex, doc, u.indexPath, index)
}
