package aggregate

import (
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A count is $count, or a $group that does no more than that.
type count struct {
	prefix rawbson.Doc // the fields before the number
	name   string
}

func compileCount(spec rawbson.Value) (*count, error) {
	if spec.Type != rawbson.TypeString {
		return nil, mongoerr.New(mongoerr.CountFieldNotString, "the count field must be a non-empty string")
	}
	switch name := spec.Text(); {
	case name == "":
		return nil, mongoerr.New(mongoerr.CountFieldEmpty, "the count field must be a non-empty string")
	case rawbson.HasDollar(name):
		return nil, mongoerr.New(mongoerr.CountFieldHasDollar, "the count field cannot be a $-prefixed path")
	case strings.Contains(name, "\x00"):
		return nil, mongoerr.New(mongoerr.CountFieldHasNUL, "the count field cannot contain a null byte")
	case strings.Contains(name, "."):
		return nil, mongoerr.New(mongoerr.CountFieldHasDot, "the count field cannot contain '.'")
	case name == "_id":
		return nil, mongoerr.New(mongoerr.CountFieldIsID, "the count field cannot be '_id'")
	default:
		return &count{name: name}, nil
	}
}

func (c *count) open(_ Database, in rawbson.Stream) rawbson.Stream {
	return later(in, func() (rawbson.Stream, error) {
		var n int64
		err := rawbson.ForEach(in, func(rawbson.Doc) error { n++; return nil })
		return c.result(n), err
	})
}

func (c *count) result(n int64) rawbson.Stream {
	if n == 0 {
		return rawbson.StreamOf()
	}
	var b rawbson.Builder
	b.Elements(c.prefix)
	b.Int(c.name, n)
	return rawbson.StreamOf(b.Doc())
}
