package aggregate

import (
	"cmp"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/project"
)

const (
	changeStreamStage = "$changeStream"
	splitEventStage   = "$changeStreamSplitLargeEvent"
)

// WatchesChanges reports whether an array of stages starts with $changeStream.
func WatchesChanges(pipeline rawbson.Doc) bool {
	first := pipeline.First()
	return first.Type == rawbson.TypeDocument && nameOf(first.Doc()) == changeStreamStage
}

// An EventPipeline is a compiled pipeline that starts with $changeStream.
type EventPipeline struct {
	Spec  rawbson.Doc // the argument of $changeStream
	Split bool        // it ends with $changeStreamSplitLargeEvent

	event  rawbson.Doc // the next input of the stages
	output rawbson.Stream
}

// CompileEvents compiles an array of stages for which [WatchesChanges] is true. It keeps none of its bytes.
func CompileEvents(pipeline rawbson.Doc, o Options) (*EventPipeline, error) {
	stages, err := splitStages(pipeline.Clone())
	if err != nil {
		return nil, err
	}
	spec := stages[0].First().Value
	if spec.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.ChangeStreamNotObject,
			"$changeStream must take a nested object but found: %s", spec)
	}
	p := &EventPipeline{Spec: spec.Doc()}
	var operators []operator
	for i, stage := range stages[1:] {
		name, argument := nameOf(stage), stage.First().Value
		if name == splitEventStage {
			p.Split = true
			err = checkSplit(argument, i == len(stages)-2)
		} else {
			var op operator
			op, err = compileEventStage(name, argument, o)
			operators = append(operators, op)
		}
		if err != nil {
			return nil, err
		}
	}
	o.held = new(int)
	p.output = o.openAll(operators, nil, funcStream{next: p.take, close: closeNothing})
	return p, nil
}

func checkSplit(argument rawbson.Value, isLast bool) error {
	switch {
	case argument.Type != rawbson.TypeDocument || !argument.Doc().IsEmpty():
		return mongoerr.New(mongoerr.SplitEventNotEmpty, "%s spec should be an empty object", splitEventStage)
	case !isLast:
		return mongoerr.New(mongoerr.SplitEventNotLast, "%s must be the last stage in the pipeline", splitEventStage)
	}
	return nil
}

// compileEventStage accepts the stages that give at most one document for each, and remember none.
func compileEventStage(name string, argument rawbson.Value, o Options) (operator, error) {
	switch {
	case name == changeStreamStage:
		return nil, errNotFirst(name)
	case name == "$match" || name == "$redact" || project.IsStage(name):
		return compileOperator(name, argument, o)
	}
	return nil, cmp.Or(project.CheckStageName(name),
		mongoerr.New(mongoerr.IllegalOperation, "%s is not permitted in a $changeStream pipeline", name))
}

func (p *EventPipeline) take() (rawbson.Doc, error) {
	event := p.event
	p.event = nil
	return event, nil
}

// Apply returns what the stages make of an event, or nil. That is valid until the next call.
func (p *EventPipeline) Apply(event rawbson.Doc) (rawbson.Doc, error) {
	p.event = event
	return p.output.Next()
}
