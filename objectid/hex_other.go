//go:build !amd64 || purego

package objectid

import "encoding/hex"

func readOnlyBytes(s string) []byte { return []byte(s) }

// encodeHex writes id as lower-case hex.
func encodeHex(dst *[hexLen]byte, id *ID) { hex.Encode(dst[:], id[:]) }

// decodeHex reads s into id if it is 24 hex digits, and otherwise leaves id alone.
func decodeHex(id *ID, s []byte) bool {
	if len(s) != hexLen {
		return false
	}
	var decoded ID
	if _, err := hex.Decode(decoded[:], s); err != nil {
		return false
	}
	*id = decoded
	return true
}
