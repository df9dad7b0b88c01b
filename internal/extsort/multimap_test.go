package extsort

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestMultimapAgreesWithAMap(t *testing.T) {
	m, want := NewMultimap(256), map[uint64][]string{}
	defer m.Close() //nolint:errcheck // Only reads and writes are tested.
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 1000 {
		hash := random.Uint64N(4)<<60 | random.Uint64N(8) // Several share each bucket.
		var got []string
		err := m.Each(hash, func(value []byte) error {
			got = append(got, string(value))
			return nil
		})
		if slices.Reverse(got); err != nil || !slices.Equal(got, want[hash]) {
			t.Fatalf("got %q, %v; want %q", got, err, want[hash])
		}
		value := strings.Repeat(fmt.Sprint(i), random.IntN(5))
		if err := m.Add(hash, []byte(value)); err != nil {
			t.Fatal(err)
		}
		want[hash] = append(want[hash], value)
	}
}

func TestQueueAgreesWithASlice(t *testing.T) {
	q, want := NewQueue(32), []string{}
	defer q.Close() //nolint:errcheck // Only reads and writes are tested.
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 2000 {
		if random.IntN(2) == 0 {
			want = append(want, strings.Repeat(fmt.Sprint(i), random.IntN(5)))
			if err := q.Push([]byte(want[len(want)-1])); err != nil {
				t.Fatal(err)
			}
			continue
		}
		got, ok, err := q.Pop()
		if err != nil || ok != (len(want) > 0) || ok && string(got) != want[0] {
			t.Fatalf("got %q, %t, %v; want the first of %q", got, ok, err, want)
		}
		want = want[min(1, len(want)):]
	}
}
