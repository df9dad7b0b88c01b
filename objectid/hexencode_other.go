//go:build !amd64 || purego

package objectid

import "encoding/hex"

// encodeHex writes id as lower-case hex.
func encodeHex(dst *[hexLen]byte, id *ID) { hex.Encode(dst[:], id[:]) }
