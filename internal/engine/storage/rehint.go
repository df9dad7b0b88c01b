package storage

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dozen/dozen/internal/engine/interrupt"
)

// lacksHints reports whether ix, a secondary index, was built in format 1. It works, but covers no query.
func (ix *Index) lacksHints() bool { return !ix.Hinted && ix.Kind == nil }

func (c *Collection) lacksHints() bool {
	return slices.ContainsFunc(c.secondary(), (*Index).lacksHints)
}

// LacksHints reports whether there is work for [Store.AddHints].
func (s *Store) LacksHints() bool {
	return slices.ContainsFunc(s.Collections(), (*Collection).lacksHints)
}

// AddHints rebuilds the indexes of format 1, one at a time and beside their writers. It does nothing
// unless the store has been written to, and still can be. A crash leaves each index old or new.
func (s *Store) AddHints(check *interrupt.Checker) (failures error) {
	for _, c := range s.Collections() {
		for more := c.lacksHints(); more && s.wrote.Load() && s.Writable() && check.CheckNow() == nil; {
			var err error
			if more, err = s.addHintsToOne(check, c.Namespace); err != nil {
				failures = errors.Join(failures, fmt.Errorf("upgrade an index of %s: %s", c.Namespace, faultText(err)))
				break
			}
		}
	}
	return failures
}

func (s *Store) addHintsToOne(check *interrupt.Checker, ns Namespace) (found bool, err error) {
	tx, err := s.Alter(check, ns)
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, tx.Close()) }()
	c := tx.Collection(ns)
	if c == nil {
		return false, nil
	}
	i := slices.IndexFunc(c.secondary(), (*Index).lacksHints)
	if i < 0 {
		return false, nil
	}
	old := c.secondary()[i]
	c, err = tx.Rebuild(c, old.Spec)
	if err != nil {
		return false, err
	}
	c.secondary()[i].Usage = old.Usage
	tx.publish(c)
	return true, tx.Commit()
}
