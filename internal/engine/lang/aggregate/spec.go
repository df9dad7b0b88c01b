package aggregate

import (
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
)

// subPipeline returns the stages of a $lookup's or a $unionWith's pipeline, which
// may be missing. The code is the stage's own for a pipeline that writes.
func subPipeline(stage string, pipeline rawbson.Value, writes mongoerr.Code) ([]rawbson.Doc, error) {
	if pipeline.Missing() {
		return nil, nil
	}
	if pipeline.Type != rawbson.TypeArray {
		return nil, mongoerr.New(mongoerr.TypeMismatch, "A pipeline must be an array of objects")
	}
	stages, err := splitStages(pipeline.Doc())
	for _, s := range stages {
		if isSink(nameOf(s)) {
			return nil, mongoerr.New(writes, "%s is not allowed within a %s's sub-pipeline", nameOf(s), stage)
		}
	}
	return stages, err
}

// foreignCollection returns the collection that a stage names, which is "" if
// its pipeline supplies the documents.
func foreignCollection(stage string, name rawbson.Value, stages []rawbson.Doc) (string, error) {
	switch {
	case name.Missing() && startsWithDocuments(stages):
		return "", nil
	case name.Missing():
		return "", mongoerr.New(mongoerr.FailedToParse,
			"%s stage without explicit collection must have a pipeline with $documents as first stage", stage)
	case name.Type == rawbson.TypeDocument:
		return "", mongoerr.New(mongoerr.FailedToParse,
			"%s with syntax {from: {db:<>, coll:<>},..} is not supported", stage)
	case name.Type != rawbson.TypeString:
		return "", mongoerr.New(mongoerr.FailedToParse,
			"%s 'from' field must be a string, but found %s", stage, name.Type)
	case name.Text() == "" || strings.Contains(name.Text(), "\x00"):
		return "", mongoerr.New(mongoerr.InvalidNamespace, "invalid %s namespace: %s", stage, name)
	}
	return name.Text(), nil
}

// isComputed reports whether v is an operator or a "$path", rather than a literal.
func isComputed(v rawbson.Value) bool { return expr.IsOperator(v) || expr.IsPath(v) }
