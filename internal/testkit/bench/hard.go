package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

// hardDocs is the size of the big collection at scale 1.
const hardDocs = 300_000

// A side is one server in the hard suite. It keeps its first error, after which its commands do nothing.
type side struct {
	ctx  context.Context
	db   *mongo.Database
	n    int // the size of the big collection
	made map[string]bool
	err  error
}

// A figure is one time, of one workload on one server.
type figure struct {
	suffix string
	time   time.Duration
}

func hard(h *harness) error {
	var sides [2]*side
	for i, name := range []string{"dozen", "mongod"} {
		in, err := h.start(name)
		if err != nil {
			return err
		}
		n := max(int(hardDocs*h.scale)/10_000, 3) * 10_000 // The answers need a round number.
		sides[i] = &side{ctx: h.ctx, db: in.client.Database("bench"), n: n, made: map[string]bool{}}
	}
	fmt.Printf("%-30s %10s %10s %8s\n", "workload", "dozen ms", "mongod ms", "ratio")
	first := len(h.scores)
	for _, w := range hardWorkloads(sides[0].n) {
		if len(h.chosen) > 0 && !slices.Contains(h.chosen, w.name) {
			continue
		}
		figures := w.run(sides)
		if err := errors.Join(sides[0].err, sides[1].err); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		for i, ours := range figures[0] {
			a, b := ours.time.Seconds()*1000, figures[1][i].time.Seconds()*1000
			fmt.Printf("%-30s %10.3f %10.3f %8.2f\n", w.name+ours.suffix, a, b, b/a)
			h.scores = append(h.scores, score{w.name + ours.suffix, b / a})
		}
	}
	printMean(h.scores[first:])
	return nil
}

// A hardWorkload gives the same figures for both servers.
type hardWorkload struct {
	name string
	run  func([2]*side) [2][]figure
}

func hardWorkloads(n int) []hardWorkload {
	return slices.Concat(hardWrites(), hardReads(n), []hardWorkload{scenario("collections-2000", manyCollections)})
}

// scenario makes a workload that runs whole on one server, and then on the other.
func scenario(name string, run func(*side) []figure) hardWorkload {
	return hardWorkload{name, func(sides [2]*side) [2][]figure { return [2][]figure{run(sides[0]), run(sides[1])} }}
}

func timeOf(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}

// timesOf calls f with 0 to calls-1.
func timesOf(calls int, f func(i int)) []time.Duration {
	times := make([]time.Duration, calls)
	for i := range times {
		times[i] = timeOf(func() { f(i) })
	}
	return times
}

func quantile(times []time.Duration, q float64) time.Duration {
	if len(times) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(times))[int(float64(len(times))*q)]
}

// command returns a command that is written in Extended JSON.
func command(format string, args ...any) bson.Raw {
	return bson.Raw(awkward.Doc(fmt.Sprintf(format, args...)))
}

// An answer is what a command gave: the documents of its cursor, or else its reply.
type answer struct {
	count int
	first bson.Raw
}

// at returns the number at a path of the first document, or -1.
func (a answer) at(path ...string) int {
	v := a.first.Lookup(path...)
	if values, isArray := v.ArrayOK(); isArray {
		return rawbson.Doc(values).Len()
	}
	if n, isNumber := v.AsInt64OK(); isNumber {
		return int(n)
	}
	return -1
}

func (s *side) run(command bson.Raw) (a answer) {
	if s.err != nil {
		return a
	}
	if name := command.Index(0).Key(); name != "find" && name != "aggregate" && name != "listCollections" {
		a.first, s.err = s.db.RunCommand(s.ctx, command).Raw()
		return a
	}
	cursor, err := s.db.RunCommandCursor(s.ctx, command)
	if err != nil {
		s.err = err
		return a
	}
	for ; cursor.Next(s.ctx); a.count++ {
		if a.count == 0 {
			a.first = slices.Clone(cursor.Current)
		}
	}
	s.err = cursor.Err()
	return a
}

func (s *side) do(format string, args ...any) answer { return s.run(command(format, args...)) }

func (s *side) expect(got, want int) {
	if got != want && s.err == nil {
		s.err = fmt.Errorf("got %d, want %d", got, want)
	}
}

// fill inserts the documents with the ids from first up to but not including end.
func (s *side) fill(collection string, first, end int, fields func(b *rawbson.Builder, id int)) {
	const mostDocuments, mostBytes = 5000, 10 << 20
	for id := first; id < end && s.err == nil; {
		var docs []rawbson.Value
		for size := 0; id < end && len(docs) < mostDocuments && size < mostBytes; id++ {
			var b rawbson.Builder
			b.Int("_id", int64(id))
			fields(&b, id)
			docs = append(docs, rawbson.Document(b.Doc()))
			size += len(docs[len(docs)-1].Data)
		}
		var b rawbson.Builder
		b.String("insert", collection)
		b.Value("documents", rawbson.ArrayOf(docs...))
		s.expect(s.run(bson.Raw(b.Doc())).at("n"), len(docs))
	}
}

func (s *side) index(collection string, keys ...string) {
	specs := make([]string, len(keys))
	for i, key := range keys {
		specs[i] = fmt.Sprintf(`{"key":%s,"name":"i%d"}`, key, i)
	}
	s.do(`{"createIndexes":%q,"indexes":[%s]}`, collection, strings.Join(specs, ","))
}

// shuffled is a permutation of 0 to n-1, so that the order of an index is not that of the ids.
func shuffled(i, n int) int { return int(int64(i) * 104729 % int64(n)) }

// noise returns text that does not compress.
func noise(seed, size int) string {
	text := make([]byte, 0, size+8)
	for x := int64(seed + 1); len(text) < size; {
		x = x * 48271 % 2147483647
		text = strconv.AppendInt(text, x, 36)
	}
	return string(text[:size])
}

// need makes one of the collections that several workloads read.
func (s *side) need(collection string) {
	if s.made[collection] {
		return
	}
	s.made[collection] = true
	switch collection {
	case "big":
		s.fill("big", 0, s.n, func(b *rawbson.Builder, i int) {
			b.Int("u", int64(shuffled(i, s.n)))
			b.Int("r", int64(shuffled(i, s.n)))
			b.Int("cat", int64(i%50))
			b.Int("flag", int64(i%2))
			b.Int("k", int64(i%1000))
			b.String("name", fmt.Sprintf("user%07d", shuffled(i, s.n)))
			b.String("pad", noise(i, 120))
		})
		s.index("big", `{"u":1}`, `{"cat":1,"u":1}`, `{"flag":1}`, `{"k":1}`, `{"name":1}`)
	case "left":
		s.fill("left", 0, 5000, func(b *rawbson.Builder, i int) {
			b.Int("ref", int64(i*37%s.n))
			b.Int("small", int64(i))
		})
	case "right":
		s.fill("right", 0, 5000, func(b *rawbson.Builder, i int) {
			b.Int("code", int64(4999-i))
			b.String("pad", noise(i, 60))
		})
	case "fat":
		s.fill("fat", 0, 60, func(b *rawbson.Builder, i int) {
			b.Int("n", 0)
			b.Int("k", int64(i%6))
			b.String("blob", noise(i, 1<<20))
		})
		s.index("fat", `{"k":1,"n":1}`)
	}
}
