package bsonjs

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/rawbson"
	"github.com/dozen/dozen/internal/tools/extjson"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

func (c *Codec) installDates() {
	r := c.realm
	r.DefineFactory(r.GlobalObject(), "ISODate", c.newISODate)

	class := c.class(rawbson.TypeTimestamp, "Timestamp", func(args js.Args) rawbson.Value {
		if o, ok := args.At(0).(*goja.Object); ok {
			args = js.Args{js.Property(o, "t"), js.Property(o, "i")}
		}
		return rawbson.Timestamp(c.timestampPart(args.At(0)), c.timestampPart(args.At(1)))
	})
	bits := func(b box) uint64 { return binary.LittleEndian.Uint64(b.Data) }
	class.Getter("t", func(b box) any { return bits(b) >> 32 })
	class.Getter("i", func(b box) any { return uint32(bits(b)) })
	class.Method("getHighBits", func(b box, _ js.Args) any { return int32(bits(b) >> 32) })
	class.Method("getLowBits", func(b box, _ js.Args) any { return int32(bits(b)) })
	class.Method("toString", func(b box, _ js.Args) any { return strconv.FormatUint(bits(b), 10) })
	class.Method("toJSON", func(b box, _ js.Args) any {
		return c.DecodeDoc(rawbson.Field("$timestamp", rawbson.String(strconv.FormatUint(bits(b), 10))))
	})
}

func (c *Codec) timestampPart(v goja.Value) uint32 {
	n := v.ToInteger()
	if n < 0 || n > math.MaxUint32 {
		panic(c.errorf("a part of a Timestamp is from 0 to %d, not %s", uint32(math.MaxUint32), v))
	}
	return uint32(n)
}

// newISODate differs from new Date in that a time without an offset is UTC.
func (c *Codec) newISODate(args js.Args) *goja.Object {
	if !args.Has(0) {
		return c.realm.Construct("Date")
	}
	if !goja.IsString(args[0]) {
		return c.realm.Construct("Date", args[0])
	}
	if millis, ok := extjson.ParseDate([]byte(args[0].String())); ok && math.Abs(float64(millis)) <= maxDateMillis {
		return c.date(rawbson.Date(millis))
	}
	panic(c.realm.InvalidInput("%q is not a valid ISODate", args[0].String()))
}
