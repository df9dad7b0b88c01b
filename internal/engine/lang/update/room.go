package update

import "sync"

// largeRoom is the size from which fresh memory costs an update more than copying the document does.
const largeRoom = 64 << 10

var largeRooms sync.Pool // of *[]byte

// newRoom returns memory for at least size bytes, with any content.
func newRoom(size int) []byte {
	if size >= largeRoom {
		if room, ok := largeRooms.Get().(*[]byte); ok && len(*room) >= size {
			return *room
		}
	}
	return make([]byte, size)
}

// Release lets other updates use the memory of this one's results, which must not be used again.
func (u *Update) Release() {
	w := &u.writer
	if len(w.room) >= largeRoom {
		largeRooms.Put(new(w.room))
		w.room, w.buf, w.delta = nil, nil, nil
	}
}
