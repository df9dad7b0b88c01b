package plan

import (
	"fmt"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/storage"
)

// Examined returns how many index keys and documents the plan has read so far.
// A scan of the collection reads no keys.
func (p *Plan) Examined() (keys, docs int64) {
	keys = p.idsFound
	for _, a := range p.accesses {
		if !p.scansCollection(a) {
			keys += a.keysRead()
		}
	}
	return keys, p.docsExamined
}

// Returned returns how many documents a plan that has run to its end gave.
func (p *Plan) Returned() int64 {
	n := max(p.matched-p.Skip, 0)
	if p.Limit > 0 {
		n = min(n, p.Limit)
	}
	return n
}

func (p *Plan) scansCollection(a *access) bool {
	natural := p.Hint.Missing() || p.Hint.Type == rawbson.TypeDocument && !a.index.HasKey(p.Hint.Doc())
	return a.index.Primary() && len(a.bounds) == 0 && !a.sorts && natural
}

// Stages describes the plan as MongoDB's tree of stages, with what each did if it has run.
func (p *Plan) Stages(ran bool) rawbson.Doc {
	e := explainer{p, ran}
	tree := e.source(p.accesses)
	if p.blocks() {
		var pattern rawbson.Builder
		for _, f := range p.Sort.Fields() {
			pattern.Int32(f.Path, sign(f.Descending))
		}
		tree = e.stage("SORT", p.matched, tree, rawbson.Field("sortPattern", rawbson.Document(pattern.Doc())))
	}
	if p.Skip > 0 {
		tree = e.stage("SKIP", max(p.matched-p.Skip, 0), tree, rawbson.Field("skipAmount", rawbson.Int(p.Skip)))
	}
	if p.Limit > 0 && p.id.Missing() {
		tree = e.stage("LIMIT", p.Returned(), tree, rawbson.Field("limitAmount", rawbson.Int(p.Limit)))
	}
	return tree
}

// Rejected describes the other indexes that could have been used.
func (p *Plan) Rejected() []rawbson.Value {
	var trees []rawbson.Value
	for _, r := range p.rejected {
		trees = append(trees, rawbson.Document(explainer{p, false}.source(r)))
	}
	return trees
}

type explainer struct {
	*Plan
	ran bool
}

func (e explainer) stage(name string, returned int64, input rawbson.Doc, details ...rawbson.Doc) rawbson.Doc {
	var b rawbson.Builder
	b.String("stage", name)
	if e.ran {
		b.Int("nReturned", returned)
	}
	for _, d := range details {
		b.Elements(d)
	}
	if input != nil {
		b.Document("inputStage", input)
	}
	return b.Doc()
}

func (e explainer) count(name string, n int64) rawbson.Doc {
	if !e.ran {
		return nil
	}
	return rawbson.Field(name, rawbson.Int(n))
}

func (e explainer) source(accesses route) rawbson.Doc {
	examined := e.count("docsExamined", e.docsExamined)
	switch {
	case e.collection == nil:
		return e.stage("EOF", 0, nil)
	case len(accesses) == 0:
		return e.stage("IDHACK", e.matched, nil, e.count("keysExamined", e.idsFound), examined)
	case len(accesses) > 1:
		return e.stage("FETCH", e.matched, e.combined("OR", accesses), examined)
	case e.scansCollection(accesses[0]):
		return e.stage("COLLSCAN", e.matched, nil, direction(accesses[0]), examined)
	case e.CountOnly && e.unread > 0:
		return e.indexScan(accesses[0])
	}
	return e.stage("FETCH", e.matched, e.indexScan(accesses[0]), examined)
}

func (e explainer) combined(name string, accesses []*access) rawbson.Doc {
	var scans []rawbson.Value
	for _, a := range accesses {
		scans = append(scans, rawbson.Document(e.indexScan(a)))
	}
	return e.stage(name, e.docsExamined, nil, rawbson.Field("inputStages", rawbson.ArrayOf(scans...)))
}

func (e explainer) indexScan(a *access) rawbson.Doc {
	if a.parts != nil {
		return e.combined("SORT_MERGE", a.parts)
	}
	ix := a.index
	var b rawbson.Builder
	b.Document("keyPattern", ix.Key)
	b.String("indexName", ix.Name)
	b.Bool("isMultiKey", ix.Multikey != 0)
	b.Bool("isUnique", ix.Unique)
	b.Bool("isSparse", ix.Sparse)
	b.Bool("isPartial", ix.Partial != nil)
	b.Elements(direction(a))
	b.StartDoc("indexBounds")
	for i, f := range ix.Fields {
		texts := []rawbson.Value{rawbson.String("[MinKey, MaxKey]")}
		if intervals, ok := a.boundsAt(i); ok {
			texts = texts[:0]
			for _, in := range intervals {
				texts = append(texts, rawbson.String(in.String()))
			}
		}
		if f.Descending != a.reverse {
			slices.Reverse(texts)
		}
		b.Value(f.Path, rawbson.ArrayOf(texts...))
	}
	b.End()
	return e.stage("IXSCAN", a.keysExamined, nil, b.Doc(), e.count("keysExamined", a.keysExamined))
}

func direction(a *access) rawbson.Doc {
	if a.reverse {
		return rawbson.Field("direction", rawbson.String("backward"))
	}
	return rawbson.Field("direction", rawbson.String("forward"))
}

func sign(descending bool) int32 {
	if descending {
		return -1
	}
	return 1
}

// String writes the interval as explain shows it: [1, 1], ("a", max string] or ["ab", "ab"…].
func (i interval) String() string {
	open, low, high, closing := "[", i.low.String(), i.high.String(), "]"
	if i.low.after {
		open = "("
	}
	if !i.high.after {
		closing = ")"
	}
	if !i.point && i.high.after && i.low.value.Identical(i.high.value) && i.high.value.Type == rawbson.TypeString {
		high += "…"
	}
	return fmt.Sprintf("%s%s, %s%s", open, low, high, closing)
}

func (e edge) String() string {
	switch {
	case !e.value.Missing():
		return e.value.String()
	case e.after:
		return "max " + e.class.String()
	}
	return "min " + e.class.String()
}

// Indexes returns the names of the indexes that the plan reads, and whether it scans the collection.
func (p *Plan) Indexes() (names []string, scans bool) {
	for ix := range p.indexesRead {
		names = append(names, ix.Name)
	}
	return names, len(p.accesses) > 0 && p.scansCollection(p.accesses[0])
}

func (p *Plan) indexesRead(yield func(*storage.Index) bool) {
	if !p.id.Missing() && !yield(p.collection.Indexes[0]) {
		return
	}
	for _, a := range p.accesses {
		if !p.scansCollection(a) && !yield(a.index) {
			return
		}
	}
}
