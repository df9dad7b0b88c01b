package plan

import (
	"math"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/extsort"
)

// Run returns the documents. They stay valid across [storage.Tx.Pause].
func (p *Plan) Run() rawbson.Stream {
	p.countUsage()
	p.sorted = p.blocks()
	f := p.newFetcher(p.accesses)
	var docs rawbson.Stream = f
	if p.races {
		docs = p.newRace(f)
	}
	if p.sorted {
		docs = p.sort(docs)
	}
	if p.Skip > 0 {
		docs = rawbson.SkipStream(docs, p.Skip)
	}
	if p.Sort != nil && p.input == nil && p.Limit > 0 && !p.collection.IsTimeSeries() {
		docs = p.fetchStubs(docs)
	}
	if p.Limit > 0 {
		docs = rawbson.LimitStream(docs, p.Limit)
	}
	return docs
}

func (p *Plan) countUsage() {
	for ix := range p.indexesRead {
		ix.Usage.Queries.Add(1)
	}
}

// wanted returns how many matches the query reads at most.
func (p *Plan) wanted() int64 {
	if p.Limit == 0 || p.Skip >= math.MaxInt64-p.Limit {
		return math.MaxInt64
	}
	return p.Skip + p.Limit
}

// minTrimmed is how many documents a sort must keep for it to pay that all are trimmed first.
const minTrimmed = 10_000

// trimmed returns docs with only what is sorted by or will be read.
func (p *Plan) trimmed(docs rawbson.Stream) rawbson.Stream {
	paths := slices.Clone(p.Fields)
	if p.Limit > 0 { // There may be stubs, and only their _id keeps documents from looking like them.
		paths = append(paths, stubField, idrule.Field)
	}
	for _, f := range p.Sort.Fields() {
		paths = append(paths, f.Path)
	}
	trimmer := query.NewTrimmer(paths)
	return rawbson.MapStream(docs, func(doc rawbson.Doc) (rawbson.Doc, error) { return trimmer.Trim(doc), nil })
}

func (p *Plan) sort(docs rawbson.Stream) rawbson.Stream {
	options := extsort.Options{MemoryLimit: query.SortMemory, Dir: p.tx.SpillDir(), NoSpill: p.NoSpill}
	if keep := p.wanted(); keep < math.MaxInt64 {
		options.Keep = keep
	}
	if p.Fields != nil && p.meta == nil && (options.Keep == 0 || options.Keep >= minTrimmed) {
		docs = p.trimmed(docs)
	}
	return query.Sorted(docs, p.Sort.AppendKey, options, p.tx.Checker(), p.meta)
}
