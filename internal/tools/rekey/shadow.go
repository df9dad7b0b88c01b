package rekey

import (
	"cmp"
	"context"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/extsort"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
)

// ensureShadow sees to it that a part that is not yet set aside has a shadow that reflects it.
// One that was written to since an earlier attempt copied it needs another.
func (s *session) ensureShadow(ctx context.Context, found *survey, p *part) error {
	if found.listing.has(p.original()) {
		return nil
	}
	if found.listing.has(p.shadow()) {
		same, err := s.matches(ctx, found.listing, p, p.live(), p.Before, nil)
		if same || err != nil {
			return err
		}
		if err := s.drop(ctx, p.shadow()); err != nil {
			return err
		}
	}
	return s.buildShadow(ctx, found, p)
}

// buildShadow copies a part into a new shadow, verifies that, and records it.
func (s *session) buildShadow(ctx context.Context, found *survey, p *part) error {
	c, err := s.replaceable(ctx, found.listing, s.plan.Request, p.live())
	if err != nil {
		return err
	}
	before, err := s.blueprintOf(ctx, c, p.live())
	if err != nil {
		return err
	}
	r, err := found.newRewriter(p.live())
	if err != nil {
		return err
	}
	if err := r.rezone(s.plan, before.Layout); err != nil {
		return err
	}
	after, err := s.plan.shadowBlueprint(before, r)
	if err != nil {
		return err
	}
	built := part{Change: r.Change, Original: p.Original, Shadow: s.shadowName(p)}
	built.Before.Shape = s.run.shape(p, before.Options, before.Indexes)
	built.After.Shape = s.run.shape(p, after.Options, after.Indexes)

	err = s.fillShadow(ctx, c, &built, after, r)
	if mongoerr.Received(err, mongoerr.DuplicateKey) {
		return refusef("two documents of %q would become equal under a unique index: %w", p, err)
	}
	if err != nil {
		return err
	}
	if err := s.verifyShadow(ctx, &built); err != nil {
		return err
	}
	*p = built
	return s.save(ctx)
}

func (s *session) shadowName(p *part) string {
	return s.run.prefix(shadowKind) + s.attempt + "." + p.Collection
}

// fillShadow builds the indexes after the copy, which is faster than keeping them up during it. But a sharded
// collection gets them first, or a chunk that moves meanwhile could reach a shard that lacks them.
func (s *session) fillShadow(ctx context.Context, c catalog.Collection, p *part, b blueprint, r *rewriter) error {
	var later []rawbson.Doc
	if b.Layout == nil {
		b.Indexes, later = nil, b.Indexes
	}
	if err := s.create(ctx, p.shadow(), b, p.live(), r.preview); err != nil {
		return err
	}
	out := s.newInserter(p.shadow())
	out.bypassValidation = hasValidator(c)
	err := s.copyDocuments(ctx, c, r, out, func(before, after rawbson.Doc) error {
		p.Before.add(before)
		p.After.add(after)
		return nil
	})
	if err != nil {
		return err
	}
	if r.rekeys && p.Before.Count != r.ids.Len() {
		return changedDuringCopy(p.live())
	}
	p.Change = r.Change
	return s.createIndexes(ctx, p.shadow(), b.Options, later)
}

// copyDocuments writes what r makes of each document of a collection to out, which it flushes.
// It calls visit with each, as it is and as it is written.
func (s *session) copyDocuments(
	ctx context.Context, c catalog.Collection, r *rewriter, out *inserter, visit func(before, after rawbson.Doc) error,
) (err error) {
	out.paced = true
	sorted := extsort.New(extsort.Options{MemoryLimit: sortMemory})
	defer func() { err = cmp.Or(err, out.wait(), sorted.Close()) }()
	var key []byte
	var count int64
	err = s.rewrite(ctx, "copying", c, r, func(before, after rawbson.Doc) error {
		if err := visit(before, after); err != nil {
			return err
		}
		// New ids come in no order. The embedded store keeps documents in _id order,
		// and takes them several times faster so.
		if s.embedded && r.changesIDs() && s.MaxRate <= 0 {
			count++
			key = sortkey.Append(key[:0], after.First().Value)
			return sorted.Add(key, after)
		}
		return out.add(ctx, after)
	})
	if err != nil {
		return err
	}
	if err := out.addSorted(ctx, sorted, r.live(), count); err != nil {
		return err
	}
	return out.flush(ctx)
}

func (s *session) verifyShadow(ctx context.Context, p *part) error {
	listed, err := s.list(ctx, p.shadow())
	if err != nil {
		return err
	}
	switch got, err := s.fingerprint(ctx, listed, p, p.shadow(), nil); {
	case err != nil:
		return err
	case got.Shape != p.After.Shape:
		return refusef("%q cannot be copied faithfully: the server gave the copy other options or indexes", p)
	case got != p.After:
		return refusef("%q cannot be copied faithfully: the %d documents read back differ from the %d written",
			p, got.Count, p.After.Count)
	}
	return nil
}
