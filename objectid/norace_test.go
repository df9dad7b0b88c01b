//go:build !race

package objectid_test

// proofSize is how many ids, at least, the proofs of uniqueness make in one second.
const proofSize = counterValues
