package rekey

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"go.mongodb.org/mongo-driver/v2/bson"
	"golang.org/x/sync/errgroup"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/tools/lib/console"
)

const (
	defaultLeastRange = 10_000 // documents
	samplesPerRange   = 64
	firstReport       = 2 * time.Second
	reportInterval    = 10 * time.Second
)

// scan visits every document of a collection, in the order in which they are stored, and shows its progress.
func (s *server) scan(ctx context.Context, doing string, ns namespace, visit func(rawbson.Doc) error) error {
	total := int64(console.UnknownTotal)
	if (s.Progress != nil || s.reports) && !strings.Contains(ns.Collection, mappingKind) {
		if n, err := s.count(ctx, ns); err == nil {
			total = n
		}
	}
	m := s.newMeter(doing, ns, total)
	defer m.bar.Clear()
	return s.each(ctx, ns.Database, command("find", ns.Collection), m.counting(visit))
}

// count estimates the number of documents in a collection.
func (s *server) count(ctx context.Context, ns namespace) (int64, error) {
	reply, err := s.call(ctx, ns.Database, command("count", ns.Collection))
	n, _ := reply.Get("n").AsInt64()
	return n, err
}

// An idRange holds the ids from one up to another, across all types. A missing bound is open.
type idRange struct {
	from, to rawbson.Value
	skipFrom bool
}

// scanRanges visits every document of a collection, one at a time and in no order. It splits the collection into
// at most the given number of ranges, and reads those at once. It refuses an _id that is on two shards.
func (s *server) scanRanges(
	ctx context.Context, doing string, ns namespace, lanes int, visit func(rawbson.Doc) error,
) error {
	var total int64
	var ranges []idRange
	err := s.persist(ctx, func() (err error) {
		if total, err = s.count(ctx, ns); err != nil {
			return err
		}
		ranges, err = s.split(ctx, ns, int(min(int64(lanes), total/s.leastRange)))
		return err
	})
	if err != nil {
		return err
	}
	m := s.newMeter(doing, ns, total)
	defer m.bar.Clear()
	visit = m.counting(visit)

	var turn sync.Mutex
	var failed error
	visitBatch := func(docs []byte) error {
		turn.Lock()
		defer turn.Unlock()
		if failed == nil {
			failed = visitAll(docs, visit)
		}
		return failed
	}
	readers, ctx := errgroup.WithContext(ctx)
	for _, r := range ranges {
		readers.Go(func() error { return s.readRange(ctx, ns, r, visitBatch) })
	}
	return readers.Wait()
}

// split divides a collection into about n ranges of equal size. The server sorts the sample, by its collation.
func (s *server) split(ctx context.Context, ns namespace, n int) ([]idRange, error) {
	ranges := []idRange{{}}
	if n < 2 {
		return ranges, nil
	}
	seen := 0
	byID := field("_id", rawbson.Int32(1))
	cmd := sampleCommand(ns, n*samplesPerRange, field("$project", byID), field("$sort", byID))
	err := s.each(ctx, ns.Database, cmd, func(doc rawbson.Doc) error {
		if seen > 0 && seen%samplesPerRange == 0 {
			bound := doc.Get("_id").Clone()
			ranges[len(ranges)-1].to = bound
			ranges = append(ranges, idRange{from: bound})
		}
		seen++
		return nil
	})
	return ranges, err
}

func sampleCommand(ns namespace, size int, stages ...rawbson.Value) *rawbson.Builder {
	sample := field("$sample", field("size", rawbson.Int(int64(size))))
	cmd := command("aggregate", ns.Collection)
	cmd.Value("pipeline", rawbson.ArrayOf(slices.Insert(stages, 0, sample)...))
	cmd.Bool("allowDiskUse", true)
	cmd.Document("cursor", nil)
	return cmd
}

// filter selects the range with $expr, since a plain $gte would stay within the type of its bound.
func (r idRange) filter() rawbson.Value {
	var conditions []rawbson.Value
	add := func(operator string, bound rawbson.Value) {
		if !bound.Missing() {
			operands := rawbson.ArrayOf(rawbson.String("$_id"), field("$literal", bound))
			conditions = append(conditions, field(operator, operands))
		}
	}
	if r.skipFrom {
		add("$gt", r.from)
	} else {
		add("$gte", r.from)
	}
	add("$lt", r.to)
	if len(conditions) == 0 {
		return rawbson.Value{}
	}
	return field("$expr", field("$and", rawbson.ArrayOf(conditions...)))
}

