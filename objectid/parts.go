package objectid

import "encoding/binary"

// counterValues is how many values the three-byte counter has.
const counterValues = 1 << 24

// Parts is the eight bytes after an id's time, read in both layouts. An id does
// not say which layout it has, and need not have either: use Parts to
// investigate ids, and never let a program's behaviour depend on it.
type Parts struct {
	Random  [5]byte // current layout: the value that the process drew
	Machine [3]byte // legacy layout: a hash of the host's name
	Process uint16  // legacy layout: the process id, read big-endian; some programs wrote it little-endian
	Counter uint32  // both layouts
}

// Decode splits id into its parts. It is not a method of [ID] because the
// ObjectId specification wants everything but the time to be opaque.
func Decode(id ID) Parts {
	return Parts{
		Random:  [5]byte(id[4:9]),
		Machine: [3]byte(id[4:7]),
		Process: binary.BigEndian.Uint16(id[7:9]),
		Counter: binary.BigEndian.Uint32(id[8:]) % counterValues,
	}
}
