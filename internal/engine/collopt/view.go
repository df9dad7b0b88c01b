package collopt

import (
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A View is what a pipeline makes of a collection, or of another view, in the same database.
type View struct {
	On       string
	Pipeline rawbson.Doc // an array of documents; may be nil
}

const notOnView = "option not supported on a view"

func (v *View) add(b *rawbson.Builder) {
	if v == nil {
		return
	}
	b.String("viewOn", v.On)
	b.StartArray("pipeline")
	b.Elements(v.Pipeline)
	b.End()
}

// view returns nil unless the options are those of a view.
func (r reader) view() *View {
	if !r.has("viewOn") {
		if r.has("pipeline") {
			r.invalid("'pipeline' requires 'viewOn' to also be specified")
		}
		return nil
	}
	if r.has("clusteredIndex") {
		r.fail(mongoerr.ClusteredView, "The 'clusteredIndex' option is not supported with views")
	}
	r.refuse(notOnView, ImagesOption, "idIndex", "timeseries")
	return &View{On: r.viewOn(), Pipeline: r.pipeline()}
}

func (r reader) modifiedView(v View) *View {
	r.refuse(notOnView, "validator", "validationLevel", "validationAction", "index", ImagesOption,
		"expireAfterSeconds", "timeseries", "cappedSize", "cappedMax")
	if r.has("viewOn") {
		v.On = r.viewOn()
	}
	if r.has("pipeline") {
		v.Pipeline = r.pipeline()
	}
	return &v
}

func (r reader) viewOn() string {
	name := r.text("viewOn")
	if name == "" {
		r.fail(mongoerr.BadValue, "'viewOn' cannot be empty")
	}
	return name
}

func (r reader) pipeline() rawbson.Doc {
	stages := r.typed("pipeline", rawbson.TypeArray).Doc()
	for position, stage := range stages.All() {
		if stage.Type != rawbson.TypeDocument {
			r.wrongType("pipeline."+string(position), stage, rawbson.TypeDocument)
		}
	}
	return stages
}