// readRange visits the batches of a range. If the cursor is lost, it goes on after the last of them.
func (s *server) readRange(ctx context.Context, ns namespace, r idRange, visit func(docs []byte) error) error {
	var refused error
	err := s.persist(ctx, func() error {
		cmd := s.find(ns, r.filter())
		if s.sharded() || s.patience > 0 {
			cmd.Value("sort", field("_id", rawbson.Int32(1)))
		}
		err := s.eachBatch(ctx, ns.Database, cmd, func(docs []byte) error {
			docs, last, err := s.withoutRepeats(ctx, ns, r, docs)
			if err != nil {
				return err
			}
			r.from, r.skipFrom = last.Clone(), true
			refused = visit(docs)
			return refused
		})
		if refused != nil {
			return nil //nolint:nilerr // It is returned below, where it is not tried again.
		}
		return err
	})
	if refused != nil {
		return refused
	}
	return err
}

// withoutRepeats returns the next batch of a range, and its last id. A document that moves between shards
// as it is read may come twice, and the second is taken out. Two documents with one id are refused.
func (s *server) withoutRepeats(
	ctx context.Context, ns namespace, r idRange, docs []byte,
) (_ []byte, last rawbson.Value, err error) {
	if r.skipFrom {
		last = r.from
	}
	for offset := 0; offset < len(docs); {
		doc, _, _ := rawbson.Split(docs[offset:])
		id := doc.Get("_id")
		if !s.sharded() || last.Missing() || !sortkey.Equal(id, last) {
			last, offset = id, offset+len(doc)
			continue
		}
		if err := s.checkSingle(ctx, ns, id); err != nil {
			return nil, last, err
		}
		docs = slices.Delete(docs, offset, offset+len(doc))
	}
	return docs, last, nil
}

func (s *server) checkSingle(ctx context.Context, ns namespace, id rawbson.Value) error {
	found := 0
	return s.each(ctx, ns.Database, s.find(ns, field("_id", field("$eq", id))), func(rawbson.Doc) error {
		found++
		if found > 1 {
			return onTwoShards(ns, id)
		}
		return nil
	})
}

func onTwoShards(ns namespace, id rawbson.Value) error {
	return refusef("%q has the same _id (%s) on two shards: its shard key is not _id, and each shard keeps only its "+
		"own ids unique; nothing can tell which document is meant, so delete one or give it another id",
		qualifiedName(ns), masked(id))
}

// find starts a query. While changes are followed, it reads all that the events have told of, and nothing
// that an election could roll back without an event.
func (s *server) find(ns namespace, filter rawbson.Value) *rawbson.Builder {
	cmd := command("find", ns.Collection)
	cmd.Value("filter", filter)
	if s.readAfter != (bson.Timestamp{}) {
		cmd.StartDoc("readConcern")
		cmd.String("level", "majority")
		cmd.Value("afterClusterTime", rawbson.Timestamp(s.readAfter.T, s.readAfter.I))
		cmd.End()
	}
	return cmd
}

// A meter shows the progress of a scan: as a bar on a terminal, or else now and then in a note.
type meter struct {
	*server
	bar          *console.Bar
	label        string
	done, total  int64
	started, due time.Time
}

func (s *server) newMeter(doing string, ns namespace, total int64) *meter {
	label, now := fmt.Sprintf("%s %q", doing, qualifiedName(ns)), time.Now()
	return &meter{
		server: s, bar: s.Progress.Documents(label, total), label: label, total: total,
		started: now, due: now.Add(firstReport),
	}
}

func (m *meter) counting(visit func(rawbson.Doc) error) func(rawbson.Doc) error {
	const documentsPerLook = 64
	return func(doc rawbson.Doc) error {
		m.done++
		m.bar.Tick()
		if m.reports && m.bar == nil && m.done%documentsPerLook == 0 && time.Now().After(m.due) {
			m.report()
		}
		return visit(doc)
	}
}

func (m *meter) report() {
	m.due = time.Now().Add(reportInterval)
	if m.total < m.done {
		m.notef("%s: %s", m.label, console.Count(m.done, "document"))
		return
	}
	left := time.Duration(float64(time.Since(m.started)) * float64(m.total-m.done) / float64(m.done))
	m.notef("%s: %s of %s (%d%%), about %v left", m.label, humanize.Comma(m.done),
		console.Count(m.total, "document"), 100*m.done/m.total, left.Round(time.Second))
}
