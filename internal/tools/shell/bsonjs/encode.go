package bsonjs

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

// The limits leave room for a command around the largest document, so that it
// is the server that refuses one that is slightly too large or deep.
const (
	maxDepth = 200
	maxSize  = 4 * rawbson.MaxSize
)

// sharedRegexFlags mean the same to JavaScript and to MongoDB.
const sharedRegexFlags = "imsu"

// Encode returns v as BSON. As in mongosh, a whole number that fits is an int,
// any other a double, a BigInt a long, and undefined null.
func (c *Codec) Encode(v goja.Value) rawbson.Value {
	e := encoder{Codec: c}
	e.value("", v)
	return e.out.Doc().First().Value
}

type encoder struct {
	*Codec
	out  rawbson.Builder
	open []*goja.Object
}

func (e *encoder) value(name string, v goja.Value) {
	if strings.Contains(name, "\x00") {
		panic(e.errorf("key %q must not contain null bytes", name))
	}
	if toBSON := js.Property(v, "toBSON"); js.IsFunction(toBSON) {
		v = e.realm.Call(toBSON, v)
	}
	if o, ok := v.(*goja.Object); !ok {
		e.out.Value(name, e.primitive(v))
	} else if leaf := e.leaf(o); !leaf.Missing() {
		e.out.Value(name, leaf)
	} else {
		e.nested(name, o)
	}
	if e.out.Size() > maxSize {
		panic(e.errorf("the value is too large for BSON: a document holds at most %d bytes", rawbson.MaxSize))
	}
}

func (c *Codec) primitive(v goja.Value) rawbson.Value {
	switch {
	case !js.Present(v):
		return rawbson.Null()
	case goja.IsString(v):
		return rawbson.String(v.String())
	case goja.IsNumber(v):
		f := v.ToFloat()
		if n := int32(f); math.Float64bits(float64(n)) == math.Float64bits(f) {
			return rawbson.Int32(n)
		}
		return rawbson.Double(f)
	case goja.IsBigInt(v):
		return c.toLong(v)
	}
	if b, ok := v.Export().(bool); ok {
		return rawbson.Bool(b)
	}
	panic(c.errorf("a Symbol cannot be converted to BSON"))
}

// leaf returns the value of an object that is neither a document nor an array.
func (c *Codec) leaf(o *goja.Object) rawbson.Value {
	if b, ok := js.Unwrap[box](o); ok {
		return b.Value
	}
	if b, ok := js.Unwrap[*binData](o); ok {
		return b.value()
	}
	if _, ok := js.Unwrap[any](o); ok {
		panic(c.errorf("a %s cannot be converted to BSON", js.Property(o.Get("constructor"), "name")))
	}
	if b, ok := js.Bytes(o); ok {
		return rawbson.Binary(0, b)
	}
	if js.IsFunction(o) {
		return c.functionValue(o)
	}
	switch o.ClassName() {
	case "Date":
		return c.dateValue(o)
	case "RegExp":
		if origin := c.origin(o); !origin.Missing() {
			return origin
		}
		flags := slices.DeleteFunc([]rune(o.Get("flags").String()), func(flag rune) bool {
			return !strings.ContainsRune(sharedRegexFlags, flag)
		})
		return c.regexValue(o.Get("source").String(), string(flags))
	case "Number", "String", "Boolean":
		return c.primitive(c.realm.Primitive(o))
	}
	return rawbson.Value{}
}

// functionValue returns code, except that MinKey and MaxKey need not be called.
func (c *Codec) functionValue(f *goja.Object) rawbson.Value {
	for _, t := range []rawbson.Type{rawbson.TypeMinKey, rawbson.TypeMaxKey} {
		if f == c.classes[t].Constructor {
			return rawbson.Value{Type: t}
		}
	}
	return textValue(rawbson.TypeCode, f.String())
}

func (c *Codec) dateValue(date *goja.Object) rawbson.Value {
	if millis := date.ToFloat(); !math.IsNaN(millis) {
		return rawbson.Date(int64(millis))
	}
	if origin := c.origin(date); !origin.Missing() {
		return origin
	}
	panic(c.errorf("an Invalid Date cannot be converted to BSON"))
}

func (e *encoder) nested(name string, o *goja.Object) {
	e.realm.Poll()
	if slices.Contains(e.open, o) {
		panic(e.errorf("Cannot convert circular structure to BSON"))
	}
	if len(e.open) == maxDepth {
		panic(e.errorf("the value is nested more than %d levels deep", maxDepth))
	}
	e.open = append(e.open, o)
	switch tag := js.Tag(o); {
	case js.IsArray(o):
		e.out.StartArray(name)
		lossy := lossyFields(e.origin(o))
		for i, item := range e.realm.Elements(o) {
			e.field(strconv.Itoa(i), item, lossy)
		}
	case tag == "Map":
		e.out.StartDoc(name)
		e.realm.ForOf(o, func(entry goja.Value) bool {
			e.value(js.Property(entry, "0").String(), js.Property(entry, "1"))
			return true
		})
	// These have no keys, and as a filter the empty document would match everything.
	case tag == "Set", tag == "Generator", strings.HasSuffix(tag, "Iterator"):
		panic(e.errorf("a value of type %s cannot be converted to BSON; use Array.from", tag))
	case tag == "Promise":
		panic(e.errorf("a Promise cannot be converted to BSON; await it"))
	case tag == "ArrayBuffer":
		panic(e.errorf("an ArrayBuffer cannot be converted to BSON; use Buffer.from"))
	default:
		e.out.StartDoc(name)
		origin := e.origin(o)
		lossy := lossyFields(origin)
		for _, key := range inStoredOrder(o.Keys(), origin) {
			e.field(key, js.Property(o, key), lossy)
		}
	}
	e.out.End()
	e.open = e.open[:len(e.open)-1]
}

// field writes v, or the value that it was read from if it is unchanged.
func (e *encoder) field(name string, v goja.Value, lossy map[string]rawbson.Value) {
	if stored, ok := lossy[name]; ok && e.scalar(stored).SameAs(v) {
		e.out.Value(name, stored)
		return
	}
	e.value(name, v)
}

// lossyFields returns the fields whose primitives may not encode to the same bytes.
func lossyFields(origin rawbson.Value) map[string]rawbson.Value {
	if !origin.IsContainer() {
		return nil
	}
	lossy := map[string]rawbson.Value{}
	for name, v := range origin.Doc().All() {
		if v.Type == rawbson.TypeDouble || v.Type == rawbson.TypeSymbol || v.Type == rawbson.TypeUndefined ||
			v.Type == rawbson.TypeString && !utf8.Valid(v.TextBytes()) {
			lossy[string(name)] = v
		}
	}
	return lossy
}

// inStoredOrder undoes JavaScript's moving of numeric keys to the front. New keys go last.
func inStoredOrder(keys []string, origin rawbson.Value) []string {
	if len(keys) == 0 || !origin.IsContainer() {
		return keys
	}
	if _, err := strconv.ParseUint(keys[0], 10, 32); err != nil {
		return keys
	}
	rank := map[string]int{} // negative, so that a key that is not here sorts after them
	for name := range origin.Doc().All() {
		rank[string(name)] = math.MinInt32 + len(rank)
	}
	slices.SortStableFunc(keys, func(a, b string) int { return rank[a] - rank[b] })
	return keys
}
