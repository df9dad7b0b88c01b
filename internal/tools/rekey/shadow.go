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

// buildShadow copies a part into a new shadow, verifies that, and records it.
func (s *session) buildShadow(ctx context.Context, cat catalog.List, p *part, ids *table) error {
	c, err := s.replaceable(ctx, cat, s.plan.Request, p.Collection)
	if err != nil {
		return err
	}
	specs, err := catalog.Indexes(ctx, s.db, c.Name)
	if err != nil {
		return err
	}
	built := part{Original: p.Original, Shadow: s.run.prefix(shadowKind) + s.attempt + "." + c.Name}
	built.Before.Shape = s.run.shape(p, c.Options, specs)
	r := newRewriter(c.Name, s.plan, ids)
	if r.keeps() {
		specs = withKeepIndex(specs, s.plan.KeepAs)
	}
	built.After.Shape = s.run.shape(p, c.Options, specs)

	err = s.copyDocuments(ctx, c, &built, r)
	if err == nil {
		err = s.createIndexes(ctx, c, built.Shadow, specs)
	}
	if mongoerr.Received(err, mongoerr.DuplicateKey) {
		return refusef("two documents of %q would become equal under a unique index: %w", c.Name, err)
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
	if err := s.write(ctx, s.db, create); err != nil {
		return err
	}
	out := inserter{session: s, collection: p.Shadow, bypassValidation: hasValidator(c)}
	// New ids come in no order. The embedded store keeps documents in _id order,
	// and takes them several times faster so. A server keeps the order they had.
	embedded, err := catalog.IsEmbedded(ctx, s.db)
	if err != nil {
		return err
	}
	sorted := extsort.New(extsort.Options{MemoryLimit: sortMemory})
	defer func() { err = cmp.Or(err, sorted.Close()) }()
	var key []byte
	err = s.rewrite(ctx, "copying", c, r, func(before, after rawbson.Doc) error {
		p.Before.add(before)
		p.After.add(after)
		if embedded && r.rekeys {
			key = sortkey.Append(key[:0], after.First().Value)
			return sorted.Add(key, after)
		}
		return out.add(ctx, after)
	})
	if err != nil {
		return err
	}
	if r.rekeys && p.Before.Count != r.ids.count {
		return changedDuringCopy(c.Name)
	}
	p.Change = r.Change
	if err := out.addSorted(ctx, sorted, p.After.Count); err != nil {
		return err
	}
	return out.flush(ctx)
}

// addSorted adds the documents in a sorter, of which there are at most total.
func (in *inserter) addSorted(ctx context.Context, sorted *extsort.Sorter, total int64) error {
	bar := in.Progress.Documents("writing in _id order", total)
	defer bar.Clear()
	for {
		_, doc, ok, err := sorted.Next()
		if !ok {
			return err
		}
		if err := in.add(ctx, doc); err != nil {
			return err
		}
		bar.Tick()
	}
}

// createIndexes builds indexes on the shadow of c. They are built after the
// copy, which is faster than keeping them up during it.
func (s *session) createIndexes(ctx context.Context, c catalog.Collection, shadow string, specs []rawbson.Doc) error {
	if len(specs) == 0 {
		return nil
	}
	cmd := command("createIndexes", shadow)
	cmd.StartArray("indexes")
	for _, spec := range specs {
		cmd.StartDoc("")
		for name, v := range spec.All() {
			if string(name) != "ns" {
				cmd.Element(name, v)
			}
		}
		// A listed index without a collation has none, but a new one would inherit the collection's.
		if spec.Get("collation").Missing() && !c.Options.Get("collation").Missing() {
			cmd.Document("collation", rawbson.Field("locale", rawbson.String("simple")))
		}
		cmd.End()
	}
	cmd.End()
	return s.write(ctx, s.db, cmd)
}

func (s *session) verifyShadow(ctx context.Context, p *part) error {
	cat, err := catalog.Collections(ctx, s.db)
	if err != nil {
		return err
	}
	switch got, err := s.fingerprint(ctx, cat, p, p.Shadow); {
	case err != nil:
		return err
	case got.Shape != p.After.Shape:
		return refusef("%q cannot be copied faithfully: the server gave the copy other options or indexes", p.Collection)
	case got != p.After:
		return refusef("%q cannot be copied faithfully: the %d documents read back differ from the %d written",
			p.Collection, got.Count, p.After.Count)
	}
	return nil
}
