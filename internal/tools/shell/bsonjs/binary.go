package bsonjs

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"slices"

	"github.com/dop251/goja"
	"github.com/google/uuid"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

// A binData is the value of a Binary. As in mongosh it can be changed, and it shares its
// memory with the Buffer that it was made from and with those that it gives out.
type binData struct {
	subtype byte
	data    []byte // Its spare capacity is not shared, so it can be appended to.
}

// The old subtype 2 repeats the length in front of its data.
const innerLengthSize = 4

func (c *Codec) binary(v rawbson.Value) *goja.Object {
	subtype, data := v.Binary()
	if subtype == bson.TypeBinaryBinaryOld && len(data) >= innerLengthSize {
		data = data[innerLengthSize:]
	}
	return c.binaries.Wrap(&binData{subtype, slices.Clip(data)})
}

func (b *binData) value() rawbson.Value {
	if b.subtype == bson.TypeBinaryBinaryOld {
		return rawbson.Binary(b.subtype, append(binary.LittleEndian.AppendUint32(nil, uint32(len(b.data))), b.data...))
	}
	return rawbson.Binary(b.subtype, b.data)
}

func (b *binData) isUUID() bool {
	return b.subtype == bson.TypeBinaryUUID && len(b.data) == len(uuid.Nil)
}

func (b *binData) uuidText() string { return uuid.UUID(b.data).String() }

// Pretty writes the call that would make the value.
func (b *binData) Pretty(func(goja.Value) string) string {
	switch {
	case b.isUUID():
		return "UUID('" + b.uuidText() + "')"
	case b.subtype == bson.TypeBinaryMD5:
		return "MD5('" + hex.EncodeToString(b.data) + "')"
	}
	return fmt.Sprintf("Binary.createFromBase64('%s', %d)", base64.StdEncoding.EncodeToString(b.data), b.subtype)
}

func (c *Codec) installBinary() {
	c.binaries = js.NewClass(c.realm, "Binary", func(args js.Args) *binData {
		return &binData{c.subtype(args.At(1)), c.binaryBytes(args.At(0))}
	})
	c.publish("Binary", c.binaries.Constructor)
	for subtype, name := range []string{
		"DEFAULT", "FUNCTION", "BYTE_ARRAY", "UUID_OLD", "UUID", "MD5", "ENCRYPTED", "COLUMN", "SENSITIVE", "VECTOR",
		bson.TypeBinaryUserDefined: "USER_DEFINED",
	} {
		if name != "" {
			js.Put(c.binaries.Constructor, "SUBTYPE_"+name, c.realm.ToValue(subtype))
		}
	}
	c.installBinaryFactories()
	c.installBinaryMethods()
	c.installUUIDMethods()
}

// binaryBytes returns the memory of a Buffer, or the bytes in an array.
func (c *Codec) binaryBytes(v goja.Value) []byte {
	if js.IsArray(v) {
		v = c.realm.Construct("Uint8Array", v)
	}
	data, ok := js.Bytes(v)
	if !ok && js.Present(v) {
		panic(c.errorf("Binary can only be constructed from a Uint8Array, a Buffer or an array of bytes"))
	}
	return slices.Clip(data)
}

func (c *Codec) subtype(v goja.Value) byte { return c.toByte(v, "a binary subtype") }

func (c *Codec) toByte(v goja.Value, role string) byte {
	n := v.ToInteger()
	if n < 0 || n > math.MaxUint8 || js.Present(v) && math.IsNaN(v.ToFloat()) {
		panic(c.errorf("%s is from 0 to 255, not %s", role, v))
	}
	return byte(n)
}

func (c *Codec) installBinaryFactories() {
	r, global := c.realm, c.realm.GlobalObject()
	factory := func(o *goja.Object, name string, construct func(js.Args) *goja.Object) {
		js.Check(r.DefineFactory(o, name, construct).Set("prototype", c.binaries.Prototype))
	}
	fromText := func(o *goja.Object, name, encoding string, text, subtype int) {
		factory(o, name, func(args js.Args) *goja.Object {
			if !args.Has(text) {
				panic(r.InvalidInput("Missing required argument at position %d (%s)", text, name))
			}
			return c.binaries.Wrap(&binData{c.subtype(args.At(subtype)), r.DecodeText(args[text], encoding)})
		})
	}
	fromText(c.binaries.Constructor, "createFromBase64", "base64", 0, 1)
	fromText(c.binaries.Constructor, "createFromHexString", "hex", 0, 1)
	fromText(global, "BinData", "base64", 1, 0)
	fromText(global, "HexData", "hex", 1, 0)
	factory(global, "MD5", func(args js.Args) *goja.Object {
		return c.binaries.Wrap(&binData{bson.TypeBinaryMD5, r.DecodeText(args.At(0), "hex")})
	})
	for _, name := range []string{"UUID", "LegacyCSharpUUID", "LegacyJavaUUID", "LegacyPythonUUID"} {
		factory(global, name, func(args js.Args) *goja.Object {
			// The reader of imported scripts knows the byte order of each.
			v, err := extjson.ParseValue(fmt.Appendf(nil, "%s(%q)", name, c.uuidArgument(args)))
			js.Check(err)
			return c.binary(v)
		})
	}
}

