package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A workload sets itself up, calls trial.timed once, and checks the outcome.
type workload struct {
	name string
	unit string // one operation: a "doc" written, returned or examined, or a "call"
	run  func(*trial) error
}

// Counts are for scale 1, where each takes mongod a few tenths of a second.
var workloads = []workload{
	{"insertmany-oid", "doc", func(t *trial) error { return insertMany(t, t.data.oid) }},
	{"insertmany-uuid", "doc", func(t *trial) error { return insertMany(t, t.data.uuid) }},
	{"insertmany-unique", "doc", insertManyUnique},
	{"insertone", "call", func(t *trial) error { return insertOne(t, 1200, 1, nil) }},
	{"insertone-j-1", "call", func(t *trial) error { return insertOne(t, 300, 1, writeconcern.Journaled()) }},
	{"insertone-j-8", "call", func(t *trial) error { return insertOne(t, 1000, 8, writeconcern.Journaled()) }},
	{"findone-id-1", "call", findOne("_id", 1200, 1)},
	{"findone-id-8", "call", findOne("_id", 2400, 8)},
	{"range-id", "doc", onShared(rangeScan)},
	{"findone-index", "call", findOne("email", 1000, 1)},
	{"updateone", "call", updateOne},
	{"deleteone", "call", deleteOne},
	{"filter-scan", "doc", onShared(filterScan)},
	{"group", "doc", onShared(group)},
}

// insertMany sends ready-made insert commands, because Collection.InsertMany
// re-encodes even a bson.Raw, which takes as long as mongod needs to store it.
// The documents thus travel in the command body, not as a document sequence.
func insertMany(t *trial, docs []bson.Raw, indexes ...mongo.IndexModel) error {
	if err := t.create(t.scratch, indexes...); err != nil {
		return err
	}
	batches := slices.Collect(slices.Chunk(docs, batchSize))
	commands := make([]bson.Raw, len(batches))
	for i, batch := range batches {
		commands[i] = marshal(bson.D{{Key: "insert", Value: t.scratch.Name()}, {Key: "documents", Value: batch}})
	}
	err := t.timed(len(docs), len(commands), 1, func(i int) error {
		return runInsert(t.ctx, t.server.db, commands[i], len(batches[i]))
	})
	if err != nil {
		return err
	}
	return checkInserted(t, docs)
}

func runInsert(ctx context.Context, db *mongo.Database, command bson.Raw, documents int) error {
	reply, err := db.RunCommand(ctx, command).Raw()
	if err != nil {
		return err
	}
	if n, _ := reply.Lookup("n").AsInt64OK(); n != int64(documents) {
		return fmt.Errorf("inserted %d documents, want %d", n, documents)
	}
	return nil
}

func uniqueEmailIndex() mongo.IndexModel {
	return mongo.IndexModel{Keys: field("email", 1), Options: options.Index().SetUnique(true)}
}

func insertManyUnique(t *trial) error {
	if err := insertMany(t, t.data.oid, uniqueEmailIndex()); err != nil {
		return err
	}
	return t.expectRejected(withField(t.data.oid[0], "_id", newObjectID(nil)), "email")
}

// insertOne uses the default write concern when wc is nil.
func insertOne(t *trial, calls, clients int, wc *writeconcern.WriteConcern) error {
	docs := t.data.oid[:t.data.scaled(calls)]
	c := t.scratch.Clone(options.Collection().SetWriteConcern(wc))
	if err := t.create(c); err != nil {
		return err
	}
	err := t.timed(len(docs), len(docs), clients, func(i int) error {
		_, err := c.InsertOne(t.ctx, docs[i])
		return err
	})
	if err != nil {
		return err
	}
	return checkInserted(t, docs)
}

// checkInserted checks that the server stored docs and keeps their ids unique.
func checkInserted(t *trial, docs []bson.Raw) error {
	if err := t.expectRejected(withField(docs[len(docs)/2], "email", rawbson.String("other")), "_id"); err != nil {
		return err
	}
	return t.expect(t.scratch, bson.D{}, newDocSet(docs))
}

// pick chooses distinct random documents and a filter on key for each.
func pick(t *trial, docs []bson.Raw, key string, calls int) (picked, filters []bson.Raw) {
	for _, i := range t.rng().Perm(len(docs))[:t.data.scaled(calls)] {
		picked = append(picked, docs[i])
		filters = append(filters, marshal(field(key, docs[i].Lookup(key))))
	}
	return picked, filters
}

func findOne(key string, calls, clients int) func(*trial) error {
	return onShared(func(t *trial, c *mongo.Collection) error {
		want, filters := pick(t, t.data.oid, key, calls)
		return t.timed(len(want), len(want), clients, func(i int) error {
			got, err := c.FindOne(t.ctx, filters[i]).Raw()
			if err != nil {
				return err
			}
			return same(got, want[i])
		})
	})
}

