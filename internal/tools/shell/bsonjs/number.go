package bsonjs

import (
	"bytes"
	"math"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

func (c *Codec) installNumbers() {
	r := c.realm
	ints := c.class(rawbson.TypeInt32, "Int32", c.newInt32)
	c.factory(r.GlobalObject(), "NumberInt", rawbson.TypeInt32, c.newInt32)
	doubles := c.class(rawbson.TypeDouble, "Double", func(args js.Args) rawbson.Value {
		return rawbson.Double(args.At(0).ToFloat())
	})
	for _, class := range []*js.Class[box]{ints, doubles} {
		class.Getter("value", func(b box) any { return c.scalar(b.Value) })
		class.Method("valueOf", func(b box, _ js.Args) any { return c.scalar(b.Value) })
		class.Method("toJSON", func(b box, _ js.Args) any { return c.scalar(b.Value) })
		class.Method("toString", func(b box, args js.Args) any {
			return r.Invoke(c.scalar(b.Value).ToObject(r.Runtime), "toString", args.At(0))
		})
	}

	decimals := c.class(rawbson.TypeDecimal, "Decimal128", c.newDecimal)
	c.factory(r.GlobalObject(), "NumberDecimal", rawbson.TypeDecimal, c.newDecimal)
	c.factory(decimals.Constructor, "fromString", rawbson.TypeDecimal, c.newDecimal)
	decimals.Getter("bytes", func(b box) any { return r.Buffer(bytes.Clone(b.Data)) })
	decimals.Method("toString", func(b box, _ js.Args) any { return b.Decimal().String() })
	decimals.Method("toJSON", func(b box, _ js.Args) any { return c.extended(b.Value, true) })
}

func (c *Codec) newInt32(args js.Args) rawbson.Value {
	if !args.Has(0) {
		return rawbson.Int32(0)
	}
	f := math.Trunc(args.At(0).ToFloat())
	if math.IsNaN(f) || f < math.MinInt32 || f > math.MaxInt32 {
		panic(c.errorf("%s is not a 32-bit integer", args.At(0)))
	}
	return rawbson.Int32(int32(f))
}

func (c *Codec) newDecimal(args js.Args) rawbson.Value {
	text := "0"
	if args.Given(0) {
		text = args[0].String()
	}
	d, err := bson.ParseDecimal128(text)
	if err != nil {
		panic(c.errorf("%s not a valid Decimal128 string", text))
	}
	return rawbson.Decimal(d)
}
