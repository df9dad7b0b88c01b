package rekey

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"hash/maphash"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/extsort"
)

// A comparison finds the documents that a twin's copies lack, and those that they have too many, by sorting
// hashes. Its keys are a document's hash, the idKind of the copy, and whether it is present or expected.
type comparison struct {
	sorter *extsort.Sorter
	seed   maphash.Seed
	key    []byte
}

func newComparison() *comparison {
	return &comparison{sorter: extsort.New(extsort.Options{MemoryLimit: sortMemory}), seed: maphash.MakeSeed()}
}

// adder returns a function that adds the documents of one reading of a twin, each under its own id.
func (c *comparison) adder(t *twin, in idKind, reading byte) func(rawbson.Doc) error {
	var e entry
	return func(doc rawbson.Doc) error {
		e = t.appendEntry(e[:0], in, doc.First().Value)
		return c.add(in, reading, doc, e)
	}
}

func (c *comparison) add(in idKind, reading byte, doc rawbson.Doc, e entry) error {
	c.key = append(binary.BigEndian.AppendUint64(c.key[:0], maphash.Bytes(c.seed, doc)), byte(in), reading)
	return c.sorter.Add(c.key, e)
}

// differences visits the entries of the documents that are not both present and expected.
func (c *comparison) differences(visit func(entry []byte) error) error {
	var unmatched []byte // the entry of the last record, if that is present and has yet to be expected
	for {
		key, e, ok, err := c.sorter.Next()
		if err != nil {
			return err
		}
		last := len(key) - 1
		if ok && key[last] == expected && len(unmatched) > 0 && bytes.Equal(key[:last], c.key) {
			unmatched = unmatched[:0]
			continue
		}
		if len(unmatched) > 0 {
			err, unmatched = visit(unmatched), unmatched[:0]
		}
		switch {
		case !ok || err != nil:
			return err
		case key[last] == present:
			c.key, unmatched = append(c.key[:0], key[:last]...), append(unmatched, e...)
		default:
			if err := visit(e); err != nil {
				return err
			}
		}
	}
}

// compare queues each document in which a twin's copies differ from what its source makes them now. Unless check
// is nil, it is given the mirror and the shadow.
func (f *follower) compare(ctx context.Context, t *twin, check *linkCheck) (err error) {
	c := newComparison()
	defer func() { err = cmp.Or(err, c.sorter.Close()) }()
	r := t.rewriter
	r.Documents, r.IDs, r.References = 0, 0, 0
	err = f.rewrite(ctx, "comparing", t.source, r, func(before, after rawbson.Doc) error {
		if !t.isRemembered {
			if err := f.learn(t, before, after); err != nil {
				return err
			}
		}
		e := t.entry(sourceID, before.First().Value)
		return cmp.Or(c.add(sourceID, expected, before, e), c.add(shadowID, expected, after, e))
	})
	if err != nil {
		return err
	}
	t.Change = r.Change
	if err := f.readCopies(ctx, t, check, c.adder(t, sourceID, present), c.adder(t, shadowID, present)); err != nil {
		return err
	}
	return c.differences(f.recheck.Push)
}

// readCopies visits the documents of a twin's mirror and shadow, one at a time. Unless check is nil, it gets them too.
func (f *follower) readCopies(
	ctx context.Context, t *twin, check *linkCheck, inMirror, inShadow func(rawbson.Doc) error,
) error {
	read := func(ns namespace, visit func(rawbson.Doc) error, add func(*linkCheck, rawbson.Doc) error) error {
		workers := inTurn(visit)
		if check != nil {
			workers = f.newWorkers(func() worker {
				w := check.workers(add)()
				commit := func(docs []byte) error { return cmp.Or(w.commit(docs), visitAll(docs, visit)) }
				return worker{w.prepare, commit}
			})
		}
		return f.scanRanges(ctx, f.readingOf("verifying", ns), workers)
	}
	if err := read(t.original(), inMirror, (*linkCheck).addOriginal); err != nil {
		return err
	}
	return read(t.shadow(), inShadow, (*linkCheck).addRewritten)
}
