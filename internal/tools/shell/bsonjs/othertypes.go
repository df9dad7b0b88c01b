package bsonjs

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

func (c *Codec) installOtherTypes() {
	for t, name := range map[rawbson.Type]string{rawbson.TypeMinKey: "MinKey", rawbson.TypeMaxKey: "MaxKey"} {
		c.class(t, name, func(js.Args) rawbson.Value { return rawbson.Value{Type: t} })
	}

	symbols := c.class(rawbson.TypeSymbol, "BSONSymbol", func(args js.Args) rawbson.Value {
		return textValue(rawbson.TypeSymbol, args.TextOr(0, ""))
	})
	for _, name := range []string{"toString", "valueOf", "toJSON"} {
		symbols.Method(name, func(b box, _ js.Args) any { return b.Text() })
	}

	regexes := c.class(rawbson.TypeRegex, "BSONRegExp", func(args js.Args) rawbson.Value {
		return c.regexValue(args.TextOr(0, ""), args.TextOr(1, ""))
	})
	c.showParts(regexes, regexParts, "pattern", "options")

	code := c.class(rawbson.TypeCode, "Code", c.newCode)
	c.classes[rawbson.TypeCodeWithScope] = code
	c.showParts(code, codeParts, "code", "scope")

	refs := c.class(rawbson.TypeDocument, "DBRef", c.newDBRef)
	c.classes[rawbson.TypeDBPointer] = refs
	c.showParts(refs, box.reference, "$ref", "$id", "$db")
	for name, field := range map[string]string{"collection": "$ref", "namespace": "$ref", "oid": "$id", "db": "$db"} {
		refs.Getter(name, func(b box) any { return c.readOnly(b.reference().Get(field)) })
	}
	refs.Getter("fields", func(b box) any { return c.readOnly(rawbson.Document(extraFields(b.reference()))) })
}

// showParts gives a class the named fields of a document as properties, and the document as its JSON.
func (c *Codec) showParts(class *js.Class[box], parts func(box) rawbson.Doc, names ...string) {
	class.Method("toJSON", func(b box, _ js.Args) any { return c.DecodeDoc(parts(b)) })
	for _, name := range names {
		class.Getter(name, func(b box) any { return c.readOnly(parts(b).Get(name)) })
	}
}

// readOnly decodes a part of a boxed value. An assignment into it throws, since the box would not see the change.
func (c *Codec) readOnly(v rawbson.Value) goja.Value {
	if !v.IsContainer() || v.Type == rawbson.TypeDocument && isDBRef(v.Doc()) {
		return c.Decode(v)
	}
	refuse := func(_ *goja.Object, name string) bool {
		panic(c.realm.NewTypeError("%s cannot be changed inside a DBRef or Code; make a new one", name))
	}
	return c.realm.ToValue(c.realm.NewProxy(c.container(v, c.readOnly), &goja.ProxyTrapConfig{
		DeleteProperty: refuse,
		DefineProperty: func(o *goja.Object, name string, _ goja.PropertyDescriptor) bool { return refuse(o, name) },
	}))
}

// textValue returns a symbol or code, which are laid out as strings are.
func textValue(t rawbson.Type, text string) rawbson.Value {
	return rawbson.Value{Type: t, Data: rawbson.String(text).Data}
}

func (c *Codec) regexValue(pattern, options string) rawbson.Value {
	if strings.Contains(pattern, "\x00") {
		panic(c.errorf("a regular expression must not contain null bytes"))
	}
	if strings.Trim(options, "ilmsux") != "" {
		panic(c.errorf("the regular expression options %q are not supported", options))
	}
	return rawbson.Regex(pattern, string(slices.Sorted(slices.Values([]byte(options)))))
}

func regexParts(b box) rawbson.Doc {
	pattern, options := b.Regex()
	var parts rawbson.Builder
	parts.String("pattern", pattern)
	parts.String("options", options)
	return parts.Doc()
}

func (c *Codec) newCode(args js.Args) rawbson.Value {
	code := textValue(rawbson.TypeCode, args.TextOr(0, ""))
	if !args.Has(1) {
		return code
	}
	scope := c.document(args[1], "the scope of Code")
	size := binary.LittleEndian.AppendUint32(nil, uint32(4+len(code.Data)+len(scope)))
	return rawbson.Value{Type: rawbson.TypeCodeWithScope, Data: slices.Concat(size, code.Data, scope)}
}

func (c *Codec) document(v goja.Value, role string) rawbson.Doc {
	encoded := c.Encode(v)
	if encoded.Type != rawbson.TypeDocument {
		panic(c.errorf("%s must be a document", role))
	}
	return encoded.Doc()
}

func codeParts(b box) rawbson.Doc {
	if b.Type == rawbson.TypeCode {
		return rawbson.Field("code", rawbson.String(b.Text()))
	}
	code, scope := b.CodeWithScope()
	var parts rawbson.Builder
	parts.String("code", code)
	parts.Document("scope", scope)
	return parts.Doc()
}

func (c *Codec) newDBRef(args js.Args) rawbson.Value {
	if !args.Given(1) {
		panic(c.realm.InvalidInput("Missing required argument at position 1 (DBRef)"))
	}
	var ref rawbson.Builder
	ref.String("$ref", args.TextOr(0, ""))
	ref.Value("$id", c.Encode(args.At(1)))
	fields := args.At(3)
	if _, ok := args.At(2).(*goja.Object); ok && !args.Has(3) { // as one without a database is printed
		fields = args[2]
	} else if args.Has(2) {
		ref.String("$db", args[2].String())
	}
	if js.Present(fields) {
		ref.Elements(c.document(fields, "the fields of a DBRef"))
	}
	return rawbson.Document(ref.Doc())
}

func isDBRef(d rawbson.Doc) bool {
	first := d.First()
	return string(first.Name) == "$ref" && first.Type == rawbson.TypeString && !d.Get("$id").Nullish()
}

// reference returns the fields of a DBRef, or of the DBPointer that it replaced.
func (b box) reference() rawbson.Doc {
	if b.Type == rawbson.TypeDocument {
		return b.Doc()
	}
	namespace, id := b.DBPointer()
	var ref rawbson.Builder
	ref.String("$ref", namespace)
	ref.Value("$id", rawbson.ObjectID(id))
	return ref.Doc()
}

func extraFields(ref rawbson.Doc) rawbson.Doc {
	var extra rawbson.Builder
	for name, v := range ref.All() {
		if !slices.Contains([]string{"$ref", "$id", "$db"}, string(name)) {
			extra.Element(name, v)
		}
	}
	return extra.Doc()
}

func (b box) prettyDBRef(nested func(goja.Value) string) string {
	ref := b.reference()
	var texts []string
	for _, name := range []string{"$ref", "$id", "$db"} {
		if part := ref.Get(name); !part.Missing() {
			texts = append(texts, nested(b.codec.Decode(part)))
		}
	}
	if extra := extraFields(ref); !extra.IsEmpty() {
		texts = append(texts, nested(b.codec.DecodeDoc(extra)))
	}
	return "DBRef(" + strings.Join(texts, ", ") + ")"
}
