package extsort

import "testing"

func TestSpoolReadsEveryRange(t *testing.T) {
	const text = "the quick brown fox jumps"
	for _, limit := range []int{1, 7, 100} {
		s := NewSpool(limit)
		for i := 0; i < len(text); i += 5 {
			if err := s.Append([]byte(text[i : i+5])); err != nil {
				t.Fatal(err)
			}
		}
		for end := range s.Size() + 1 {
			for start := range end + 1 {
				if got, err := s.Read(nil, start, end); err != nil || string(got) != text[start:end] {
					t.Fatalf("limit %d, %d to %d: %q, %v", limit, start, end, got, err)
				}
			}
		}
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
	}
}
