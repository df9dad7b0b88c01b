package audit

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// This file decides how much an audit of one collection reads of the others. That is all by which an audit
// of the whole database would judge the references of that one, so the two agree on what is broken.

// An extent is how much of a collection to read.
type extent int

const (
	nothing extent = iota
	onlyIDs
	everything
)

// firstExtent reads the collections under audit, and what their references need of the others.
func (a *auditor) firstExtent(c *collection) extent {
	if c.audited {
		return everything
	}
	needed, known := nothing, false
	for _, other := range a.audited {
		if !other.finished {
			continue
		}
		known = known || other.database == c.database // Each database of a dump may have one under audit.
		for _, f := range other.fields.list {
			needed = max(needed, other.extentFor(f, c))
		}
	}
	if !known {
		return everything
	}
	return needed
}

// extentFor returns how much of target it takes to judge a field of c.
func (c *collection) extentFor(f *field, target *collection) extent {
	isPlain := func(v rawbson.Value) bool { return !links.Distinctive(v) }
	switch {
	case f.form == links.DBRef && f.target == target.name:
		return onlyIDs
	case f.form == links.DBRef, c.database != target.database, f.isWholeID() && c.hasOnlyObjectIDs():
		return nothing
	case f.isWholeID():
		return onlyIDs
	case links.NamingOf(c.name, f.path, target.name) != links.Unnamed:
		return everything // Any of its documents may show another key, which the field may mean.
	case f.isKey() && slices.ContainsFunc(f.sample.values, isPlain):
		return everything // Such values count if its ids are personal, which its other fields help to tell.
	case f.mayMatchUnnamed(), links.HintsAt(f.hints(), target.name),
		f.siblings != nil && f.siblings.MayName(f.path, target.name):
		return onlyIDs
	}
	return nothing
}
