package bsonjs

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strings"

	"github.com/dop251/goja"
	"github.com/google/uuid"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

func (c *Codec) installBinary() {
	r := c.realm
	class := c.class(rawbson.TypeBinary, "Binary", func(args js.Args) rawbson.Value {
		data, ok := js.Bytes(args.At(0))
		if !ok && args.Has(0) {
			panic(c.errorf("Binary can only be constructed from a Uint8Array or a Buffer"))
		}
		return binaryValue(c.subtype(args.At(1)), data)
	})
	class.Getter("sub_type", func(b box) any { return b.subtype() })
	class.Getter("buffer", func(b box) any { return r.Buffer(b.payload()) })
	class.Method("length", func(b box, _ js.Args) any { return len(b.payload()) })
	class.Method("toJSON", func(b box, _ js.Args) any {
		if b.IsUUID() {
			return b.UUIDText()
		}
		return r.EncodeText(b.payload(), "base64")
	})
	class.Method("toString", func(b box, args js.Args) any {
		if b.IsUUID() && !args.Has(0) {
			return b.UUIDText()
		}
		return r.EncodeText(b.payload(), args.TextOr(0, "utf8"))
	})
	c.installUUIDMethods(class)

	fromText := func(o *goja.Object, name, encoding string, text, subtype int) {
		c.factory(o, name, rawbson.TypeBinary, func(args js.Args) rawbson.Value {
			if !args.Has(text) {
				panic(r.InvalidInput("Missing required argument at position %d (%s)", text, name))
			}
			return binaryValue(c.subtype(args.At(subtype)), r.DecodeText(args[text].String(), encoding))
		})
	}
	fromText(class.Constructor, "createFromBase64", "base64", 0, 1)
	fromText(class.Constructor, "createFromHexString", "hex", 0, 1)
	fromText(r.GlobalObject(), "BinData", "base64", 1, 0)
	fromText(r.GlobalObject(), "HexData", "hex", 1, 0)
	c.factory(r.GlobalObject(), "MD5", rawbson.TypeBinary, func(args js.Args) rawbson.Value {
		return binaryValue(bson.TypeBinaryMD5, r.DecodeText(args.TextOr(0, ""), "hex"))
	})
	c.factory(r.GlobalObject(), "UUID", rawbson.TypeBinary, func(args js.Args) rawbson.Value {
		text := uuid.NewString()
		if args.Given(0) {
			text = args[0].String()
		}
		id, err := uuid.Parse(text)
		if err != nil {
			panic(c.errorf("%s is not a UUID: want 32 hex digits, with or without dashes", args.At(0)))
		}
		return binaryValue(bson.TypeBinaryUUID, id[:])
	})
}

func (c *Codec) installUUIDMethods(class *js.Class[box]) {
	method := func(name string, f func(box, js.Args) any) {
		class.Method(name, func(b box, args js.Args) any {
			if !b.IsUUID() {
				panic(c.errorf("%s() needs a UUID, not %d bytes of subtype %d", name, len(b.payload()), b.subtype()))
			}
			return f(b, args)
		})
	}
	method("toUUID", func(b box, _ js.Args) any { return c.box(b.Value) })
	method("toHexString", func(b box, args js.Args) any {
		if dashes := !args.Given(0) || args[0].ToBoolean(); dashes {
			return b.UUIDText()
		}
		return hex.EncodeToString(b.payload())
	})
	method("equals", func(b box, args js.Args) any {
		return strings.EqualFold(args.TextOr(0, ""), b.UUIDText())
	})
}

func (c *Codec) subtype(v goja.Value) byte {
	n := v.ToInteger()
	if n < 0 || n > math.MaxUint8 || js.Present(v) && math.IsNaN(v.ToFloat()) {
		panic(c.errorf("a binary subtype is from 0 to 255, not %s", v))
	}
	return byte(n)
}

// The old subtype 2 repeats the length in front of its data.
const innerLengthSize = 4

func binaryValue(subtype byte, data []byte) rawbson.Value {
	if subtype == bson.TypeBinaryBinaryOld {
		data = append(binary.LittleEndian.AppendUint32(nil, uint32(len(data))), data...)
	}
	return rawbson.Binary(subtype, data)
}

func (b box) payload() []byte {
	subtype, data := b.Binary()
	if subtype == bson.TypeBinaryBinaryOld && len(data) >= innerLengthSize {
		return data[innerLengthSize:]
	}
	return data
}

func (b box) subtype() byte {
	subtype, _ := b.Binary()
	return subtype
}

func (b box) prettyBinary() string {
	switch {
	case b.IsUUID():
		return "UUID('" + b.UUIDText() + "')"
	case b.subtype() == bson.TypeBinaryMD5:
		return "MD5('" + hex.EncodeToString(b.payload()) + "')"
	}
	return fmt.Sprintf("Binary.createFromBase64('%s', %d)", base64.StdEncoding.EncodeToString(b.payload()), b.subtype())
}
