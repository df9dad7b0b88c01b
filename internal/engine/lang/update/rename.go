package update

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// parseRename returns the operation for the new path. The old one is simply removed.
func parseRename(f field) (operation, error) {
	if f.Type != rawbson.TypeString {
		return nil, badValue("The 'to' field for $rename must be a string: %s: %s", f.path, f.Value)
	}
	from, to := f.path, f.Text()
	switch {
	case strings.Contains(to, "\x00"):
		return nil, mongoerr.New(mongoerr.RenameTargetHasNUL, "Field name can't contain null bytes")
	case from == to:
		return nil, badValue("The source and target field for $rename must differ: %s: %s", from, f.Value)
	case within(from, to) || within(to, from):
		return nil, badValue("The source and target field for $rename must not be on the same path: %s: %s", from, f.Value)
	case isDynamic(from):
		return nil, badValue("The source field for $rename may not be dynamic: %s", from)
	case isDynamic(to):
		return nil, badValue("The destination field for $rename may not be dynamic: %s", to)
	}
	return func(w *writer, old, _ rawbson.Value) (rawbson.Value, error) { return w.moveHere(from, old) }, checkPath(to, nil)
}

func isDynamic(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "."), func(part string) bool { return part == "$" || isElements(part) })
}

func (w *writer) moveHere(from string, old rawbson.Value) (rawbson.Value, error) {
	v, err := w.source(from)
	if err != nil || v.Missing() {
		return old, err
	}
	for i := len(w.path) - 1; i > 0; i-- {
		if w.path[i].inArray {
			return old, w.renameInArray("destination", w.dotted(), w.path[i-1].String())
		}
	}
	w.rewrote = true
	return v, nil
}

// source returns the value that $rename takes away from a path.
func (w *writer) source(path string) (rawbson.Value, error) {
	v, name, array := rawbson.Document(w.doc), "", ""
	for part := range strings.SplitSeq(path, ".") {
		switch {
		case v.Type == rawbson.TypeArray && isDigits(part):
			array, part = name, withoutZeros(part)
		case v.Type != rawbson.TypeDocument:
			return v, mongoerr.New(mongoerr.PathNotViable,
				"cannot use the part (%s of %s) to traverse the element ({%[1]s: %[3]s})", name, path, v)
		}
		if v, name = v.Doc().Get(part), part; v.Missing() {
			return v, nil
		}
	}
	if array != "" {
		return v, w.renameInArray("source", path, array)
	}
	return v, nil
}

func (w *writer) renameInArray(end, path, array string) error {
	return badValue("The %s field cannot be an array element, '%s' in doc with %s has an array field called '%s'",
		end, path, w.identity(), array)
}
