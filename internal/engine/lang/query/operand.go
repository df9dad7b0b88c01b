package query

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/number"
)

// Integer returns the operand called name, which must be a whole number.
func Integer(name string, v rawbson.Value) (int64, error) {
	if n, ok := v.AsInt64(); ok {
		return n, nil
	}
	format := "Cannot represent as a 64-bit integer: %s: %s"
	switch {
	case !v.IsNumber():
		format = "Expected a number in: %s: %s"
	case v.Type != rawbson.TypeDouble:
	case v.IsNaN():
		format = "Expected an integer, but found NaN in: %s: %s"
	case v.Double() != math.Trunc(v.Double()):
		format = "Expected an integer: %s: %s"
	}
	return 0, mongoerr.New(mongoerr.FailedToParse, format, name, v)
}

func natural(name string, v rawbson.Value) (int64, error) {
	n, err := Integer(name, v)
	if n < 0 {
		err = mongoerr.New(mongoerr.FailedToParse, "Expected a non-negative number in: %s: %s", name, v)
	}
	return n, err
}

// naturalInt is like natural, for a number that must fit an int.
func naturalInt(what, name string, v rawbson.Value) (int, error) {
	n, err := natural(name, v)
	switch {
	case err != nil:
		return 0, badValue("Failed to parse %s. %v", what, err)
	case n > math.MaxInt32:
		return 0, badValue("Failed to parse %s. Cannot represent %s: %s in an int", what, name, v)
	}
	return int(n), nil
}

func sizeTest(spec rawbson.Value) (test, error) {
	size, err := naturalInt("$size", "$size", spec)
	return func(v rawbson.Value) (bool, error) {
		return v.Type == rawbson.TypeArray && v.Doc().Len() == size, nil
	}, err
}

func typeTest(path string, spec rawbson.Value) (test, error) {
	types, err := parseTypes(spec)
	if err == nil && len(types) == 0 {
		err = mongoerr.New(mongoerr.FailedToParse, "%s must match at least one type", path)
	}
	return func(v rawbson.Value) (bool, error) { return slices.Contains(types, v.Type), nil }, err
}

// Types returns the types that an OpType asks for.
func (c Condition) Types() []rawbson.Type {
	types, _ := parseTypes(c.Value) // It has been parsed before.
	return types
}

// parseTypes returns the distinct types that spec, or its elements, name.
func parseTypes(spec rawbson.Value) ([]rawbson.Type, error) {
	names := []rawbson.Value{spec}
	if spec.Type == rawbson.TypeArray {
		names = spec.Doc().Values()
	}
	var types []rawbson.Type
	for _, name := range names {
		if name.Type == rawbson.TypeString && name.Text() == "number" {
			types = append(types, rawbson.TypeInt32, rawbson.TypeInt64, rawbson.TypeDouble, rawbson.TypeDecimal)
			continue
		}
		t, err := parseType(name)
		if err != nil {
			return nil, err
		}
		types = append(types, t)
	}
	slices.Sort(types)
	return slices.Compact(types), nil
}

func parseType(v rawbson.Value) (rawbson.Type, error) {
	if v.Type == rawbson.TypeString {
		t, known := rawbson.TypeNamed(v.Text())
		switch {
		case !known:
			return 0, badValue("Unknown type name alias: %s", v.Text())
		case t == rawbson.TypeMissing:
			return 0, badValue("'missing' is not a legal type name. To query for non-existence of a field, use " +
				"{$exists:false}.")
		}
		return t, nil
	}
	f, isNumber := v.AsFloat64()
	switch n, whole := v.AsInt64(); {
	case !isNumber:
		return 0, mongoerr.New(mongoerr.TypeMismatch, "type must be represented as a number or a string")
	case v.IsNaN():
		return 0, badValue("Invalid numerical type code: nan")
	case f == 0:
		return 0, badValue("Invalid numerical type code: 0. Instead use {$exists:false}.")
	case whole && n == int64(int8(n)) && rawbson.Type(n).String() != "":
		return rawbson.Type(n), nil
	}
	return 0, badValue("Invalid numerical type code: %.6g", f)
}

