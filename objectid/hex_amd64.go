//go:build !purego

package objectid

import "unsafe"

// readOnlyBytes is []byte(s) without the copy, which the compiler would make
// because it cannot see that decodeHex only reads.
func readOnlyBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// The functions below need only SSE2, which every amd64 processor has.
// FuzzHex holds them to encoding/hex.

// encodeHex writes id as lower-case hex.
//
//go:noescape
func encodeHex(dst *[hexLen]byte, id *ID)

// decodeHex reads s into id if it is 24 hex digits, and otherwise leaves id alone.
//
//go:noescape
func decodeHex(id *ID, s []byte) bool
