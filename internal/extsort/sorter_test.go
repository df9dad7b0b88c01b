package extsort

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
)

type pair struct{ key, value string }

// randomPairs returns keys that often tie, share long prefixes and end in zeros.
func randomPairs(n int) []pair {
	random := rand.New(rand.NewPCG(1, 2))
	pairs := make([]pair, n)
	for i := range pairs {
		key := strings.Repeat("p", []int{0, 0, 5, 13, 200}[random.IntN(5)])
		for range random.IntN(6) {
			key += []string{"\x00", "p", "\xff"}[random.IntN(3)]
		}
		pairs[i] = pair{key, strconv.Itoa(i)}
	}
	return pairs
}

func filled(t *testing.T, o Options, pairs []pair) (*Sorter, error) {
	s := New(o)
	t.Cleanup(func() {
		if err := errors.Join(s.Close(), s.Close()); err != nil {
			t.Error(err)
		}
	})
	for _, p := range pairs {
		if err := s.Add([]byte(p.key), []byte(p.value)); err != nil {
			return s, err
		}
	}
	return s, nil
}

func drain(t *testing.T, s *Sorter) []pair {
	var pairs []pair
	for {
		key, value, ok, err := s.Next()
		if err != nil {
			t.Fatal(err)
		}
		if !ok {
			return pairs
		}
		pairs = append(pairs, pair{string(key), string(value)})
	}
}

func TestAgreesWithAStableSort(t *testing.T) {
	for _, n := range []int{0, 1, 5000} {
		pairs := randomPairs(n)
		sorted := slices.Clone(pairs)
		slices.SortStableFunc(sorted, func(a, b pair) int { return strings.Compare(a.key, b.key) })
		for _, o := range []Options{
			{}, {MemoryLimit: 50_000}, {MemoryLimit: 1000},
			{Keep: 1}, {Keep: 1500}, {Keep: 9000},
			{Keep: 300, MemoryLimit: 5000}, {Keep: 3, MemoryLimit: 1000, NoSpill: true},
		} {
			t.Run(fmt.Sprintf("%d %+v", n, o), func(t *testing.T) {
				s, err := filled(t, o, pairs)
				if err != nil {
					t.Fatal(err)
				}
				if len(s.runs) >= 2*fanIn {
					t.Errorf("%d files are open", len(s.runs))
				}
				want := sorted
				if o.Keep > 0 {
					want = want[:min(n, int(o.Keep))]
				}
				if got := drain(t, s); !slices.Equal(got, want) {
					t.Errorf("got %d pairs that differ from the %d wanted", len(got), len(want))
				}
			})
		}
	}
}

func TestNoSpill(t *testing.T) {
	_, err := filled(t, Options{MemoryLimit: 1000, NoSpill: true}, randomPairs(100))
	if !errors.Is(err, ErrMemoryLimit) {
		t.Errorf("got %v, want ErrMemoryLimit", err)
	}
}

func TestSpilledFilesHaveNoName(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows keeps a file's name until it is closed")
	}
	dir := t.TempDir()
	s, err := filled(t, Options{MemoryLimit: 1000, Dir: dir}, randomPairs(100))
	if err != nil || len(s.runs) == 0 {
		t.Fatalf("%d runs, error %v", len(s.runs), err)
	}
	if names, err := os.ReadDir(dir); err != nil || len(names) > 0 {
		t.Errorf("the directory holds %v, error %v", names, err)
	}
}

func TestUnusableDirectory(t *testing.T) {
	o := Options{MemoryLimit: 1000, Dir: filepath.Join(t.TempDir(), "absent")}
	if _, err := filled(t, o, randomPairs(100)); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v, want an error about the missing directory", err)
	}
}

func BenchmarkMillionPairs(b *testing.B) {
	for _, limit := range []int{256 << 20, 4 << 20} {
		b.Run(fmt.Sprintf("%dMiB", limit>>20), func(b *testing.B) {
			for b.Loop() {
				s := New(Options{MemoryLimit: limit})
				key := []byte("class...........")
				var err error
				for i := 0; i < 1_000_000 && err == nil; i++ {
					binary.BigEndian.PutUint64(key[5:], rand.Uint64())
					err = s.Add(key, key[:8])
				}
				for ok := true; ok && err == nil; {
					_, _, ok, err = s.Next()
				}
				if err := errors.Join(err, s.Close()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
