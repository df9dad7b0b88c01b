package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/storage"
)

// Examined returns how many index keys and documents the plan has read so far, by all the routes that it
// has run. A scan of the collection reads no keys.
func (p *Plan) Examined() (keys, docs int64) {
	keys = p.idsFound
	for _, a := range slices.Concat(p.accesses, slices.Concat(p.rejected...)) {
		if !p.scansCollection(a) {
			keys += a.keysRead()
		}
	}
	return keys, p.docsExamined
}

// TrialKeys returns how many more keys the plan has read only to compare its routes.
func (p *Plan) TrialKeys() int64 { return p.trialKeys }

// Returned returns how many documents a plan that has run to its end gave.
func (p *Plan) Returned() int64 { return p.Kept(p.matched) }

func (p *Plan) scansCollection(a *access) bool {
	natural := p.Hint.Missing() || p.Hint.Type == rawbson.TypeDocument && !a.index.HasKey(p.Hint.Doc())
	return (a.index.Primary() || a.index == p.collection.Natural()) && len(a.bounds) == 0 && !a.sorts &&
		a.source == nil && natural
}

// Stages describes the plan as MongoDB's tree of stages, with what each did if it has run.
func (p *Plan) Stages(ran bool) rawbson.Doc {
	e := explainer{p, ran, new(int)}
	tree := e.source(p.accesses)
	if p.blocks() {
		var pattern rawbson.Builder
		for i, f := range p.Sort.Fields() {
			if f.Meta == "" {
				pattern.Int32(f.Path, sign(f.Descending))
			} else {
				pattern.Document(fmt.Sprint("$computed", i), rawbson.Field("$meta", rawbson.String(f.Meta)))
			}
		}
		tree = e.stage("SORT", p.matched, tree, rawbson.Field("sortPattern", rawbson.Document(pattern.Doc())))
	}
	if p.Skip > 0 {
		tree = e.stage("SKIP", max(p.matched-p.Skip, 0), tree, rawbson.Field("skipAmount", rawbson.Int(p.Skip)))
	}
	if len(p.accesses) > 0 && p.accesses.defers() {
		tree = e.stage("FETCH", p.Returned(), tree, e.count("docsExamined", p.docsExamined))
	}
	if p.Limit > 0 && p.id.Missing() {
		tree = e.stage("LIMIT", p.Returned(), tree, rawbson.Field("limitAmount", rawbson.Int(p.Limit)))
	}
	return tree
}

// Rejected describes the other indexes that could have been used.
func (p *Plan) Rejected() []rawbson.Value {
	var trees []rawbson.Value
	e := explainer{p, false, new(int)}
	for _, r := range p.rejected {
		trees = append(trees, rawbson.Document(e.source(r)))
	}
	return trees
}

// maxExplained is about how many bytes of intervals and index scans one tree of stages lists.
const maxExplained = 1 << 20

type explainer struct {
	*Plan
	ran    bool
	listed *int // bytes so far
}

// list returns the count items that describe makes. Once the tree is large, a note stands for all but the first.
func (e explainer) list(count int, describe func(n int) rawbson.Value) []rawbson.Value {
	var items []rawbson.Value
	for n := range count {
		if n > 0 && *e.listed > maxExplained {
			return append(items, rawbson.String(fmt.Sprintf("and %d more", count-n)))
		}
		items = append(items, describe(n))
		*e.listed += len(items[n].Data)
	}
	return items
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
	case e.input != nil:
		return e.stage("COLLSCAN", e.matched, nil, examined)
	case e.collection == nil:
		return e.stage("EOF", 0, nil)
	case len(accesses) == 0:
		return e.stage("IDHACK", e.matched, nil, e.count("keysExamined", e.idsFound), examined)
	case len(accesses) == 1 && e.scansCollection(accesses[0]):
		return e.stage("COLLSCAN", e.matched, nil, direction(accesses[0]), examined)
	case len(accesses) == 1 && (accesses[0].source != nil || e.CountOnly && accesses.covers()):
		return e.indexScan(accesses[0])
	case accesses.defers():
		return e.indexScans(accesses)
	case accesses.covers() && e.docsExamined == 0:
		return e.stage("PROJECTION_COVERED", e.matched, e.indexScans(accesses))
	}
	return e.stage("FETCH", e.matched, e.indexScans(accesses), examined)
}

func (e explainer) indexScans(accesses route) rawbson.Doc {
	switch {
	case len(accesses) == 1:
		return e.indexScan(accesses[0])
	case accesses.sorts():
		return e.combined("SORT_MERGE", accesses)
	}
	return e.combined("OR", accesses)
}

func (e explainer) combined(name string, accesses []*access) rawbson.Doc {
	scans := e.list(len(accesses), func(n int) rawbson.Value { return rawbson.Document(e.indexScan(accesses[n])) })
	return e.stage(name, e.docsExamined, nil, rawbson.Field("inputStages", rawbson.ArrayOf(scans...)))
}

func (e explainer) indexScan(a *access) rawbson.Doc {
	if a.source != nil {
		return a.source.stages(e, a)
	}
	if a.parts != nil {
		return e.combined("SORT_MERGE", a.parts)
	}
	ix := a.index
	var b rawbson.Builder
	b.Document("keyPattern", ix.Key)
	b.String("indexName", ix.Name)
	b.Value("collation", ix.Collation.Value())
	b.Bool("isMultiKey", ix.Multikey != 0)
	b.Bool("isUnique", ix.Unique)
	b.Bool("isSparse", ix.Sparse)
	b.Bool("isPartial", ix.Partial != nil)
	b.Elements(direction(a))
	b.StartDoc("indexBounds")
	for i, f := range ix.Fields {
		listed, bounded := a.boundsAt(i)
		if !bounded {
			listed = spanning(allValues())
		}
		texts := e.list(listed.len(), func(n int) rawbson.Value {
			return rawbson.String(listed.at(n).describe(ix.Collation != nil))
		})
		if f.Descending != a.reverse {
			slices.Reverse(texts)
		}
		b.Value(f.Path, rawbson.ArrayOf(texts...))
	}
	b.End()
	name := "IXSCAN"
	if e.distinctField(a) >= 0 && !e.blocks() {
		name = "DISTINCT_SCAN"
	}
	return e.stage(name, a.keysExamined, nil, b.Doc(), e.count("keysExamined", a.keysExamined))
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

// describe writes the interval as explain shows it: [1, 1], ("a", max string] or ["ab", "ab"…].
func (i interval) describe(collated bool) string {
	open, low, high, closing := "[", i.low.describe(collated), i.high.describe(collated), "]"
	if i.low.side == after {
		open = "("
	}
	if i.high.side == before {
		closing = ")"
	}
	if i.high.extent == stringPrefix {
		high += "…"
	}
	return fmt.Sprintf("%s%s, %s%s", open, low, high, closing)
}

func (e edge) describe(collated bool) string {
	switch {
	case e.extent != typeClass && collated && e.value.IsText():
		return fmt.Sprintf("CollationKey(0x%x)", e.value.TextBytes())
	case e.extent != typeClass && collated:
		return strings.ToValidUTF8(e.value.String(), "\ufffd")
	case e.extent != typeClass:
		return e.value.String()
	case e.side == after:
		return "max " + e.value.Type.String()
	}
	return "min " + e.value.Type.String()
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
