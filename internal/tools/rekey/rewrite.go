package rekey

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// A Change says what happens to one collection.
type Change struct {
	Database   string `bson:"database,omitempty"` // unless it is the plan's
	Collection string `bson:"collection"`
	Documents  int64  `bson:"documents"` // those that change
	IDs        int64  `bson:"ids"`
	References int64  `bson:"references"`
}

func (c Change) live() namespace { return namespace{Database: c.Database, Collection: c.Collection} }

func (c Change) String() string { return qualifiedName(c.live()) }

func changedDuringCopy(ns namespace) error {
	return refusef("%q changed during the copy, so it was not swapped; stop every writer, and try again",
		qualifiedName(ns))
}

// A rewriter changes the documents of one collection.
type rewriter struct {
	Change
	target   string // the collection whose ids change
	ids      *links.Table
	finder   *links.Finder
	places   []links.Place // those in which something may change
	rekeys   bool          // this is the collection whose ids change
	editsIDs bool          // it is another, whose _id holds those ids
	keeper   keeper
	zoning   *zoning // nil unless zones get new bounds
	// rehearsal is set while planning, when writers may still be adding ids.
	rehearsal bool
	// These are set while writers go on. postpone takes the id of a document that cannot be rewritten as it is
	// now. observe sees each reference that is rewritten, also in forks. unsettled has the hashes of the current
	// document.
	postpone  func(id rawbson.Value) error
	observe   func(*links.Match)
	unsettled []uint64
	// search, unless it is nil, goes on with a survey in the documents that forks rewrite.
	search *links.Finder

	edits       []links.Edit
	values, out []byte
	text        textEdit
}

func (s *survey) newRewriter(ns namespace) (*rewriter, error) {
	finder, err := s.finder(ns)
	r := &rewriter{
		Change: Change{Database: ns.Database, Collection: ns.Collection},
		ids:    s.ids, finder: finder, places: s.plan.rewritten(ns), rekeys: ns == s.plan.target(),
		keeper: keeper{Request: s.plan.Request, ids: s.ids, others: new(repeatFinder)}, target: s.plan.Collection,
	}
	r.editsIDs = slices.ContainsFunc(r.places, links.Place.InID)
	if r.rekeys {
		r.places = append(r.places, links.Place{Path: "_id"})
	}
	return r, err
}

func (r *rewriter) changesIDs() bool { return r.rekeys || r.editsIDs }

// preview returns doc rewritten, or nil if it cannot be. It is not counted.
func (r *rewriter) preview(doc rawbson.Doc) rawbson.Doc {
	counts, trusts := r.Change, r.keeper.trustsIndex
	defer func() { r.Change, r.keeper.trustsIndex = counts, trusts }()
	r.keeper.trustsIndex = true
	after, _, err := r.document(doc)
	if err != nil {
		return nil
	}
	return after
}

// keeps reports whether old ids go into a --keep-as field of this collection.
func (r *rewriter) keeps() bool { return r.rekeys && r.keeper.KeepAs != "" && r.ids.Changes() }

// idOffset is where the value of _id starts in a document that passes idOf:
// after the length, a type tag and the name.
const idOffset = 4 + 1 + len("_id\x00")

// document returns doc rewritten, which is valid until the next call.
func (r *rewriter) document(doc rawbson.Doc) (after rawbson.Doc, changed bool, err error) {
	r.edits, r.values, r.unsettled = r.edits[:0], r.values[:0], r.unsettled[:0]
	id, err := idOf(doc, r.live())
	if err != nil {
		return nil, false, err
	}
	rekeyed := false
	if r.rekeys {
		p, fit := r.ids.Find(id)
		if fit != links.Exact && !r.rehearsal {
			return nil, false, cmp.Or(r.ids.Err(), changedDuringCopy(r.live()))
		}
		rekeyed = fit == links.Exact && !id.Identical(p.New())
		if rekeyed {
			r.replace(idOffset, p.New())
			r.IDs++
		}
	}
	if err := r.finder.Find(doc, r.match); err != nil {
		return nil, false, err
	}
	r.endText()
	after, changed = doc, len(r.edits) > 0
	if changed {
		r.Documents++
		var unique bool
		r.out, unique = links.Splice(r.out[:0], doc, r.edits)
		if !unique {
			return nil, false, r.keysCollide(id)
		}
		after = r.out
	}
	if r.keeps() {
		if after, err = r.keeper.keep(after, id, rekeyed); err != nil {
			return nil, false, err
		}
	}
	return after, changed, cmp.Or(r.checkStorable(after, id), r.checkZone(doc, after))
}

