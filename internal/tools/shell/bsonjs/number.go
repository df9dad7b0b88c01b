package bsonjs

import (
	"cmp"
	"math"
	"math/big"
	"strconv"

	"github.com/dop251/goja"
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

func (c *Codec) installLong() {
	class := c.class(rawbson.TypeInt64, "Long", c.newLong)
	c.factory(c.realm.GlobalObject(), "NumberLong", rawbson.TypeInt64, func(args js.Args) rawbson.Value {
		return c.newLong(js.Args{args.At(0)}) // it has no halves, so that it can be given to map
	})
	c.factory(class.Constructor, "fromBits", rawbson.TypeInt64, c.newLong)
	c.factory(class.Constructor, "fromString", rawbson.TypeInt64, c.longFromString)
	for _, name := range []string{"fromNumber", "fromInt", "fromBigInt", "fromValue"} {
		c.realm.Define(class.Constructor, name, func(args js.Args) any { return c.box(c.toLong(args.At(0))) })
	}
	for name, n := range map[string]int64{"MAX_VALUE": math.MaxInt64, "MIN_VALUE": math.MinInt64, "ZERO": 0, "ONE": 1} {
		js.Hide(class.Constructor, name, c.box(rawbson.Int64(n)))
	}

	class.Getter("low", func(b box) any { return int32(b.Int64()) })
	class.Getter("high", func(b box) any { return int32(b.Int64() >> 32) })
	class.Method("toNumber", func(b box, _ js.Args) any { return float64(b.Int64()) })
	class.Method("toInt", func(b box, _ js.Args) any { return int32(b.Int64()) })
	class.Method("toBigInt", func(b box, _ js.Args) any { return big.NewInt(b.Int64()) })
	class.Method("isZero", func(b box, _ js.Args) any { return b.Int64() == 0 })
	class.Method("isNegative", func(b box, _ js.Args) any { return b.Int64() < 0 })
	class.Method("negate", func(b box, _ js.Args) any { return c.box(rawbson.Int64(-b.Int64())) })
	class.Method("toString", func(b box, args js.Args) any {
		return c.realm.Invoke(c.realm.ToValue(big.NewInt(b.Int64())).ToObject(c.realm.Runtime), "toString", args.At(0))
	})
	class.Method("toJSON", func(b box, _ js.Args) any { // mongosh shows its two halves
		var halves rawbson.Builder
		halves.Int32("high", int32(b.Int64()>>32))
		halves.Int32("low", int32(b.Int64()))
		halves.Bool("unsigned", false)
		return c.DecodeDoc(halves.Doc())
	})
	c.installLongOperators(class)
}

func (c *Codec) installLongOperators(class *js.Class[box]) {
	operator := func(f func(a, b int64) any, names ...string) {
		for _, name := range names {
			class.Method(name, func(b box, args js.Args) any { return f(b.Int64(), c.toLong(args.At(0)).Int64()) })
		}
	}
	long := func(n int64) any { return c.box(rawbson.Int64(n)) }
	divisor := func(n int64) int64 {
		if n == 0 {
			panic(c.errorf("division by zero"))
		}
		return n
	}
	operator(func(a, b int64) any { return long(a + b) }, "add")
	operator(func(a, b int64) any { return long(a - b) }, "subtract", "sub")
	operator(func(a, b int64) any { return long(a * b) }, "multiply", "mul")
	operator(func(a, b int64) any { return long(a / divisor(b)) }, "divide", "div")
	operator(func(a, b int64) any { return long(a % divisor(b)) }, "modulo", "mod")
	operator(func(a, b int64) any { return cmp.Compare(a, b) }, "compare")
	operator(func(a, b int64) any { return a == b }, "equals", "eq")
	operator(func(a, b int64) any { return a != b }, "notEquals", "neq")
	operator(func(a, b int64) any { return a < b }, "lessThan", "lt")
	operator(func(a, b int64) any { return a <= b }, "lessThanOrEqual", "lte")
	operator(func(a, b int64) any { return a > b }, "greaterThan", "gt")
	operator(func(a, b int64) any { return a >= b }, "greaterThanOrEqual", "gte")
}

// newLong takes a value, or the low and high halves.
func (c *Codec) newLong(args js.Args) rawbson.Value {
	switch {
	case !args.Has(0):
		return rawbson.Int64(0)
	case !goja.IsString(args[0]) && goja.IsNumber(args.At(1)):
		return rawbson.Int64(int64(toUint32(args[1]))<<32 | int64(toUint32(args[0])))
	}
	return c.toLong(args[0])
}

// longFromString takes a radix, with or without the flag "unsigned" before it.
func (c *Codec) longFromString(args js.Args) rawbson.Value {
	for _, radix := range []goja.Value{args.At(1), args.At(2)} {
		if goja.IsNumber(radix) {
			if n := radix.ToInteger(); n >= 2 && n <= 36 {
				return c.parseLong(args.At(0), int(n))
			}
			panic(c.errorf("a radix is from 2 to 36, not %s", radix))
		}
	}
	return c.toLong(args.At(0))
}

func (c *Codec) toLong(v goja.Value) rawbson.Value { return c.parseLong(v, 10) }

func (c *Codec) parseLong(v goja.Value, radix int) rawbson.Value {
	text := v.String()
	if goja.IsNumber(v) {
		text = strconv.FormatFloat(math.Trunc(v.ToFloat()), 'f', 0, 64)
	}
	n, err := strconv.ParseInt(text, radix, 64)
	if err != nil {
		panic(c.errorf("%s is not a 64-bit integer", v))
	}
	return rawbson.Int64(n)
}
