package main

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestCollectionIsDelayedOnlyOnce(t *testing.T) {
	percent := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	usual := percent()
	delayFirstCollection()
	for deadline := time.Now().Add(time.Minute); percent() != usual; runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatalf("GOGC stays at %d, want %d again", percent(), usual)
		}
	}
}
