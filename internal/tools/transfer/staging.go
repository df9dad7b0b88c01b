package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/console"
	"github.com/dozen/dozen/internal/tools/lib/docfile"
	"github.com/dozen/dozen/internal/tools/lib/target"
)

// cleanupTimeout bounds each step that follows a failure. It outlasts an election.
const cleanupTimeout = 30 * time.Second

// stage sends d's documents to a staging collection, which replaces d at the end.
func (s *store) stage(ctx context.Context, d *destination) error {
	if err := s.checkReplaceable(ctx, d); err != nil {
		return err
	}
	if err := s.dropStaging(ctx, d); err != nil {
		return fmt.Errorf("clear the collection %s, through which --drop loads %s: %w", d.stagingName(), d, err)
	}
	d.staging = d.stagingName()
	return nil
}

// checkReplaceable refuses to replace a collection whose indexes would be lost: those that
// a damaged dump should have restored, or its search indexes. It also finds out how it is sharded.
func (s *store) checkReplaceable(ctx context.Context, d *destination) error {
	if slices.ContainsFunc(d.from, func(c *docfile.Collection) bool { return c.BadMetadata }) {
		return fmt.Errorf("--drop would leave %s without its indexes and options; repair or remove its metadata", d)
	}
	err := target.Retry(ctx, func() error {
		indexes, err := catalog.SearchIndexes(ctx, s.client.Database(d.database), d.name)
		if len(indexes) > 0 {
			return fmt.Errorf("--drop would lose the Atlas Search index %q of %s; "+
				"drop its search indexes first, or delete its documents and import without --drop", indexes[0].Name, d)
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.readLayout(ctx, d)
}

// checkNothingToLose is for input of which most was rejected. That was misread, and may replace no document.
func (s *store) checkNothingToLose(ctx context.Context, d *destination) error {
	err := s.client.Database(d.database).Collection(d.name).FindOne(ctx, bson.D{}).Err()
	if errors.Is(err, mongo.ErrNoDocuments) {
		return nil
	}
	return cmp.Or(err, fmt.Errorf("most records for %s were rejected, so --drop has kept its old documents", d))
}

// dropStaging waits only for the primary, since a write concern that cannot be met may be why the import failed.
func (s *store) dropStaging(ctx context.Context, d *destination) error {
	drop := bson.D{{Key: "drop", Value: d.stagingName()}, {Key: "writeConcern", Value: bson.M{"w": 1}}}
	err := target.Retry(ctx, func() error { return s.client.Database(d.database).RunCommand(ctx, drop).Err() })
	if mongoerr.Received(err, mongoerr.NamespaceNotFound) {
		return nil
	}
	return err
}

// checkStaged makes sure that the staging collection holds what was loaded, no less and no more.
func (s *store) checkStaged(ctx context.Context, d *destination) error {
	options := d.options()
	if d.staging == "" || options.Get("capped").Truthy() || !options.Get("expireAfterSeconds").Missing() {
		return nil
	}
	staging := s.client.Database(d.database).Collection(d.staging)
	n, err := staging.EstimatedDocumentCount(ctx)
	if err == nil && n != d.counts[inserted] { // The estimate can be wrong on a member that has crashed.
		n, err = staging.CountDocuments(ctx, bson.D{})
	}
	if err == nil && n != d.counts[inserted] {
		return fmt.Errorf("%d documents were loaded, but %d are there; "+
			"another import of it is running, or an election has rolled back writes", d.counts[inserted], n)
	}
	return err
}

// replaceAll renames the staging collections over the old ones. Once it has begun it tries to
// reach the end even after Ctrl-C, so that the old collections are not mixed with new ones.
func (s *store) replaceAll(ctx context.Context) error {
	staged := slices.DeleteFunc(slices.Clone(s.destinations), func(d *destination) bool { return d.staging == "" })
	if len(staged) > 0 && ctx.Err() != nil {
		return ctx.Err()
	}
	// A dump may hold a collection with the name of another's staging collection. It must wait for that to move.
	slices.SortStableFunc(staged, func(a, b *destination) int {
		return cmp.Compare(strings.Count(a.name, stagingPrefix), strings.Count(b.name, stagingPrefix))
	})
	for _, d := range staged {
		if err := s.replace(ctx, d); err != nil {
			return fmt.Errorf("replace %s: %w", d, err)
		}
	}
	return nil
}

// replace puts d's staging collection in its place. If that fails, the old documents stay.
func (s *store) replace(ctx context.Context, d *destination) error {
	soon, stop := withGrace(ctx)
	defer stop()
	old, err := s.present(soon, d)
	switch {
	case err != nil:
		return err
	case d.isTimeSeries():
		return s.replaceByTimeSeries(context.WithoutCancel(ctx), d, old)
	case old.Type == "view" || old.Type == "timeseries":
		return s.replaceInSteps(context.WithoutCancel(ctx), d, func(ctx context.Context) error {
			return s.renameStaging(ctx, d)
		})
	case d.layout != nil:
		return s.replaceSharded(soon, d)
	}
	return s.renameStaging(soon, d)
}

func (s *store) renameStaging(ctx context.Context, d *destination) error {
	err := s.rename(ctx, d.database, d.staging, d.name)
	if err == nil || !mongoerr.Received(err, mongoerr.NamespaceNotFound) && s.isGone(ctx, d.database, d.staging) {
		d.staging, d.renamed = "", true
	}
	return err
}

// rename replaces the collection that has the new name, if there is one.
func (s *store) rename(ctx context.Context, database, from, to string) error {
	var command rawbson.Builder
	command.String("renameCollection", database+"."+from)
	command.String("to", database+"."+to)
	command.Bool("dropTarget", true)
	return s.alter(ctx, "admin", &command, mongoerr.NamespaceNotFound)
}

// isGone tells whether a rename had its effect, though its reply was lost or its write concern was not met.
func (s *store) isGone(ctx context.Context, database, name string) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	names, err := s.client.Database(database).ListCollectionNames(ctx, bson.M{"name": name})
	return err == nil && len(names) == 0
}

// abandon drops the staging collections, even after Ctrl-C, and takes their documents out of the counts.
func (s *store) abandon(ctx context.Context) error {
	var left []string
	var cause error
	for _, d := range s.destinations {
		if d.staging != "" && cause == nil { // After one failure the store is out of reach, or takes no writes.
			soon, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
			cause = s.dropStaging(soon, d)
			cancel()
		}
		if d.staging != "" && cause != nil {
			left = append(left, d.database+"."+d.staging)
		}
		if !d.renamed {
			d.counts[inserted], d.counts[replaced] = 0, 0
		}
	}
	if cause != nil {
		return fmt.Errorf("could not drop %s, which the next import with --drop will do: %w", console.List(left), cause)
	}
	return nil
}
