package extsort_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/dozen/dozen/internal/extsort"
)

func TestDictionaryNumbersKeysAsAMapWould(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	var d extsort.Dictionary
	numbers := map[string]int{}
	for range 20_000 {
		key := strings.Repeat(strconv.Itoa(r.IntN(3000)), r.IntN(4))
		want, known := numbers[key]
		if n, found := d.Find([]byte(key)); found != known || known && n != want {
			t.Fatalf("Find(%q) = %d, %t; want %d, %t", key, n, found, want, known)
		}
		if !known {
			want = len(numbers)
			numbers[key] = want
		}
		if n, added := d.Add([]byte(key)); n != want || added == known || string(d.Key(n)) != key {
			t.Fatalf("Add(%q) = %d, %t; want %d, %t", key, n, added, want, !known)
		}
	}
	if d.Len() != len(numbers) {
		t.Errorf("it has %d keys, want %d", d.Len(), len(numbers))
	}
}
