package idtext

import "encoding/hex"

// UUID reads a UUID written in the usual five groups, in either case.
func UUID(text []byte) (id [16]byte, ok bool) {
	if len(text) != 36 || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
		return id, false
	}
	var digits [32]byte
	n := 0
	for _, group := range [...][]byte{text[:8], text[9:13], text[14:18], text[19:23], text[24:]} {
		n += copy(digits[n:], group)
	}
	_, err := hex.Decode(id[:], digits[:])
	return id, err == nil
}
