package extjson

import (
	"errors"
	"math"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// word reads a value that starts with a letter: a constant or a constructor.
func (p *Parser) word() (rawbson.Type, error) {
	offset := p.pos
	name := p.name()
	switch string(name) {
	case "true":
		p.out = append(p.out, 1)
		return rawbson.TypeBool, nil
	case "false":
		p.out = append(p.out, 0)
		return rawbson.TypeBool, nil
	case "null":
		return rawbson.TypeNull, nil
	case "undefined":
		return rawbson.TypeUndefined, nil
	case "NaN":
		p.out = appendFloat(p.out, math.NaN())
		return rawbson.TypeDouble, nil
	case "Infinity":
		p.out = appendFloat(p.out, math.Inf(1))
		return rawbson.TypeDouble, nil
	case "new":
		p.peek()
		name = p.name()
	}
	switch end := p.pos; {
	case p.peek() == '(':
		return p.call(name, offset)
	case p.pos == len(p.text) && p.depth > 0:
		return 0, p.truncated("inside a value")
	case string(name) == "MinKey":
		p.pos = end
		return rawbson.TypeMinKey, nil
	case string(name) == "MaxKey":
		p.pos = end
		return rawbson.TypeMaxKey, nil
	case string(name) == "Object" || string(name) == "Array":
		return 0, failAt(offset, "the shell printed [%s] in place of the data; print it with EJSON.stringify", name)
	}
	return 0, failAt(offset, "want a value, got the bare word %q", shown(name))
}

// arguments are those of a constructor. The ones not given are missing.
type arguments struct {
	count int
	at    [7]rawbson.Value
}

func (p *Parser) call(name []byte, offset int) (rawbson.Type, error) {
	start := len(p.out)
	if err := p.arguments(name); err != nil {
		return 0, err
	}
	var args arguments
	for it := rawbson.Doc(p.out[start:]).Iter(); it.Next(); args.count++ {
		if args.count < len(args.at) {
			args.at[args.count] = it.Value
		}
	}
	v, err := construct(p.scratch[:0], string(name), args)
	if err != nil {
		return 0, failAt(offset, "%s(): %v", shown(name), err)
	}
	p.scratch, p.out = v.Data, append(p.out[:start], v.Data...)
	return v.Type, nil
}

// arguments reads a call's arguments as an array. The digits of NumberDecimal(1.10)
// and of mongoexport's ObjectId(5349…) are kept as text, since they are no double.
func (p *Parser) arguments(name []byte) error {
	switch open := p.pos; string(name) {
	case "NumberDecimal", "Decimal128", "ObjectId", "ObjectID":
		p.pos++
		p.peek()
		if text := p.numberText(); len(text) > 0 && p.take(')') {
			p.out = append(p.out, rawbson.ArrayOf(rawbson.String(text)).Data...)
			return nil
		}
		if p.pos == len(p.text) {
			return p.truncated("inside a value")
		}
		p.pos = open
	}
	return p.list(')')
}

var errNotData = errors.New("this is code, not data, and it is never run")

func construct(dst []byte, name string, args arguments) (v rawbson.Value, err error) {
	switch {
	case args.count == 0 && name == "MinKey":
		return rawbson.Value{Type: rawbson.TypeMinKey, Data: dst}, nil
	case args.count == 0 && name == "MaxKey":
		return rawbson.Value{Type: rawbson.TypeMaxKey, Data: dst}, nil
	case args.count == 0:
		return v, errors.New("without an argument it has a value only when it is run; write the value in")
	case name == "Date" && args.count <= len(args.at):
		data, err := appendScriptDate(dst, args.at[:args.count])
		return rawbson.Value{Type: rawbson.TypeDate, Data: data}, err
	case name == "DBRef" && args.count >= 2 && args.count <= 4:
		return makeDBRef(dst, args.at[0], args.at[1], args.at[2], args.at[3])
	case args.count == 1 && !rawbson.HasDollar(name):
		return constructFromOne(dst, name, args.at[0])
	case args.count == 2:
		return constructFromTwo(dst, name, args.at[0], args.at[1])
	}
	return v, errNotData
}

func constructFromOne(dst []byte, name string, v rawbson.Value) (rawbson.Value, error) {
	if t, convert := converterFor(name); convert != nil {
		data, err := convert(dst, v)
		return rawbson.Value{Type: t, Data: data}, err
	}
	switch name {
	case "Timestamp":
		seconds, increment, _ := pair(v, "t", "i")
		return makeTimestamp(dst, seconds, increment)
	case "Code", "RegExp", "BSONRegExp":
		return constructFromTwo(dst, name, v, rawbson.Value{})
	case "Binary.createFromBase64", "Binary.createFromHexString", "Binary.fromPackedBits":
		return constructFromTwo(dst, name, v, rawbson.Int32(0))
	case "Binary.fromInt8Array":
		return makeVector(dst, vectorInt8, v, rawbson.Int32(0))
	case "Binary.fromFloat32Array":
		return makeVector(dst, vectorFloat32, v, rawbson.Int32(0))
	case "Float32Array", "Int8Array", "Uint8Array":
		return rawbson.Array(append(dst, v.Data...)), wantType(rawbson.TypeArray, "an array", v)
	case "UUID":
		return makeUUID(dst, v, subtypeUUID)
	case "MD5":
		return makeUUID(dst, v, subtypeMD5)
	case "LUUID", "PYUUID", "LegacyPythonUUID":
		return makeUUID(dst, v, subtypeOldUUID)
	case "JUUID", "LegacyJavaUUID":
		return makeUUID(dst, v, subtypeOldUUID, 8, 8)
	case "NUUID", "CSUUID", "LegacyCSharpUUID":
		return makeUUID(dst, v, subtypeOldUUID, 4, 2, 2)
	}
	return rawbson.Value{}, errNotData
}

func constructFromTwo(dst []byte, name string, a, b rawbson.Value) (rawbson.Value, error) {
	switch name {
	case "BinData":
		return fromBase64(dst, b, a)
	case "HexData":
		return fromHex(dst, b, a)
	case "Binary.createFromBase64":
		return fromBase64(dst, a, b)
	case "Binary.createFromHexString":
		return fromHex(dst, a, b)
	case "Buffer.from", "Binary":
		return fromBuffer(dst, a, b)
	case "Timestamp":
		return makeTimestamp(dst, a, b)
	case "RegExp", "BSONRegExp":
		return makeRegex(dst, a, b)
	case "DBPointer":
		return makeDBPointer(dst, a, b)
	case "Code":
		return makeCode(dst, a, b)
	case "Binary.fromPackedBits":
		return makeVector(dst, vectorBits, a, b)
	}
	return rawbson.Value{}, errNotData
}

// fromBuffer reads either call of Binary(Buffer.from("00ff", "hex"), 0), which mongosh 1 prints.
func fromBuffer(dst []byte, a, b rawbson.Value) (rawbson.Value, error) {
	switch {
	case a.Type == rawbson.TypeBinary:
		_, data := a.Binary()
		subtype, err := subtypeOf(b)
		return makeBinary(dst, subtype, data), err
	case b.Identical(rawbson.String("hex")):
		return fromHex(dst, a, rawbson.Int32(0))
	case b.Identical(rawbson.String("base64")):
		return fromBase64(dst, a, rawbson.Int32(0))
	}
	return rawbson.Value{}, errNotData
}

func makeDBRef(dst []byte, collection, id, database, fields rawbson.Value) (rawbson.Value, error) {
	if database.Type == rawbson.TypeDocument && fields.Missing() { // as mongosh prints one without a database
		database, fields = fields, database
	}
	switch {
	case collection.Type != rawbson.TypeString:
		return rawbson.Value{}, want("a collection's name", collection)
	case !database.Nullish() && database.Type != rawbson.TypeString:
		return rawbson.Value{}, want("a database's name", database)
	case !fields.Missing() && fields.Type != rawbson.TypeDocument:
		return rawbson.Value{}, want("a document of further fields", fields)
	}
	var b rawbson.Builder
	b.AppendTo(dst)
	b.Value("$ref", collection)
	b.Value("$id", id)
	if !database.Nullish() {
		b.Value("$db", database)
	}
	b.Elements(fields.Doc())
	return rawbson.Document(b.Bytes()), nil
}
