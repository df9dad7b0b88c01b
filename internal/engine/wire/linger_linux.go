package wire

import (
	"net"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// pollBriefly reports whether the socket has something to read within lingerTime. It keeps
// its thread awake meanwhile, but lets any other that is ready have the core.
func pollBriefly(socket net.Conn) (readable bool) {
	plain, ok := socket.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := plain.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) { // If the socket is closed, the read that follows says so.
		watched := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		for start := time.Now(); !readable && time.Since(start) < lingerTime; {
			_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
			n, _ := unix.Poll(watched, 0)
			readable = n > 0
		}
	})
	return readable
}
