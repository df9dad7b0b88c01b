package links

import (
	"bytes"
	"cmp"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// maxFields bounds the fields counted in one collection. Past it, a field is counted from its first match.
const maxFields = 100_000

// A Match is a value, a key or a piece of text that fits an id. It is valid during one visit.
type Match struct {
	*Site
	Tally *Tally        // that of its place
	Value rawbson.Value // the site's value, or the piece of it
	Pair  Pair          // nil if the fit is Ambiguous
	Fit   Fit
	// Start and End are where a piece lies in the site's text or key. End is 0 for a whole one.
	Start, End int
	FollowsID  bool // an earlier piece of the same text or key is an id too

	prefixKind string // see [piece]
}

// IsText reports whether the match is a key or a piece of text, so that only text can replace it.
func (m *Match) IsText() bool { return m.Tally.Form == MapKey || m.Tally.Form == Text }

// Changes reports whether the match differs from what its place would hold after a rekey.
func (m *Match) Changes() bool {
	switch {
	case m.Pair == nil:
		return false
	case m.IsText():
		var text [64]byte
		return m.Pair.Changes() && !bytes.Equal(AppendText(text[:0], m.Pair.New()), m.Value.TextBytes())
	}
	return !m.Value.Identical(m.Pair.New()) && (m.Fit != Exact || m.Pair.Changes())
}

// A Finder finds the matches in the documents of one collection, and knows the place of each.
// [Search.Collection] makes one. It is not for concurrent use.
type Finder struct {
	search *Search
	from   Namespace
	walker Walker
	texts  textScanner

	parents   map[string]*parent
	nameCount int
	documents int64
	siblings  map[string]string // by appendFieldKey
	fields    map[string]*field // by appendFieldKey
	last      *field            // the one that was looked up last
	databases map[string]bool   // those that DBRefs name

	selected  map[Place]bool // nil while searching, when every place counts
	unsettled func(uint64)   // see [Finder.Watch]
	visit     func(*Match)
	match     Match
	skipTo    int // the end of the last embedded document that matched as a whole
	key, text []byte
	err       error // the first of [Search.Unmatched]
}

// A field is the places that share a path and a form.
type field struct {
	key        string
	next       *field // see [Finder.field]
	latest     *Tally // the one of tallies that was used last
	sibling    string
	tallies    map[string]*Tally // by kind
	candidates Siblings
	kinds      map[string]bool // of the pieces of text found
}

// appendFieldKey appends what identifies a field within its collection.
func appendFieldKey[S string | []byte](dst []byte, form Form, inOtherRef bool, path S) []byte {
	if inOtherRef {
		dst = append(dst, RefSibling...)
	}
	return append(append(dst, byte(form)), path...)
}

func (p Place) fieldKey() string {
	return string(appendFieldKey(nil, p.Form, p.Sibling == RefSibling, p.Path))
}

// Select returns a finder that is limited to some places. The two share what they know of the
// collection's names, so they are not for concurrent use either.
func (f *Finder) Select(places []Place) *Finder {
	limited := &Finder{
		search: f.search, from: f.from, texts: textScanner{ids: f.texts.ids, names: f.texts.names},
		parents: f.parents, nameCount: f.nameCount, siblings: f.siblings, databases: f.databases,
		selected: map[Place]bool{}, fields: map[string]*field{}, last: new(field),
	}
	limited.walker = Walker{InsideDBRefs: true, Classify: limited.classify}
	for _, p := range places {
		limited.selected[p] = true
		limited.addField(p.fieldKey())
	}
	return limited
}

func (f *Finder) addField(key string) *field {
	f.fields[key] = &field{key: key, sibling: f.siblings[key], tallies: map[string]*Tally{}, kinds: map[string]bool{}}
	return f.fields[key]
}

// Find calls visit for each match in the selected places of doc, in document order.
func (f *Finder) Find(doc rawbson.Doc, visit func(*Match)) error {
	if f.selected == nil || len(f.selected) > 0 {
		f.documents++
		f.visit, f.skipTo, f.texts.ownID = visit, 0, doc.Get("_id").OrNull()
		f.walker.Documents = f.search.IDs.compound
		f.walker.Walk(doc, f.site)
	}
	return cmp.Or(f.err, f.search.IDs.Err())
}

func (f *Finder) site(site *Site) {
	if site.Database != nil && !f.databases[string(site.Database)] && len(f.databases) < maxKinds {
		f.databases[string(site.Database)] = true
	}
	toTarget := string(site.Collection) == f.search.Target && f.databaseOf(site) == ""
	isOwnID := site.InID && f.from == Namespace{Collection: f.search.Target}
	if isOwnID || toTarget && site.Form != DBRef || site.Offset < f.skipTo {
		return
	}
	inOtherRef := site.Collection != nil && !toTarget
	mayHoldText := site.Value.IsText() && site.Form != MapKey && !toTarget
	if f.selected != nil && f.field(site.Form, inOtherRef, site.Path) == nil &&
		(!mayHoldText || f.field(Text, inOtherRef, f.textPath(site)) == nil) {
		return
	}
	f.match = Match{Site: site, Value: site.Value}
	if site.Form == MapKey {
		f.match.Pair, f.match.Fit = f.findKey(site.Value.TextBytes())
	} else {
		f.match.Pair, f.match.Fit = f.lookUp(site.Value)
	}
	if f.match.Fit == NoFit && site.Form == MapKey {
		f.scanKey(site.Value.TextBytes(), func(p *piece) {
			f.setPiece(site, p)
			f.report(MapKey, inOtherRef, site.Path)
		})
		f.watchText(site.Value.TextBytes())
		if f.match.Fit != NoFit {
			return
		}
	}
	f.report(site.Form, inOtherRef, site.Path)
	if f.match.Fit == NoFit && mayHoldText && !f.search.IDs.matching.Strict {
		f.texts.scan(site.Value.TextBytes(), func(p *piece) {
			f.setPiece(site, p)
			f.report(Text, inOtherRef, f.textPath(site))
		})
		if f.unsettled != nil && f.field(Text, inOtherRef, f.textPath(site)) != nil {
			f.watchText(site.Value.TextBytes())
		}
	}
}

func (f *Finder) setPiece(site *Site, p *piece) {
	f.match = Match{
		Site: site, Value: p.value, Pair: p.pair, Fit: p.fit, Start: p.start, End: p.end, prefixKind: p.kind,
		FollowsID: f.match.FollowsID || f.match.Fit != NoFit,
	}
}

// databaseOf returns the database that a site's DBRef leads to, as a [Namespace] has it.
func (f *Finder) databaseOf(site *Site) string {
	switch string(site.Database) {
	case "":
		return f.from.Database
	case f.search.Database:
		return ""
	}
	return string(site.Database)
}

// textPath returns the path of the text that a site holds.
func (f *Finder) textPath(site *Site) []byte {
	if site.Form != DBRef {
		return site.Path
	}
	f.text = append(append(f.text[:0], site.Path...), dbRefID...)
	return f.text
}

// field returns a field that is known, or nil, and leaves its key in f.key. Documents mostly have
// their fields in one order, so the one that followed the last field before is tried first.
func (f *Finder) field(form Form, inOtherRef bool, path []byte) *field {
	f.key = appendFieldKey(f.key[:0], form, inOtherRef, path)
	found := f.last.next
	if found == nil || found.key != string(f.key) {
		found = f.fields[string(f.key)]
	}
	if found != nil {
		f.last.next, f.last = found, found
	}
	return found
}

// report finds the place of the current match, which may be a miss, and passes it on.
func (f *Finder) report(form Form, inOtherRef bool, path []byte) {
	m := &f.match
	at := f.field(form, inOtherRef, path)
	if at == nil {
		if f.selected != nil || m.Fit == NoFit && len(f.fields) >= maxFields {
			return
		}
		at = f.addField(string(f.key))
	}
	sibling, kind := f.kindOf(at, inOtherRef)
	m.Tally = at.latest
	if m.Tally == nil || m.Tally.Kind != string(kind) {
		m.Tally = at.tallies[string(kind)]
	}
	if m.Tally == nil {
		if m.Fit == NoFit && len(at.tallies) > maxKinds {
			return
		}
		m.Tally = f.newTally(Place{f.from, string(path), form, sibling, string(kind)})
		at.tallies[string(kind)] = m.Tally
	}
	at.latest = m.Tally
	switch {
	case f.selected != nil && (!m.Tally.selected || m.Fit == NoFit):
		return
	case f.selected != nil && m.Value.Type == rawbson.TypeDocument:
		f.skipTo = m.Offset + len(m.Value.Data)
	case f.selected != nil || m.Fit == NoFit || sibling != "":
	case m.IsText():
		at.kinds[m.prefixKind] = true
	case form == Plain:
		at.candidates.Add(m.Site)
	}
	f.visit(m)
}

// kindOf returns what tells the current match's place from the others of its field.
func (f *Finder) kindOf(at *field, inOtherRef bool) (sibling string, kind []byte) {
	site := f.match.Site
	f.key = f.key[:0]
	switch {
	case inOtherRef:
		database := f.databaseOf(site)
		if database != f.from.Database || bytes.ContainsRune(site.Collection, '/') {
			f.key = append(append(f.key, database...), '/')
		}
		return RefSibling, append(f.key, site.Collection...)
	case at.sibling == PrefixSibling:
		return at.sibling, append(f.key, f.match.prefixKind...)
	case at.sibling != "":
		return at.sibling, site.AppendKind(f.key, at.sibling)
	}
	return "", nil
}
