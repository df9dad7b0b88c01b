package audit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// A family is the collections that share ids, as users do with their profiles. Each follows
// another, except for the leader. A rekey must start at the leader and change them together.
type family struct {
	follows   *collection // the collection with which it shares its whole ids
	followers []*collection
	namedBy   int // how many fields, whose values it holds, are named for it

	overlaps       []*collection // those that hold some of its ids as their own
	otherDatabases []string      // in which its ids are held

	// keptIn, if set, is a collection with other ids that has these as a key, in the field keptAs.
	// That is what a rekey with --keep-as leaves, when it has missed this collection.
	keptIn *collection
	keptAs string
	kept   int64 // an estimate of how many of its ids are there
}

// findFamilies decides, from the samples, which collection follows which.
func (a *auditor) findFamilies() {
	a.eachCandidate(func(c *collection, _ *field, found candidate) {
		if found.naming != links.Unnamed && found.target != c {
			found.target.namedBy++
		}
	})
	a.eachCandidate(func(c *collection, f *field, found candidate) {
		other := found.target
		if f.isWholeID() {
			c.overlaps = append(c.overlaps, other)
		}
		switch {
		case !f.isWholeID():
			if c.keeps(f, found) {
				other.keptIn, other.keptAs = c, f.path
				other.kept = c.estimateKept(f, found)
			}
		case found.hits()*2 < f.sampled && !other.sampled(): // They merely overlap.
		case other.leads(c):
			c.follow(other)
		default:
			other.follow(c)
		}
	})
}

func (a *auditor) eachCandidate(visit func(*collection, *field, candidate)) {
	for _, c := range a.collections {
		for _, f := range c.fields.list {
			for _, found := range f.candidates {
				if !found.byHint {
					visit(c, f, found)
				}
			}
		}
	}
}

// leads reports whether c is the likelier of two collections to be where their shared ids come from.
func (c *collection) leads(other *collection) bool {
	const farLarger = 10
	if c.size() > farLarger*other.size() || other.size() > farLarger*c.size() {
		return c.size() > other.size()
	}
	return compareSeniority(c, other) > 0
}

func compareSeniority(a, b *collection) int {
	return cmp.Or(cmp.Compare(a.seniority, b.seniority), cmp.Compare(min(a.namedBy, 1), min(b.namedBy, 1)),
		cmp.Compare(a.size(), b.size()), cmp.Compare(a.namedBy, b.namedBy),
		cmp.Compare(len(b.name), len(a.name)), cmp.Compare(b.number, a.number))
}

// follow makes c follow leader, unless it has a better one or that would close a circle.
func (c *collection) follow(leader *collection) {
	for ancestor := leader; ancestor != nil; ancestor = ancestor.follows {
		if ancestor == c {
			return
		}
	}
	if c.follows == nil || leader.leads(c.follows) {
		c.follows = leader
	}
}

// keeps reports whether a field of c is a key of c's own that a candidate uses for its ids,
// and not a reference to the candidate. Their values cannot tell the two apart.
func (c *collection) keeps(f *field, found candidate) bool {
	other := found.target
	if f.form != links.Plain || strings.Contains(f.path, ".") || found.naming != links.Unnamed || other == c {
		return false
	}
	if f.holdsFormerIDs() {
		return !other.sampled() && found.hits() > 0 && (f.distinctive&1 != 0 || other.isNamedAfter(c))
	}
	return c.mayKeep(f, other) && (c.seniority > other.seniority || c.namedBy > other.namedBy)
}

// mayKeep reports whether a field is a unique key of c, and c has new ids where other has not.
func (c *collection) mayKeep(f *field, other *collection) bool {
	hasNewIDs := c.count(rawbson.TypeObjectID)+c.count(rawbson.TypeBinary) == c.ids()
	indexesUnknown := c.file != "" && c.indexes == nil
	isUnique := indexesUnknown && c.seniority > 0 ||
		slices.ContainsFunc(c.indexes, func(index rawbson.Doc) bool { return uniqueField(index) == f.path })
	return hasNewIDs && !other.hasOnlyObjectIDs() && isUnique && c.seniority >= other.seniority
}

// estimateKept returns how many ids of a candidate a field holds, or 0 if its values repeat, as no key's do.
func (c *collection) estimateKept(f *field, found candidate) int64 {
	if f.hasRepeatedValue {
		return 0
	}
	return min(c.size()*int64(found.hits())/int64(f.sampled), found.target.ids())
}

// isNamedAfter reports whether c is to other as user_settings is to users.
func (c *collection) isNamedAfter(other *collection) bool {
	return links.NamingOf(c.name, "_id", other.name) != links.Unnamed
}

// partLeader returns a collection whose ids are part of the compound ids of c, if there is
// one. It prefers one with personal ids.
func (c *collection) partLeader() (leader *collection) {
	for _, l := range c.references {
		if l.field.inID() && l.target != c && (leader == nil || l.target.isPersonal() && !leader.isPersonal()) {
			leader = l.target
		}
	}
	return leader
}

// rekeyedWith returns the collection whose rekey replaces the ids of c. That is the leader of its family,
// unless a rekey would leave that one's ids alone, or leave those of c personal.
func (c *collection) rekeyedWith() *collection {
	if part := c.partLeader(); part != nil && c.follows == nil && part.isPersonal() {
		c = part
	}
	for c.follows != nil && (!c.follows.hasOnlyObjectIDs() || c.follows.holdsSecrets()) {
		c = c.follows
	}
	return c
}
