package transfer

import (
	"context"
	"errors"
	"fmt"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
)

// An original is what had a destination's name, and has made way for a replacement that takes several steps.
// Its documents are under the destination's asideName.
type original struct{ catalog.Collection }

// replaceInSteps frees d's name and calls install. If that fails, what had the name gets it back.
func (s *store) replaceInSteps(ctx context.Context, d *destination, install func(context.Context) error) error {
	old, err := s.setAside(ctx, d)
	if err == nil {
		err = install(ctx)
	}
	switch {
	case old == nil:
	case d.renamed:
		s.discard(ctx, d, old)
	default:
		err = errors.Join(err, s.putBack(ctx, d, old))
	}
	return err
}

// setAside frees d's name. Even with an error, an original that is not nil must be put back or discarded.
func (s *store) setAside(ctx context.Context, d *destination) (*original, error) {
	present, err := s.present(ctx, d)
	if err != nil {
		return nil, err
	}
	old := &original{present}
	switch old.Type {
	case "":
		return old, nil
	case "view":
		return old, s.drop(ctx, d.database, d.name)
	}
	leftover, err := s.find(ctx, d.database, d.asideName())
	if err != nil {
		return nil, err
	}
	if leftover.Type != "" {
		return nil, fmt.Errorf("an import that was cut off has left old documents in %s.%s; "+
			"drop that collection once you do not need them, and import again", d.database, leftover.Name)
	}
	if old.Type == "timeseries" {
		if err := s.copyTimeSeries(ctx, d.database, d.name, d.asideName()); err != nil {
			s.discard(ctx, d, old)
			return nil, fmt.Errorf("keep a copy of the old time series: %w", err)
		}
		return old, s.drop(ctx, d.database, d.name)
	}
	err = s.rename(ctx, d.database, d.name, d.asideName())
	if err != nil && !s.isGone(ctx, d.database, d.name) {
		return nil, err
	}
	return old, err
}

// putBack drops what has d's name, and gives that back to the original. It goes on after Ctrl-C.
func (s *store) putBack(ctx context.Context, d *destination, old *original) error {
	ctx = context.WithoutCancel(ctx)
	err := s.retake(ctx, d, old)
	switch {
	case err == nil:
		return nil
	case old.Type == "":
		return fmt.Errorf("could not drop the incomplete %s: %w", d, err)
	case old.Type == "view":
		return fmt.Errorf("could not make the old view %s again: %w", d, err)
	}
	return fmt.Errorf("could not restore %s, whose old documents are in %s: %w", d, d.asideName(), err)
}

func (s *store) retake(ctx context.Context, d *destination, old *original) error {
	// It must not wait for a write concern that cannot be met, which may be why the import failed.
	defer func(concern rawbson.Value) { s.concern = concern }(s.concern)
	s.concern = rawbson.Document(rawbson.Field("w", rawbson.Int32(1)))
	if err := s.drop(ctx, d.database, d.name); err != nil {
		return err
	}
	switch old.Type {
	case "":
		return nil
	case "view":
		return s.createAs(ctx, d.database, d.name, old.Options)
	case "timeseries":
		if err := s.copyTimeSeries(ctx, d.database, d.asideName(), d.name); err != nil {
			return err
		}
		s.discard(ctx, d, old)
		return nil
	}
	return s.rename(ctx, d.database, d.asideName(), d.name)
}

// discard drops the documents of an original, which may be nil. A failure costs only room, and so is a notice.
func (s *store) discard(ctx context.Context, d *destination, old *original) {
	if old == nil || old.Type == "" || old.Type == "view" {
		return
	}
	if err := s.drop(ctx, d.database, d.asideName()); err != nil {
		s.notef("%s: could not drop %s, which is no longer needed: %v", d, d.asideName(), err)
	}
}
