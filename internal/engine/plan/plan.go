// Package plan chooses how to find the documents that a query wants, finds them,
// and explains what it did.
//
// Indexes only narrow the search. Every document that is fetched is still put to
// the filter, so bounds may be too wide, but never too narrow.
package plan

import (
	"errors"
	"slices"

	"github.com/dozen/dozen/internal/engine/query"
	"github.com/dozen/dozen/internal/engine/storage"
	"github.com/dozen/dozen/internal/idrule"
	"github.com/dozen/dozen/internal/mongoerr"
	"github.com/dozen/dozen/internal/rawbson"
)

// trialKeys is how many keys of each competing index are read to see which is the most selective.
const trialKeys = 200

// A Query says which documents are wanted, and in what order.
type Query struct {
	Filter      *query.Filter // nil for all
	Sort        *query.Sort   // nil for any order
	Skip, Limit int64         // 0 for none
	// Hint is an index's name or key pattern, {$natural: 1 or -1}, or missing.
	Hint    rawbson.Value
	NoSpill bool // a sort that outgrows memory fails
}

// A Plan is a query bound to a transaction, which must outlive it. It runs once.
type Plan struct {
	Query
	tx         *storage.Tx
	collection *storage.Collection // nil if it does not exist

	id       rawbson.Value // the one id to look up, or else:
	accesses []*access     // one, or one for each branch of an $or
	rejected []*access

	idsFound, docsExamined, matched int64
}

// New plans q on c, which is nil for a collection that does not exist.
func New(tx *storage.Tx, c *storage.Collection, q Query) (*Plan, error) {
	p := &Plan{Query: q, tx: tx, collection: c}
	if c == nil {
		return p, nil
	}
	var room [4]query.Condition
	conditions := room[:0]
	if q.Filter != nil {
		conditions = conjuncts(conditions, q.Filter.Condition())
	}
	if !q.Hint.Missing() {
		return p, p.followHint(conditions)
	}
	for _, c := range conditions {
		if c.Op == query.OpEq && c.Path == idrule.Field {
			p.id = c.Value
			return p, nil
		}
	}
	return p, p.choose(conditions)
}

func (p *Plan) access(ix *storage.Index, conditions []query.Condition, sorted bool) *access {
	a := newAccess(ix, conditions)
	if sorted && p.Sort != nil {
		a.order(p.Sort.Fields())
		a.reverse = a.reverse && a.sorts
	}
	return a
}

func (p *Plan) followHint(conditions []query.Condition) error {
	if p.Hint.Type == rawbson.TypeDocument && string(p.Hint.Doc().First().Name) == "$natural" {
		direction, _ := p.Hint.Doc().First().AsInt64()
		if direction != 1 && direction != -1 || p.Hint.Doc().Len() > 1 {
			return mongoerr.New(mongoerr.BadValue, "$natural cannot be set to a value other than -1 or 1.")
		}
		p.accesses = []*access{{index: p.collection.Indexes[0], reverse: direction < 0}}
		return nil
	}
	for _, ix := range p.collection.Indexes {
		named := p.Hint.Type == rawbson.TypeString && ix.Name == p.Hint.Text()
		if !ix.Hidden && (named || p.Hint.Type == rawbson.TypeDocument && ix.HasKey(p.Hint.Doc())) {
			p.accesses = append(p.accesses, p.access(ix, conditions, true))
		}
	}
	switch len(p.accesses) {
	case 0:
		return mongoerr.New(mongoerr.BadValue, "hint provided does not correspond to an existing index")
	case 1:
		return nil
	}
	return mongoerr.New(mongoerr.IndexNotFound, "Hint matched multiple indexes, must hint by index name.")
}

func (p *Plan) choose(conditions []query.Condition) error {
	candidates := p.candidates(conditions, true)
	if !slices.ContainsFunc(candidates, func(a *access) bool { return len(a.bounds) > 0 }) {
		if err := p.chooseUnion(conditions); err != nil || p.accesses != nil {
			return err
		}
	}
	if len(candidates) == 0 {
		p.accesses = []*access{{index: p.collection.Indexes[0]}}
		return nil
	}
	best, err := p.best(candidates)
	p.accesses = []*access{best}
	p.rejected = slices.DeleteFunc(candidates, func(a *access) bool { return a == best })
	return err
}

// candidates returns the accesses that are better than a scan of the collection, the most promising first.
func (p *Plan) candidates(conditions []query.Condition, sorted bool) []*access {
	var useful []*access
	for _, ix := range p.collection.Indexes {
		if ix.Hidden {
			continue
		}
		a := p.access(ix, conditions, sorted)
		if (len(a.bounds) > 0 || a.sorts || ix.Sparse) && a.complete(conditions) {
			useful = append(useful, a)
		}
	}
	slices.SortStableFunc(useful, func(a, b *access) int { return b.merit() - a.merit() })
	return useful
}

// chooseUnion looks for an $or each of whose branches has an index.
func (p *Plan) chooseUnion(conditions []query.Condition) error {
	for i, c := range conditions {
		if c.Op != query.OpOr {
			continue
		}
		others := slices.Clip(slices.Delete(slices.Clone(conditions), i, i+1))
		var accesses []*access
		for _, branch := range c.Children {
			candidates := p.candidates(conjuncts(others, branch), false)
			if len(candidates) == 0 {
				break
			}
			best, err := p.best(candidates)
			if err != nil {
				return err
			}
			accesses = append(accesses, best)
		}
		if len(accesses) == len(c.Children) {
			p.accesses = accesses
			return nil
		}
	}
	return nil
}

// best keeps no statistics. It tries each candidate for a few keys, and takes the
// one that runs out first. If none does, it goes by their shape, and for a query
// with a limit prefers one that spares the sort.
func (p *Plan) best(candidates []*access) (*access, error) {
	best, fewest := candidates[0], trialKeys
	if len(candidates) == 1 {
		return best, nil
	}
	if i := slices.IndexFunc(candidates, func(a *access) bool { return a.index.Unique && a.single() }); i >= 0 {
		return candidates[i], nil
	}
	if i := slices.IndexFunc(candidates, func(a *access) bool { return a.sorts }); i >= 0 && p.Limit > 0 {
		best = candidates[i]
	}
	for _, a := range candidates {
		n, err := p.countKeys(a, fewest)
		if err != nil {
			return nil, err
		}
		if n < fewest {
			best, fewest = a, n
		}
	}
	return best, nil
}

func (p *Plan) countKeys(a *access, most int) (int, error) {
	s := p.tx.Scan(a.index, a.ranges(), false)
	for n := range most {
		if found, err := s.Next(); !found {
			return n, errors.Join(err, s.Close())
		}
	}
	return most, s.Close()
}

// blocks reports whether the documents must all be read and sorted before the first is returned.
func (p *Plan) blocks() bool {
	return p.Sort != nil && len(p.accesses) > 0 && !p.accesses[0].sorts
}
