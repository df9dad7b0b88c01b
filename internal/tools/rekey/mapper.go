package rekey

import (
	"cmp"
	"context"
	"errors"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/extsort"
	"github.com/dozen/dozen/internal/tools/lib/lexicon"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// An idReading is what one reading of a collection's ids shows.
type idReading struct {
	source Source
	counts IDCounts
	table  *links.Table // of the ids and their new ones, if it was made
}

// readIDs calls visit with each document of the plan's collection, its id, and the result of [Request.convert].
func (s *server) readIDs(
	ctx context.Context, plan *Plan, visit func(doc rawbson.Doc, id, converted rawbson.Value) error,
) (idReading, error) {
	var reading idReading
	listed, err := s.list(ctx)
	if err != nil {
		return reading, err
	}
	c, err := s.replaceable(ctx, listed, plan.Request, plan.target())
	if err != nil {
		return reading, err
	}
	digest := idDigest{salt: plan.ID}
	ids := s.readingOf("reading ids of", plan.target())
	ids.onlyIDs = plan.TimeFrom == "" && !s.embedded
	err = s.scanRanges(ctx, ids, inTurn(func(doc rawbson.Doc) error {
		id, err := idOf(doc, plan.target())
		if err != nil {
			return err
		}
		converted := plan.convert(id)
		reading.counts.add(id, converted)
		digest.add(id)
		return visit(doc, id, converted)
	}))
	reading.source = Source{Database: plan.Database, UUID: c.UUID, IDs: digest.sum}
	return reading, err
}

// add counts an id, given the result of [Request.convert].
func (c *IDCounts) add(id, converted rawbson.Value) {
	switch {
	case converted.Identical(id):
		c.Kept++
	case converted.Missing():
		c.New++
	default:
		c.Converted++
	}
}

// A mapper chooses the new id of each document.
type mapper struct {
	Request
	table   *links.Table
	undated int64
	builder rawbson.Builder
	// counters has the pairs of the numbers that get new ids, if those are read in no order.
	counters *extsort.Sorter

	// The old ids of the latest hash, and its pairs by their new ids. No others can collide.
	hash      uint64
	seen      map[string]bool
	neighbors map[string]string
	key       []byte
}

// mapIDs reads the ids of the plan's collection, and makes a table of them and their new ones.
func (s *server) mapIDs(ctx context.Context, plan *Plan) (idReading, error) {
	listed, err := s.list(ctx)
	if err != nil {
		return idReading{}, err
	}
	c, _ := listed.get(plan.target())
	order, err := collationOf(c)
	if err != nil {
		return idReading{}, err
	}
	m := mapper{Request: plan.Request, seen: map[string]bool{}, neighbors: map[string]string{}}
	m.table = links.NewTable(links.Matching{Collation: order, LegacyUUIDs: plan.LegacyUUID})
	if s.readingLanes() > 1 {
		m.counters = extsort.New(extsort.Options{MemoryLimit: sortMemory})
	}
	reading, err := s.readIDs(ctx, plan, m.add)
	if m.counters != nil {
		err = cmp.Or(err, m.addCounters(), m.counters.Close())
	}
	reading.counts.Undated, reading.table = m.undated, m.table
	if err == nil {
		err = m.check(reading.counts)
	}
	if err == nil {
		err = m.table.Seal(m.complete)
	}
	if err != nil {
		return idReading{}, errors.Join(err, m.table.Close())
	}
	return reading, nil
}

func (m *mapper) check(counts IDCounts) error {
	switch {
	case counts.New == 0:
	case counts.Undated == counts.New:
		return refusef("--time-from %q: no document that gets a new id has a date there", m.TimeFrom)
	case m.To == ToObjectID && !m.AllowGuessable && lexicon.SuggestsSecrets(m.Collection):
		return refusef("the ids of %q look like secret tokens, and one ObjectId makes its neighbours guessable; "+
			"use --to uuid, or --allow-guessable if knowing an id grants nothing", m.Collection)
	}
	return nil
}

// add enters the pair of a document. Where a new id is yet to be minted, its
// place holds the date for it, or nothing.
func (m *mapper) add(doc rawbson.Doc, id, next rawbson.Value) error {
	if next.Missing() {
		if err := m.checkMintable(id); err != nil {
			return err
		}
		if m.TimeFrom != "" {
			next = creationTime(doc, m.TimeFrom)
		}
		if m.TimeFrom != "" && next.Missing() {
			m.undated++
		}
		// Counters keep their order. Other ids are minted later, in random
		// order, or an ObjectId would tell where its name falls in the alphabet.
		switch {
		case !id.IsNumber():
		case m.counters == nil:
			return m.addMinted(id, next)
		default:
			m.key = sortkey.Append(m.key[:0], id)
			return m.counters.Add(m.key, links.MakePair(&m.builder, id, next))
		}
	}
	return m.table.Add(links.MakePair(&m.builder, id, next))
}

// addMinted enters an id with a new one, for which there may be a date.
func (m *mapper) addMinted(id, date rawbson.Value) error {
	minted, err := m.To.mint(date)
	if err != nil {
		return err
	}
	return m.table.Add(links.MakePair(&m.builder, id, minted))
}

func (m *mapper) addCounters() error {
	for {
		_, pair, ok, err := m.counters.Next()
		if !ok {
			return err
		}
		if err := m.addMinted(links.Pair(pair).Old(), links.Pair(pair).New()); err != nil {
			return err
		}
	}
}

// checkMintable refuses to give an unrelated id to one whose value may be meant to stay.
func (r Request) checkMintable(id rawbson.Value) error {
	if r.To != ToObjectID && links.IsLegacyUUID(id) {
		return refusef("%q has legacy UUIDs (binary subtype 3), whose byte order depends on the driver that wrote "+
			"them; to keep their values, plan with --legacy-uuid csharp, java or python", r.Collection)
	}
	return nil
}

func (m *mapper) complete(hash uint64, p links.Pair) (links.Pair, error) {
	if hash != m.hash {
		m.hash = hash
		clear(m.seen)
		clear(m.neighbors)
	}
	// A document that was deleted and inserted again as the ids were read may have come twice.
	m.key = sortkey.Append(m.key[:0], p.Old())
	if m.seen[string(m.key)] {
		return nil, nil
	}
	m.seen[string(m.key)] = true
	next := p.New()
	if next.Missing() || next.Type == rawbson.TypeDate {
		minted, err := m.To.mint(next)
		return links.MakePair(&m.builder, p.Old(), minted), err
	}
	if other, taken := m.neighbors[string(next.Data)]; taken {
		return nil, refusef("two ids of %q would become one: %s and %s; merge or delete one of the documents first "+
			"(dozen audit lists such pairs as near-duplicate)",
			m.Collection, masked(links.Pair(other).Old()), masked(p.Old()))
	}
	m.neighbors[string(next.Data)] = string(p)
	return p, nil
}
