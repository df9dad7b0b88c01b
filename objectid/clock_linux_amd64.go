package objectid

import (
	"syscall"
	"time"
)

// systemSeconds returns time.Now().Unix() in about half the time: time.Now also
// reads the monotonic clock. On this platform Gettimeofday stays in user space.
func systemSeconds() int64 {
	var now syscall.Timeval
	if syscall.Gettimeofday(&now) != nil {
		return time.Now().Unix()
	}
	return now.Sec
}