// rangeScan reads random ranges of up to 1000 documents in _id order.
func rangeScan(t *trial, c *mongo.Collection) error {
	docs, rng := t.data.oid, t.rng()
	width := min(1000, len(docs)/2)
	starts := make([]int, t.data.scaled(100))
	filters := make([]bson.Raw, len(starts))
	for i := range starts {
		starts[i] = rng.IntN(len(docs) - width)
		filters[i] = marshal(field("_id", bson.D{
			{Key: "$gte", Value: docs[starts[i]].Lookup("_id")},
			{Key: "$lt", Value: docs[starts[i]+width].Lookup("_id")},
		}))
	}
	byID := options.Find().SetSort(marshal(field("_id", 1)))
	return t.timed(len(starts)*width, len(starts), 1, func(i int) error {
		want := docs[starts[i]:][:width]
		err := t.each(c, filters[i], byID, func(got bson.Raw) error {
			if len(want) == 0 {
				return fmt.Errorf("document past the end of the range: %v", got)
			}
			next := want[0]
			want = want[1:]
			return same(got, next)
		})
		if err == nil && len(want) > 0 {
			err = fmt.Errorf("%d documents of the range are missing", len(want))
		}
		return err
	})
}

func updateOne(t *trial) error {
	docs := t.data.oid[:t.data.scaled(5000)]
	if err := t.load(t.scratch, docs); err != nil {
		return err
	}
	picked, filters := pick(t, docs, "_id", 1000)
	want := newDocSet(docs)
	updates := make([]bson.Raw, len(picked))
	for i, doc := range picked {
		score := int32(scores + i)
		updates[i] = marshal(field("$set", field("score", score)))
		want[doc.Lookup("n").Int32()] = withField(doc, "score", rawbson.Int32(score))
	}
	err := t.timed(len(picked), len(picked), 1, func(i int) error {
		res, err := t.scratch.UpdateOne(t.ctx, filters[i], updates[i])
		if err == nil && (res.MatchedCount != 1 || res.ModifiedCount != 1) {
			err = fmt.Errorf("matched %d and modified %d documents, want 1", res.MatchedCount, res.ModifiedCount)
		}
		return err
	})
	if err != nil {
		return err
	}
	return t.expect(t.scratch, bson.D{}, want)
}

func deleteOne(t *trial) error {
	docs := t.data.oid[:t.data.scaled(5000)]
	if err := t.load(t.scratch, docs); err != nil {
		return err
	}
	picked, filters := pick(t, docs, "_id", 1000)
	want := newDocSet(docs)
	for _, doc := range picked {
		delete(want, doc.Lookup("n").Int32())
	}
	err := t.timed(len(picked), len(picked), 1, func(i int) error {
		res, err := t.scratch.DeleteOne(t.ctx, filters[i])
		if err == nil && res.DeletedCount != 1 {
			err = fmt.Errorf("deleted %d documents, want 1", res.DeletedCount)
		}
		return err
	})
	if err != nil {
		return err
	}
	return t.expect(t.scratch, bson.D{}, want)
}

// filterScan finds about one document in 1000 by a field that has no index.
func filterScan(t *trial, c *mongo.Collection) error {
	const calls = 16
	docs, rng := t.data.oid, t.rng()
	filters := make([]bson.Raw, calls)
	want := make([]docSet, calls)
	for i := range calls {
		score := docs[rng.IntN(len(docs))].Lookup("score").Int32()
		filters[i], want[i] = marshal(field("score", score)), docSet{}
		for n, doc := range docs {
			if doc.Lookup("score").Int32() == score {
				want[i][int32(n)] = doc
			}
		}
	}
	return t.timed(calls*len(docs), calls, 1, func(i int) error {
		return t.expect(c, filters[i], want[i])
	})
}

// group counts the documents and sums their scores for each value of "group".
func group(t *trial, c *mongo.Collection) error {
	type row struct {
		Group int32 `bson:"_id"`
		Count int64 `bson:"count"`
		Total int64 `bson:"total"`
	}
	want := make([]row, groups)
	for _, doc := range t.data.oid {
		g := doc.Lookup("group").Int32()
		want[g] = row{g, want[g].Count + 1, want[g].Total + doc.Lookup("score").AsInt64()}
	}
	want = slices.DeleteFunc(want, func(r row) bool { return r.Count == 0 })
	pipeline := []bson.Raw{marshal(field("$group", bson.D{
		{Key: "_id", Value: "$group"},
		{Key: "count", Value: field("$sum", 1)},
		{Key: "total", Value: field("$sum", "$score")},
	}))}
	const calls = 5
	return t.timed(calls*len(t.data.oid), calls, 1, func(int) error {
		cur, err := c.Aggregate(t.ctx, pipeline)
		if err != nil {
			return err
		}
		var rows []row
		if err := cur.All(t.ctx, &rows); err != nil {
			return err
		}
		slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.Group, b.Group) })
		if !slices.Equal(rows, want) {
			return fmt.Errorf("got the groups %+v, want %+v", rows, want)
		}
		return nil
	})
}
