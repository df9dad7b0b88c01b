package rekey

import (
	"cmp"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/tools/lib/links"
	"github.com/dozen/dozen/internal/tools/rekey/shard"
)

// A zone whose bounds are old ids gets new bounds, where some hold the same documents:
//
//   - It is the zone of one id, as a tenant's is. That becomes its new id.
//   - The ids only change in type, and keep their order. So do the bounds.
//   - A bound lies below or above every id. It becomes MinKey or MaxKey.
//   - The ids are counters, whose ObjectIds ascend as they do. A bound becomes that of the next counter.
//
// Other new ids come in random order, and no range holds those of a range. Whatever the rule, each document is
// checked to be in the zone that it was in.

// A zoning is the layout of a collection with its zones' old bounds, and with their new ones.
type zoning struct{ before, after *shard.Layout }

// layout returns the new layout of a zoning, which may be nil.
func (z *zoning) layout() *shard.Layout {
	if z == nil {
		return nil
	}
	return z.after
}

// rezone gives the rewriter a zoning, if the layout of its collection has zones that are bound by old ids.
func (r *rewriter) rezone(plan *Plan, layout *shard.Layout) error {
	if layout == nil {
		return nil
	}
	var zones []shard.Zone
	for _, path := range layout.Fields() {
		if layout.ZoneBoundBy(path) == "" || !plan.changesPath(r.live(), path, Field.rewrites) {
			continue
		}
		if zones == nil {
			zones = slices.Clone(layout.Zones)
		}
		for i, zone := range zones {
			low, high := r.newBounds(plan, layout.Zones[i], path)
			if low.Missing() || high.Missing() {
				return cmp.Or(r.ids.Err(), r.noRangeFor(zone.Name))
			}
			zones[i].Min, zones[i].Max = withBound(zone.Min, path, low), withBound(zone.Max, path, high)
		}
	}
	if zones == nil {
		return nil
	}
	after, misfit := layout.WithZones(zones)
	if misfit != "" {
		return r.noRangeFor(misfit)
	}
	r.zoning = &zoning{layout, after}
	return r.ids.Err()
}

func (r *rewriter) noRangeFor(zone string) error {
	return refusef("the zone %q of %q is a range of old ids, and no range of new ids holds the same documents; "+
		"remove that range first, with sh.removeRangeFromZone", zone, r.Change)
}

// checkZone refuses a document that its new ids would take into another zone.
func (r *rewriter) checkZone(before, after rawbson.Doc) error {
	if r.zoning == nil {
		return nil
	}
	was, is := r.zoning.before.ZoneOf(before), r.zoning.after.ZoneOf(after)
	if was == is {
		return nil
	}
	return refusef("the zone %q of %q is a range of old ids, and with new ones it would gain or lose the document "+
		"with _id %s; mend that document, or remove the range with sh.removeRangeFromZone",
		cmp.Or(was, is), r.Change, masked(before.First().Value))
}

// newBounds returns what a zone's bounds become in one field of the key. One that cannot be had is missing.
func (r *rewriter) newBounds(plan *Plan, zone shard.Zone, path string) (low, high rawbson.Value) {
	low, high = rawbson.Doc(zone.Min).Get(path), rawbson.Doc(zone.Max).Get(path)
	if pair, fit := r.ids.Find(low); fit == links.Exact && sortkey.Equal(low, high) {
		id := pair.New().Clone()
		return id, id
	}
	return r.newBound(plan, low), r.newBound(plan, high)
}

func (r *rewriter) newBound(plan *Plan, bound rawbson.Value) rawbson.Value {
	if bound.Type == rawbson.TypeMinKey || bound.Type == rawbson.TypeMaxKey {
		return bound
	}
	if converted := plan.convertBound(bound); plan.IDs.New == 0 && !converted.Missing() {
		return converted
	}
	var next links.Pair // that of the least id from the bound up
	hasLower := false
	for p := range r.ids.All() {
		if sortkey.Compare(p.Old(), bound) < 0 {
			hasLower = true
		} else if next == nil || sortkey.Compare(p.Old(), next.Old()) < 0 {
			next = slices.Clone(p)
		}
	}
	switch {
	case !hasLower:
		return rawbson.Value{Type: rawbson.TypeMinKey}
	case next == nil:
		return rawbson.Value{Type: rawbson.TypeMaxKey}
	case next.Old().IsNumber() && plan.To == ToObjectID && plan.TimeFrom == "":
		return next.New()
	}
	return rawbson.Value{}
}

// convertBound is like convert, and also takes the first digits of an ObjectId or a UUID, such as "8".
// Numbers and their texts are in different orders.
func (r Request) convertBound(bound rawbson.Value) rawbson.Value {
	least := strings.Repeat("0", 24)
	if r.To == ToUUID {
		least = "00000000-0000-0000-0000-000000000000"
	}
	switch {
	case bound.IsNumber():
		return rawbson.Value{}
	case r.To != ToString && bound.IsText() && len(bound.Text()) < len(least):
		bound = rawbson.String(bound.Text() + least[len(bound.Text()):])
	}
	return r.convert(bound)
}

func withBound(bound bson.Raw, path string, v rawbson.Value) bson.Raw {
	var b rawbson.Builder
	for name, old := range rawbson.Doc(bound).All() {
		if string(name) == path {
			old = v
		}
		b.Element(name, old)
	}
	return bson.Raw(b.Doc())
}
