package aggregate

import (
	"encoding/binary"
	"math/rand/v2"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// compileSample compiles $sample, as a sort by a random key that keeps the first few.
func compileSample(spec rawbson.Value, o Options) (operator, error) {
	if spec.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.SampleNotObject, "the $sample stage specification must be an object")
	}
	var size float64
	for name, v := range spec.Doc().All() {
		size, _ = v.AsFloat64()
		switch {
		case string(name) != "size":
			return nil, mongoerr.New(mongoerr.SampleUnknownArgument, "unrecognized option to $sample: %s", name)
		case !v.IsNumber():
			return nil, mongoerr.New(mongoerr.SampleSizeNotNumber, "size argument to $sample must be a number")
		case v.IsNaN() || size < 1:
			return nil, mongoerr.New(mongoerr.SampleSizeNotPositive, "size argument to $sample must be a positive integer")
		}
	}
	if size == 0 {
		return nil, mongoerr.New(mongoerr.SampleMissingSize, "$sample stage must specify a size")
	}
	randomKey := func(dst []byte, _ rawbson.Doc) ([]byte, error) {
		return binary.BigEndian.AppendUint64(dst, rand.Uint64()), nil
	}
	return operatorFunc(func(_ Database, in rawbson.Stream) rawbson.Stream {
		return sortByKey(in, randomKey, int64(min(size, 1<<62)), o)
	}), nil
}
