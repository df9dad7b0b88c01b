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
	specs, err := s.indexes(ctx, p.live())
	if err != nil {
		return err
	}
	r, err := found.newRewriter(p.live())
	if err != nil {
		return err
	}
	built := part{Change: r.Change, Original: p.Original, Shadow: s.run.prefix(shadowKind) + s.attempt + "." + c.Name}
	built.Before.Shape = s.run.shape(p, c.Options, specs)
	if r.keeps() {
		specs = withKeepIndex(specs, s.plan.KeepAs, c.Options.Get("collation"))
	}
	built.After.Shape = s.run.shape(p, c.Options, specs)

	err = s.copyDocuments(ctx, c, &built, r)
	if err == nil {
		err = s.createIndexes(ctx, c, built.shadow(), specs)
	}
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

func (s *session) copyDocuments(ctx context.Context, c catalog.Collection, p *part, r *rewriter) (err error) {
	create := command("create", p.Shadow)
	create.Elements(c.Options)
	if err := s.write(ctx, p.Database, create); err != nil {
		return err
	}
	// New ids come in no order. The embedded store keeps documents in _id order,
	// and takes them several times faster so. A server keeps the order they had.
	embedded, err := catalog.IsEmbedded(ctx, s.database(""))
	if err != nil {
		return err
	}
	out := inserter{session: s, into: p.shadow(), bypassValidation: hasValidator(c)}
	sorted := extsort.New(extsort.Options{MemoryLimit: sortMemory})
	defer func() { err = cmp.Or(err, out.wait(), sorted.Close()) }()
	var key []byte
	err = s.rewrite(ctx, "copying", c, r, func(before, after rawbson.Doc) error {
		p.Before.add(before)
		p.After.add(after)
		if embedded && (r.rekeys || r.editsIDs) {
			key = sortkey.Append(key[:0], after.First().Value)
			return sorted.Add(key, after)
		}
		return out.add(ctx, after)
	})
	if err != nil {
		return err
	}
	if r.rekeys && p.Before.Count != r.ids.Len() {
		return changedDuringCopy(p.live())
	}
	p.Change = r.Change
	if err := out.addSorted(ctx, sorted, p.After.Count); err != nil {
		return err
	}
	return out.flush(ctx)
}

// createIndexes builds indexes on the shadow of c. They are built after the
// copy, which is faster than keeping them up during it.
func (s *session) createIndexes(
	ctx context.Context, c catalog.Collection, shadow namespace, specs []rawbson.Doc,
) error {
	if len(specs) == 0 {
		return nil
	}
	cmd, err := catalog.CreateIndexesCommand(ctx, s.database(shadow.Database), shadow.Collection, c.Options, specs)
	if err != nil {
		return err
	}
	return s.write(ctx, shadow.Database, cmd)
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
