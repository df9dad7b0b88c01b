// Package project reshapes one document at a time: it is find's projection, and
// the stages that a pipeline and an update share.
package project

import (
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

// ReadsPaths reports whether what a projection, compiled from spec, makes of a document surely depends
// on nothing but the values at the paths that allowed accepts, and their order.
func ReadsPaths(projection Transform, spec rawbson.Doc, allowed func(path string) bool) bool {
	if o, ok := projection.(*findOperators); ok && o.positional == nil && o.slices == nil && !o.elemMatch {
		projection = o.rest
	}
	t, ok := projection.(*tree)
	return ok && !t.keepRest && t.root.readsPaths("", allowed) && expr.ReadsPaths(rawbson.Document(spec), allowed)
}

func (n *node) readsPaths(prefix string, allowed func(path string) bool) bool {
	for _, c := range n.children {
		switch {
		case c.action == keep, c.action == descend && c.computes: // A computed field goes into each element.
			if !allowed(prefix + c.name) {
				return false
			}
		case c.action == descend && !c.readsPaths(prefix+c.name+".", allowed):
			return false
		}
	}
	return true
}

// CheckSize returns an error if a document that a stage is building has grown too large.
func CheckSize(size int) error {
	if size > MaxSize {
		return mongoerr.New(mongoerr.ExceededMemoryLimit,
			"a stage would build a document of more than %d bytes", MaxSize)
	}
	return nil
}

// CheckLimits returns doc, which a stage has built, unless it is too large or too deep.
func CheckLimits(doc rawbson.Doc) (rawbson.Doc, error) {
	if err := CheckSize(len(doc)); err != nil {
		return nil, err
	}
	if doc.DeeperThan(expr.MaxDepth) {
		return nil, mongoerr.New(mongoerr.Overflow,
			"a stage would build a document with more than %d levels of nesting", expr.MaxDepth)
	}
	return doc, nil
}

// SetField adds the fields of doc to b, with v at path. A missing v removes the
// field. Unlike $set it does not go through arrays: whatever is in the way and
// is not a document becomes one.
func SetField(b *rawbson.Builder, doc rawbson.Doc, path []string, v rawbson.Value) {
	found := false
	for it := doc.Iter(); it.Next(); {
		if !found && string(it.Name) == path[0] {
			found = true
			overwrite(b, it.Value, path, v)
		} else {
			b.Element(it.Name, it.Value)
		}
	}
	if !found {
		overwrite(b, rawbson.Value{}, path, v)
	}
}

func overwrite(b *rawbson.Builder, old rawbson.Value, path []string, v rawbson.Value) {
	if len(path) == 1 {
		b.Value(path[0], v)
		return
	}
	var inner rawbson.Doc
	if old.Type == rawbson.TypeDocument {
		inner = old.Doc()
	}
	b.StartDoc(path[0])
	SetField(b, inner, path[1:], v)
	b.End()
}
