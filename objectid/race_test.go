//go:build race

package objectid_test

// The race detector needs only overlapping calls, and makes each a hundred times slower.
const proofSize = 1 << 17
