package bsonjs

import (
	"cmp"
	"math"
	"strconv"

	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

func (c *Codec) installDates() {
	r := c.realm
	r.DefineFactory(r.GlobalObject(), "ISODate", c.newISODate)

	class := c.class(rawbson.TypeTimestamp, "Timestamp", c.newTimestamp)
	c.factory(class.Constructor, "fromBits", rawbson.TypeTimestamp, func(args js.Args) rawbson.Value {
		return rawbson.Value{Type: rawbson.TypeTimestamp, Data: joinHalves(args.At(0), args.At(1)).Data}
	})
	installHalves(class)
	installComparisons(class, func(b box, other goja.Value) int {
		v, ok := unbox(other, rawbson.TypeTimestamp)
		if !ok {
			v = c.toLong(other)
		}
		return cmp.Compare(b.bits(), box{Value: v}.bits())
	})
	class.Getter("t", func(b box) any { return b.bits() >> 32 })
	class.Getter("i", func(b box) any { return uint32(b.bits()) })
	class.Method("toNumber", func(b box, _ js.Args) any { return float64(b.bits()) })
	class.Method("toString", func(b box, _ js.Args) any { return strconv.FormatUint(b.bits(), 10) })
	class.Method("toJSON", func(b box, _ js.Args) any {
		return c.DecodeDoc(rawbson.Field("$timestamp", rawbson.String(strconv.FormatUint(b.bits(), 10))))
	})
}

// newTimestamp takes the seconds and the increment, {t, i}, or a Long with the bits of both.
// It must not make a zero of anything else, since a server stores the present time for that.
func (c *Codec) newTimestamp(args js.Args) rawbson.Value {
	if long, ok := unbox(args.At(0), rawbson.TypeInt64); ok && !args.Has(1) {
		return rawbson.Value{Type: rawbson.TypeTimestamp, Data: long.Data}
	}
	if seconds := js.Property(args.At(0), "t"); js.Present(seconds) {
		args = js.Args{seconds, js.Property(args[0], "i")}
	}
	return rawbson.Timestamp(c.timestampPart(args.At(0)), c.timestampPart(args.At(1)))
}

func (c *Codec) timestampPart(v goja.Value) uint32 {
	if !js.Present(v) {
		return 0
	}
	n := math.Trunc(v.ToFloat())
	if math.IsNaN(n) || n < 0 || n > math.MaxUint32 {
		panic(c.errorf("a part of a Timestamp is from 0 to %d, not %s", uint32(math.MaxUint32), v))
	}
	return uint32(n)
}

// newISODate differs from new Date in that a time without an offset is UTC.
func (c *Codec) newISODate(args js.Args) *goja.Object {
	if !args.Given(0) {
		return c.realm.Construct("Date")
	}
	if _, boxed := js.Unwrap[any](args[0]); !boxed && !goja.IsString(args[0]) {
		return c.realm.Construct("Date", args[0])
	}
	if millis, ok := extjson.ParseDate([]byte(args[0].String())); ok && math.Abs(float64(millis)) <= maxDateMillis {
		return c.date(rawbson.Date(millis))
	}
	panic(c.realm.InvalidInput("%q is not a valid ISODate", args[0].String()))
}
