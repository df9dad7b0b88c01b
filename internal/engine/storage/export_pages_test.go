package storage

import "github.com/dozen/dozen/internal/engine/pagecache"

// ScanUncached is Scan without the cache of pages.
func (tx *Tx) ScanUncached(ix *Index, ranges []Range, reverse bool) *Scanner {
	s := tx.Scan(ix, ranges, reverse)
	s.uncached = true
	return s
}

// GetUncached is Get without the cache of pages.
func (tx *Tx) GetUncached(c *Collection, id []byte) ([]byte, error) { return tx.getStored(nil, c, id) }

// InPage reports whether the current entry came from the cache.
func (s *Scanner) InPage() bool { return !s.iterating }

func (s *Store) Pages() *pagecache.Cache { return s.cache.pages }

// LimitPages gives a store that is not in use yet a cache of pages of the given size.
func (s *Store) LimitPages(size int64) {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	s.cache.pages = pagecache.New(size)
}

// AwaitLoads returns once no load of pages is due. No reader may run meanwhile.
func (s *Store) AwaitLoads() { s.loader.done.Wait() }
