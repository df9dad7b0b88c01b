package bsonjs

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

func (c *Codec) installLong() {
	class := c.class(rawbson.TypeInt64, "Long", c.newLong)
	c.installLongFactories(class.Constructor)
	for name, n := range map[string]int64{
		"MAX_VALUE": math.MaxInt64, "MIN_VALUE": math.MinInt64, "ZERO": 0, "ONE": 1, "NEG_ONE": -1,
	} {
		js.Hide(class.Constructor, name, c.long(n))
	}
	c.realm.Define(class.Constructor, "isLong", func(args js.Args) any {
		_, ok := unbox(args.At(0), rawbson.TypeInt64)
		return ok
	})

	installHalves(class)
	installComparisons(class, func(b box, other goja.Value) int {
		return cmp.Compare(b.Int64(), c.toLong(other).Int64())
	})
	c.installLongOperators(class)
	class.Getter("unsigned", func(box) any { return false })
	for name, f := range map[string]func(int64) any{
		"toNumber":   func(n int64) any { return float64(n) },
		"toInt":      func(n int64) any { return int32(n) },
		"toBigInt":   func(n int64) any { return big.NewInt(n) },
		"isZero":     func(n int64) any { return n == 0 },
		"isNegative": func(n int64) any { return n < 0 },
		"isPositive": func(n int64) any { return n >= 0 }, // mongosh counts zero as positive.
		"isOdd":      func(n int64) any { return n&1 == 1 },
		"isEven":     func(n int64) any { return n&1 == 0 },
		"negate":     func(n int64) any { return c.long(-n) },
		"not":        func(n int64) any { return c.long(^n) },
		"toBytesBE":  func(n int64) any { return js.Array(c.realm, binary.BigEndian.AppendUint64(nil, uint64(n))) },
		"toBytesLE":  func(n int64) any { return js.Array(c.realm, binary.LittleEndian.AppendUint64(nil, uint64(n))) },
	} {
		class.Method(name, func(b box, _ js.Args) any { return f(b.Int64()) })
	}
	class.Method("toBytes", func(b box, args js.Args) any {
		return js.Array(c.realm, inByteOrder(b.Data, args.At(0).ToBoolean()))
	})
	class.Method("toString", func(b box, args js.Args) any {
		return c.realm.Invoke(c.realm.ToValue(big.NewInt(b.Int64())).ToObject(c.realm.Runtime), "toString", args.At(0))
	})
	class.Method("toJSON", func(b box, _ js.Args) any { // mongosh shows its two halves.
		var halves rawbson.Builder
		halves.Int32("high", int32(b.Int64()>>32))
		halves.Int32("low", int32(b.Int64()))
		halves.Bool("unsigned", false)
		return c.DecodeDoc(halves.Doc())
	})
}

func (c *Codec) long(n int64) *goja.Object { return c.box(rawbson.Int64(n)) }

func (c *Codec) installLongFactories(class *goja.Object) {
	c.factory(c.realm.GlobalObject(), "NumberLong", rawbson.TypeInt64, func(args js.Args) rawbson.Value {
		return c.newLong(js.Args{args.At(0)}) // It takes no halves, so that it can be given to map.
	})
	c.factory(class, "fromBits", rawbson.TypeInt64, c.newLong)
	c.factory(class, "fromString", rawbson.TypeInt64, c.longFromString)
	for _, name := range []string{"fromNumber", "fromInt", "fromBigInt", "fromValue"} {
		c.factory(class, name, rawbson.TypeInt64, func(args js.Args) rawbson.Value {
			return c.signed(c.toLong(args.At(0)), args)
		})
	}
	for _, name := range []string{"fromBytes", "fromBytesBE", "fromBytesLE"} {
		c.factory(class, name, rawbson.TypeInt64, func(args js.Args) rawbson.Value {
			const size = 8
			data := c.binaryBytes(args.At(0))
			if len(data) < size {
				panic(c.errorf("a Long has %d bytes, not %d", size, len(data)))
			}
			data = inByteOrder(data[:size], name == "fromBytesLE" || name == "fromBytes" && args.At(2).ToBoolean())
			return c.signed(rawbson.Value{Type: rawbson.TypeInt64, Data: data}, js.Args{args.At(0), args.At(1)})
		})
	}
}

// inByteOrder returns a copy of a number's bytes, reversed unless they are little-endian as in BSON.
func inByteOrder(data []byte, littleEndian bool) []byte {
	data = slices.Clone(data)
	if !littleEndian {
		slices.Reverse(data)
	}
	return data
}

