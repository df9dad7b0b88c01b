package bsonjs

import (
	"math"
	"math/big"
	"strings"

	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

const (
	maxSafeInteger = 1<<53 - 1       // the largest that a number tells from its neighbours
	year10000      = 253402300800000 // in milliseconds; later dates are not written as text
)

func (c *Codec) installEJSON() {
	r := c.realm
	ejson := r.NewObject()
	r.Define(ejson, "stringify", func(args js.Args) any {
		return r.Invoke(r.Builtin("JSON"), "stringify", c.serialize(args), args.At(1), args.At(2))
	})
	r.Define(ejson, "serialize", func(args js.Args) any { return c.serialize(args) })
	r.Define(ejson, "parse", func(args js.Args) any { return c.parse(args.At(0).String(), args) })
	r.Define(ejson, "deserialize", func(args js.Args) any {
		text := r.Invoke(r.Builtin("JSON"), "stringify", c.extended(c.Encode(args.At(0)), true))
		return c.parse(text.String(), args)
	})
	js.Hide(r.GlobalObject(), "EJSON", ejson)
}

// option looks for a flag in the options, which may stand in any place after the first.
func option(args js.Args, name string, fallback bool) bool {
	for i := 1; i < len(args); i++ {
		if flag := js.Property(args[i], name); js.Present(flag) {
			return flag.ToBoolean()
		}
	}
	return fallback
}

func (c *Codec) serialize(args js.Args) goja.Value {
	if option(args, "legacy", false) {
		panic(c.realm.Unsupported("writing EJSON's legacy format"))
	}
	return c.extended(c.Encode(args.At(0)), option(args, "relaxed", true))
}

// extended returns v as plain JSON values.
func (c *Codec) extended(v rawbson.Value, relaxed bool) goja.Value {
	switch {
	case v.IsContainer():
		return c.container(v, func(v rawbson.Value) goja.Value { return c.extended(v, relaxed) })
	case v.Type == rawbson.TypeString, v.Type == rawbson.TypeInt32 && relaxed:
		return c.scalar(v)
	case v.Type == rawbson.TypeDouble:
		return c.extendedDouble(v.Double(), relaxed)
	case v.Type == rawbson.TypeDate && relaxed && 0 <= v.Int64() && v.Int64() < year10000:
		text := strings.Replace(c.realm.Invoke(c.date(v), "toISOString").String(), ".000Z", "Z", 1)
		return c.DecodeDoc(rawbson.Field("$date", rawbson.String(text)))
	case v.Type == rawbson.TypeInt64:
		relaxed = relaxed && isSafe(v.Int64())
	}
	mode := extjson.Canonical
	if relaxed {
		mode = extjson.Relaxed
	}
	return c.realm.Invoke(c.realm.Builtin("JSON"), "parse", string(extjson.AppendValue(nil, v, mode)))
}

func (c *Codec) extendedDouble(f float64, relaxed bool) goja.Value {
	number := c.realm.ToValue(f)
	if relaxed && !math.IsNaN(f) && !math.IsInf(f, 0) {
		return number
	}
	text := js.FormatNumber(number)
	if strings.Trim(text, "-0123456789") == "" {
		text += ".0"
	}
	return c.DecodeDoc(rawbson.Field("$numberDouble", rawbson.String(text)))
}

func isSafe(n int64) bool { return -maxSafeInteger <= n && n <= maxSafeInteger }

func (c *Codec) parse(text string, args js.Args) goja.Value {
	relaxed, useBigInt := option(args, "relaxed", true), option(args, "useBigInt64", false)
	c.realm.Invoke(c.realm.Builtin("JSON"), "parse", text) // throws unless text is exactly one value
	parsed, err := extjson.ParseValue([]byte(text))
	if err != nil {
		panic(c.errorf("%v", err))
	}
	return c.decode(parsed, func(v rawbson.Value) goja.Value {
		switch {
		case v.Type == rawbson.TypeInt64 && useBigInt:
			return c.realm.ToValue(big.NewInt(v.Int64()))
		case v.Type == rawbson.TypeRegex, v.IsNumber() && !relaxed:
			return c.box(v)
		case v.Type == rawbson.TypeInt64 && isSafe(v.Int64()):
			return c.realm.ToValue(v.Int64())
		}
		return c.scalar(v)
	})
}
