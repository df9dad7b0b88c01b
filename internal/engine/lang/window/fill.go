package window

import (
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/param"
	"github.com/dozen/dozen/internal/engine/lang/project"
)

// CompileFill compiles the specification of $fill. Its methods become window
// operators, and its values a $set that follows them.
func CompileFill(spec rawbson.Value, o Options) (*Stage, error) {
	doc, err := param.Read("$fill", spec,
		param.Optional("partitionBy", rawbson.TypeDocument, rawbson.TypeString),
		param.Optional("partitionByFields", rawbson.TypeArray),
		param.Optional("sortBy", rawbson.TypeDocument), param.Required("output", rawbson.TypeDocument))
	if err != nil {
		return nil, err
	}
	operators, values, err := splitFillOutputs(doc.Get("output").Doc())
	if err != nil {
		return nil, err
	}
	partitionBy, err := fillPartitionBy(doc)
	if err != nil {
		return nil, err
	}
	s := &Stage{options: o}
	if err := s.setSortBy(doc.Get("sortBy")); err != nil {
		return nil, err
	}
	if !operators.IsEmpty() { // Values need neither partitions nor an order.
		if err := s.setPartitionBy(partitionBy); err != nil {
			return nil, err
		}
		if err := s.setOutputs(operators); err != nil {
			return nil, err
		}
	}
	return s, s.addSet(values, o.Scope)
}

// splitFillOutputs returns the output of a $setWindowFields, and the specification of a $set.
func splitFillOutputs(spec rawbson.Doc) (operators, values rawbson.Doc, err error) {
	if spec.IsEmpty() {
		return nil, nil, mongoerr.New(mongoerr.FillOutputEmpty,
			"The output field in '$fill' must contain an object with at least one element")
	}
	var byMethod, byValue rawbson.Builder
	for path, v := range spec.All() {
		if v.Type != rawbson.TypeDocument {
			return nil, nil, mongoerr.New(mongoerr.FillOutputNotObject,
				"Each fill output specification must be an object with exactly one field")
		}
		how, err := param.Read("$fill", v, param.Optional("method", rawbson.TypeString), param.Optional("value"))
		if err != nil {
			return nil, nil, err
		}
		field := rawbson.String("$" + string(path))
		switch method, filler := how.Get("method"), how.Get("value"); {
		case how.IsEmpty(): // mongod accepts this, and fills nothing.
		case method.Missing():
			byValue.Document(string(path), rawbson.Field("$ifNull", rawbson.ArrayOf(field, filler)))
		case !filler.Missing():
			return nil, nil, mongoerr.New(mongoerr.FillMethodAndValue,
				"Each fill output specification must have exactly one of 'method' or 'value' fields, not both")
		case method.Text() == "locf":
			byMethod.Document(string(path), rawbson.Field("$locf", field))
		case method.Text() == "linear":
			byMethod.Document(string(path), rawbson.Field("$linearFill", field))
		default:
			return nil, nil, mongoerr.New(mongoerr.FillUnknownMethod, "Method must be either locf or linear")
		}
	}
	return byMethod.Doc(), byValue.Doc(), nil
}

// fillPartitionBy returns the expression that partitions a $fill, which may be missing.
func fillPartitionBy(spec rawbson.Doc) (value, error) {
	by, fields := spec.Get("partitionBy"), spec.Get("partitionByFields")
	if fields.Missing() {
		return by, nil
	}
	if !by.Missing() {
		return value{}, mongoerr.New(mongoerr.FillTwoPartitions,
			"Maximum one of 'partitionBy' and 'partitionByFields can be specified in '$fill'")
	}
	paths, err := param.Strings("$fill.partitionByFields", fields)
	if err != nil {
		return value{}, err
	}
	object, err := project.ObjectOfPaths(paths)
	return rawbson.Document(object), err
}
