package sortkey

import (
	"bytes"
	"cmp"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// Equal reports whether a and b have the same key.
func Equal(a, b rawbson.Value) bool {
	if a.Type == b.Type && hasOneEncoding(a.Type) {
		return bytes.Equal(a.Data, b.Data)
	}
	return a.Identical(b) || Compare(a, b) == 0
}

// hasOneEncoding reports whether equal values of a type have the same bytes, for the usual types.
func hasOneEncoding(t rawbson.Type) bool {
	return t == rawbson.TypeInt32 || t == rawbson.TypeString || t == rawbson.TypeObjectID || t == rawbson.TypeInt64
}

// Compare returns -1, 0 or 1 as the key of a is before, equal to or after that
// of b. For everyday values it does so without making the keys.
func Compare(a, b rawbson.Value) int {
	if a.Type == rawbson.TypeInt32 && b.Type == rawbson.TypeInt32 {
		return cmp.Compare(a.Int32(), b.Int32())
	}
	class := ClassOf(a.Type)
	if other := ClassOf(b.Type); class != other {
		return cmp.Compare(class, other)
	}
	switch class {
	case ClassString:
		return bytes.Compare(a.TextBytes(), b.TextBytes())
	case ClassObjectID, ClassBool, ClassNull:
		return bytes.Compare(a.Data, b.Data)
	case ClassDate:
		return cmp.Compare(a.Int64(), b.Int64())
	case ClassDocument, ClassArray:
		return compareElements(a.Doc(), b.Doc(), class == ClassDocument)
	case ClassNumber:
		if x, ok := exactFloat(a); ok {
			if y, ok := exactFloat(b); ok {
				return cmp.Compare(x, y) // which also puts NaN first
			}
		}
	}
	var x, y [48]byte
	return bytes.Compare(appendValue(x[:0], a), appendValue(y[:0], b))
}

func exactFloat(v rawbson.Value) (float64, bool) {
	switch v.Type {
	case rawbson.TypeInt32:
		return float64(v.Int32()), true
	case rawbson.TypeDouble:
		return v.Double(), true
	case rawbson.TypeInt64:
		n := v.Int64()
		return float64(n), -largestExactInt <= n && n <= largestExactInt
	}
	return 0, false
}

func compareElements(a, b rawbson.Doc, named bool) int {
	x, y := a.Iter(), b.Iter()
	for x.Next() {
		if !y.Next() {
			return 1
		}
		c := cmp.Compare(ClassOf(x.Type), ClassOf(y.Type))
		if c == 0 && named {
			c = bytes.Compare(x.Name, y.Name)
		}
		if c == 0 {
			c = Compare(x.Value, y.Value)
		}
		if c != 0 {
			return c
		}
	}
	if y.Next() {
		return -1
	}
	return 0
}
