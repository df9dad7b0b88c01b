package rekey

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
)

// A fingerprint stands for a collection's documents, options and indexes. That
// of a missing collection is zero. It is stored, so its recipe is part of the
// state's format.
type fingerprint struct {
	Count int64 `bson:"count"`
	// Digest is the sum of the documents' SHA-256 hashes, cut to two words,
	// and so does not depend on the order in which they are read.
	Digest [2]int64 `bson:"digest"`
	Shape  [32]byte `bson:"shape"`
}

func (f *fingerprint) add(doc rawbson.Doc) {
	hash := sha256.Sum256(doc)
	f.Count++
	f.Digest[0] += int64(binary.BigEndian.Uint64(hash[:]))
	f.Digest[1] += int64(binary.BigEndian.Uint64(hash[8:]))
}

// worker returns a worker that adds its documents to f.
func (f *fingerprint) worker() worker {
	var own fingerprint
	return worker{
		prepare: func(doc rawbson.Doc) error {
			own.add(doc)
			return nil
		},
		commit: func([]byte) error {
			f.Count += own.Count
			f.Digest[0] += own.Digest[0]
			f.Digest[1] += own.Digest[1]
			own = fingerprint{}
			return nil
		},
	}
}

// fingerprint reads a part, or its shadow or original. Unless also is nil, its workers get the documents too.
func (s *session) fingerprint(
	ctx context.Context, listed listing, p *part, ns namespace, also func() worker,
) (fingerprint, error) {
	var f fingerprint
	c, ok := listed.get(ns)
	if !ok {
		return f, nil
	}
	workers := s.newWorkers(func() worker { return f.worker().and(also) })
	if err := s.scanRanges(ctx, s.readingOf("verifying", ns), workers); err != nil {
		return f, err
	}
	specs, err := s.indexes(ctx, ns)
	f.Shape = s.run.shape(p, c.Options, specs)
	return f, err
}

// matches reports whether a collection has the wanted fingerprint.
func (s *session) matches(
	ctx context.Context, listed listing, p *part, ns namespace, want fingerprint, also func() worker,
) (bool, error) {
	got, err := s.fingerprint(ctx, listed, p, ns, also)
	return got == want && err == nil, err
}

// shape digests a collection's options and indexes, apart from what a server
// may change in copying them, and from the suspension of TTL indexes.
func (r *run) shape(p *part, options rawbson.Doc, specs []rawbson.Doc) [32]byte {
	var lines [][]byte
	line := func(owner string, name []byte, v rawbson.Value) {
		key := sortkey.Append(sortkey.Append(nil, rawbson.String(owner)), rawbson.String(name))
		lines = append(lines, sortkey.Append(key, v))
	}
	for name, v := range options.All() {
		line("", name, v)
	}
	for _, spec := range specs {
		for name, v := range spec.All() {
			switch string(name) {
			case "v", "ns", "background":
			case "expireAfterSeconds":
				line(indexName(spec), name, rawbson.Int64(r.ownSeconds(p.live(), spec)))
			default:
				line(indexName(spec), name, v)
			}
		}
	}
	slices.SortFunc(lines, bytes.Compare)
	return sha256.Sum256(bytes.Join(lines, nil))
}