// uuidArgument returns the UUID that was given as text, or a random one.
func (c *Codec) uuidArgument(args js.Args) uuid.UUID {
	if !args.Given(0) {
		return uuid.New()
	}
	id, err := uuid.Parse(args[0].String())
	if err != nil {
		panic(c.errorf("%s is not a UUID: want 32 hex digits, with or without dashes", args[0]))
	}
	return id
}

func (c *Codec) installBinaryMethods() {
	r, class := c.realm, c.binaries
	class.Accessor("sub_type", func(b *binData) any { return b.subtype },
		func(b *binData, v goja.Value) { b.subtype = c.subtype(v) })
	class.Accessor("buffer", func(b *binData) any { return r.Buffer(b.data) },
		func(b *binData, v goja.Value) { b.data = c.binaryBytes(v) })
	class.Getter("position", func(b *binData) any { return len(b.data) })
	class.Method("length", func(b *binData, _ js.Args) any { return len(b.data) })
	class.Method("value", func(b *binData, _ js.Args) any { return r.Buffer(b.data) })
	class.Method("read", func(b *binData, args js.Args) any {
		rest := b.data[c.position(b, args.At(0)):]
		if length := args.At(1).ToInteger(); length > 0 {
			rest = rest[:min(length, int64(len(rest)))]
		}
		return r.Buffer(rest)
	})
	class.Method("put", func(b *binData, args js.Args) any {
		v := args.At(0)
		if text := []rune(v.String()); goja.IsString(v) && len(text) == 1 {
			v = r.ToValue(text[0])
		}
		b.data = append(b.data, c.toByte(v, "a byte"))
		return goja.Undefined()
	})
	class.Method("write", func(b *binData, args js.Args) any {
		data, start := c.binaryBytes(args.At(0)), len(b.data)
		if args.Has(1) {
			start = c.position(b, args[1])
		}
		written := copy(b.data[start:], data)
		b.data = append(b.data, data[written:]...)
		return goja.Undefined()
	})
	for name, encoding := range map[string]string{"toString": "utf8", "toJSON": "base64"} {
		class.Method(name, func(b *binData, args js.Args) any {
			switch {
			case name == "toString" && args.Has(0):
				return r.EncodeText(b.data, args[0].String())
			case b.isUUID():
				return b.uuidText()
			}
			return r.EncodeText(b.data, encoding)
		})
	}
	// The old mongo shell had these three, and the helper scripts for legacy UUIDs call them.
	class.Method("hex", func(b *binData, _ js.Args) any { return r.EncodeText(b.data, "hex") })
	class.Method("base64", func(b *binData, _ js.Args) any { return r.EncodeText(b.data, "base64") })
	class.Method("subtype", func(b *binData, _ js.Args) any { return b.subtype })
}

func (c *Codec) position(b *binData, v goja.Value) int {
	n := v.ToInteger()
	if n < 0 || n > int64(len(b.data)) {
		panic(c.errorf("the position %d is outside a Binary of %d bytes", n, len(b.data)))
	}
	return int(n)
}

func (c *Codec) installUUIDMethods() {
	method := func(name string, f func(*binData, js.Args) any) {
		c.binaries.Method(name, func(b *binData, args js.Args) any {
			if !b.isUUID() {
				panic(c.errorf("%s() needs a UUID, not %d bytes of subtype %d", name, len(b.data), b.subtype))
			}
			return f(b, args)
		})
	}
	for _, name := range []string{"toUUID", "toBinary"} {
		method(name, func(b *binData, _ js.Args) any { return c.binary(b.value()) })
	}
	method("toHexString", func(b *binData, args js.Args) any {
		if dashes := !args.Given(0) || args[0].ToBoolean(); dashes {
			return b.uuidText()
		}
		return hex.EncodeToString(b.data)
	})
	method("equals", func(b *binData, args js.Args) any {
		if other, ok := js.Bytes(args.At(0)); ok {
			return bytes.Equal(b.data, other)
		}
		other, err := uuid.Parse(args.At(0).String())
		return err == nil && bytes.Equal(b.data, other[:])
	})
	c.binaries.Getter("id", func(b *binData) any {
		if !b.isUUID() {
			return goja.Undefined()
		}
		return c.realm.Buffer(b.data)
	})
}
