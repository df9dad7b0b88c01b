package extsort

import (
	"math/rand/v2"
	"testing"
)

func TestBloomFilter(t *testing.T) {
	const keys = 1 << 16
	filter := NewBloomFilter(keys)
	random := rand.New(rand.NewPCG(1, 2))
	for range keys {
		filter.Add(random.Uint64())
	}
	random = rand.New(rand.NewPCG(1, 2))
	for range keys {
		if !filter.MayContain(random.Uint64()) {
			t.Fatal("a hash that was added is reported absent")
		}
	}
	wrong := 0
	for range keys {
		if filter.MayContain(random.Uint64()) {
			wrong++
		}
	}
	if wrong > keys/150 {
		t.Errorf("%d of %d absent hashes passed for present", wrong, keys)
	}
}
