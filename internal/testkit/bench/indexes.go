package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// An indexKind is a kind of index, and typical queries that use it.
type indexKind struct {
	name      string
	key       bson.D
	collation *options.Collation
	queries   []indexQuery
}

// An indexQuery is one workload of finds.
type indexQuery struct {
	name  string
	calls int
	make  func(*corpus, *rand.Rand) question
}

// A question is a find and its right answer.
type question struct {
	filter, sort bson.D
	limit        int
	matches      []int32                // the ids of all the documents that match
	rank         func(*article) float64 // if not nil, the answer has the least of these, in order
}

func indexes(h *harness) error {
	chosen := h.only(indexWorkloads(newCorpus(max(batchSize, int(corpusDocs*h.scale)))))
	return h.compareOverTCP(&dataset{scale: h.scale}, chosen)
}

func indexWorkloads(c *corpus) []workload {
	var all []workload
	for _, k := range indexKinds() {
		all = append(all,
			workload{k.name + "-build", "doc", func(t *trial) error { return k.build(t, c) }},
			workload{k.name + "-insert", "doc", func(t *trial) error { return k.insert(t, c) }})
		for _, q := range k.queries {
			all = append(all, workload{k.name + "-" + q.name, "call", func(t *trial) error { return k.find(t, c, q) }})
		}
	}
	return all
}

func (k indexKind) model() mongo.IndexModel {
	return mongo.IndexModel{Keys: k.key, Options: options.Index().SetName(k.name).SetCollation(k.collation)}
}

// loaded returns the collection that holds the corpus.
func (c *corpus) loaded(t *trial) (*mongo.Collection, error) {
	coll := t.server.db.Collection("corpus")
	if t.server.sharedLoaded {
		return coll, nil
	}
	t.server.sharedLoaded = true
	return coll, t.load(coll, c.docs)
}

func (k indexKind) build(t *trial, c *corpus) error {
	coll, err := c.loaded(t)
	if err = cmp.Or(err, coll.Indexes().DropAll(t.ctx)); err != nil {
		return err
	}
	err = t.timed(len(c.docs), 1, 1, func(int) error {
		_, err := coll.Indexes().CreateOne(t.ctx, k.model())
		return err
	})
	return cmp.Or(err, k.ask(t, coll, c, k.queries[0].make(c, t.rng())))
}

func (k indexKind) insert(t *trial, whole *corpus) error {
	size := len(whole.docs) / 10
	c := &corpus{whole.words, whole.articles[:size], whole.docs[:size]}
	if err := t.create(t.scratch, k.model()); err != nil {
		return err
	}
	batches := slices.Collect(slices.Chunk(c.docs, batchSize))
	commands := make([]bson.Raw, len(batches))
	for i, batch := range batches {
		commands[i] = marshal(bson.D{{Key: "insert", Value: t.scratch.Name()}, {Key: "documents", Value: batch}})
	}
	err := t.timed(size, len(commands), 1, func(i int) error {
		return runInsert(t.ctx, t.server.db, commands[i], len(batches[i]))
	})
	return cmp.Or(err, k.ask(t, t.scratch, c, k.queries[0].make(c, t.rng())))
}

func (k indexKind) find(t *trial, c *corpus, q indexQuery) error {
	coll, err := c.loaded(t)
	if err != nil {
		return err
	}
	if _, err := coll.Indexes().CreateOne(t.ctx, k.model()); err != nil {
		return err
	}
	const distinct = 20 // Working out an answer takes longer than finding it.
	questions, answers := make([]question, distinct), make([][]int32, q.calls)
	rng := t.rng()
	for i := range questions {
		questions[i] = q.make(c, rng)
	}
	err = t.timed(q.calls, q.calls, 1, func(i int) (err error) {
		answers[i], err = k.answer(t, coll, c, questions[i%distinct])
		return err
	})
	for i := 0; i < distinct && err == nil; i++ {
		err = questions[i].check(c, answers[i])
	}
	return err
}

func (k indexKind) ask(t *trial, coll *mongo.Collection, c *corpus, q question) error {
	ids, err := k.answer(t, coll, c, q)
	return cmp.Or(err, q.check(c, ids))
}

// answer returns the ids that a server finds, once it has compared each document with the original.
func (k indexKind) answer(t *trial, coll *mongo.Collection, c *corpus, q question) (ids []int32, err error) {
	opts := options.Find().SetLimit(int64(q.limit)).SetCollation(k.collation)
	if q.sort != nil {
		opts.SetSort(q.sort)
	}
	err = t.each(coll, q.filter, opts, func(doc bson.Raw) error {
		id, ok := doc.Lookup("_id").Int32OK()
		if !ok || id < 0 || int(id) >= len(c.docs) {
			return fmt.Errorf("unexpected document %v", doc)
		}
		ids = append(ids, id)
		return same(doc, c.docs[id])
	})
	return ids, err
}

func (q question) check(c *corpus, got []int32) error {
	distinct := slices.Compact(slices.Sorted(slices.Values(got)))
	stray := slices.ContainsFunc(got, func(id int32) bool {
		_, found := slices.BinarySearch(q.matches, id)
		return !found
	})
	want := min(len(q.matches), cmp.Or(q.limit, len(q.matches)))
	if stray || len(got) != want || len(distinct) != want {
		return fmt.Errorf("%v: got %d documents, %d of them distinct, want %d; any that do not match: %t",
			q.filter, len(got), len(distinct), want, stray)
	}
	if q.rank == nil {
		return nil
	}
	var ranks []float64
	for _, id := range q.matches {
		ranks = append(ranks, q.rank(&c.articles[id]))
	}
	slices.Sort(ranks)
	for i, id := range got {
		if rank := q.rank(&c.articles[id]); rank != ranks[i] {
			return fmt.Errorf("%v: document %d ranks %v, want %v", q.filter, i, rank, ranks[i])
		}
	}
	return nil
}
