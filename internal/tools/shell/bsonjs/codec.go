// Package bsonjs gives JavaScript the BSON types, and converts between its
// values and raw BSON.
//
// Reading follows mongosh: an int or a double becomes a number, a date a Date,
// and so on. That loses detail, so each object that is read remembers the bytes
// it came from, and whatever is unchanged in it is written back as it was.
package bsonjs

import (
	"encoding/hex"
	"fmt"

	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

// A Codec converts the values of one realm. Its methods throw on bad input.
type Codec struct {
	realm     *js.Realm
	classes   map[rawbson.Type]*js.Class[box]
	binaries  *js.Class[*binData]
	originKey *goja.Symbol
	origins   *js.Class[rawbson.Value]
}

// Install defines the BSON constructors and EJSON as globals.
func Install(r *js.Realm) *Codec {
	c := &Codec{
		realm:     r,
		classes:   map[rawbson.Type]*js.Class[box]{},
		originKey: goja.NewSymbol("bson"),
		origins:   js.NewClass[rawbson.Value](r, "BSON", nil),
	}
	c.installObjectID()
	c.installNumbers()
	c.installLong()
	c.installBinary()
	c.installDates()
	c.installOtherTypes()
	c.installEJSON()
	r.Define(r.GlobalObject(), "bsonsize", func(args js.Args) any { return len(c.Encode(args.At(0)).Data) })
	return c
}

// A box is a BSON value, other than a Binary, for which JavaScript has no type. A boxed document is a DBRef.
type box struct {
	rawbson.Value
	codec *Codec
}

// class defines the global class that boxes a type.
func (c *Codec) class(t rawbson.Type, name string, construct func(js.Args) rawbson.Value) *js.Class[box] {
	class := js.NewClass(c.realm, name, func(args js.Args) box { return box{construct(args), c} })
	c.publish(name, class.Constructor)
	c.classes[t] = class
	return class
}

// publish makes a class a global, and gives its instances their _bsontype.
func (c *Codec) publish(name string, class *goja.Object) {
	js.Hide(class.Get("prototype").(*goja.Object), "_bsontype", c.realm.ToValue(name))
	js.Hide(c.realm.GlobalObject(), name, class)
}

// factory defines a function of o that makes a boxed value, with or without new.
func (c *Codec) factory(o *goja.Object, name string, t rawbson.Type, construct func(js.Args) rawbson.Value) {
	f := c.realm.DefineFactory(o, name, func(args js.Args) *goja.Object { return c.box(construct(args)) })
	js.Check(f.Set("prototype", c.classes[t].Prototype))
}

func (c *Codec) box(v rawbson.Value) *goja.Object { return c.classes[v.Type].Wrap(box{v, c}) }

// unbox returns the value in v if it is a box of the given type.
func unbox(v goja.Value, t rawbson.Type) (rawbson.Value, bool) {
	b, ok := js.Unwrap[box](v)
	return b.Value, ok && b.Type == t
}

func (c *Codec) errorf(format string, args ...any) *goja.Object {
	return c.realm.Errorf("BSONError", format, args...)
}

// Pretty writes the call that would make the value.
func (b box) Pretty(nested func(goja.Value) string) string {
	switch b.Type {
	case rawbson.TypeObjectID:
		return "ObjectId('" + hex.EncodeToString(b.Data) + "')"
	case rawbson.TypeInt32:
		return fmt.Sprintf("Int32(%d)", b.Int32())
	case rawbson.TypeDouble:
		return "Double(" + js.FormatNumber(b.codec.realm.ToValue(b.Double())) + ")"
	case rawbson.TypeInt64:
		return fmt.Sprintf("Long('%d')", b.Int64())
	case rawbson.TypeDecimal:
		return "Decimal128('" + b.Decimal().String() + "')"
	case rawbson.TypeTimestamp:
		seconds, increment := b.Timestamp()
		return fmt.Sprintf("Timestamp({ t: %d, i: %d })", seconds, increment)
	case rawbson.TypeRegex:
		pattern, options := b.Regex()
		return "BSONRegExp(" + js.Quote(pattern) + ", " + js.Quote(options) + ")"
	case rawbson.TypeSymbol:
		return "BSONSymbol(" + js.Quote(b.Text()) + ")"
	case rawbson.TypeCode:
		return "Code(" + js.Quote(b.Text()) + ")"
	case rawbson.TypeCodeWithScope:
		code, scope := b.CodeWithScope()
		return "Code(" + js.Quote(code) + ", " + nested(b.codec.DecodeDoc(scope)) + ")"
	case rawbson.TypeMinKey:
		return "MinKey()"
	case rawbson.TypeMaxKey:
		return "MaxKey()"
	}
	return b.prettyDBRef(nested)
}
