package audit

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

func liveBytes() int64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return int64(memory.HeapAlloc)
}

func TestAFinishedCollectionKeepsLittle(t *testing.T) {
	const collections, documents, references, mostBytes = 100, 100, 8, 8 << 10
	a := newAuditor("test", Options{Now: time.Now()}, 1)
	a.shelf = newShelf()
	defer func() { _ = a.shelf.spool.Close() }() // It is never read.
	read := func(name string) {
		c := a.register(origin{name: name})
		for i := range documents {
			var b rawbson.Builder
			id := benchObjectID(i * 4 * day)
			b.Value("_id", id)
			for j := range references {
				b.String(fmt.Sprintf("place%dId", j), hexID(i))
			}
			c.observe(id, b.Doc())
		}
		if err := a.finish(c); err != nil {
			t.Fatal(err)
		}
	}
	for i := range collections / 10 { // The shelf takes its buffer.
		read(fmt.Sprint("early", i))
	}
	before := liveBytes()
	for i := range collections {
		read(fmt.Sprint("late", i))
	}
	if each := (liveBytes() - before) / collections; each > mostBytes {
		t.Errorf("each collection keeps %d bytes", each)
	}
	runtime.KeepAlive(a)
}
