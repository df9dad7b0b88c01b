package audit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// A variant is the values of a field beside which its sibling holds one kind, as on does
// beside onType: "Project". A field with no such sibling has one variant.
type variant struct {
	kind  string
	links []*link
}

// A link is the guess that a variant refers to a collection, and the counts that test it.
type link struct {
	number   uint64 // its place among the auditor's
	from     *collection
	field    *field
	variant  *variant
	target   *collection
	evidence links.Evidence
	held     uint64 // a bit for each sampled value of the field that the target has
	wordKeys bool   // map keys count even if they look like the names of fields
	byHint   bool
	claim    claim
	reported bool

	wrongType, dangling tally
	misspelled          int64        // the dangling values that loosely match an id
	idType              rawbson.Type // of an id that a value of the wrong type meets
}

// proposeLinks marks the fields whose values are worth counting exactly.
func (a *auditor) proposeLinks(c *collection) {
	for _, f := range c.fields.list {
		// A whole _id that is missing from another collection is no fault: not every user has a profile.
		if f.isWholeID() {
			f.candidates = nil
			continue
		}
		f.candidates = slices.DeleteFunc(f.candidates, func(found candidate) bool {
			target := found.target
			return !target.isComplete() || c.keeps(f, found) || f.holdsOtherKeyOf(target) || f.isAlsoIn(found)
		})
		f.sibling = f.chooseSibling(a.databases[c.database].kinds)
		c.hasLinks = c.hasLinks || f.isLinked()
	}
	if slices.ContainsFunc(c.fields.list, func(f *field) bool { return f.isLinked() && f.dependsOnMaps() }) {
		c.walker.Classify = c.schema.classify
	}
}

func (f *field) isLinked() bool { return len(f.candidates) > 0 || f.sibling != "" }

// chooseSibling returns the name of the field that tells the targets of f apart, or "".
func (f *field) chooseSibling(kinds links.Names) string {
	if f.siblings == nil {
		return ""
	}
	sibling := f.anySibling(kinds)
	if sibling == "" || len(f.candidates) == 0 && !links.LeavesTargetTo(f.path, sibling) {
		return ""
	}
	hasSeveralTargets := len(f.candidates) > 1 && f.distinctive != 0
	if hasSeveralTargets || f.siblings.SpeaksOf(f.path, sibling, kinds) {
		return sibling
	}
	return ""
}

// anySibling returns the name of a field that could tell the targets of f apart, or "".
func (f *field) anySibling(kinds links.Names) string {
	sibling := f.siblings.Choose(f.path, "", kinds)
	for _, found := range f.candidates {
		if sibling == "" && !found.byHint {
			sibling = f.siblings.Choose(f.path, found.target.name, kinds)
		}
	}
	return sibling
}

// holdsOtherKeyOf reports whether a field of numbers or short codes is named for a field
// of target that differs from its _id, as invoiceNumber may be for number.
func (f *field) holdsOtherKeyOf(target *collection) bool {
	if f.form == links.DBRef || f.distinctive != 0 {
		return false
	}
	for name, key := range target.topLevel.fields {
		if key.sameValue < key.present && links.NamesKey(f.path, name) {
			return true
		}
	}
	return false
}

// variantOf returns the variant of a site, which it makes if need be. It returns nil if there are too many.
func (w *worker) variantOf(c *collection, f *field, site *links.Site) *variant {
	const maxVariants = 256
	w.kind = w.kind[:0]
	if f.sibling != "" {
		w.kind = site.AppendKind(w.kind, f.sibling)
	}
	for _, v := range f.variants {
		if v.kind == string(w.kind) {
			return v
		}
	}
	if len(f.variants) == maxVariants {
		return nil
	}
	v := &variant{kind: string(w.kind)}
	f.variants = append(f.variants, v)
	a := w.auditor
	a.linking.Lock()
	defer a.linking.Unlock()
	for _, found := range a.candidatesOfKind(c, f, v.kind) {
		target := found.target
		l := &link{number: uint64(len(a.links)), from: c, field: f, variant: v, target: target}
		l.evidence = links.NewEvidence(c.name, f.path, f.form, target.name)
		l.evidence.Naming, l.evidence.Personal = found.naming, f.isKey() && target.isPersonal()
		l.held, l.wordKeys = found.held, found.held&f.wordKeys != 0
		l.byHint, l.claim = found.byHint, claimOf(c, f, found)
		a.links = append(a.links, l)
		v.links = append(v.links, l)
	}
	return v
}

