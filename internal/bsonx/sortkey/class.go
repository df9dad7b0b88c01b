// Package sortkey defines the order and equality of BSON values, as MongoDB
// does: once as bytes that sort ([Append]) and once directly ([Compare]).
//
// Keys are part of the storage format, so their bytes must never change.
// No key is a prefix of another, so keys can be joined into
// a compound key, and inverted for a descending one.
package sortkey

import "github.com/dozen/dozen/internal/bsonx/rawbson"

// A Class is a set of types whose values compare with each other. Values of
// different classes compare as their classes do. Every key starts with its class.
type Class byte

// The classes in ascending order. A missing value is in ClassUndefined, as in
// an expression; a sort or an index puts null in its place first.
const (
	ClassMinKey Class = 10 * (iota + 1)
	ClassUndefined
	ClassNull
	ClassNumber
	ClassString // and symbol
	ClassDocument
	ClassArray
	ClassBinary
	ClassObjectID
	ClassBool
	ClassDate
	ClassTimestamp
	ClassRegex
	ClassDBPointer
	ClassCode
	ClassCodeWithScope
	ClassMaxKey
)

var classes = [256]Class{
	rawbson.TypeMinKey: ClassMinKey, rawbson.TypeMissing: ClassUndefined, rawbson.TypeUndefined: ClassUndefined,
	rawbson.TypeNull: ClassNull, rawbson.TypeInt32: ClassNumber, rawbson.TypeInt64: ClassNumber,
	rawbson.TypeDouble: ClassNumber, rawbson.TypeDecimal: ClassNumber, rawbson.TypeString: ClassString,
	rawbson.TypeSymbol: ClassString, rawbson.TypeDocument: ClassDocument, rawbson.TypeArray: ClassArray,
	rawbson.TypeBinary: ClassBinary, rawbson.TypeObjectID: ClassObjectID, rawbson.TypeBool: ClassBool,
	rawbson.TypeDate: ClassDate, rawbson.TypeTimestamp: ClassTimestamp, rawbson.TypeRegex: ClassRegex,
	rawbson.TypeDBPointer: ClassDBPointer, rawbson.TypeCode: ClassCode,
	rawbson.TypeCodeWithScope: ClassCodeWithScope, rawbson.TypeMaxKey: ClassMaxKey,
}

// ClassOf returns the class of a type.
func ClassOf(t rawbson.Type) Class { return classes[t] }
