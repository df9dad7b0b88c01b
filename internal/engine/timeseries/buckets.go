package timeseries

import (
	"strings"

	"github.com/dozen/dozen/internal/bsonx/bucket"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/storage"
)

const (
	// bucketsMemory bounds the buckets that are being filled, one for each meta value. Past it, all are closed.
	bucketsMemory  = 32 << 20
	bucketOverhead = 1 << 10
)

// BucketsOf returns the name under which clients find the buckets of a time series.
func BucketsOf(series storage.Namespace) storage.Namespace {
	return storage.Namespace{DB: series.DB, Collection: storage.BucketsPrefix + series.Collection}
}

// SeriesOf is the inverse of [BucketsOf]. It reports whether ns has the form of such a name.
func SeriesOf(ns storage.Namespace) (series storage.Namespace, ok bool) {
	ns.Collection, ok = strings.CutPrefix(ns.Collection, storage.BucketsPrefix)
	return ns, ok
}

// Buckets returns the measurements of a time series as version 1 buckets. The same
// measurements always give the same buckets. They stay valid across [storage.Tx.Pause].
func Buckets(tx *storage.Tx, series *storage.Collection) rawbson.Stream {
	return &packer{
		tx: tx, series: series, scanner: tx.Scan(series.Indexes[0], []storage.Range{{}}, false),
		byMeta: map[string]int{},
	}
}

// A packer reads measurements in order of time, and fills a bucket for each meta value.
type packer struct {
	tx      *storage.Tx
	series  *storage.Collection
	scanner *storage.Scanner

	open   []*bucket.Builder
	byMeta map[string]int // positions in open
	size   int            // of open
	closed []*bucket.Builder
	held   int

	measurement, key []byte // scratch
}

func (p *packer) Next() (rawbson.Doc, error) {
	for len(p.closed) == 0 {
		found, err := p.scanner.Next()
		if err != nil || !found && len(p.open) == 0 {
			return nil, err
		}
		if found {
			p.add(p.scanner.Doc())
		}
		p.tx.Checker().Hold(&p.held, p.size)
		if !found || p.size > bucketsMemory {
			p.closed = append(p.closed, p.open...)
			p.open, p.size = nil, 0
			clear(p.byMeta)
		}
	}
	doc := p.closed[0].Doc()
	p.closed[0], p.closed = nil, p.closed[1:]
	return doc, nil
}

func (p *packer) add(stored rawbson.Doc) {
	layout := p.series.Options.TimeSeries.Layout
	p.measurement = storage.AppendMeasurement(p.measurement[:0], stored)
	p.size += len(p.measurement)
	meta := metaOf(p.measurement, layout.Fields)
	p.key = append(append(p.key[:0], byte(meta.Type)), meta.Data...)
	i, known := p.byMeta[string(p.key)]
	if known && p.open[i].Add(p.measurement) {
		return
	}
	fresh := bucket.NewBuilder(layout, p.series.Options.Collation.Compare, storage.Serial(stored), p.measurement)
	if known {
		p.closed = append(p.closed, p.open[i])
		p.size -= p.open[i].Size()
		p.open[i] = fresh
		return
	}
	p.byMeta[string(p.key)] = len(p.open)
	p.open = append(p.open, fresh)
	p.size += bucketOverhead
}

func (p *packer) Close() error {
	p.open, p.closed = nil, nil
	p.tx.Checker().Hold(&p.held, 0)
	return p.scanner.Close()
}
