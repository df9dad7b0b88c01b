package transfer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/target"
)

// outWireVersion is that of MongoDB 7.0, whose $out can replace a time series.
const outWireVersion = 21

// replaceByTimeSeries gives d the contents of its staging collection, which as a time series cannot be renamed.
func (s *store) replaceByTimeSeries(ctx context.Context, d *destination, old catalog.Collection) error {
	err := s.swapMeasurements(ctx, d, old)
	if errors.Is(err, errors.ErrUnsupported) {
		err = s.replaceInSteps(ctx, d, func(ctx context.Context) error {
			err := s.copyTimeSeries(ctx, d.database, d.staging, d.name)
			d.renamed = err == nil
			return err
		})
	}
	if err != nil {
		return err
	}
	if err := s.dropStaging(ctx, d); err != nil {
		return err
	}
	d.staging = ""
	return nil
}

// swapMeasurements replaces those of an old time series in one step, and then mends its indexes. The options stay,
// so it returns [errors.ErrUnsupported] if they differ, or if an old index could expire the new measurements.
func (s *store) swapMeasurements(ctx context.Context, d *destination, old catalog.Collection) error {
	server, err := s.describeServer(ctx)
	if err != nil {
		return err
	}
	staged, wanted, err := s.describeSeries(ctx, d.database, d.staging)
	if err != nil {
		return err
	}
	if server.WireVersion < outWireVersion || old.Type != "timeseries" || !bytes.Equal(old.Options, staged.Options) {
		return errors.ErrUnsupported
	}
	_, present, err := s.describeSeries(ctx, d.database, d.name)
	if err != nil {
		return err
	}
	extra := notAmong(present, wanted)
	if slices.ContainsFunc(extra, func(spec rawbson.Doc) bool { return !spec.Get("expireAfterSeconds").Missing() }) {
		return errors.ErrUnsupported
	}
	if err := s.alter(ctx, d.database, outCommand(d, staged.Options.Get("timeseries"))); err != nil {
		return err
	}
	d.renamed = true
	for _, spec := range extra {
		var command rawbson.Builder
		command.String("dropIndexes", d.name)
		command.Value("index", spec.Get("name"))
		if err := s.alter(ctx, d.database, &command, mongoerr.IndexNotFound); err != nil {
			return fmt.Errorf("it has the new measurements, but old indexes: %w", err)
		}
	}
	if err := s.buildIndexes(ctx, d.database, d.name, staged.Options, notAmong(wanted, present)...); err != nil {
		return fmt.Errorf("it has the new measurements, but lacks indexes: %w", err)
	}
	return nil
}

func notAmong(specs, others []rawbson.Doc) []rawbson.Doc {
	return slices.DeleteFunc(slices.Clone(specs), func(spec rawbson.Doc) bool {
		return slices.ContainsFunc(others, func(other rawbson.Doc) bool { return bytes.Equal(spec, other) })
	})
}

func outCommand(d *destination, timeSeries rawbson.Value) *rawbson.Builder {
	var out, command rawbson.Builder
	out.String("db", d.database)
	out.String("coll", d.name)
	out.Value("timeseries", timeSeries)
	command.String("aggregate", d.staging)
	command.Value("pipeline", rawbson.ArrayOf(wrap("$out", rawbson.Document(out.Doc()))))
	command.Document("cursor", nil)
	return &command
}

func (s *store) describeSeries(
	ctx context.Context, database, name string,
) (c catalog.Collection, indexes []rawbson.Doc, err error) {
	c, err = s.find(ctx, database, name)
	if err != nil {
		return c, nil, err
	}
	err = target.Retry(ctx, func() (err error) {
		indexes, err = catalog.Indexes(ctx, s.client.Database(database), name)
		return err
	})
	return c, indexes, err
}

// copyTimeSeries makes a time series under a free name, with the options, measurements and indexes of another.
func (s *store) copyTimeSeries(ctx context.Context, database, from, to string) error {
	source, indexes, err := s.describeSeries(ctx, database, from)
	if err != nil {
		return err
	}
	if err := s.createAs(ctx, database, to, source.Options); err != nil {
		return err
	}
	if err := s.copyMeasurements(ctx, from, &destination{database: database, name: to}); err != nil {
		return err
	}
	_, automatic, err := s.describeSeries(ctx, database, to)
	if err != nil {
		return err
	}
	return s.buildIndexes(ctx, database, to, source.Options, notAmong(indexes, automatic)...)
}

func (s *store) copyMeasurements(ctx context.Context, from string, to *destination) (err error) {
	cursor, err := s.client.Database(to.database).Collection(from).Find(ctx, bson.D{})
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