func (r *rewriter) match(m *links.Match) {
	if !m.Changes() {
		return
	}
	if r.observe != nil {
		r.observe(m)
	}
	if m.Tally.IsWholeID() {
		r.IDs++
	} else {
		r.References++
	}
	if m.Offset != r.text.offset || m.Tally.Form != r.text.form {
		r.endText()
	}
	if m.IsText() {
		r.text.replace(m)
	} else {
		r.replace(m.Offset, m.Pair.New())
	}
}

// A textEdit is a string or a key in which pieces are being replaced.
type textEdit struct {
	offset     int // 0 if there is none
	form       links.Form
	bsonType   rawbson.Type
	done, rest []byte // its new text so far, and what is left of the old
}

func (e *textEdit) replace(m *links.Match) {
	whole := m.Site.Value.TextBytes()
	if e.offset == 0 {
		*e = textEdit{m.Offset, m.Tally.Form, m.Site.Value.Type, e.done[:0], slices.Clone(whole)}
	}
	taken := len(whole) - len(e.rest)
	e.done = links.AppendText(append(e.done, whole[taken:m.Start]...), m.Pair.New())
	e.rest = e.rest[cmp.Or(m.End, len(whole))-taken:]
}

// endText makes the edit for the string or key in which pieces were being replaced, if there is one.
func (r *rewriter) endText() {
	switch e := &r.text; {
	case e.offset == 0:
	case e.form == links.MapKey:
		r.edits = append(r.edits, links.Edit{Offset: e.offset, Name: slices.Concat(e.done, e.rest)})
	default:
		r.replace(e.offset, rawbson.Value{Type: e.bsonType, Data: rawbson.String(append(e.done, e.rest...)).Data})
	}
	r.text.offset = 0
}

func (r *rewriter) replace(offset int, v rawbson.Value) {
	start := len(r.values)
	r.values = append(r.values, v.Data...)
	r.edits = append(r.edits, links.Edit{Offset: offset, Value: rawbson.Value{Type: v.Type, Data: r.values[start:]}})
}

func (r *rewriter) keysCollide(id rawbson.Value) error {
	var maps []string
	for _, p := range r.places {
		if p.Form == links.MapKey {
			maps = append(maps, fmt.Sprintf("%q", r.String()+"."+cmp.Or(p.Path, "*")))
		}
	}
	return refusef("two keys of a map in %s would become one, in the document with _id %s; merge them first",
		strings.Join(slices.Compact(maps), " or "), masked(id))
}

// idOf returns a document's _id, and refuses if an insert would move or add it.
func idOf(doc rawbson.Doc, ns namespace) (rawbson.Value, error) {
	first := doc.First()
	if string(first.Name) != "_id" {
		return first.Value, refusef("a document of %q cannot be copied faithfully: its first field is not _id",
			qualifiedName(ns))
	}
	return first.Value, nil
}

// checkStorable refuses a document that an insert would reject or alter.
func (r *rewriter) checkStorable(doc rawbson.Doc, oldID rawbson.Value) error {
	if len(doc) > rawbson.MaxSize {
		return refusef("a document of %q (_id %s) would grow to %d bytes, past the limit of 16 MiB",
			r.Change, masked(oldID), len(doc))
	}
	it := doc.Iter()
	for it.Next(); it.Next(); {
		if it.Type == rawbson.TypeTimestamp && sortkey.Equal(it.Value, rawbson.Timestamp(0, 0)) {
			return refusef("a document of %q (_id %s) cannot be copied faithfully: an insert would replace the "+
				"Timestamp(0, 0) in %q with the current time; give it another value first",
				r.Change, masked(oldID), it.Name)
		}
	}
	return nil
}
