package storage

import (
	"sync/atomic"
	"time"
)

// Usage counts the queries that have read an index since it was made or the store was opened.
type Usage struct {
	Queries atomic.Int64
	Since   time.Time
}

func newUsage() *Usage { return &Usage{Since: time.Now()} }
