package storage

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/collopt"
	"github.com/dozen/dozen/internal/engine/index"
)

// ordering returns the fingerprints of the language tables behind c's keys, or "" if there are none.
// The catalog stores it, so that Open knows keys that another release made with other tables.
func (c *Collection) ordering() string {
	all := c.Collation().Fingerprint()
	for _, ix := range c.secondary() {
		if fingerprint := ix.Fingerprint(); fingerprint != "" {
			all += " " + fingerprint
		}
	}
	return all
}

// recollateAll rebuilds the collections whose keys are outdated. Nobody may use the store before it succeeds.
func (s *Store) recollateAll() error {
	for _, c := range s.Collections() {
		if !c.outdated {
			continue
		}
		if err := s.recollate(c); err != nil {
			return fmt.Errorf("rebuild %s for the language tables of this release: %w", c.Namespace, err)
		}
	}
	return nil
}

// A recollation copies a collection into tables that a crash deletes, and then publishes those in one write.
type recollation struct {
	tx        *Tx
	old, copy *Collection
	// aside gets the documents whose id or unique key now equals that of an earlier one. It has the simple
	// collation, under which no two of them can collide.
	aside      *Collection
	collisions int
}

func (s *Store) recollate(c *Collection) (err error) {
	asideName := s.freeName(c.Namespace, ".collided")
	tx, err := s.Alter(nil, c.Namespace, asideName)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, tx.Close()) }()
	r := &recollation{tx: tx, old: c}
	if err := cmp.Or(tx.Exclude(), r.stage()); err != nil {
		return err
	}
	if err := r.copyAll(); err != nil {
		return err
	}
	tx.remove(c)
	rebuilt := r.copy.clone()
	rebuilt.Namespace, rebuilt.UUID = c.Namespace, c.UUID
	rebuilt.setOptions(c.Options)
	tx.publish(rebuilt)
	if r.collisions > 0 {
		aside := r.aside.clone()
		aside.Namespace = asideName
		tx.publish(aside)
	}
	if err := tx.Commit(); err != nil || r.collisions == 0 {
		return err
	}
	s.health.log.Warn("new collation tables made documents collide; they were moved",
		"from", c.Namespace.String(), "to", asideName.String(), "documents", r.collisions)
	return nil
}

// freeName returns ns with a suffix, and with a number after that if the name is taken.
func (s *Store) freeName(ns Namespace, suffix string) Namespace {
	name := Namespace{ns.DB, ns.Collection + suffix}
	for n := 2; (*s.catalog.Load())[name] != nil; n++ {
		name.Collection = fmt.Sprint(ns.Collection, suffix, n)
	}
	return name
}

func (r *recollation) stage() (err error) {
	var specs []*index.Spec
	for _, ix := range r.old.secondary() {
		specs = append(specs, ix.Spec)
	}
	options := r.old.Options
	if options.Capped != nil { // It may be past limits that were lowered, and the copy must evict nothing.
		options.Capped = new(*options.Capped)
		options.Capped.Max, options.Capped.Size = 0, math.MaxInt64/2
	}
	r.copy, err = r.tx.StageNew(r.old.Namespace.DB, options, specs)
	if err == nil {
		r.aside, err = r.tx.StageNew(r.old.Namespace.DB, collopt.Options{}, nil)
	}
	return err
}

// copyAll reads the old collection by the keys that it has, and makes none for it.
func (r *recollation) copyAll() (err error) {
	snapshot, err := r.tx.store.Read(nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, snapshot.Close()) }()
	err = snapshot.each(r.old.Natural(), func(s *Scanner) error {
		id, err := s.ID()
		if err != nil {
			return err
		}
		doc, err := snapshot.Get(nil, r.old, id)
		if doc == nil {
			return cmp.Or(err, errDamagedEntry)
		}
		return r.add(doc)
	})
	r.tx.log = nil
	return cmp.Or(err, r.tx.Flush())
}

func (r *recollation) add(doc rawbson.Doc) error {
	err := r.tx.Insert(r.copy, doc)
	if mongoerr.Is(err, mongoerr.DuplicateKey) {
		r.collisions++
		err = r.tx.Insert(r.aside, doc)
	}
	if err != nil {
		return errors.New(faultText(err))
	}
	r.tx.log = r.tx.log[:0] // No document changes, so watchers are told nothing.
	return r.tx.FlushIfLarge()
}
