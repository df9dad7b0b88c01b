package wire

import "sync"

// keptSize is the largest buffer that an idle connection keeps. Larger ones are
// shared, so that memory follows the work and not the number of connections.
const keptSize = 32 << 10

var largeBuffers sync.Pool // of *[]byte

// borrow returns an empty buffer: a large one if there is one to spare, or else own.
func borrow(own []byte) []byte {
	if cap(own) <= keptSize {
		if large, ok := largeBuffers.Get().(*[]byte); ok {
			return *large
		}
	}
	return own[:0]
}

// giveBack empties a buffer, and returns it unless it is too large to keep.
func giveBack(buf []byte) []byte {
	if cap(buf) <= keptSize {
		return buf[:0]
	}
	large := buf[:0]
	largeBuffers.Put(&large)
	return nil
}
