//go:build !purego

package objectid

// encodeHex writes id as lower-case hex. It needs only SSE2, which every amd64
// processor has. FuzzHex holds it to encoding/hex.
//
//go:noescape
func encodeHex(dst *[hexLen]byte, id *ID)
