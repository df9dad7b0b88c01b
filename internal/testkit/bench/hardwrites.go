package main

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

func hardWrites() []hardWorkload {
	return []hardWorkload{
		scenario("queue", queue),
		scenario("queue-drain", drainQueue),
		scenario("deleted90", deleteMost),
		scenario("hot-doc", hotDocument),
		scenario("write-beside-updateMany", func(s *side) []figure {
			return writeBeside(s, func(s *side, n int) {
				updated := s.do(`{"update":"busy","updates":[{"q":{},"u":{"$set":{"seen":true}},"multi":true}]}`)
				s.expect(updated.at("nModified"), n)
			})
		}),
		scenario("write-beside-createIndex", func(s *side) []figure {
			return writeBeside(s, func(s *side, _ int) { s.index("busy", `{"pad":1}`, `{"r":1}`) })
		}),
		scenario("set-on-1MB", setOnLargeDocuments),
	}
}

// A crowd runs clients of one side at the same time.
type crowd struct {
	side    *side
	clients []*side
	running sync.WaitGroup
}

func (c *crowd) start(f func(*side)) {
	client := *c.side
	c.clients = append(c.clients, &client)
	c.running.Go(func() { f(&client) })
}

func (c *crowd) wait() {
	c.running.Wait()
	for _, client := range c.clients {
		c.side.err = errors.Join(c.side.err, client.err)
	}
}

// together times so many clients.
func together(s *side, clients int, f func(s *side, client int)) time.Duration {
	c := crowd{side: s}
	return timeOf(func() {
		for i := range clients {
			c.start(func(s *side) { f(s, i) })
		}
		c.wait()
	})
}

func padded(b *rawbson.Builder, i int) { b.String("pad", noise(i, 100)) }

// queue keeps 100 jobs waiting. A cycle inserts one, claims the oldest and deletes it.
func queue(s *side) []figure {
	s.index("queue", `{"state":1,"at":1}`)
	head, next := 0, 0
	add := func(jobs int) {
		s.fill("queue", next, next+jobs, func(b *rawbson.Builder, i int) {
			b.String("state", "ready")
			b.Int("at", int64(i))
			padded(b, i)
		})
		next += jobs
	}
	remove := func(filter string, jobs int) {
		s.expect(s.do(`{"delete":"queue","deletes":[{"q":{"_id":%s},"limit":0}]}`, filter).at("n"), jobs)
		head += jobs
	}
	claim := command(`{"findAndModify":"queue","query":{"state":"ready"},"sort":{"at":1},
		"update":{"$set":{"state":"taken"}}}`)
	cycle := func(int) {
		add(1)
		s.expect(s.run(claim).at("value", "_id"), head)
		remove(fmt.Sprint(head), 1)
	}
	add(100)
	fresh := quantile(timesOf(500, cycle), 0.5)
	for range 50 {
		add(1000)
		remove(fmt.Sprintf(`{"$gte":%d,"$lt":%d}`, head, head+1000), 1000)
	}
	defer s.do(`{"drop":"queue"}`)
	return []figure{{"-fresh", fresh}, {"-after-50k", quantile(timesOf(500, cycle), 0.5)}}
}

func drainQueue(s *side) []figure {
	const jobs = 10_000
	s.fill("drain", 0, jobs, padded)
	defer s.do(`{"drop":"drain"}`)
	take := command(`{"findAndModify":"drain","sort":{"_id":1},"remove":true}`)
	times := timesOf(jobs, func(i int) { s.expect(s.run(take).at("value", "_id"), i) })
	return []figure{{"-first-1k", quantile(times[:1000], 0.5)}, {"-last-1k", quantile(times[jobs-1000:], 0.5)}}
}

// deleteMost reads a collection whose first nine tenths have just been deleted.
func deleteMost(s *side) []figure {
	n := s.n * 2 / 3
	cut := n * 9 / 10
	s.fill("deleted", 0, n, func(b *rawbson.Builder, i int) {
		b.Int("v", int64(i))
		b.String("pad", noise(i, 120))
	})
	defer s.do(`{"drop":"deleted"}`)
	deletion := timeOf(func() {
		s.expect(s.do(`{"delete":"deleted","deletes":[{"q":{"v":{"$lt":%d}},"limit":0}]}`, cut).at("n"), cut)
	})
	scans := timesOf(9, func(int) { s.expect(s.do(`{"count":"deleted","query":{"v":{"$gte":0}}}`).at("n"), n-cut) })
	firsts := timesOf(9, func(int) { s.expect(s.do(`{"find":"deleted","limit":1}`).at("_id"), cut) })
	return []figure{{"-deleteMany", deletion}, {"-scan", quantile(scans, 0.5)}, {"-findOne", quantile(firsts, 0.5)}}
}

