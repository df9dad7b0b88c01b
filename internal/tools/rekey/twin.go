package rekey

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/links"
	"github.com/dozen/dozen/internal/tools/rekey/fence"
)

// A twin is a part of an online run, with what it takes to keep its copies like their source.
type twin struct {
	*part
	number    int32 // its place among the follower's
	source    catalog.Collection
	rewriter  *rewriter
	validator *validator
	// Documents are read from one collection, and written to another and the mirror.
	// After the swap those are the mirror itself and the live collection.
	from, into namespace

	// overwritten are rules that the source's owner has set, and that a fence replaced before they were seen.
	overwritten *fence.Rules
	dangling    *dangling // nil until the copies are verified

	written *checksum // of what a new shadow was filled with, if it has taken all of that

	isVerified   bool // right after it was filled
	isNew        bool // its copies are empty
	isRemembered bool // the follower's memory has each of its documents
	isUnsettled  bool // some value in it fits no id exactly
}

// settleParts searches the data, and stores the mapping and the parts. Each collection in which the plan
// rewrites a place is one, even if nothing there needs changing yet.
func (s *session) settleParts(ctx context.Context, ids *links.Table) (*survey, error) {
	listed, err := s.listParts(ctx)
	if err != nil {
		return nil, err
	}
	var parts []*part
	s.passedOver = map[namespace]bool{}
	for _, ns := range s.plan.collections() {
		_, err := s.replaceable(ctx, listed, s.plan.Request, ns)
		switch {
		case err == nil:
			parts = append(parts, cmp.Or(s.run.part(ns), s.run.newPart(ns)))
		case ns == s.plan.target() || !isRefusal(err):
			return nil, err
		default:
			s.passedOver[ns] = listed.has(ns)
		}
	}
	s.run.Parts = parts
	keep := append(s.run.inUse(), s.run.prefix(markerKind)+s.attempt)
	for _, p := range parts {
		keep = append(keep, p.Original)
	}
	if err := s.dropAll(ctx, []string{mappingKind, shadowKind, originalKind, markerKind}, keep...); err != nil {
		return nil, err
	}
	found, err := s.checkPlan(ctx, ids)
	if isRefusal(err) {
		err = s.unlessCreated(ctx, err)
	}
	if err != nil {
		return nil, err
	}
	if s.run.Mapping == "" {
		if err := s.checkTouched(ctx, found); err != nil {
			return nil, err
		}
		if err := s.storeMapping(ctx, ids); err != nil {
			return nil, err
		}
	}
	return found, s.save(ctx)
}

// checkTouched fails unless some collections need changing, and copies can take their places.
func (s *session) checkTouched(ctx context.Context, found *survey) error {
	touched := s.plan.touched(found.ids.Changes(), found.fields)
	if len(touched) == 0 {
		return errNothingToChange
	}
	for _, ns := range touched {
		if _, err := s.replaceable(ctx, found.listing, s.plan.Request, ns); err != nil {
			return err
		}
	}
	return nil
}

// addTwin starts to look after a part, whose documents are in a collection.
func (f *follower) addTwin(ctx context.Context, p *part, source catalog.Collection) (*twin, error) {
	r, err := f.found.newRewriter(p.live())
	if err != nil {
		return nil, err
	}
	t := &twin{part: p, number: int32(len(f.twins)), source: source, rewriter: r, from: p.live(), into: p.shadow()}
	r.keeper.trustsIndex, r.observe = true, f.guard.AddMatch
	r.postpone = func(id rawbson.Value) error { return f.recheck.Push(t.entry(sourceID, id)) }
	r.watch()
	f.twins = append(f.twins, t)
	t.validator, err = f.newValidator(ctx, source, r)
	return t, err
}

