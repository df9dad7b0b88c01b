package bsonjs

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"sync"

	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/rawbson"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

// isoDate matches a date with an optional time and offset, with or without separators.
var isoDate = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d{4}|[+-]\d{6})-?(\d\d)-?(\d\d)` +
		`(?:[T ](\d\d)(?::?(\d\d)(?::?(\d\d)(\.\d+)?)?)?(?:Z|([+-]\d\d):?(\d\d)?)?)?$`)
})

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
	if m := isoDate().FindStringSubmatch(args[0].String()); m != nil {
		part := func(i int) string { return cmp.Or(m[i], "00") }
		date := c.realm.Construct("Date", fmt.Sprintf("%s-%s-%sT%s:%s:%s%s%s:%s",
			m[1], m[2], m[3], part(4), part(5), part(6), m[7], cmp.Or(m[8], "+00"), part(9)))
		if !math.IsNaN(date.ToFloat()) {
			return date
		}
	}
	panic(c.realm.InvalidInput("%q is not a valid ISODate", args[0].String()))
}
