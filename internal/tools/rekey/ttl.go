package rekey

import (
	"context"
	"math"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// suspendedSeconds, 68 years, is the longest that a TTL index can wait.
const suspendedSeconds = math.MaxInt32

// A ttl is a TTL index as its owner made it. While documents are copied and
// compared, and for as long as an original is kept, it must delete nothing.
type ttl struct {
	Database   string `bson:"database,omitempty"` // unless it is the plan's
	Collection string `bson:"collection"`
	Index      string `bson:"index"`
	Seconds    int64  `bson:"seconds"`
}

func (t ttl) namespace() namespace { return namespace{Database: t.Database, Collection: t.Collection} }

// findTTLs returns the TTL indexes of those of the collections that can be replaced.
func (s *server) findTTLs(ctx context.Context, listed listing, collections []namespace) ([]ttl, error) {
	var found []ttl
	for _, ns := range collections {
		if c, ok := listed.get(ns); !ok || whyIrreplaceable(c) != "" {
			continue
		}
		specs, err := s.indexes(ctx, ns)
		if err != nil {
			return nil, err
		}
		found = append(found, ttlsOf(ns, specs)...)
	}
	return found, nil
}

func ttlsOf(ns namespace, specs []rawbson.Doc) (found []ttl) {
	for _, spec := range specs {
		if seconds, ok := expireAfter(spec); ok {
			found = append(found, ttl{ns.Database, ns.Collection, indexName(spec), seconds})
		}
	}
	return found
}

// suspended returns an index that is like spec, but deletes nothing.
func suspended(spec rawbson.Doc) rawbson.Doc {
	if _, active := expireAfter(spec); !active {
		return spec
	}
	var b rawbson.Builder
	for name, v := range spec.All() {
		if string(name) == "expireAfterSeconds" {
			v = rawbson.Int32(suspendedSeconds)
		}
		b.Element(name, v)
	}
	return b.Doc()
}

func expireAfter(spec rawbson.Doc) (seconds int64, ok bool) {
	f, ok := spec.Get("expireAfterSeconds").AsFloat64()
	return int64(f), ok && f < suspendedSeconds
}

// ownSeconds returns an index's expireAfterSeconds as if it were not suspended.
func (r *run) ownSeconds(ns namespace, spec rawbson.Doc) int64 {
	if seconds, ok := expireAfter(spec); ok {
		return seconds
	}
	for _, t := range r.TTLs {
		if t.namespace() == ns && t.Index == indexName(spec) {
			return t.Seconds
		}
	}
	return suspendedSeconds
}

func (s *session) suspendTTLs(ctx context.Context) error { return s.setTTLs(ctx, true) }
func (s *session) restoreTTLs(ctx context.Context) error { return s.setTTLs(ctx, false) }

// setTTLs passes over an index that is gone, or is already as it should be.
func (s *session) setTTLs(ctx context.Context, suspend bool) error {
	for _, t := range s.run.TTLs {
		specs, err := s.indexes(ctx, t.namespace())
		if mongoerr.Received(err, mongoerr.NamespaceNotFound) {
			continue
		}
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
		if err := s.write(ctx, t.Database, cmd); err != nil {
			return err
		}
	}
	return nil
}
