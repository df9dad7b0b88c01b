package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// delayFirstCollection lets the heap reach 16 MB instead of 4 before it is first
// collected. Starting alone nearly fills 4, and a collection then costs a server
// 3 ms and 1 to 2 MB, more than it frees.
func delayFirstCollection() {
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(400)
	runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}

// collectOften suits a rekey, whose memory is a few large, bounded buffers without
// pointers. Collecting them costs little, and keeps the peak close to their size.
func collectOften() {
	const limit = 320 << 20
	debug.SetGCPercent(30)
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), limit))
}
