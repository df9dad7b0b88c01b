//go:build race

package rekey

// crashStride spares the race detector most crashes, which run the same goroutines.
const crashStride = 8
