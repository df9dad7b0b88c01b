package rekey

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// writeVersions puts what was read in the place of all that the copies hold under some ids.
func (f *follower) writeVersions(ctx context.Context, t *twin, ids [2]idSet, versions []*version) error {
	if len(f.unsaved) > 0 {
		if err := f.extendMapping(ctx, f.unsaved); err != nil {
			return err
		}
		f.unsaved = nil
	}
	if err := t.validate(ctx, versions); err != nil {
		return err
	}
	err := f.replace(ctx, t, t.into, ids[shadowID], versions, func(v *version) rawbson.Doc { return v.after })
	if err == nil && t.from != t.original() {
		err = f.replace(ctx, t, t.original(), ids[sourceID], versions, func(v *version) rawbson.Doc { return v.before })
	}
	if err == nil {
		err = cmp.Or(f.checkLinks(t, versions), f.updateDangling(ctx, t, ids[shadowID], versions))
	}
	if err == nil {
		err = f.refuseRepeatsOfKept(ctx, t, versions)
	}
	if err != nil {
		return err
	}
	return f.recordObstacles(t, ids[sourceID], versions)
}

// validate refuses the versions that a rule of their collection would no longer accept.
func (t *twin) validate(ctx context.Context, versions []*version) error {
	var err error
	for _, v := range versions {
		if err == nil && v.refusal == nil && v.changed {
			err = t.validator.add(ctx, v.before, v.after)
		}
	}
	switch err = cmp.Or(err, t.validator.flush(ctx)); {
	case !isRefusal(err):
		return err
	case len(versions) == 1:
		versions[0].refusal = err
		return nil
	}
	half := len(versions) / 2
	return cmp.Or(t.validate(ctx, versions[:half]), t.validate(ctx, versions[half:]))
}

// replace deletes some ids from a collection, inserts a form of each version that is not refused, and reads
// the result back. It refuses the versions that a unique index does.
func (f *follower) replace(
	ctx context.Context, t *twin, ns namespace, ids idSet, versions []*version, form func(*version) rawbson.Doc,
) error {
	if len(ids) == 0 {
		return nil
	}
	filters := f.filters(t.live(), ids)
	for range refreshTries {
		if err := f.deleteAll(ctx, ns, filters); err != nil {
			return err
		}
		want, err := f.insertVersions(ctx, t, ns, versions, form)
		if err != nil {
			return err
		}
		var got []rawbson.Doc
		err = f.readAll(ctx, ns, filters, func(doc rawbson.Doc) error {
			got = append(got, doc.Clone())
			return nil
		})
		byBytes := func(a, b rawbson.Doc) int { return bytes.Compare(a, b) }
		slices.SortFunc(got, byBytes)
		slices.SortFunc(want, byBytes)
		if err != nil || slices.CompareFunc(got, want, byBytes) == 0 {
			return err
		}
	}
	return refusef("%q cannot be copied faithfully: documents that were written to %q read back otherwise",
		t.part, ns.Collection)
}

// filters returns what selects some ids in a collection, or in a copy of it. In a clustered one, MongoDB would
// read all documents between the least and the greatest of a list.
func (f *follower) filters(ns namespace, ids idSet) (filters []rawbson.Value) {
	if c, _ := f.found.listing.get(ns); f.embedded || !isClustered(c) {
		return []rawbson.Value{field("_id", field("$in", rawbson.ArrayOf(ids.sorted()...)))}
	}
	for _, id := range ids.sorted() {
		filters = append(filters, field("_id", field("$eq", id)))
	}
	return filters
}

func (s *server) readAll(
	ctx context.Context, ns namespace, filters []rawbson.Value, visit func(rawbson.Doc) error,
) error {
	for _, filter := range filters {
		if err := s.each(ctx, ns.Database, s.find(ns, filter), visit); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) deleteAll(ctx context.Context, ns namespace, filters []rawbson.Value) error {
	cmd := command("delete", ns.Collection)
	cmd.StartArray("deletes")
	for _, filter := range filters {
		cmd.StartDoc("")
		cmd.Value("q", filter)
		cmd.Int32("limit", 0)
		cmd.End()
	}
	cmd.End()
	return s.writeSealed(ctx, ns.Database, s.seal(cmd))
}

// insertVersions returns the documents that the collection has taken.
func (f *follower) insertVersions(
	ctx context.Context, t *twin, ns namespace, versions []*version, form func(*version) rawbson.Doc,
) (taken []rawbson.Doc, err error) {
	rest := slices.DeleteFunc(slices.Clone(versions), func(v *version) bool { return v.refusal != nil })
	for len(rest) > 0 {
		var docs batch
		for docs.count < len(rest) && docs.hasRoomFor(len(form(rest[docs.count]))) {
			docs.add(form(rest[docs.count]))
		}
		sent := rest[:docs.count]
		err := f.writeSealed(ctx, ns.Database, f.seal(insertCommand(ns, docs.take(), true)))
		positions, only := duplicatesIn(err)
		if !only {
			return nil, err
		}
		for _, i := range positions {
			sent[i].refusal = refusef("two documents of %q would become equal under a unique index; one has the _id %s",
				t.part, masked(sent[i].id()))
		}
		for _, v := range sent {
			if v.refusal == nil {
				taken = append(taken, form(v))
			}
		}
		rest = rest[len(sent):]
	}
	return taken, nil
}

// checkLinks proves of the versions that were written what the comparison proves of a whole collection.
func (f *follower) checkLinks(t *twin, versions []*version) (err error) {
	check, err := f.found.newLinkCheck(t.live())
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, check.sorter.Close()) }()
	for _, v := range versions {
		if v.refusal != nil {
			continue
		}
		if err := cmp.Or(check.addOriginal(v.before), check.addRewritten(v.after)); err != nil {
			return err
		}
	}
	_, err = check.conclude(t.live())
	return err
}

func (f *follower) recordObstacles(t *twin, ids idSet, versions []*version) error {
	refused := map[string]*obstacle{}
	for _, v := range versions {
		if v.refusal == nil {
			continue
		}
		e := string(t.entry(sourceID, v.id()))
		refused[e] = cmp.Or(f.obstacles[e], new(obstacle))
		refused[e].cause = v.refusal
	}
	for _, id := range ids {
		delete(f.obstacles, string(t.entry(sourceID, id)))
	}
	for e, o := range refused {
		switch {
		case len(f.obstacles) < f.maxObstacles:
			f.obstacles[e] = o
		case f.isRetrying:
			return fmt.Errorf("more than %d documents cannot be copied; for example, %w", f.maxObstacles, o.cause)
		default:
			if err := f.overflow.Push([]byte(e)); err != nil {
				return err
			}
		}
	}
	return nil
}
