package dbapi

import (
	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// An explainable is a collection whose methods say what they would do.
type explainable struct {
	collection collection
	verbosity  string
}

func (e explainable) Pretty(func(goja.Value) string) string {
	return "Explainable(" + e.collection.String() + ")"
}

func explainMethods() []method[explainable] {
	of := func(command func(collection, call) rawbson.Doc) func(explainable, call) any {
		return func(e explainable, in call) any {
			return e.collection.db.explain(command(e.collection, in), e.verbosity)
		}
	}
	ofWrite := func(parse func(call) (write, rawbson.Doc)) func(explainable, call) any {
		return of(func(c collection, in call) rawbson.Doc {
			w, options := parse(in)
			return c.writeCommand([]write{w}, options)
		})
	}
	return []method[explainable]{
		{"find(filter, projection)", "a cursor that prints as its plan", func(e explainable, in call) any {
			c := e.collection.db.cursor(e.collection.findCommand(in))
			c.verbosity = e.verbosity
			return c
		}},
		{"aggregate(pipeline, options)", "the plan of a pipeline", of(collection.aggregateCommand)},
		{"count(filter, options)", "the plan of a count", of(collection.countCommand)},
		{"distinct(field, filter)", "the plan of distinct", of(collection.distinctCommand)},
		{"update(filter, update, options)", "the plan of an update", ofWrite(legacyUpdate)},
		{"remove(filter, justOne)", "the plan of a delete", ofWrite(legacyRemove)},
		{"findAndModify(command)", "the plan of findAndModify", of(collection.findAndModify)},
		{"findOneAndUpdate(filter, update, options)", "", of(collection.findAndUpdate)},
		{"findOneAndReplace(filter, document, options)", "", of(collection.findAndReplace)},
		{"findOneAndDelete(filter, options)", "", of(collection.findAndDelete)},
	}
}

// verbosity reads a name, or the true and false of older shells.
func verbosity(v rawbson.Value) string {
	switch {
	case v.Type == rawbson.TypeString:
		return v.Text()
	case v.Truthy():
		return "allPlansExecution"
	}
	return "queryPlanner"
}

func (d database) explain(command rawbson.Doc, verbosity string) rawbson.Doc {
	return d.run(build(embed("explain", command), text("verbosity", verbosity)))
}