func modTest(spec rawbson.Value) (test, error) {
	if spec.Type != rawbson.TypeArray {
		return nil, badValue("malformed mod, needs to be an array")
	}
	var operands [2]int64
	it := spec.Doc().Iter()
	for i, name := range [...]string{"divisor", "remainder"} {
		if !it.Next() {
			return nil, badValue("malformed mod, not enough elements")
		}
		switch n, ok := truncate(it.Value); {
		case ok:
			operands[i] = n
		case !it.IsNumber():
			return nil, badValue("malformed mod, %s not a number", name)
		case it.AsRat() == nil:
			return nil, badValue("malformed mod, %s value is invalid :: caused by :: Unable to coerce NaN/Inf to "+
				"integral type", name)
		default:
			return nil, badValue("malformed mod, %s value is invalid :: caused by :: Out of bounds coercing to "+
				"integral value", name)
		}
	}
	divisor, remainder := operands[0], operands[1]
	switch {
	case it.Next():
		return nil, badValue("malformed mod, too many elements")
	case divisor == 0:
		return nil, badValue("divisor cannot be 0")
	}
	return func(v rawbson.Value) (bool, error) {
		n, ok := truncate(v)
		return ok && n%divisor == remainder, nil
	}, nil
}

// A mask is the bits that an operator asks about. It lists only the bytes that
// have one, in order, since a position may be as high as 2^31.
type mask []maskByte

type maskByte struct {
	index int32
	bits  byte
}

// bitsTest parses $bitsAllSet, $bitsAllClear, $bitsAnySet or $bitsAnyClear.
func bitsTest(path, name string, spec rawbson.Value) (test, error) {
	m, err := parseMask(path, name, spec)
	// All bits are set when none is clear, and the other way round.
	all := strings.HasPrefix(name, "$bitsAll")
	var invert byte
	if all == strings.HasSuffix(name, "Set") {
		invert = 0xFF
	}
	return func(v rawbson.Value) (bool, error) {
		if v.Type == rawbson.TypeBinary {
			_, data := v.Binary()
			return m.overlaps(data, 0, invert) != all, nil
		}
		n, ok := v.AsInt64()
		var data [8]byte
		binary.LittleEndian.PutUint64(data[:], uint64(n))
		return ok && m.overlaps(data[:], byte(n>>63), invert) != all, nil
	}, err
}

// overlaps reports whether the mask has a bit in common with data, which goes on
// with bytes of fill, once each byte is XORed with invert.
func (m mask) overlaps(data []byte, fill, invert byte) bool {
	for _, b := range m {
		if int(b.index) >= len(data) {
			return fill != invert
		}
		if (data[b.index]^invert)&b.bits != 0 {
			return true
		}
	}
	return false
}

func parseMask(path, name string, spec rawbson.Value) (mask, error) {
	switch {
	case spec.Type == rawbson.TypeBinary:
		_, data := spec.Binary()
		return maskOf(data), nil
	case spec.IsNumber():
		n, err := natural(name, spec)
		return maskOf(rawbson.Int64(n).Data), err
	case spec.Type != rawbson.TypeArray:
		return nil, badValue("%s takes an Array, a number, or a BinData but received: %s: %s", path, name, spec)
	}
	var m mask
	for it := spec.Doc().Iter(); it.Next(); {
		position, err := naturalInt("bit position", string(it.Name), it.Value)
		if err != nil {
			return nil, err
		}
		m = append(m, maskByte{int32(position / 8), 1 << (position % 8)})
	}
	slices.SortFunc(m, func(a, b maskByte) int { return cmp.Compare(a.index, b.index) })
	return m, nil
}

func maskOf(data []byte) mask {
	var m mask
	for i, bits := range data {
		if bits != 0 {
			m = append(m, maskByte{int32(i), bits})
		}
	}
	return m
}

// truncate returns the whole part of v, if it is a number and that fits.
func truncate(v rawbson.Value) (int64, bool) {
	if !v.IsNumber() {
		return 0, false
	}
	return number.ToInt64(v, number.TowardZero)
}
