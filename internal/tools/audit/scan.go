package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/console"
)

// This file reads the collections of a store or a server.

func (d *database) read(ctx context.Context, p pass) error {
	if d.Collection == "" {
		return d.readInParallel(ctx, p)
	}
	for _, c := range d.readable { // Whether one is wanted depends on those before it.
		bar := &sharedBar{}
		err := d.measure(ctx, c, p)
		if err == nil {
			bar.bar = d.Progress.Documents(p.verb+" "+console.Escape(c.name), c.toRead)
			err = d.readCollection(ctx, d.workers[0], c, p, bar)
			bar.bar.Clear()
		}
		if err := d.explain(c, err); err != nil {
			return err
		}
		if err := p.done(c); err != nil {
			return err
		}
	}
	return nil
}

// readInParallel begins with the largest collections, so that the workers finish together.
func (d *database) readInParallel(ctx context.Context, p pass) error {
	total, err := d.measureAll(ctx, p)
	if err != nil {
		return err
	}
	bar := &sharedBar{bar: d.Progress.Documents(p.verb+" "+d.subject(), total)}
	defer bar.bar.Clear()
	bySize := slices.SortedStableFunc(slices.Values(d.readable), func(a, b *collection) int {
		return cmp.Compare(b.toRead, a.toRead)
	})
	return d.inParallel(ctx, bySize, func(ctx context.Context, w *worker, c *collection) error {
		if err := d.explain(c, d.readCollection(ctx, w, c, p, bar)); err != nil {
			return err
		}
		return p.done(c)
	})
}

// measureAll returns how many documents a pass will read.
func (d *database) measureAll(ctx context.Context, p pass) (total int64, err error) {
	bar := &sharedBar{bar: d.Progress.Items("counting", "collections", int64(len(d.readable)))}
	defer bar.bar.Clear()
	err = d.inParallel(ctx, d.readable, func(ctx context.Context, _ *worker, c *collection) error {
		defer bar.add(1)
		return d.explain(c, d.measure(ctx, c, p))
	})
	for _, c := range d.readable {
		total += c.toRead
	}
	return total, err
}

// subject says what is read, for a progress bar.
func (d *database) subject() string {
	if len(d.byName) > 1 {
		return console.Count(len(d.byName), "database")
	}
	return console.Count(len(d.readable), "collection")
}

// explain names the collection in an error from reading it, or returns nil if the audit can go on.
func (d *database) explain(c *collection, err error) error {
	d.linking.Lock() // Another worker may be asking whether c is complete.
	defer d.linking.Unlock()
	switch {
	case err == nil:
	case mongoerr.Received(err, mongoerr.Unauthorized) && !c.audited:
		c.unread = true
	case mongoerr.Received(err, mongoerr.Unauthorized) && d.spansDatabases && !c.finished:
		c.unread, c.denied = true, true
	case mongoerr.Received(err, mongoerr.CappedPositionLost):
		c.giveUp("Writers overtook the audit in this capped collection, so it was read in part.")
	case mongoerr.Received(err, mongoerr.QueryPlanKilled) && d.Collection != c.name:
		c.giveUp("It was dropped or renamed during the audit, so it was read in part.")
	case d.spansDatabases:
		return fmt.Errorf("read %s: %w", console.Escape(c.database+"."+c.name), err)
	default:
		return fmt.Errorf("read %s: %w", console.Escape(c.name), err)
	}
	return nil
}

// giveUp notes why the rest of a collection cannot be read.
func (c *collection) giveUp(note string) {
	if !c.unread {
		c.notes = append(c.notes, note)
	}
	c.unread = true
}

// measure learns how many documents of a collection a pass will read.
func (d *database) measure(ctx context.Context, c *collection, p pass) (err error) {
	c.toRead = 0
	if p.want(c) == nothing {
		return nil
	}
	c.toRead, err = d.handle(c).EstimatedDocumentCount(ctx)
	if d.Sample > 0 && c.toRead > d.Sample {
		c.total, c.toRead = c.toRead, d.Sample
	}
	return err
}

func (d *database) readCollection(ctx context.Context, w *worker, c *collection, p pass, bar *sharedBar) error {
	e := p.want(c)
	if e == nothing {
		return nil
	}
	if !c.finished {
		c.readsOnlyIDs = e == onlyIDs
		if err := d.prepare(ctx, c); err != nil {
			return err
		}
	}
	cursor, err := d.scan(ctx, c, e)
	if err != nil {
		return err
	}
	const step = 1024
	var read int64
	defer func() { bar.add(read % step) }()
	return visitAll(ctx, cursor, func(doc rawbson.Doc) error {
		read++
		if read%step == 0 {
			bar.add(step)
		}
		return p.visit(w, c, doc)
	})
}

func (d *database) scan(ctx context.Context, c *collection, e extent) (*mongo.Cursor, error) {
	if c.total > 0 {
		sample := mongo.Pipeline{{{Key: "$sample", Value: bson.D{{Key: "size", Value: d.Sample}}}}}
		return d.handle(c).Aggregate(ctx, sample, options.Aggregate().SetAllowDiskUse(true))
	}
	return d.handle(c).Find(ctx, bson.D{}, findOptions(e))
}

// prepare reads a collection's indexes. If only its ids will be read, it also looks at
// the fields of a few documents, which the advice on its family depends on.
func (d *database) prepare(ctx context.Context, c *collection) (err error) {
	c.indexes, err = catalog.Indexes(ctx, d.byName[c.database], c.name)
	// A collection that was just dropped reads as empty, and a role may allow find alone.
	if mongoerr.Received(err, mongoerr.NamespaceNotFound, mongoerr.Unauthorized) {
		err = nil
	}
	if err != nil || !c.readsOnlyIDs {
		return err
	}
	const documents = 100
	cursor, err := d.handle(c).Find(ctx, bson.D{}, options.Find().SetLimit(documents))
	if err != nil {
		return err
	}
	return visitAll(ctx, cursor, func(doc rawbson.Doc) error {
		c.sampleFields(doc)
		c.topLevel.observe(doc.Get("_id"), doc)
		return nil
	})
}

func findOptions(e extent) *options.FindOptionsBuilder {
	if e == onlyIDs {
		return options.Find().SetProjection(bson.D{{Key: "_id", Value: 1}})
	}
	return options.Find()
}

// visitAll visits each document of a cursor, and closes it.
func visitAll(ctx context.Context, cursor *mongo.Cursor, visit func(rawbson.Doc) error) (err error) {
	defer func() { err = errors.Join(err, cursor.Close(context.WithoutCancel(ctx))) }()
	for cursor.Next(ctx) {
		const deepest = 2 * rawbson.MaxDepth // Old servers stored deeper documents than today's do.
		if err := rawbson.Validate(cursor.Current, deepest); err != nil {
			return err
		}
		if err := visit(rawbson.Doc(cursor.Current)); err != nil {
			return err
		}
	}
	return cursor.Err()
}
