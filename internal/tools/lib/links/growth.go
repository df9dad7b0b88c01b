package links

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/extsort"
)

// This file lets ids be added while documents are being searched. A value that fits no id today may fit
// tomorrow's. So a finder gives out hashes for such values, and a table gives the hashes of a new id.
// Whoever keeps the first can look up the second, to find the documents that must be searched again.

const lateMemory = 8 << 20

// Extend adds a pair to a sealed table. [Table.All] leaves it out.
func (t *Table) Extend(p Pair) error {
	if t.late == nil {
		t.late = extsort.NewMultimap(lateMemory)
	}
	hash := t.admit(p)
	t.index(hash, p)
	return t.late.Add(hash, append(binary.BigEndian.AppendUint64(nil, hash), p...))
}

// withLate returns some records, followed by those of a hash that Extend has added.
func (t *Table) withLate(records []byte, hash uint64) []byte {
	if t.late == nil || t.err != nil {
		return records
	}
	t.joined = append(t.joined[:0], records...)
	t.err = t.late.Each(hash, func(record []byte) error {
		t.joined = append(t.joined, record...)
		return nil
	})
	return t.joined
}

// Hashes returns the hashes of an id. If adding the id to the table changes what a finder finds in a
// document, [Finder.Watch] gave one of them for that document.
func (t *Table) Hashes(id rawbson.Value) []uint64 {
	hashes := []uint64{t.hash(id)}
	text := appendIndexedText(nil, t.matching.LegacyUUIDs.Standard(id))
	// One word, such as "user", may begin every id and be in every text. Two hardly are.
	switch words := appendWords(nil, text); {
	case len(words) == 1:
		hashes = append(hashes, t.texts.hashOf(text, words[0]))
	case len(words) > 1:
		hashes = append(hashes, t.texts.join(t.texts.hashOf(text, words[0]), t.texts.hashOf(text, words[1])))
	}
	return hashes
}

func (x *textIndex) hashOf(text []byte, word span) uint64 { return x.hash(text[word.start:word.end]) }

func (x *textIndex) join(first, second uint64) uint64 {
	return maphash.Comparable(x.seed, [2]uint64{first, second})
}

// Watch has Find call unsettled with hashes for each value, key or text in a selected place that a later
// id could fit better than any does now. See [Table.Hashes]. A nil function ends that.
func (f *Finder) Watch(unsettled func(hash uint64)) { f.unsettled = unsettled }

// lookUp finds a value or a key in the table of ids.
func (f *Finder) lookUp(v rawbson.Value) (Pair, Fit) {
	ids := f.search.IDs
	pair, fit := ids.Find(v)
	if f.unsettled != nil && fit != Exact {
		f.unsettled(ids.hash(v))
	}
	return pair, fit
}

// watchWords gives out the hashes of a text's words, and of each two in a row. An id that ends the text,
// at the offset settled, is left out: no longer one can begin there.
func (f *Finder) watchWords(text []byte, settled int) {
	index := &f.search.IDs.texts
	words := appendWords(nil, text)
	for i, word := range words {
		if word.start >= settled {
			break
		}
		hash := index.hashOf(text, word)
		f.unsettled(hash)
		if i+1 < len(words) {
			f.unsettled(index.join(hash, index.hashOf(text, words[i+1])))
		}
	}
}

// watchText gives out the hashes of a text or a key, as it is written and with the escapes of a URL decoded.
func (f *Finder) watchText(text []byte) {
	if f.unsettled == nil {
		return
	}
	settled := len(text)
	if m := &f.match; m.Fit == Exact && m.End == len(text) {
		settled = m.Start
	}
	f.watchWords(text, settled)
	if bytes.IndexByte(text, '%') >= 0 {
		decoded, _ := unescapeURL(text)
		f.watchWords(decoded, len(decoded))
	}
}

// Count goes on with a search, in a document that has been written since.
func (f *Finder) Count(doc rawbson.Doc) error { return f.Find(doc, f.count) }
