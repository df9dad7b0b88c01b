package audit

import "bytes"

// isWordlike reports whether printable bytes are of the kind that people type as a key.
func isWordlike(b []byte) bool {
	const rare = "!\"$%&()*;<=>?[\\]^`{|}~"
	return bytes.IndexAny(b, rare) == bytes.LastIndexAny(b, rare) // one at most
}
