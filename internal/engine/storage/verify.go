package storage

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"math/bits"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A Validation is what Verify found. Its texts quote no stored value.
type Validation struct {
	Documents int64
	Keys      []int64  // for each index
	Faults    []string // none if the collection is sound
}

// Verify reads all of c, and so checks the checksums of its blocks. It checks each
// document as BSON and against the _id rules, and each index against the documents.
// The error is for a check that could not finish; damage is in the result.
func (tx *Tx) Verify(c *Collection) (Validation, error) {
	v := Validation{Keys: make([]int64, len(c.Indexes))}
	err := tx.verifyDocuments(c, &v)
	v.Keys[0] = v.Documents
	if err != nil || len(v.Faults) > 0 {
		err = tx.recordFault(&v, "the documents", err)
		return v, err // The keys of a malformed document cannot be made.
	}
	if c.insertions != nil {
		if err := tx.recordFault(&v, "the order of insertion", tx.verifyOrder(c, &v)); err != nil {
			return v, err
		}
	}
	for i, ix := range c.secondary() {
		v.Keys[i+1], err = tx.verifyIndex(c, ix, &v)
		if err := tx.recordFault(&v, "index "+ix.Name, err); err != nil {
			return v, err
		}
	}
	return v, nil
}

// recordFault records err, which may be nil, as a fault of what was being checked. It
// returns err instead if the command was interrupted or the store failed meanwhile.
func (tx *Tx) recordFault(v *Validation, what string, err error) error {
	if err == nil || tx.check.CheckNow() != nil || tx.Resume() != nil {
		return err
	}
	v.Faults = append(v.Faults, fmt.Sprintf("cannot check %s: %s", what, faultText(err)))
	return nil
}

// faultText leaves out the message of an index's refusal, which may quote a document.
func faultText(err error) string {
	e := mongoerr.From(err)
	if e.Code != mongoerr.InternalError {
		return fmt.Sprintf("a document cannot be indexed (%s)", e.Code)
	}
	return e.Message
}

func (v *Validation) report(count int64, format string, args ...any) {
	if count > 0 {
		v.Faults = append(v.Faults, fmt.Sprintf(format, append([]any{count}, args...)...))
	}
}

func (tx *Tx) verifyDocuments(c *Collection, v *Validation) error {
	var size, malformed, misfiled int64
	err := tx.each(c.Indexes[0], func(s *Scanner) error {
		doc := s.Doc()
		v.Documents++
		size += int64(len(doc))
		if rawbson.Validate(doc, rawbson.MaxDepth) != nil {
			malformed++
		} else if !c.hasValidID(doc, s.Key()) {
			misfiled++
		}
		return nil
	})
	if err != nil {
		return err
	}
	v.report(malformed, "%d documents are not valid BSON")
	v.report(misfiled, "%d documents break the _id rules or are stored under another id")
	stored, err := tx.Size(c)
	if err == nil && stored != (CollectionSize{v.Documents, size}) {
		v.Faults = append(v.Faults, fmt.Sprintf(
			"there are %d documents of %d bytes, but the stored count says %d of %d",
			v.Documents, size, stored.Documents, stored.Bytes))
	}
	return err
}

// hasValidID reports whether doc keeps the _id rules and belongs under the given id key.
func (c *Collection) hasValidID(doc rawbson.Doc, key []byte) bool {
	if c.IsTimeSeries() {
		return c.isStoredMeasurement(doc) && bytes.Equal(appendMeasurementKey(nil, doc), key)
	}
	stored, err := idrule.Normalize(doc)
	return err == nil && bytes.Equal(stored, doc) && bytes.Equal(c.AppendIDKey(nil, doc.First().Value), key)
}

// verifyIndex compares the entries that ix has with those that it should have, and
// returns their number. It needs no sort, and so works on a full disk.
func (tx *Tx) verifyIndex(c *Collection, ix *Index, v *Validation) (entries int64, err error) {
	stored := digest{seed: maphash.MakeSeed()}
	expected := stored
	if err := tx.each(ix, func(s *Scanner) error { return stored.add(s.it.Key(), s.value) }); err != nil {
		return stored.entries, err
	}
	multikey, err := tx.eachExpectedEntry(c, ix, nil, expected.add)
	if err != nil {
		return stored.entries, err
	}
	if stored != expected {
		found, err := tx.countFoundEntries(c, ix)
		if err != nil {
			return stored.entries, err
		}
		v.report(expected.entries-found, "%d entries are missing from index %s", ix.Name)
		v.report(stored.entries-found, "%d entries of index %s belong to no document", ix.Name)
	}
	unmarked := bits.OnesCount32(multikey &^ ix.Multikey)
	v.report(int64(unmarked), "%d fields of index %s hold arrays but are not marked so", ix.Name)
	return stored.entries, nil
}

// countFoundEntries looks up each entry that ix should have.
func (tx *Tx) countFoundEntries(c *Collection, ix *Index) (found int64, err error) {
	_, err = tx.eachExpectedEntry(c, ix, nil, func(key, value []byte) error {
		stored, err := tx.get(nil, key)
		if bytes.Equal(stored, value) {
			found++
		}
		return err
	})
	return found, err
}

// A digest stands for a set of entries, whatever their order. Two sets that differ
// have the same one by a chance of 2^-64.
type digest struct {
	seed    maphash.Seed
	entries int64
	sum     uint64
}

func (d *digest) add(key, value []byte) error {
	d.entries++
	d.sum += maphash.Comparable(d.seed, [2]uint64{maphash.Bytes(d.seed, key), maphash.Bytes(d.seed, value)})
	return nil
}
