package number

import (
	"math"

	"github.com/cockroachdb/apd/v3"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A Sum adds up many numbers with less error than repeated calls of [Add]:
// integers stay exact past an overflow, and doubles carry twice their
// precision. The zero Sum is the int 0. Only decimals make it allocate.
type Sum struct {
	widest   rawbson.Type
	whole    int64        // the total while it is of integers only, and fits
	spilled  bool         // binary has taken over from whole
	binary   doubleDouble // everything but the decimals
	decimals *apd.Decimal
}

// Add adds v to the sum.
func (s *Sum) Add(v rawbson.Value) {
	if v.Type != s.widest {
		s.widest = Wider(s.widest, v.Type)
	}
	switch v.Type {
	case rawbson.TypeDecimal:
		if s.decimals == nil {
			s.decimals = new(apd.Decimal)
		}
		addTo(s.decimals, unpack(v))
	case rawbson.TypeDouble:
		s.spill()
		s.binary.add(v.Double())
	default:
		if n, ok := AddInt64(s.whole, long(v)); ok && !s.spilled {
			s.whole = n
			return
		}
		s.spill()
		if v.Type == rawbson.TypeInt32 {
			s.binary.add(Float(v))
		} else {
			s.binary.addInt64(v.Int64())
		}
	}
}

func (s *Sum) spill() {
	if !s.spilled {
		s.spilled = true
		s.binary.addInt64(s.whole)
	}
}

// Total returns the sum so far.
func (s *Sum) Total() rawbson.Value {
	t := Wider(s.widest, rawbson.TypeInt32)
	if IsInteger(t) && !s.spilled {
		return Integer(t, s.whole)
	}
	rest := *s
	rest.spill()
	if t == rawbson.TypeDecimal {
		total := rest.binary.decimal()
		addTo(total, s.decimals)
		return pack(total)
	}
	if n, ok := rest.binary.int64(); ok && IsInteger(t) {
		return Integer(t, n)
	}
	return rawbson.Double(rest.binary.float())
}

func addTo(total, d *apd.Decimal) {
	if _, err := decimal128().Add(total, total, d); err != nil {
		total.Form = apd.NaN
	}
}

// A doubleDouble is the unevaluated sum high + low (Dekker, 1971).
type doubleDouble struct {
	high, low float64
	plain     float64 // the naive sum, which is the right one once an infinity has made high NaN
}

func (d *doubleDouble) add(x float64) {
	d.plain += x
	carried := x + d.low
	d.low -= carried - x
	sum := d.high + carried
	part := sum - d.high
	d.low += (d.high - (sum - part)) + (carried - part)
	d.high = sum
}

// addInt64 adds n in two halves, each of which is exactly a double.
func (d *doubleDouble) addInt64(n int64) {
	upper := n / (1 << 32) * (1 << 32)
	d.add(float64(n - upper))
	d.add(float64(upper))
}

func (d *doubleDouble) float() float64 {
	if math.IsNaN(d.high) {
		return d.plain
	}
	return d.high
}

func (d *doubleDouble) decimal() *apd.Decimal {
	if f := d.float(); math.IsNaN(f) || math.IsInf(f, 0) {
		return fromFloat(f, precision)
	}
	total := exactly(rawbson.Double(d.high))
	addTo(total, exactly(rawbson.Double(d.low)))
	return total
}

// int64 returns a sum of integers, if it fits.
func (d *doubleDouble) int64() (int64, bool) {
	if d.high == 1<<63 {
		return math.MaxInt64 + int64(d.low+1), d.low < 0
	}
	if !(math.Abs(d.high) <= 1<<63) {
		return 0, false
	}
	return AddInt64(int64(d.high), int64(d.low))
}
