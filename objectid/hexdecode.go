package objectid

import (
	"encoding/binary"
	"math/bits"
)

// This file decodes eight hex digits at a time, as the bytes ("lanes") of a uint64
// whose lowest lane is the first digit. FuzzHex holds it to encoding/hex.

// A byte times lanes is that byte in every lane.
const lanes = 0x0101010101010101

// decodeHex reads s into id if it is 24 hex digits, and otherwise leaves id alone.
func decodeHex(id *ID, s []byte) bool {
	if len(s) != hexLen {
		return false
	}
	le := binary.LittleEndian
	a, b, c := le.Uint64(s[0:]), le.Uint64(s[8:]), le.Uint64(s[16:])
	if hexLanes(a)&hexLanes(b)&hexLanes(c)&^(a|b|c)&(0x80*lanes) != 0x80*lanes {
		return false
	}
	id.set(decode8(a), uint64(decode8(b))<<32|uint64(decode8(c)))
	return true
}

// hexLanes sets the top bit of the lanes that hold a hex digit, provided that all
// of x is ASCII. Adding 0x80-c to a lane sets that bit if the lane is at least c.
func hexLanes(x uint64) uint64 {
	lower := x | 0x20*lanes
	digits := (x + (0x80-'0')*lanes) &^ (x + (0x80-'9'-1)*lanes)
	letters := (lower + (0x80-'a')*lanes) &^ (lower + (0x80-'f'-1)*lanes)
	return digits | letters
}

// decode8 returns the number that eight valid digits spell.
func decode8(x uint64) uint32 {
	x = bits.ReverseBytes64(x&(0x0f*lanes) + (x>>6&lanes)*9) // only letters have bit 6
	x = (x | x>>4) & 0x00ff00ff00ff00ff
	x = (x | x>>8) & 0x0000ffff0000ffff
	return uint32(x | x>>16)
}
