package column

import (
	"encoding/binary"
	"fmt"
	"math/bits"
)

// A block is a little-endian word of 64 bits, in a variant of Simple-8b. Its lowest 4 bits select its layout:
//
//	1 to 14    slots of equal width fill the other 60 bits
//	7, 8       the next 4 bits are an extension. If it is 0 the above holds for the other 56 bits.
//	           Otherwise the lowest bits of each slot count zeros to append: bits for 7, and groups of 4 for 8
//	15         the last slot is repeated, 120 times for each of 1 to 16 that the next 4 bits count
//
// A slot of all ones stands for a row without a value.
const (
	blockSize     = 8
	runSelector   = 15
	runMultiplier = 120
)

var (
	plainWidths      = [...]uint8{1: 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 30, 60}
	bitZerosWidths   = [...]uint8{1: 6, 7, 8, 9, 11, 14, 18, 28, 56}
	groupZerosWidths = [...]uint8{1: 8, 9, 11, 14, 18, 28, 56, 9, 11, 14, 18, 28, 56}
)

// firstWideCount is the extension of selector 8 from which the count of zeros has 5 bits.
const firstWideCount = 8

// A slot is an unsigned number of up to 128 bits, or the mark of a missing value.
type slot struct {
	uint128
	missing bool
}

// A blockReader yields the slots of some blocks.
type blockReader struct {
	blocks []byte // those not begun
	last   slot

	word      uint64 // the slots that are left of the current block
	left      int
	width     uint8 // 0 in a run
	countBits uint8
	zeroGroup uint8
}

func (r *blockReader) spent() bool { return r.left == 0 && len(r.blocks) == 0 }

// next must not be called once the reader is spent.
func (r *blockReader) next() (slot, error) {
	if r.left == 0 {
		if err := r.begin(); err != nil {
			return slot{}, err
		}
	}
	r.left--
	if r.width == 0 {
		return r.last, nil
	}
	mask := uint64(1)<<r.width - 1
	n := r.word & mask
	r.word >>= r.width
	r.last = slot{missing: true}
	if n != mask {
		zeros := uint(n&(1<<r.countBits-1)) * uint(r.zeroGroup)
		r.last = slot{uint128: shifted(n>>r.countBits, zeros)}
	}
	return r.last, nil
}

func (r *blockReader) begin() error {
	word := binary.LittleEndian.Uint64(r.blocks)
	r.blocks = r.blocks[blockSize:]
	selector, extension := int(word&0x0F), int(word>>4&0x0F)
	r.width, r.countBits, r.zeroGroup = 0, 0, 0
	header := 8
	switch {
	case selector == runSelector:
		r.left = (extension + 1) * runMultiplier
		return nil
	case selector != 7 && selector != 8:
		r.width, header = plainWidths[selector], 4
	case extension == 0:
		r.width = plainWidths[selector]
	case selector == 7 && extension < len(bitZerosWidths):
		r.width, r.countBits, r.zeroGroup = bitZerosWidths[extension], 4, 1
	case selector == 8 && extension < len(groupZerosWidths):
		r.width, r.countBits, r.zeroGroup = groupZerosWidths[extension], 4, 4
		if extension >= firstWideCount {
			r.countBits = 5
		}
	}
	if r.width == 0 {
		return fmt.Errorf("a block has the unknown layout 0x%02x", byte(word))
	}
	r.word, r.left = word>>header, (64-header)/int(r.width)
	return nil
}

// A uint128 wraps around, so it also serves as a signed number.
type uint128 struct{ high, low uint64 }

func shifted(n uint64, by uint) uint128 {
	if by >= 64 {
		return uint128{high: n << (by - 64)}
	}
	return uint128{high: n >> (64 - by), low: n << by}
}

func (a uint128) plus(b uint128) uint128 {
	low, carry := bits.Add64(a.low, b.low, 0)
	return uint128{high: a.high + b.high + carry, low: low}
}

// signed undoes the zigzag encoding, which has the sign in the lowest bit.
func (a uint128) signed() uint128 {
	sign := -(a.low & 1)
	return uint128{high: a.high>>1 ^ sign, low: (a.low>>1 | a.high<<63) ^ sign}
}
