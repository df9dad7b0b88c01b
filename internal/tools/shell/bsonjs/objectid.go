package bsonjs

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"time"

	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/shell/js"
	"github.com/dozen/dozen/objectid"
)

func (c *Codec) installObjectID() {
	r := c.realm
	class := c.class(rawbson.TypeObjectID, "ObjectId", c.newObjectID)
	hexOf := func(b box) any { return hex.EncodeToString(b.Data) }
	class.Getter("str", hexOf)
	class.Getter("id", func(b box) any { return r.Buffer(bytes.Clone(b.Data)) })
	class.Method("toHexString", func(b box, _ js.Args) any { return hexOf(b) })
	class.Method("toJSON", func(b box, _ js.Args) any { return hexOf(b) })
	class.Method("toString", func(b box, args js.Args) any { return r.EncodeText(b.Data, args.TextOr(0, "hex")) })
	class.Method("inspect", func(b box, _ js.Args) any { return `ObjectId("` + hex.EncodeToString(b.Data) + `")` })
	class.Method("getTimestamp", func(b box, _ js.Args) any {
		return r.Construct("Date", objectid.ID(b.ObjectID()).Time().UnixMilli())
	})
	class.Method("equals", func(b box, args js.Args) any {
		other, ok := asObjectID(args.At(0))
		return ok && other == b.ObjectID()
	})

	r.Define(class.Constructor, "isValid", func(args js.Args) any {
		_, ok := asObjectID(args.At(0))
		return ok
	})
	r.Define(class.Constructor, "generate", func(args js.Args) any { return r.Buffer(c.newObjectID(args).Data) })
	r.Define(class.Constructor, "createFromTime", func(args js.Args) any {
		var id objectid.ID
		binary.BigEndian.PutUint32(id[:], toUint32(args.At(0)))
		return c.box(rawbson.ObjectID(id))
	})
	fromText := func(encoding string, length int) js.Func {
		return func(args js.Args) any {
			if text := args.At(0); len(text.String()) == length {
				if b := r.DecodeText(text, encoding); len(b) == len(objectid.ID{}) {
					return c.box(rawbson.ObjectID(objectid.ID(b)))
				}
			}
			panic(c.errorf("%s string must be %d characters", encoding, length))
		}
	}
	r.Define(class.Constructor, "createFromHexString", fromText("hex", 24))
	r.Define(class.Constructor, "createFromBase64", fromText("base64", 16))
}

func (c *Codec) newObjectID(args js.Args) rawbson.Value {
	v := args.At(0)
	if !args.Has(0) {
		return rawbson.ObjectID(objectid.New())
	}
	if id, ok := asObjectID(v); ok {
		return rawbson.ObjectID(id)
	}
	_, isObject := v.(*goja.Object)
	switch {
	case isObject:
		panic(c.errorf("Argument passed in does not match the accepted types"))
	case goja.IsString(v):
		panic(c.errorf("input must be a 24 character hex string, 12 byte Uint8Array, or an integer"))
	case !goja.IsNumber(v):
		panic(c.realm.InvalidInput("Argument at position 0 must be of type string or number or object, "+
			"got %s instead (ObjectId)", otherTypeOf(v)))
	}
	id, err := objectid.NewAt(time.Unix(int64(toUint32(v)), 0))
	if err != nil {
		panic(c.errorf("%v", err))
	}
	return rawbson.ObjectID(id)
}

// asObjectID reads an ObjectId, its hex digits, its bytes, or an object with one of those as its id.
func asObjectID(v goja.Value) (objectid.ID, bool) {
	if boxed, ok := unbox(v, rawbson.TypeObjectID); ok {
		return boxed.ObjectID(), true
	}
	if inner := js.Property(v, "id"); js.Present(inner) {
		v = inner
	}
	if b, ok := js.Bytes(v); ok && len(b) == len(objectid.ID{}) {
		return objectid.ID(b), true
	}
	if !goja.IsString(v) {
		return objectid.ID{}, false
	}
	id, err := objectid.Parse(v.String())
	return id, err == nil
}

// otherTypeOf is typeof, for a primitive that is present and neither a string nor a number.
func otherTypeOf(v goja.Value) string {
	if _, ok := v.(*goja.Symbol); ok {
		return "symbol"
	}
	if goja.IsBigInt(v) {
		return "bigint"
	}
	return "boolean"
}

// toUint32 is JavaScript's v >>> 0. It wraps, as mongosh does with an id's seconds.
func toUint32(v goja.Value) uint32 {
	f := math.Mod(v.ToFloat(), 1<<32)
	if math.IsNaN(f) {
		return 0
	}
	return uint32(int64(f))
}
