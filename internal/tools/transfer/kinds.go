package transfer

import (
	"context"
	"errors"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/target"
)

// Views and time series cannot be renamed, nor can a rename replace one. So --drop has its own ways with them.

// present returns what now has d's name. Its Type is "" if nothing does.
func (s *store) present(ctx context.Context, d *destination) (c catalog.Collection, err error) {
	err = target.Retry(ctx, func() (err error) {
		c, err = catalog.Find(ctx, s.client.Database(d.database), d.name)
		return err
	})
	return c, err
}

func (s *store) drop(ctx context.Context, d *destination) error {
	var command rawbson.Builder
	command.String("drop", d.name)
	if err := s.alter(ctx, d.database, &command); !mongoerr.Received(err, mongoerr.NamespaceNotFound) {
		return err
	}
	return nil
}

// createViews comes last, when the collections are in place. With --drop it
// first drops all the old views, since they and the new ones may not fit together.
func (s *store) createViews(ctx context.Context) error {
	var views []*destination
	for _, d := range s.destinations {
		if d.prepared && d.isView() {
			views = append(views, d)
		}
	}
	for _, d := range views {
		if !s.Drop || !d.isDumped() {
			continue
		}
		if err := s.drop(ctx, d); err != nil {
			return fmt.Errorf("replace %s: %w", d, err)
		}
	}
	for _, d := range views {
		create := func(options rawbson.Doc) error { return s.create(ctx, d, options) }
		if err := s.apply(d, "the view", d.options(), create); err != nil {
			return fmt.Errorf("%s: %w", d, err)
		}
	}
	return nil
}

// checkNoMeasurements keeps a dump's time series out of one that has measurements.
// Their ids need not be unique, so a second import would double them unnoticed.
func (s *store) checkNoMeasurements(ctx context.Context, d *destination) error {
	if s.Drop || !d.isTimeSeries() || !d.isDumped() {
		return nil
	}
	err := s.client.Database(d.database).Collection(d.name).FindOne(ctx, bson.D{}).Err()
	if errors.Is(err, mongo.ErrNoDocuments) {
		return nil
	}
	if err == nil {
		d.refusal = "the time series has measurements already, and no unique _id by which to tell repeats; " +
			"replace it with --drop"
	}
	return err
}

// replaceTimeSeries makes d anew from its staging collection, which is a time series too.
func (s *store) replaceTimeSeries(ctx context.Context, d *destination) error {
	staged := s.client.Database(d.database).Collection(d.staging)
	direct := &destination{database: d.database, name: d.name, from: d.from}
	if err := s.drop(ctx, d); err != nil {
		return err
	}
	if err := s.createCollection(ctx, direct); err != nil {
		return err
	}
	if err := s.copyMeasurements(ctx, staged, direct); err != nil {
		return fmt.Errorf("the old one is dropped, and the new one is incomplete: %w", err)
	}
	d.renamed = true
	for _, from := range d.from {
		if err := s.createIndexes(ctx, direct, from); err != nil {
			return err
		}
	}
	if err := s.dropStaging(ctx, d); err != nil {
		return err
	}
	d.staging = ""
	return nil
}

func (s *store) copyMeasurements(ctx context.Context, from *mongo.Collection, to *destination) (err error) {
	cursor, err := from.Find(ctx, bson.D{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cursor.Close(ctx)) }()
	b := &batch{to: to}
	for more := true; more; {
		more = cursor.Next(ctx)
		if more {
			b.addDocument(entry{}, rawbson.Doc(cursor.Current))
		}
		if len(b.sent) == 0 || more && len(b.sent) < batchRecords && len(b.memory) < batchBytes {
			continue
		}
		_, refusals, err := s.write(ctx, to.database, b.build(Insert))
		if len(refusals) > 0 {
			return refusals[0]
		}
		if err != nil {
			return err
		}
		b.reset()
	}
	return cursor.Err()
}
