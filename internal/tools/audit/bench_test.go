package audit

import (
	"bufio"
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

var benchDocuments = flag.Int("documents", 1_000_000, "the size of the dumps that BenchmarkDump audits")

func benchObjectID(i int) rawbson.Value {
	id := [12]byte{4: 0x9a, 0x01, 0xf3, 0x77, 0xc2, byte(i >> 16), byte(i >> 8), byte(i)}
	binary.BigEndian.PutUint32(id[:], uint32(1_700_000_000+i/4))
	return rawbson.ObjectID(id)
}

// writeDump writes n documents of about 200 bytes. head adds their first fields.
func writeDump(b *testing.B, path string, n int, head func(d *rawbson.Builder, i int)) {
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	w := bufio.NewWriter(file)
	var d rawbson.Builder
	for i := range n {
		d.Reset()
		head(&d, i)
		d.String("status", "active")
		d.Int("quantity", int64(i%100))
		d.Double("price", float64(i%10_000)/100)
		d.Date("seen", 1_750_000_000_000+int64(i))
		d.String("note",
			"a line of text that brings each document to about two hundred bytes, as in the other benchmarks")
		_, _ = w.Write(d.Doc()) // Flush reports the error.
	}
	if err := w.Flush(); err != nil {
		b.Fatal(err)
	}
	if err := file.Close(); err != nil {
		b.Fatal(err)
	}
}

// BenchmarkDump reports documents a second, and the memory that the process has
// taken from the system so far.
func BenchmarkDump(b *testing.B) {
	n, r := *benchDocuments, rand.New(rand.NewPCG(1, 2))
	one := func(id func(i int) rawbson.Value) func(*testing.B, string) {
		return func(b *testing.B, dir string) {
			writeDump(b, filepath.Join(dir, "items.bson"), n, func(d *rawbson.Builder, i int) { d.Value("_id", id(i)) })
		}
	}
	for _, c := range []struct {
		name  string
		write func(b *testing.B, dir string)
	}{
		{"objectid", one(benchObjectID)},
		{"uuid", one(func(int) rawbson.Value {
			x, y := r.Uint64(), r.Uint64()
			return rawbson.String(fmt.Sprintf("%08x-%04x-4%03x-a%03x-%012x", x>>32, x>>16&0xffff, x&0xfff, y>>52,
				y&(1<<48-1)))
		})},
		{"email", one(func(int) rawbson.Value {
			return rawbson.String(fmt.Sprintf("user.%d@example.com", r.Uint32()))
		})},
		{"references", func(b *testing.B, dir string) {
			writeDump(b, filepath.Join(dir, "users.bson"), n/2,
				func(d *rawbson.Builder, i int) { d.Value("_id", benchObjectID(i)) })
			writeDump(b, filepath.Join(dir, "orders.bson"), n/2, func(d *rawbson.Builder, i int) {
				d.Value("_id", benchObjectID(n+i))
				d.Value("userId", benchObjectID(r.IntN(n/2)))
			})
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			dir := b.TempDir()
			c.write(b, dir)
			for b.Loop() {
				if _, err := Files(b.Context(), Input{Paths: []string{dir}}, Options{}); err != nil {
					b.Fatal(err)
				}
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(n*b.N)/b.Elapsed().Seconds(), "docs/s")
			b.ReportMetric(float64(memory.Sys)/1e6, "MB")
		})
	}
}