// signed returns long, unless the flag "unsigned" among args makes it a number that BSON cannot hold.
func (c *Codec) signed(long rawbson.Value, args js.Args) rawbson.Value {
	if long.Int64() < 0 && slices.ContainsFunc(args, c.realm.ToValue(true).StrictEquals) {
		panic(c.errorf("the unsigned Long %d is too large for BSON; use a BigInt", uint64(long.Int64())))
	}
	return long
}

// bits returns the 64 bits of a Long or a Timestamp.
func (b box) bits() uint64 { return binary.LittleEndian.Uint64(b.Data) }

// installHalves gives a Long or a Timestamp the properties and methods for its high and low 32 bits.
func installHalves(class *js.Class[box]) {
	for _, half := range []struct {
		property, method string
		shift            int
	}{{"high", "getHighBits", 32}, {"low", "getLowBits", 0}} {
		class.Getter(half.property, func(b box) any { return int32(b.bits() >> half.shift) })
		class.Method(half.method, func(b box, _ js.Args) any { return int32(b.bits() >> half.shift) })
		class.Method(half.method+"Unsigned", func(b box, _ js.Args) any { return uint32(b.bits() >> half.shift) })
	}
}

func installComparisons(class *js.Class[box], compare func(b box, other goja.Value) int) {
	comparison := func(f func(order int) any, names ...string) {
		for _, name := range names {
			class.Method(name, func(b box, args js.Args) any { return f(compare(b, args.At(0))) })
		}
	}
	comparison(func(order int) any { return order }, "compare")
	comparison(func(order int) any { return order == 0 }, "equals", "eq")
	comparison(func(order int) any { return order != 0 }, "notEquals", "neq")
	comparison(func(order int) any { return order < 0 }, "lessThan", "lt")
	comparison(func(order int) any { return order <= 0 }, "lessThanOrEqual", "lte")
	comparison(func(order int) any { return order > 0 }, "greaterThan", "gt")
	comparison(func(order int) any { return order >= 0 }, "greaterThanOrEqual", "gte")
}

func (c *Codec) installLongOperators(class *js.Class[box]) {
	operator := func(f func(a, b int64) int64, names ...string) {
		for _, name := range names {
			class.Method(name, func(b box, args js.Args) any {
				return c.long(f(b.Int64(), c.toLong(args.At(0)).Int64()))
			})
		}
	}
	divisor := func(n int64) int64 {
		if n == 0 {
			panic(c.errorf("division by zero"))
		}
		return n
	}
	operator(func(a, b int64) int64 { return a + b }, "add")
	operator(func(a, b int64) int64 { return a - b }, "subtract", "sub")
	operator(func(a, b int64) int64 { return a * b }, "multiply", "mul")
	operator(func(a, b int64) int64 { return a / divisor(b) }, "divide", "div")
	operator(func(a, b int64) int64 { return a % divisor(b) }, "modulo", "mod")
	operator(func(a, b int64) int64 { return a & b }, "and")
	operator(func(a, b int64) int64 { return a | b }, "or")
	operator(func(a, b int64) int64 { return a ^ b }, "xor")
	operator(func(a, b int64) int64 { return a << (b & 63) }, "shiftLeft", "shl")
	operator(func(a, b int64) int64 { return a >> (b & 63) }, "shiftRight", "shr")
	operator(func(a, b int64) int64 { return int64(uint64(a) >> (b & 63)) }, "shiftRightUnsigned", "shru")
}

// newLong takes a value, or the low and high halves.
func (c *Codec) newLong(args js.Args) rawbson.Value {
	switch {
	case !args.Has(0):
		return rawbson.Int64(0)
	case !goja.IsString(args[0]) && goja.IsNumber(args.At(1)):
		return c.signed(joinHalves(args[0], args[1]), args)
	}
	return c.signed(c.toLong(args[0]), args)
}

func joinHalves(low, high goja.Value) rawbson.Value {
	return rawbson.Int64(int64(toUint32(high))<<32 | int64(toUint32(low)))
}

// longFromString takes a radix, with or without the flag "unsigned" before it.
func (c *Codec) longFromString(args js.Args) rawbson.Value {
	radix := int64(10)
	if i := slices.IndexFunc(js.Args{args.At(1), args.At(2)}, goja.IsNumber); i >= 0 {
		radix = args[1+i].ToInteger()
	}
	if radix < 2 || radix > 36 {
		panic(c.errorf("a radix is from 2 to 36, not %d", radix))
	}
	return c.signed(c.parseLong(args.At(0), int(radix)), args)
}

// toLong also takes {low, high}, which is what JSON makes of a Long.
func (c *Codec) toLong(v goja.Value) rawbson.Value {
	if low, high := js.Property(v, "low"), js.Property(v, "high"); goja.IsNumber(low) && goja.IsNumber(high) {
		return c.signed(joinHalves(low, high), js.Args{js.Property(v, "unsigned")})
	}
	return c.parseLong(v, 10)
}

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
