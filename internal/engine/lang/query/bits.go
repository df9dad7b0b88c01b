package query

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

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
