package plan

import (
	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

// A reading says what the entries of an access tell without their documents. The zero value says nothing.
type reading struct {
	tests  []query.Condition // those that the bounds do not prove, and that the keys can be put to
	tested index.Selection   // the fields that the tests read
	wanted index.Selection   // the fields that the query reads afterwards, if it covers or defers

	decides bool // an entry that passes the tests is that of a matching document
	covers  bool // it decides, and has all that is wanted, unless a value is opaque
	defers  bool // it decides, and has what a sort with a limit needs; see defer.go

	// branch, in the access for a branch of an $or, has conditions that are enough for a document to match.
	branch []query.Condition
}

// study sets the reading of an access that was made for the given conditions.
func (p *Plan) study(a *access, conditions []query.Condition) {
	// A session may change a document after its cursor has taken its view of the index.
	decodes := a.index.Hinted && !p.tx.IsLong()
	var selected index.Selection
	inIndex := func(path string) bool {
		field := a.index.Select(path)
		selected |= field
		isID := field>>len(a.index.Fields) != 0
		return field != 0 && uint64(field)&uint64(a.index.Multikey) == 0 && (!isID || !p.collection.IsTimeSeries())
	}
	onKeys, _ := p.forIndex(a.index, conditions, &boundsBuilder{})
	r := reading{decides: true}
	for i, c := range conditions {
		selected = 0
		switch {
		case a.proves(onKeys[i], p.tx.Checker()):
		case decodes && (r.decides || !p.Filter.HasExpr()) && c.ReadsPaths(inIndex): // Others may guard an $expr.
			r.tests = append(r.tests, c)
			r.tested |= selected
		default:
			r.decides = false
		}
	}
	selected = 0
	switch {
	case !r.decides || p.scansCollection(a):
	case p.CountOnly && p.Sort == nil:
		r.covers = true
	case !decodes || p.meta != nil:
	case p.Sort == nil || every(p.Sort.Fields(), func(s query.SortField) bool { return inIndex(s.Path) }):
		r.wanted = selected
		r.covers = (p.Fields != nil || p.CountOnly) && every(p.Fields, inIndex)
		if r.covers {
			r.wanted = selected
		}
		r.defers = !r.covers && p.Sort != nil && !a.sorts && p.Limit > 0 && !p.collection.IsTimeSeries()
	}
	a.reading = r
}

// judge puts the current entry, which is that of c, to the tests of its access, and reports whether
// they let it pass. It adds to c what else the entry tells.
func (f *fetcher) judge(c *candidate) (passes bool, err error) {
	a := c.access
	r := &a.reading
	selected, answers := r.tested, r.covers || r.defers
	if answers {
		selected |= r.wanted
	}
	doc := f.empty
	if selected != 0 {
		f.work += decodeCost
		key, hints := f.keyAndHints()
		doc = f.decoder.Decode(a.index.Spec, selected, key, c.id, hints)
		if doc == nil {
			return true, nil
		}
	}
	if r.tests != nil {
		f.work += f.plan.matchCost(a)
		if passes, err := f.plan.Filter.Meets(r.tests, doc); !passes {
			return false, err
		}
	}
	c.matches = r.decides
	switch {
	case r.defers && !f.dry:
		c.answer = f.stub(c.id, doc)
	case answers:
		c.answer = doc
	}
	return true, nil
}

func (f *fetcher) keyAndHints() (key, hints []byte) {
	if f.merger != nil {
		return f.merger.current.key, f.merger.current.hints
	}
	return f.walker.Key(), f.walker.Hints()
}

// distinctField returns the field within which a can leap from one value of [Query.Distinct] to the next, or -1.
func (p *Plan) distinctField(a *access) int {
	if p.Distinct == "" || a.source != nil || a.parts != nil || a.index.Primary() || !p.tellsApart(a.index) {
		return -1
	}
	i := a.fieldAt(p.Distinct)
	if i < 0 || a.index.Fields[i].Plugin != "" || a.multikey(i) && !p.leapsAmongElements(a) {
		return -1
	}
	return i
}

// leapsAmongElements reports whether one document for each key is enough, though the keys are elements of arrays.
// It is if the reader takes all the elements of each document, and no bounds hide any.
func (p *Plan) leapsAmongElements(a *access) bool {
	first := a.index.Fields[0]
	return p.Pick == PickAny && first.Path == p.Distinct && !first.Positional() && a.index.Kind == nil &&
		len(a.bounds) == 0 && a.later == nil
}

// turnToLast reads the index backwards if then each value's last document is the only one to come.
// Otherwise all must come.
func (p *Plan) turnToLast() {
	if len(p.accesses) == 1 && p.accesses.sorts() {
		a := p.accesses[0]
		field := p.distinctField(a)
		turns := field >= 0 && a.index.Multikey == 0 && a.index.Collation.Same(p.Collation())
		for i := range field {
			turns = turns && a.fixed(i)
		}
		if turns {
			a.reverse = !a.reverse
			return
		}
	}
	p.Distinct = ""
}
