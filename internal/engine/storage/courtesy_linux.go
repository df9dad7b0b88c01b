package storage

import "golang.org/x/sys/unix"

func yieldThread() { _, _, _ = unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0) } // It cannot fail.
