// Package plan chooses how to find the documents that a query wants, finds them,
// and explains what it did.
//
// Indexes narrow the search. A document is still put to the filter unless its index entry proves
// that it matches, so bounds may be too wide, but never too narrow. It is not even fetched
// if its entry tells all that the query needs; see cover.go.
//
// There are no statistics. A short trial picks a route, and the others stay in a race with it; see race.go.
package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/engine/storage"
)

// A Query says which documents are wanted, and in what order.
type Query struct {
	Filter      *query.Filter // nil for all
	Sort        *query.Sort   // nil for any order
	Scope       *expr.Scope   // says what metadata is wanted; nil for none
	Skip, Limit int64         // 0 for none
	// Hint is an index's name or key pattern, {$natural: 1 or -1}, or missing.
	Hint     rawbson.Value
	Min, Max rawbson.Doc // keys of the hinted index to start at and to stop before; empty for none
	NoSpill  bool        // a sort that outgrows memory fails

	CountOnly bool     // the documents will not be read, so empty ones may stand for them
	Fields    []string // unless nil, only the values at these paths will be read
	Unordered bool     // nobody can tell the order in which the documents come
	Distinct  string   // if set, one document for each value at this path is enough
	Pick      Pick     // which one
	// Sample, if not 0, says that so many documents of the whole collection are enough, if they are picked at random.
	Sample int64
	// Stored asks for the measurements of a time series as they are stored, so that they can be changed.
	Stored bool
}

// A Pick says which of the documents with one value at [Query.Distinct] is wanted.
type Pick uint8

// With PickFirst and PickLast, null and a missing field are one value, and the values may come in any order.
const (
	PickAny Pick = iota
	PickFirst
	PickLast
)

// Kept returns how many of so many matching documents are left after Skip and Limit.
func (q *Query) Kept(matches int64) int64 {
	return min(max(matches-q.Skip, 0), cmp.Or(q.Limit, math.MaxInt64))
}

// A Plan is a query bound to a transaction, which must outlive it. It runs once.
type Plan struct {
	Query
	tx         *storage.Tx
	collection *storage.Collection // nil if it does not exist
	meta       *expr.Meta

	input    rawbson.Stream // the documents of a plan from Over, or else:
	id       rawbson.Value  // the one id to look up, or else:
	accesses route
	rejected []route
	races    bool // the rejected routes, and a scan of the collection, may still take over
	sorted   bool // it has begun to sort in memory

	filterCost                                 int64 // of putting one document to the filter
	sizeCost                                   int64 // of reading one of average size; 0 until a race needs to know
	idsFound, docsExamined, matched, trialKeys int64
}

// New plans q on c, which is nil for a collection that does not exist.
func New(tx *storage.Tx, c *storage.Collection, q Query) (*Plan, error) {
	p := &Plan{Query: q, tx: tx, collection: c, meta: q.Scope.Meta()}
	if c == nil && q.Filter.HasText() && !q.CountOnly {
		return nil, errNoTextIndex()
	}
	var room [4]query.Condition
	conditions := room[:0]
	if q.Filter != nil {
		conditions = conjuncts(conditions, q.Filter.Condition())
	}
	if c == nil {
		return p, checkMissing(conditions)
	}
	required, err := p.requiredRoute(conditions)
	switch i := slices.IndexFunc(conditions, p.findsID); {
	case required != nil || err != nil:
		p.accesses = required
		if len(required) == 1 {
			p.study(required[0], conditions)
		}
	case !p.Hint.Missing():
		if err = p.followHint(conditions); err == nil {
			p.study(p.accesses[0], conditions)
		}
	case i >= 0 && !c.IsTimeSeries():
		p.id = conditions[i].Value
		return p, nil
	default:
		err = p.choose(conditions)
	}
	if err != nil {
		return nil, err
	}
	if q.Pick == PickLast {
		p.turnToLast()
	}
	return p, tx.Checker().CheckNow() // An interruption may have cut the planning short.
}

// Over plans q on documents that no collection holds, and so without indexes or hints. The plan closes input.
func Over(tx *storage.Tx, input rawbson.Stream, q Query) *Plan {
	return &Plan{Query: q, tx: tx, meta: q.Scope.Meta(), input: input}
}

func isIDEquality(c query.Condition) bool { return c.Op == query.OpEq && c.Path == idrule.Field }

// IsLookup reports whether q is a plain {_id: value}, whose plan reads with one Get
// if it has the collation of the collection.
func (q *Query) IsLookup() bool {
	return q.Hint.Missing() && q.Filter != nil && isIDEquality(q.Filter.Condition())
}

func (p *Plan) access(ix *storage.Index, conditions []query.Condition, sort *query.Sort, bb *boundsBuilder) *access {
	a := newAccess(ix, conditions, bb)
	a.byID = sort != nil && !p.collection.IsTimeSeries() &&
		sort.Collation().Same(p.collection.Collation()) && sort.Collation().Same(ix.Collation)
	if sort != nil && a.canOrder(sort) && !a.order(sort.Fields(), p.Limit > 0) {
		a.split(sort.Fields())
	}
	return a
}

func (p *Plan) hintsNatural() bool {
	return p.Hint.Type == rawbson.TypeDocument && string(p.Hint.Doc().First().Name) == "$natural"
}

func (p *Plan) followHint(conditions []query.Condition) error {
	if p.hintsNatural() {
		direction, _ := p.Hint.Doc().First().AsInt64()
		if direction != 1 && direction != -1 || p.Hint.Doc().Len() > 1 {
			return mongoerr.New(mongoerr.BadValue, "$natural cannot be set to a value other than -1 or 1.")
		}
		p.accesses = []*access{{index: p.collection.Natural(), reverse: direction < 0}}
		return nil
	}
	ix, err := p.hintedIndex()
	if err != nil {
		return err
	}
	return p.use(ix, conditions)
}

func (p *Plan) hintedIndex() (*storage.Index, error) {
	var hinted []*storage.Index
	for _, ix := range p.collection.Indexes {
		named := p.Hint.Type == rawbson.TypeString && ix.Name == p.Hint.Text()
		hidden := ix.Hidden || ix.Sparse && p.Scope.IsStrict() // The Stable API has no sparse indexes.
		if !hidden && (named || p.Hint.Type == rawbson.TypeDocument && ix.HasKey(p.Hint.Doc())) {
			hinted = append(hinted, ix)
		}
	}
	switch len(hinted) {
	case 0:
		return nil, mongoerr.New(mongoerr.BadValue, "hint provided does not correspond to an existing index")
	case 1:
		return hinted[0], nil
	}
	return nil, mongoerr.New(mongoerr.IndexNotFound, "Hint matched multiple indexes, must hint by index name.")
}

// use makes the plan go through an index that the hint names.
func (p *Plan) use(ix *storage.Index, conditions []query.Condition) error {
	if ix.Kind == nil {
		onKeys, builder := p.forIndex(ix, conditions, &boundsBuilder{check: p.tx.Checker()})
		p.accesses = route{p.access(ix, onKeys, p.Sort, builder)}
		return nil
	}
	accesses, err := p.accessesOfKind(ix, conditions, p.Sort)
	if len(accesses) == 0 {
		return cmp.Or(err, mongoerr.New(mongoerr.NoQueryExecutionPlans,
			"the hinted index %s cannot answer this query", ix.Name))
	}
	p.accesses = accesses[:1]
	return nil
}

// blocks reports whether the documents must all be read and sorted before the first is returned.
func (p *Plan) blocks() bool {
	return p.Sort != nil && (p.sorted || p.input != nil || len(p.accesses) > 0 && !p.accesses.sorts())
}
