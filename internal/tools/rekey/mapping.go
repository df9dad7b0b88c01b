package rekey

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// A mapper chooses the new id of each document.
type mapper struct {
	Request
	counts  IDCounts
	builder rawbson.Builder

	// The old ids of the latest hash, by their new ids. No others can collide.
	hash      uint64
	neighbors map[string]string
}

// mapIDs fills an empty table with the collection's ids and their new ones.
func (d *database) mapIDs(ctx context.Context, r Request, ids *table) (IDCounts, error) {
	m := mapper{Request: r, neighbors: map[string]string{}}
	err := d.scan(ctx, "reading ids of", r.Collection, func(doc rawbson.Doc) error {
		p, err := m.start(doc)
		if err != nil {
			return err
		}
		return ids.add(p)
	})
	switch {
	case err != nil:
		return m.counts, err
	case m.counts.New > 0 && m.counts.Undated == m.counts.New:
		return m.counts, refusef("--time-from %q: no document that gets a new id has a date there", r.TimeFrom)
	case m.counts.New > 0 && r.To == ToObjectID && !r.AllowGuessable && lexicon.SuggestsSecrets(r.Collection):
		return m.counts, refusef("the ids of %q look like secret tokens, and one ObjectId makes its neighbours guessable; "+
			"use --to uuid, or --allow-guessable if knowing an id grants nothing", r.Collection)
	}
	return m.counts, ids.seal(m.complete)
}

// add counts an id, given the result of [IDType.convert].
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

// start returns the pair of a document. Where a new id is yet to be minted, its
// place holds the date for it, or nothing.
func (m *mapper) start(doc rawbson.Doc) (pair, error) {
	id, err := idOf(doc, m.Collection)
	if err != nil {
		return nil, err
	}
	next := m.To.convert(id)
	m.counts.add(id, next)
	if next.Missing() {
		if m.TimeFrom != "" {
			if next = creationTime(doc, m.TimeFrom); next.Missing() {
				m.counts.Undated++
			}
		}
		// Counters keep their order. Other ids are minted later, in random
		// order, or an ObjectId would tell where its name falls in the alphabet.
		if id.IsNumber() {
			minted, err := m.To.mint(next)
			return makePair(&m.builder, id, minted), err
		}
	}
	return makePair(&m.builder, id, next), nil
}

func (m *mapper) complete(hash uint64, p pair) (pair, error) {
	next := p.new()
	if next.Missing() || next.Type == rawbson.TypeDate {
		minted, err := m.To.mint(next)
		return makePair(&m.builder, p.old(), minted), err
	}
	if hash != m.hash {
		m.hash = hash
		clear(m.neighbors)
	}
	if other, taken := m.neighbors[string(next.Data)]; taken {
		return nil, refusef("two ids of %q would become one: %s and %s; merge or delete one of the documents first "+
			"(dozen audit lists such pairs as near-duplicate)", m.Collection, masked(pair(other).old()), masked(p.old()))
	}
	m.neighbors[string(next.Data)] = string(p)
	return p, nil
}

// chunkSize is the size at which a document of the stored mapping,
// {_id: N, pairs: [...]}, is full.
const chunkSize = 256 << 10

// storeMapping writes a table to a new collection.
func (s *session) storeMapping(ctx context.Context, name string, ids *table) error {
	bar := s.Progress.Documents("storing the mapping", ids.count)
	defer bar.Clear()
	out := inserter{session: s, collection: name}
	var pairs, chunk rawbson.Builder
	var number int64
	flush := func() error {
		chunk.Reset()
		chunk.Int64("_id", number)
		chunk.Value("pairs", rawbson.Array(pairs.Doc()))
		number++
		pairs.ResetArray()
		return out.add(ctx, chunk.Doc())
	}
	pairs.ResetArray()
	for p := range ids.all() {
		if pairs.Size()+len(p) > chunkSize {
			if err := flush(); err != nil {
				return err
			}
		}
		pairs.Document("", rawbson.Doc(p))
		bar.Tick()
	}
	if err := cmp.Or(ids.err, flush()); err != nil {
		return err
	}
	return out.flush(ctx)
}

// scanMapping visits each pair of a run's stored mapping.
func (d *database) scanMapping(ctx context.Context, r *run, visit func(pair) error) error {
	var count int64
	err := d.scan(ctx, "reading", r.Mapping, func(chunk rawbson.Doc) error {
		pairs := chunk.Get("pairs")
		if pairs.Type != rawbson.TypeArray {
			return nil
		}
		for _, v := range pairs.Doc().All() {
			if v.Type != rawbson.TypeDocument || pair(v.Doc()).new().Missing() {
				continue
			}
			count++
			if err := visit(pair(v.Doc())); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && count != r.IDs {
		return refusef("the mapping in %q is damaged: it has %d of %d ids", r.Mapping, count, r.IDs)
	}
	return err
}

// loadMapping fills an empty table with a run's stored mapping.
func (d *database) loadMapping(ctx context.Context, r *run, ids *table) error {
	if err := d.scanMapping(ctx, r, ids.add); err != nil {
		return err
	}
	return ids.seal(asStored)
}

// loadMinted fills an empty table with the pairs of the run's mapping whose new
// id was minted, each turned round so that it is found by that id.
func (s *session) loadMinted(ctx context.Context, ids *table) error {
	var b rawbson.Builder
	err := s.scanMapping(ctx, s.run, func(p pair) error {
		if !s.plan.To.convert(p.old()).Missing() {
			return nil
		}
		return ids.add(makePair(&b, p.new(), p.old()))
	})
	if err != nil {
		return err
	}
	return ids.seal(asStored)
}

func asStored(_ uint64, p pair) (pair, error) { return p, nil }

// WriteMapping writes a line {"old":…,"new":…} of canonical Extended JSON for
// each id that an applied plan changed. It works until the plan is finished.
func WriteMapping(ctx context.Context, client *mongo.Client, plan *Plan, w io.Writer) error {
	d := newDatabase(client, plan.Database, Options{})
	current, err := d.readState(ctx)
	if err != nil {
		return err
	}
	r := current.run(plan.ID)
	if r == nil || r.Phase != applied {
		return errors.New("there is no mapping: the plan is not applied, or is finished")
	}
	out := bufio.NewWriter(w)
	err = d.scanMapping(ctx, r, func(p pair) error {
		if !p.changes() {
			return nil
		}
		_, err := out.Write(append(extjson.AppendDoc(out.AvailableBuffer(), rawbson.Doc(p), extjson.Canonical), '\n'))
		return err
	})
	if err := cmp.Or(err, out.Flush()); err != nil {
		return fmt.Errorf("write the mapping: %w", err)
	}
	return nil
}
