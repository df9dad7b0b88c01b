package storage

import (
	"strconv"
	"sync/atomic"
	"testing"
)

func TestScalableBloomNeverLosesAKey(t *testing.T) {
	const keys = 50_000
	for name, used := range map[string]int64{"with room": 0, "out of memory": bloomMemory - 10_000} {
		var budget atomic.Int64
		budget.Store(used)
		s := newScalableBloom(&budget)
		for n := range keys {
			s.add([]byte(strconv.Itoa(n)))
		}
		spared := 0
		for n := range keys {
			if s.lacks([]byte(strconv.Itoa(n))) {
				t.Fatalf("%s: key %d is lost", name, n)
			}
			if s.lacks([]byte(strconv.Itoa(keys + n))) {
				spared++
			}
		}
		if budget.Load() > bloomMemory || used == 0 && spared < keys*95/100 {
			t.Errorf("%s: it uses %d bytes, and rules out %d of %d other keys", name, budget.Load(), spared, keys)
		}
	}
}
