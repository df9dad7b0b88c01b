//go:build !race

package rekey

const crashStride = 1
