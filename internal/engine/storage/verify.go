package storage

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/bits"

	"github.com/dozen/dozen/internal/idrule"
	"github.com/dozen/dozen/internal/mongoerr"
	"github.com/dozen/dozen/internal/rawbson"
)

// A Verdict is what Verify found. Its texts quote no stored value.
type Verdict struct {
	Documents int64
	Keys      []int64  // for each index
	Faults    []string // none if the collection is sound
}

// Verify reads all of c, and so checks the checksums of its blocks. It checks each
// document as BSON and against the _id rules, and each index against the documents.
// The error is for a check that could not finish; damage is in the verdict.
func (tx *Tx) Verify(c *Collection) (Verdict, error) {
	v := Verdict{Keys: make([]int64, len(c.Indexes))}
	err := tx.verifyDocuments(c, &v)
	v.Keys[0] = v.Documents
	if err != nil || len(v.Faults) > 0 {
		err = v.unreadable("the documents", err)
		return v, err // The keys of a malformed document cannot be made.
	}
	for i, ix := range c.secondary() {
		if err := v.unreadable("index "+ix.Name, tx.verifyIndex(c, ix, &v, &v.Keys[i+1])); err != nil {
			return v, err
		}
	}
	return v, nil
}

func (v *Verdict) unreadable(what string, err error) error {
	if mongoerr.Is(err, mongoerr.Interrupted) || mongoerr.Is(err, mongoerr.MaxTimeMSExpired) || isSpillError(err) {
		return err
	}
	if err != nil {
		v.Faults = append(v.Faults, fmt.Sprintf("cannot check %s: %s", what, faultText(err)))
	}
	return nil
}

// isSpillError reports whether a sort could not use its temporary file. The errors
// of the store's own files have been turned into a client's by now.
func isSpillError(err error) bool {
	_, told := errors.AsType[*mongoerr.Error](err)
	return !told && systemError(err) != nil
}

// faultText leaves out the message of an index's refusal, which may quote a document.
func faultText(err error) string {
	e := mongoerr.From(err)
	if e.Code != mongoerr.InternalError {
		return fmt.Sprintf("a document cannot be indexed (%s)", e.Code)
	}
	return e.Message
}

func (v *Verdict) report(count int64, format string, args ...any) {
	if count > 0 {
		v.Faults = append(v.Faults, fmt.Sprintf(format, append([]any{count}, args...)...))
	}
}

func (tx *Tx) verifyDocuments(c *Collection, v *Verdict) error {
	var size, malformed, misfiled int64
	err := tx.each(c.Indexes[0], func(s *Scanner) error {
		doc := s.Doc()
		v.Documents, size = v.Documents+1, size+int64(len(doc))
		if rawbson.Validate(doc, rawbson.MaxDepth) != nil {
			malformed++
		} else if !wellFiled(doc, s.it.Key()[tableSize:]) {
			misfiled++
		}
		return nil
	})
	if err != nil {
		return err
	}
	v.report(malformed, "%d documents are not valid BSON")
	v.report(misfiled, "%d documents break the _id rules or are stored under another id")
	tally, err := tx.Tally(c)
	if err == nil && tally != (Tally{v.Documents, size}) {
		v.Faults = append(v.Faults, fmt.Sprintf("there are %d documents of %d bytes, but the stored count says %d of %d",
			v.Documents, size, tally.Documents, tally.Bytes))
	}
	return err
}

// wellFiled reports whether doc keeps the _id rules and belongs under the given id key.
func wellFiled(doc rawbson.Doc, key []byte) bool {
	stored, err := idrule.Normalize(doc)
	return err == nil && bytes.Equal(stored, doc) && bytes.Equal(idrule.AppendKey(nil, doc.First().Value), key)
}

// verifyIndex walks the entries that ix should have beside those that it has.
func (tx *Tx) verifyIndex(c *Collection, ix *Index, v *Verdict, keys *int64) error {
	s := tx.Scan(ix, []Range{{}}, false)
	var missing, extra int64
	var found bool
	var scanErr error
	next := func() {
		if found, scanErr = s.Next(); found {
			*keys++
		}
	}
	next()
	arrays, err := tx.eachExpectedEntry(c, ix, func(key, value []byte) error {
		for ; found && bytes.Compare(s.it.Key(), key) < 0; next() {
			extra++
		}
		if found && bytes.Equal(s.it.Key(), key) && bytes.Equal(s.it.Value(), value) {
			next()
		} else {
			missing++
		}
		return scanErr
	})
	for ; found && err == nil; next() {
		extra++
	}
	if err = errors.Join(cmp.Or(err, scanErr), s.Close()); err != nil {
		return err
	}
	v.report(missing, "%d entries are missing from index %s", ix.Name)
	v.report(extra, "%d entries of index %s belong to no document", ix.Name)
	v.report(int64(bits.OnesCount32(arrays&^ix.Multikey)), "%d fields of index %s hold arrays but are not marked so", ix.Name)
	return nil
}
