package query

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
)

const (
	wideBranches = 16 // from which an $or or a $nor gets a table
	usesToPay    = 8  // documents that it must have seen by then
	maxKeyPaths  = 4  // that compete to be the table's
)

// A branchTable finds the few branches that a document may meet, if all have an equality on one path.
type branchTable struct {
	uses    int
	path    string
	entries []branchEntry // by value; nil until it is filled, or if there is no such path
}

type branchEntry struct {
	value  rawbson.Value // as the collation compares it
	branch *Condition
}

func (e branchEntry) compare(v rawbson.Value) int { return sortkey.Compare(e.value, v) }

// anyOf reports whether one of the branches holds for doc.
func (m *matcher) anyOf(branches []Condition, doc rawbson.Doc) bool {
	if t := m.tableOf(branches); t != nil {
		if v, _ := descend(doc, t.path); v.Type != rawbson.TypeArray {
			return m.anyWithValue(t, m.collation.Comparable(v.OrNull()), doc)
		}
	}
	for i := 0; i < len(branches) && !m.stopped(); i++ {
		if m.document(&branches[i], doc) {
			return true
		}
	}
	return false
}

func (m *matcher) anyWithValue(t *branchTable, v rawbson.Value, doc rawbson.Doc) bool {
	i, _ := slices.BinarySearchFunc(t.entries, v, branchEntry.compare)
	for ; i < len(t.entries) && t.entries[i].compare(v) == 0 && !m.stopped(); i++ {
		if m.document(t.entries[i].branch, doc) {
			return true
		}
	}
	return false
}

// tableOf returns the table of the branches, or nil if they have none yet.
func (m *matcher) tableOf(branches []Condition) *branchTable {
	if len(branches) < wideBranches {
		return nil
	}
	t := m.tables[&branches[0]]
	if t == nil {
		if m.tables == nil {
			m.tables = map[*Condition]*branchTable{}
		}
		t = new(branchTable)
		m.tables[&branches[0]] = t
	}
	t.uses++
	if t.uses == usesToPay {
		t.fill(branches, m.collation)
	}
	if t.entries == nil {
		return nil
	}
	return t
}

// fill takes the path at which the branches have the most different values.
func (t *branchTable) fill(branches []Condition, by *collation.Collation) {
	most, tried := 1, 0
	for _, c := range branches[0].parts() {
		if !c.isKey() || tried == maxKeyPaths {
			continue
		}
		tried++
		entries := entriesAt(c.Path, branches, by)
		if n := countDifferent(entries); n > most {
			t.path, t.entries, most = c.Path, entries, n
		}
	}
}

// entriesAt returns the sorted entries for a path, or nil if a branch has no equality on it.
func entriesAt(path string, branches []Condition, by *collation.Collation) []branchEntry {
	entries := make([]branchEntry, len(branches))
	for i := range branches {
		parts := branches[i].parts()
		at := slices.IndexFunc(parts, func(c Condition) bool { return c.isKey() && c.Path == path })
		if at < 0 {
			return nil
		}
		entries[i] = branchEntry{by.Comparable(parts[at].Value), &branches[i]}
	}
	slices.SortFunc(entries, func(a, b branchEntry) int { return a.compare(b.value) })
	return entries
}

func countDifferent(sorted []branchEntry) (n int) {
	for i, e := range sorted {
		if i == 0 || e.compare(sorted[i-1].value) != 0 {
			n++
		}
	}
	return n
}

// parts returns conditions that all hold if c does.
func (c Condition) parts() []Condition {
	if c.kind == kindAll {
		return c.Children
	}
	return []Condition{c}
}

// isKey reports whether c is an equality that, arrays aside, only an equal value meets.
func (c Condition) isKey() bool { return c.Op == OpEq && !c.Value.Nullish() }