// prepare sees to it that a twin has copies that suit its source: those that it had, or else empty ones.
func (f *follower) prepare(ctx context.Context, listed listing, t *twin) error {
	now, err := f.blueprintOf(ctx, t.source, t.live())
	if err != nil {
		return err
	}
	if err := t.rewriter.rezone(f.plan, now.Layout); err != nil {
		return err
	}
	if t.whyUnusable(listed, now) == "" && t.Online.Zones.Equal(t.rewriter.zoning.layout()) {
		return f.adopt(ctx, t, now)
	}
	if t.Shadow != "" {
		if err := f.drop(ctx, t.shadow()); err != nil {
			return err
		}
	}
	t.Shadow, t.Online, t.isNew = f.shadowName(t.part), nil, true
	t.into = t.shadow()
	shadow, err := f.shadowOf(t, now)
	if err != nil {
		return err
	}
	// A unique index must be there from the start. The copy holds documents from different moments, so a later
	// build could fail on a key that has only moved.
	if shadow.Layout == nil {
		canWait := func(spec rawbson.Doc) bool { return !spec.Get("unique").Truthy() }
		shadow.Indexes = slices.DeleteFunc(shadow.Indexes, canWait)
	}
	if err := f.recreate(ctx, t.shadow(), shadow, t.live(), t.rewriter.preview); err != nil {
		return err
	}
	asItIs := func(doc rawbson.Doc) rawbson.Doc { return doc }
	if err := f.recreate(ctx, t.original(), mirrorOf(now), t.live(), asItIs); err != nil {
		return err
	}
	if listed, err = f.list(ctx, t.live()); err != nil {
		return err
	}
	t.Online = &onlinePart{
		Source: t.source.UUID, Shadow: listed.uuid(t.shadow()), Mirror: listed.uuid(t.original()),
		Zones: t.rewriter.zoning.layout(),
	}
	return f.adopt(ctx, t, now)
}

func (f *follower) recreate(
	ctx context.Context, ns namespace, b blueprint, like namespace, rewrite func(rawbson.Doc) rawbson.Doc,
) error {
	if err := f.drop(ctx, ns); err != nil {
		return err
	}
	return f.create(ctx, ns, b, like, rewrite)
}

func (l listing) uuid(ns namespace) string {
	c, _ := l.get(ns)
	return c.UUID
}

// whyUnusable says why a part's copies must be made anew for its source as it is now, or returns "".
func (p *part) whyUnusable(listed listing, now blueprint) string {
	if p.Online == nil {
		return "has no copy"
	}
	_, options := fence.Split(now.Options)
	_, copied := fence.Split(p.Online.Blueprint.Options)
	switch {
	case listed.uuid(p.live()) != p.Online.Source:
		return "has been dropped, replaced or resharded"
	case listed.uuid(p.shadow()) != p.Online.Shadow || listed.uuid(p.original()) != p.Online.Mirror:
		return "has lost a copy"
	case !bytes.Equal(options, copied):
		return "has other options"
	case !now.Layout.Equal(p.Online.Blueprint.Layout):
		return "has another shard key or other zones"
	}
	return ""
}

// ownRules returns the validator that a part of an online run has from its owner.
func (p *part) ownRules() fence.Rules {
	rules, _ := fence.Split(p.Online.Blueprint.Options)
	return rules
}

// adopt stores the blueprint of a twin's source.
func (f *follower) adopt(ctx context.Context, t *twin, now blueprint) error {
	t.Online.Blueprint = now
	f.run.TTLs = nil
	for _, p := range f.run.Parts {
		if p.Online != nil {
			f.run.TTLs = append(f.run.TTLs, ttlsOf(p.live(), p.Online.Blueprint.Indexes)...)
		}
	}
	return f.save(ctx)
}

// shadowOf returns the blueprint of an online shadow. It is fenced from the start, so that it still is when it
// takes its source's name. Its documents expire only when their sources do.
func (f *follower) shadowOf(t *twin, source blueprint) (blueprint, error) {
	b, err := f.plan.shadowBlueprint(source, t.rewriter)
	_, options := fence.Split(b.Options)
	var fenced rawbson.Builder
	fenced.Elements(options)
	fenced.Elements(fence.Closed().Options())
	b.Options, b.Indexes = fenced.Doc(), slices.Clone(b.Indexes)
	for i, spec := range b.Indexes {
		b.Indexes[i] = suspended(spec)
	}
	return b, err
}

// mirrorOf returns the blueprint of a mirror. It has only the index that sharding needs, until undo wants the rest.
func mirrorOf(source blueprint) blueprint {
	mirror := blueprint{Layout: source.Layout}
	_, mirror.Options = fence.Split(source.Options)
	if source.Layout == nil {
		return mirror
	}
	if i := slices.IndexFunc(source.Indexes, source.Layout.IsIndexedBy); i >= 0 {
		mirror.Indexes = []rawbson.Doc{suspended(source.Indexes[i])}
	}
	return mirror
}
