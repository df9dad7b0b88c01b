package js

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/dop251/goja"
)

// A numberFormat is how a Buffer holds a number: UInt32BE, BigInt64LE and so on.
type numberFormat struct {
	size                        int // in bytes, or 0 if the caller gives it after the offset
	signed, float, littleEndian bool
}

// installBufferNumbers defines the read and write methods of every format.
func (r *Realm) installBufferNumbers() {
	for name, f := range map[string]numberFormat{
		"UInt": {}, "Int": {signed: true},
		"UInt16": {size: 2}, "Int16": {size: 2, signed: true},
		"UInt32": {size: 4}, "Int32": {size: 4, signed: true},
		"BigUInt64": {size: 8}, "BigInt64": {size: 8, signed: true},
		"Float": {size: 4, float: true}, "Double": {size: 8, float: true},
	} {
		r.defineNumberFormat(name+"BE", f)
		f.littleEndian = true
		r.defineNumberFormat(name+"LE", f)
	}
	r.defineNumberFormat("UInt8", numberFormat{size: 1})
	r.defineNumberFormat("Int8", numberFormat{size: 1, signed: true})
}

func (r *Realm) defineNumberFormat(name string, f numberFormat) {
	r.bufferMethod("read"+name, func(b []byte, args Args) any {
		start, end := r.numberBounds(f, b, args.At(0), args.At(1))
		return f.read(b[start:end])
	})
	r.bufferMethod("write"+name, func(b []byte, args Args) any {
		start, end := r.numberBounds(f, b, args.At(1), args.At(2))
		bits := r.numberBits(f, end-start, args.At(0))
		copy(b[start:end], binary.LittleEndian.AppendUint64(nil, bits))
		if !f.littleEndian {
			slices.Reverse(b[start:end])
		}
		return end
	})
	if strings.Contains(name, "UInt") {
		r.defineNumberFormat(strings.Replace(name, "UInt", "Uint", 1), f)
	}
}

func (r *Realm) numberBounds(f numberFormat, b []byte, offset, size goja.Value) (start, end int) {
	const mostExactBytes = 6
	if f.size == 0 {
		f.size = r.integer(size, "byteLength", 1, mostExactBytes)
	}
	if f.size > len(b) {
		panic(r.Errorf("RangeError", "Attempt to access memory outside buffer bounds"))
	}
	start = r.offset(Args{offset}, 0, 0, len(b)-f.size)
	return start, start + f.size
}

func (f numberFormat) read(b []byte) any {
	var word [8]byte
	copy(word[:], b)
	if !f.littleEndian {
		slices.Reverse(word[:len(b)])
	}
	bits, unused := binary.LittleEndian.Uint64(word[:]), 64-8*len(b)
	switch {
	case f.float && f.size == 4:
		return float64(math.Float32frombits(uint32(bits)))
	case f.float:
		return math.Float64frombits(bits)
	case f.size == 8 && f.signed:
		return big.NewInt(int64(bits))
	case f.size == 8:
		return new(big.Int).SetUint64(bits)
	case f.signed:
		return int64(bits) << unused >> unused
	}
	return bits
}

// numberBits returns the bits that hold v. It throws for NaN as an integer, which Node would write as 0.
func (r *Realm) numberBits(f numberFormat, size int, v goja.Value) uint64 {
	if wantsBigInt := f.size == 8 && !f.float; goja.IsBigInt(v) != wantsBigInt {
		panic(r.NewTypeError("Cannot mix BigInt and other types, use explicit conversions"))
	}
	var n *big.Int
	switch {
	case f.float && f.size == 4:
		return uint64(math.Float32bits(float32(v.ToFloat())))
	case f.float:
		return math.Float64bits(v.ToFloat())
	case goja.IsBigInt(v):
		n = v.Export().(*big.Int)
	case !math.IsNaN(v.ToFloat()):
		n = big.NewInt(v.ToInteger())
	}
	unused := 64 - 8*size
	switch {
	case n == nil:
	case f.signed && n.IsInt64() && n.Int64()<<unused>>unused == n.Int64():
		return uint64(n.Int64())
	case !f.signed && n.Sign() >= 0 && n.BitLen() <= 8*size:
		return n.Uint64()
	}
	panic(r.Errorf("RangeError", "%s is out of range for this integer of %d bytes", v, size))
}