// hotDocument counts in an indexed field.
func hotDocument(s *side) []figure {
	const clients, each = 8, 1000
	s.index("hot", `{"n":1}`)
	s.fill("hot", 1, 2, padded)
	defer s.do(`{"drop":"hot"}`)
	increment := command(`{"update":"hot","updates":[{"q":{"_id":1},"u":{"$inc":{"n":1}}}]}`)
	counting := together(s, clients, func(s *side, _ int) {
		for range each {
			s.run(increment)
		}
	})
	least := command(`{"find":"hot","sort":{"n":1},"limit":1}`)
	reads := timesOf(200, func(int) { s.expect(s.run(least).at("n"), clients*each) })
	return []figure{{"-inc", counting / (clients * each)}, {"-then-index-read", quantile(reads, 0.5)}}
}

// writeBeside starts a small write every 10 ms during a long job, so that a stall counts for each that it holds up.
func writeBeside(s *side, job func(s *side, documents int)) []figure {
	n := s.n * 2 / 3
	s.fill("busy", 0, n, func(b *rawbson.Builder, i int) {
		b.Int("r", int64(shuffled(i, s.n)))
		b.Int("n", 0)
		b.String("pad", noise(i, 120))
	})
	defer s.do(`{"drop":"busy"}`)
	c, finished := crowd{side: s}, make(chan time.Duration, 1)
	c.start(func(s *side) { finished <- timeOf(func() { job(s, n) }) })
	var mu sync.Mutex
	var waits []time.Duration
	for sent := 0; len(finished) == 0; sent++ {
		write := command(`{"update":"busy","updates":[{"q":{"_id":%d},"u":{"$inc":{"n":1}}}]}`, sent*7919%n)
		c.start(func(s *side) {
			wait := timeOf(func() { s.run(write) })
			mu.Lock()
			defer mu.Unlock()
			waits = append(waits, wait)
		})
		time.Sleep(10 * time.Millisecond)
	}
	c.wait()
	sum := s.do(`{"aggregate":"busy","cursor":{},"pipeline":[{"$group":{"_id":null,"n":{"$sum":"$n"}}}]}`)
	s.expect(sum.at("n"), len(waits))
	return []figure{{"-p99", quantile(waits, 0.99)}, {"-p50", quantile(waits, 0.5)}, {"-job", <-finished}}
}

func setOnLargeDocuments(s *side) []figure {
	const calls = 300
	s.need("fat")
	elapsed := timeOf(func() {
		for i := range calls {
			updated := s.do(`{"update":"fat","updates":[{"q":{"_id":%d},"u":{"$set":{"seen":%d}}}]}`, i%60, i)
			s.expect(updated.at("nModified"), 1)
		}
	})
	s.expect(s.do(`{"find":"fat","filter":{"_id":59},"projection":{"seen":1}}`).at("seen"), calls-1)
	return []figure{{"", elapsed / calls}}
}

func manyCollections(s *side) []figure {
	const n, clients = 2000, 4
	forEach := func(f func(i int)) time.Duration { return timeOf(func() { timesOf(n, f) }) / n }
	listing := command(`{"listCollections":1,"filter":{"name":{"$regex":"^many"}}}`)
	creation := together(s, clients, func(s *side, client int) {
		for i := client; i < n; i += clients {
			s.do(`{"insert":"many%d","documents":[{"_id":%[1]d}]}`, i)
		}
	})
	return []figure{
		{"-create", creation / n},
		{"-list", timeOf(func() { s.expect(s.run(listing).count, n) })},
		{"-findOne", forEach(func(i int) { s.expect(s.do(`{"find":"many%d","limit":1}`, i).at("_id"), i) })},
		{"-dbStats", timeOf(func() { s.expect(s.do(`{"dbStats":1}`).at("collections"), n+len(s.made)) })},
		{"-drop", forEach(func(i int) { s.do(`{"drop":"many%d"}`, i) })},
	}
}
