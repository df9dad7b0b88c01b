package aggregate

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A Foreign is what a stage reads besides its input: a collection, or the stages of a view on one.
type Foreign struct {
	Collection string
	View       []rawbson.Doc
}

// foreign reads and resolves the name that a stage reads from. It returns the zero value if the stages need none.
func (o Options) foreign(stage string, from rawbson.Value, stages []rawbson.Doc) (Foreign, error) {
	name, err := foreignCollection(stage, from, stages)
	if o.Resolve == nil || err != nil {
		return Foreign{Collection: name}, err
	}
	return o.Resolve(name)
}

// run starts the view's stages, followed by more. They are compiled together, so that a filter can reach an index.
func (f Foreign) run(db Database, o Options, more ...rawbson.Doc) (rawbson.Stream, error) {
	o.held = new(*o.held) // What this run holds goes with it.
	o.Scope = o.Scope.Apart()
	p, err := compile(slices.Concat(f.View, more), o)
	if err != nil {
		return nil, err
	}
	return p.Run(db, f.Collection)
}

// indexed reports whether an index can find the documents of f by the value at path.
func (f Foreign) indexed(db Database, o Options, path string) bool {
	if !db.Indexed(f.Collection, path) {
		return false
	}
	if len(f.View) == 0 {
		return true
	}
	p, err := compile(append(slices.Clip(f.View), matchStage(condition(path, "$eq", rawbson.Int32(0)))), o)
	return err == nil && !slices.ContainsFunc(p.operators, is[*match])
}

func matchStage(filter rawbson.Doc) rawbson.Doc {
	return rawbson.Field("$match", rawbson.Document(filter))
}
