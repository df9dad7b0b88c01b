// Package bucket converts between the measurements of a time series and the buckets in which MongoDB stores
// and dumps them:
//
//	{_id, control: {version, min, max, count}, meta, data: {field: values, ...}}
//
// The measurements of a bucket share their meta value. In version 1, the values of a field are a document
// whose names are the numbers of the rows. In versions 2 and 3 they are compressed; see package column.
package bucket

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/dozen/dozen/internal/bsonx/column"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// What one bucket may unpack to. MongoDB fills one with 1,000 measurements or 12 MiB at
// most, unless it is told otherwise. It does not count the meta value, which each measurement repeats.
const (
	maxUnpackedRows  = 100_000
	maxUnpackedBytes = 256 << 20
)

// Fields names the two fields that have a meaning in a time series.
type Fields struct {
	Time string
	Meta string // "" if there is none
}

// values is the part of a bucket that holds one field.
type values interface {
	// Next returns the value in the next row, which may be missing.
	Next() (v rawbson.Value, more bool, err error)
	Cost() int
}

// Unpack returns the measurements of a bucket. Each has its time first and then its meta value, as MongoDB
// returns them. The bucket must be valid BSON, and nothing else about it is trusted.
func Unpack(bucket rawbson.Doc, fields Fields) ([]rawbson.Doc, error) {
	u, err := newUnpacker(bucket, fields)
	if err != nil {
		return nil, err
	}
	var measurements []rawbson.Doc
	for {
		doc, err := u.next()
		if err != nil {
			return nil, err
		}
		if doc == nil {
			break
		}
		if len(measurements) == maxUnpackedRows {
			return nil, fmt.Errorf("the bucket has more than %d measurements", maxUnpackedRows)
		}
		measurements = append(measurements, doc)
	}
	if len(measurements) == 0 {
		return nil, errors.New("the bucket has no measurements")
	}
	count := bucket.Get("control").Doc().Get("count")
	if n, _ := count.AsInt64(); !count.Missing() && n != int64(len(measurements)) {
		return nil, fmt.Errorf("control.count is %s, but there are %d measurements", count, len(measurements))
	}
	return measurements, nil
}

type unpacker struct {
	Fields
	meta   rawbson.Value
	times  values
	others []field
	cost   int
	row    rawbson.Builder
}

type field struct {
	name []byte
	values
}

func newUnpacker(bucket rawbson.Doc, fields Fields) (*unpacker, error) {
	control, data := bucket.Get("control"), bucket.Get("data")
	if control.Type != rawbson.TypeDocument || data.Type != rawbson.TypeDocument {
		return nil, errors.New("a bucket needs the documents control and data")
	}
	version, _ := control.Doc().Get("version").AsInt64()
	if version < 1 || version > 3 {
		return nil, errors.New("control.version is not 1, 2 or 3")
	}
	u := &unpacker{Fields: fields, meta: bucket.Get("meta")}
	if fields.Meta == "" && !u.meta.Missing() {
		return nil, errors.New("the bucket has a meta value, but the time series has no metaField")
	}
	for name, v := range data.Doc().All() {
		values := valuesOf(v)
		switch {
		case values == nil:
			return nil, fmt.Errorf("data.%s is neither a document nor a column", name)
		case string(name) == fields.Time && u.times == nil:
			u.times = values
		case string(name) == fields.Time, string(name) == fields.Meta && fields.Meta != "":
			return nil, fmt.Errorf("data.%s would be in a measurement twice", name)
		default:
			u.others = append(u.others, field{name, values})
		}
	}
	if u.times == nil {
		return nil, fmt.Errorf("data.%s, the time field, is missing", fields.Time)
	}
	return u, nil
}

// valuesOf returns nil if v has neither form.
func valuesOf(v rawbson.Value) values {
	switch v.Type {
	case rawbson.TypeDocument:
		numbered := &numberedValues{Iter: v.Doc().Iter()}
		numbered.more = numbered.Iter.Next()
		return numbered
	case rawbson.TypeBinary:
		if subtype, data := v.Binary(); subtype == column.Subtype {
			return column.NewReader(data)
		}
	}
	return nil
}

// next returns the next measurement, or nil after the last.
func (u *unpacker) next() (rawbson.Doc, error) {
	const perValue = 4 // It takes time even if it is missing.
	time, more, err := u.times.Next()
	switch {
	case err != nil:
		return nil, fmt.Errorf("data.%s: %w", u.Time, err)
	case !more:
		return nil, u.checkEnd()
	case time.Type != rawbson.TypeDate:
		return nil, fmt.Errorf("data.%s has a value that is not a date", u.Time)
	}
	u.row.Reset()
	u.row.Value(u.Time, time)
	u.row.Value(u.Meta, u.meta)
	for _, f := range u.others {
		v, _, err := f.Next()
		if err != nil {
			return nil, fmt.Errorf("data.%s: %w", f.name, err)
		}
		u.row.Element(f.name, v)
		u.cost += perValue + f.Cost()
	}
	u.cost += u.row.Size()
	if u.cost > maxUnpackedBytes {
		return nil, fmt.Errorf("the bucket unpacks to more than %d MiB", maxUnpackedBytes>>20)
	}
	return u.row.Doc().Clone(), nil
}

// checkEnd makes sure that no value is left over once the times have ended.
func (u *unpacker) checkEnd() error {
	for _, f := range u.others {
		switch _, more, err := f.Next(); {
		case err != nil:
			return fmt.Errorf("data.%s: %w", f.name, err)
		case more:
			return fmt.Errorf("data.%s has values in rows that have no time, or out of order", f.name)
		}
	}
	return nil
}

// numberedValues reads a field of a version 1 bucket.
type numberedValues struct {
	rawbson.Iter // stands on the first value not yet returned, if there is more
	more         bool
	row          int
}

func (n *numberedValues) Cost() int { return 0 }

func (n *numberedValues) Next() (v rawbson.Value, more bool, err error) {
	more = n.more
	if more && string(n.Name) == strconv.Itoa(n.row) {
		v = n.Value
		n.more = n.Iter.Next()
	}
	n.row++
	return v, more, nil
}