// candidatesOfKind returns the candidates of a field for the values of one kind.
func (a *auditor) candidatesOfKind(c *collection, f *field, kind string) []candidate {
	if f.sibling == "" {
		return f.candidates
	}
	named := a.named(c.database, a.databases[c.database].kinds.Find(kind))
	if !links.LeavesTargetTo(f.path, f.sibling) {
		named = nil
	}
	var found []candidate
	for _, target := range named {
		if target.isComplete() {
			found = append(found, candidate{target: target, naming: links.ByKind})
		}
	}
	for _, other := range f.candidates {
		if other.naming == links.ByRole { // Beside ownerType, ownerId need not be a user's.
			other.naming = links.Unnamed
		}
		if !slices.Contains(named, other.target) {
			found = append(found, other)
		}
	}
	return found
}

// eachReference calls visit for each value in a document and each link that it counts for.
func (w *worker) eachReference(c *collection, doc rawbson.Doc, visit func(*link, *links.Site)) {
	c.walker.Walk(doc, func(site *links.Site) {
		f := c.fields.find(site)
		if f == nil || !f.isLinked() {
			return
		}
		v := w.variantOf(c, f, site)
		if v == nil {
			return
		}
		isWordKey := site.Form == links.MapKey && !links.LooksLikeID(site.Value.TextBytes())
		if site.Form == links.MapKey {
			site.Value = links.UnescapeKey(site.Value)
		}
		for _, l := range v.links {
			// In a field of ids, an embedded document is something else.
			isOther := site.Value.Type == rawbson.TypeDocument && l.target.count(rawbson.TypeDocument) == 0
			if !isOther && (!isWordKey || l.wordKeys) {
				visit(l, site)
			}
		}
	})
}

// recordReferences adds the values of a document's linked fields to the join.
// The detail of each is its link's number, and then the bits of its position.
func (w *worker) recordReferences(c *collection, doc rawbson.Doc) (err error) {
	id := doc.Get("_id")
	var holder rawbson.Value
	if w.auditor.suspects != nil {
		holder = id
	}
	w.eachReference(c, doc, func(l *link, site *links.Site) {
		if err == nil {
			detail := l.number<<links.PositionBits | uint64(site.Position(sameID(site.Value, id)))
			err = w.addReference(l.target, site.Value, holder, detail)
		}
	})
	return err
}

// sameID reports whether v is id, or id spelled in another type.
func sameID(v, id rawbson.Value) bool {
	if id.Missing() || v.IsText() == id.IsText() {
		return sortkey.Equal(v, id)
	}
	var a, b [64]byte
	return string(links.AppendKey(a[:0], v)) == string(links.AppendKey(b[:0], id))
}

// chooseReferences keeps the best link of each variant that refers to a collection.
func (c *collection) chooseReferences() {
	for _, f := range c.fields.list {
		byKind := map[string]*link{}
		for _, v := range f.variants {
			supported := slices.DeleteFunc(slices.Clone(v.links), func(l *link) bool { return !l.isSupported() })
			if len(supported) > 0 {
				byKind[v.kind] = slices.MaxFunc(supported, compareLinks)
			}
		}
		for _, kind := range slices.Sorted(maps.Keys(byKind)) {
			byKind[kind].reported = true
			c.references = append(c.references, byKind[kind])
		}
	}
}

func compareLinks(a, b *link) int {
	return cmp.Or(cmp.Compare(min(a.evidence.Naming, links.ByName), min(b.evidence.Naming, links.ByName)),
		cmp.Compare(a.evidence.Matches, b.evidence.Matches), cmp.Compare(a.evidence.Naming, b.evidence.Naming),
		cmp.Compare(b.wrongType.count, a.wrongType.count), compareClaims(a.claim, b.claim),
		compareSeniority(a.target, b.target))
}

// isSupported reports whether the counts show that the link is a reference.
func (l *link) isSupported() bool {
	if l.byHint {
		return l.isFlawless()
	}
	e := &l.evidence
	if verdict := e.Verdict(); verdict != links.FewMatches {
		return verdict == links.IsReference && !l.isGuess()
	}
	// ObjectIds do not match by chance.
	return l.mostMatchesElsewhere() == 0 && e.Matches*2 >= e.Values && l.target.hasOnlyObjectIDs()
}
