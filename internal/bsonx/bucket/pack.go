package bucket

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// MongoDB's limits on a bucket. A single measurement may be larger.
const (
	maxMeasurements = 1000
	maxBytes        = 125 << 10
)

// A Layout says how a time series divides its measurements into buckets.
type Layout struct {
	Fields
	Rounding int64 // a bucket starts at a multiple of so many seconds
	Span     int64 // and ends less than so many seconds later
}

// A Builder gathers measurements, which must come in order of time and share their meta value,
// into a version 1 bucket. It keeps copies of them.
type Builder struct {
	layout  Layout
	compare Compare
	id      [12]byte
	start   int64 // in milliseconds
	rows    []rawbson.Doc
	size    int
	limits  summary
}

// NewBuilder starts a bucket with its first measurement. The serial becomes the last 8 bytes of its id.
func NewBuilder(layout Layout, compare Compare, serial uint64, first rawbson.Doc) *Builder {
	b := &Builder{layout: layout, compare: compare}
	b.start = roundDown(first.Get(layout.Time).Int64(), layout.Rounding*1000)
	binary.BigEndian.PutUint32(b.id[:], uint32(b.start/1000))
	binary.BigEndian.PutUint64(b.id[4:], serial)
	b.add(first)
	return b
}

func roundDown(n, unit int64) int64 {
	excess := (n%unit + unit) % unit
	if n < math.MinInt64+excess {
		return n
	}
	return n - excess
}

// Size returns the bytes of the measurements so far.
func (b *Builder) Size() int { return b.size }

// Add adds a measurement, unless it needs another bucket: because this one is full, or ends
// before its time, or has a value of another type at one of its paths.
func (b *Builder) Add(measurement rawbson.Doc) (added bool) {
	elapsed := uint64(measurement.Get(b.layout.Time).Int64() - b.start)
	if len(b.rows) == maxMeasurements || b.size+len(measurement) > maxBytes || elapsed >= uint64(b.layout.Span*1000) {
		return false
	}
	for name, v := range measurement.All() {
		if !b.isMeta(name) && !b.limits.child(name).admits(v) {
			return false
		}
	}
	b.add(measurement)
	return true
}

func (b *Builder) isMeta(name []byte) bool {
	return b.layout.Meta != "" && string(name) == b.layout.Meta
}

func (b *Builder) add(measurement rawbson.Doc) {
	measurement = measurement.Clone()
	b.rows = append(b.rows, measurement)
	b.size += len(measurement)
	for name, v := range measurement.All() {
		if !b.isMeta(name) {
			b.limits.ensureChild(name).add(v, b.compare)
		}
	}
}

// Doc returns the bucket.
func (b *Builder) Doc() rawbson.Doc {
	b.limits.child([]byte(b.layout.Time)).least = rawbson.Date(b.start)
	var doc rawbson.Builder
	doc.Value("_id", rawbson.ObjectID(b.id))
	doc.StartDoc("control")
	doc.Int32("version", 1)
	doc.Document("min", b.limits.doc(func(s *summary) rawbson.Value { return s.least }))
	doc.Document("max", b.limits.doc(func(s *summary) rawbson.Value { return s.greatest }))
	doc.End()
	if b.layout.Meta != "" {
		doc.Value("meta", b.rows[0].Get(b.layout.Meta))
	}
	doc.Document("data", b.data())
	return doc.Doc()
}

func (b *Builder) data() rawbson.Doc {
	columns := make([]rawbson.Builder, len(b.limits.children))
	filled := make([]int, len(columns)) // how many rows each has passed
	for row, measurement := range b.rows {
		number := strconv.Itoa(row)
		for name, v := range measurement.All() {
			if i, ok := b.limits.positions[string(name)]; ok && filled[i] <= row {
				columns[i].Value(number, v)
				filled[i] = row + 1
			}
		}
	}
	var data rawbson.Builder
	for i, field := range b.limits.children {
		data.Document(field.name, columns[i].Doc())
	}
	return data.Doc()
}
