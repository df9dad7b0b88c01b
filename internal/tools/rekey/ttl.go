package rekey

import (
	"context"
	"math"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
)

// suspendedSeconds, 68 years, is the longest that a TTL index can wait.
const suspendedSeconds = math.MaxInt32

// A ttl is a TTL index as its owner made it. While documents are copied and
// compared, and for as long as an original is kept, it must delete nothing.
type ttl struct {
	Collection string `bson:"collection"`
	Index      string `bson:"index"`
	Seconds    int64  `bson:"seconds"`
}

// findTTLs returns the TTL indexes of those of the named collections that can be replaced.
func (d *database) findTTLs(ctx context.Context, cat catalog.List, names []string) ([]ttl, error) {
	var found []ttl
	for _, name := range names {
		if c, ok := cat.Get(name); !ok || whyIrreplaceable(c) != "" {
			continue
		}
		specs, err := catalog.Indexes(ctx, d.db, name)
		if err != nil {
			return nil, err
		}
		for _, spec := range specs {
			if seconds, ok := expireAfter(spec); ok {
				found = append(found, ttl{name, indexName(spec), seconds})
			}
		}
	}
	return found, nil
}

func expireAfter(spec rawbson.Doc) (seconds int64, ok bool) {
	f, ok := spec.Get("expireAfterSeconds").AsFloat64()
	return int64(f), ok && f < suspendedSeconds
}

// ownSeconds returns an index's expireAfterSeconds as if it were not suspended.
func (r *run) ownSeconds(collection string, spec rawbson.Doc) int64 {
	if seconds, ok := expireAfter(spec); ok {
		return seconds
	}
	for _, t := range r.TTLs {
		if t.Collection == collection && t.Index == indexName(spec) {
			return t.Seconds
		}
	}
	return suspendedSeconds
}

func (s *session) suspendTTLs(ctx context.Context) error { return s.setTTLs(ctx, true) }
func (s *session) restoreTTLs(ctx context.Context) error { return s.setTTLs(ctx, false) }

// setTTLs passes over an index that is gone, or is already as it should be.
func (s *session) setTTLs(ctx context.Context, suspend bool) error {
	if len(s.run.TTLs) == 0 {
		return nil
	}
	cat, err := catalog.Collections(ctx, s.db)
	if err != nil {
		return err
	}
	for _, t := range s.run.TTLs {
		if !cat.Has(t.Collection) {
			continue
		}
		specs, err := catalog.Indexes(ctx, s.db, t.Collection)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(specs, func(spec rawbson.Doc) bool {
			return indexName(spec) == t.Index && spec.Get("expireAfterSeconds").IsNumber()
		})
		if i < 0 {
			continue
		}
		if _, active := expireAfter(specs[i]); active != suspend {
			continue
		}
		if suspend {
			t.Seconds = suspendedSeconds
		}
		cmd := command("collMod", t.Collection)
		cmd.StartDoc("index")
		cmd.String("name", t.Index)
		cmd.Int("expireAfterSeconds", t.Seconds)
		cmd.End()
		if err := s.write(ctx, s.db, cmd); err != nil {
			return err
		}
	}
	return nil
}
