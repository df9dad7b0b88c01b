package bsonjs

import (
	"strings"

	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

// maxDateMillis is the farthest from 1970 that a Date reaches.
const maxDateMillis = 8.64e15

// Decode returns v in JavaScript. It takes over the bytes of v, which a script can change through a Binary.
func (c *Codec) Decode(v rawbson.Value) goja.Value { return c.decode(v, c.scalar) }

// DecodeDoc is like Decode, for a document.
func (c *Codec) DecodeDoc(d rawbson.Doc) *goja.Object {
	if d == nil {
		d = rawbson.Empty()
	}
	return c.container(rawbson.Document(d), c.Decode)
}

func (c *Codec) decode(v rawbson.Value, scalar func(rawbson.Value) goja.Value) goja.Value {
	switch {
	case v.Type == rawbson.TypeDocument && isDBRef(v.Doc()):
		return c.box(v)
	case v.IsContainer():
		return c.container(v, func(v rawbson.Value) goja.Value { return c.decode(v, scalar) })
	}
	return scalar(v)
}

// container returns a document or an array with each value converted.
func (c *Codec) container(v rawbson.Value, convert func(rawbson.Value) goja.Value) *goja.Object {
	if v.Type == rawbson.TypeArray {
		var items []any
		for _, item := range v.Doc().All() {
			items = append(items, convert(item))
		}
		return c.remember(c.realm.NewArray(items...), v)
	}
	o := c.realm.NewObject()
	for name, field := range v.Doc().All() {
		js.Put(o, string(name), convert(field))
	}
	return c.remember(o, v)
}

func (c *Codec) scalar(v rawbson.Value) goja.Value {
	switch v.Type {
	case rawbson.TypeMissing, rawbson.TypeUndefined:
		return goja.Undefined()
	case rawbson.TypeNull:
		return goja.Null()
	case rawbson.TypeBool:
		return c.realm.ToValue(v.Bool())
	case rawbson.TypeInt32:
		return c.realm.ToValue(v.Int32())
	case rawbson.TypeDouble:
		return c.realm.ToValue(v.Double())
	case rawbson.TypeString, rawbson.TypeSymbol:
		return c.realm.ToValue(strings.ToValidUTF8(v.Text(), "\uFFFD"))
	case rawbson.TypeDate:
		return c.date(v)
	case rawbson.TypeBinary:
		return c.binary(v)
	case rawbson.TypeRegex:
		return c.regex(v)
	}
	return c.box(v)
}

func (c *Codec) date(v rawbson.Value) *goja.Object {
	millis := float64(v.Int64())
	date := c.realm.Construct("Date", millis)
	if millis < -maxDateMillis || millis > maxDateMillis {
		c.remember(date, v)
	}
	return date
}

// regex returns a RegExp, or a BSONRegExp for what JavaScript cannot express.
func (c *Codec) regex(v rawbson.Value) *goja.Object {
	pattern, options := v.Regex()
	re, err := c.realm.New(c.realm.Builtin("RegExp"), c.realm.ToValue(pattern), c.realm.ToValue(options))
	if err != nil || strings.Trim(options, sharedRegexFlags) != "" {
		return c.box(v)
	}
	return c.remember(re, v)
}

func (c *Codec) remember(o *goja.Object, origin rawbson.Value) *goja.Object {
	js.PutConstant(o, c.originKey, c.origins.Wrap(origin))
	return o
}

// origin returns the BSON that o was read from, which is missing if there is none.
func (c *Codec) origin(o *goja.Object) rawbson.Value {
	v, _ := js.Unwrap[rawbson.Value](o.GetSymbol(c.originKey))
	return v
}

// Results returns an array of values from the database, for which IsStored is true.
func (c *Codec) Results(values []goja.Value) *goja.Object {
	return c.remember(js.Array(c.realm, values), rawbson.Array(rawbson.Empty()))
}

// IsStored reports whether o was read from BSON.
func (c *Codec) IsStored(o *goja.Object) bool { return !c.origin(o).Missing() }
