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
func (s *store) present(ctx context.Context, d *destination) (catalog.Collection, error) {
	return s.find(ctx, d.database, d.name)
}

func (s *store) find(ctx context.Context, database, name string) (c catalog.Collection, err error) {
	err = target.Retry(ctx, func() (err error) {
		c, err = catalog.Find(ctx, s.client.Database(database), name)
		return err
	})
	return c, err
}

// drop waits for the write concern, and does not mind if there is nothing to drop.
func (s *store) drop(ctx context.Context, database, name string) error {
	var command rawbson.Builder
	command.String("drop", name)
	if err := s.alter(ctx, database, &command); !mongoerr.Received(err, mongoerr.NamespaceNotFound) {
		return err
	}
	return nil
}

// createViews comes last, when the collections are in place. With --drop it first sets aside all that
// has their names, since old views and new ones may not fit together. What no view replaces is put back.
func (s *store) createViews(ctx context.Context) (err error) {
	var views []*destination
	for _, d := range s.destinations {
		if d.prepared && d.isView() {
			views = append(views, d)
		}
	}
	displaced := map[*destination]*original{}
	defer func() {
		for _, d := range views {
			if old := displaced[d]; old != nil && old.Type != "" {
				err = errors.Join(err, s.putBack(ctx, d, old))
			}
		}
	}()
	for _, d := range views {
		if !s.Drop || !d.isDumped() {
			continue
		}
		displaced[d], err = s.setAside(ctx, d)
		if err != nil {
			return fmt.Errorf("replace %s: %w", d, err)
		}
	}
	for _, d := range views {
		create := func(options rawbson.Doc) error {
			if err := s.create(ctx, d, options); err != nil {
				return err
			}
			s.discard(ctx, d, displaced[d])
			delete(displaced, d)
			return nil
		}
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
