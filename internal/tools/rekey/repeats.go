package rekey

import (
	"bytes"
	"sync"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/extsort"
)

// A repeatFinder tells, in bounded memory, whether a unique index would take some values.
// The zero value is ready, and must be closed. Several goroutines may add at once.
type repeatFinder struct {
	collation *collation.Collation

	mu     sync.Mutex
	sorter *extsort.Sorter
	key    []byte
}

func (f *repeatFinder) add(v rawbson.Value) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.sorter == nil {
		f.sorter = extsort.New(extsort.Options{MemoryLimit: sortMemory})
	}
	f.key = f.collation.AppendKey(f.key[:0], v)
	return f.sorter.Add(f.key, nil)
}

// repeats reports whether two of the values are equal. It ends adding.
func (f *repeatFinder) repeats() (bool, error) {
	for f.key = f.key[:0]; f.sorter != nil; {
		key, _, ok, err := f.sorter.Next()
		if !ok || bytes.Equal(key, f.key) {
			return ok, err
		}
		f.key = append(f.key[:0], key...)
	}
	return false, nil
}

func (f *repeatFinder) close() error {
	if f.sorter == nil {
		return nil
	}
	return f.sorter.Close()
}
