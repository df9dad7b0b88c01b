// Package column reads BSON columns, binary subtype 7: the compressed form in which a
// time-series bucket holds the values that one field has in its measurements.
//
// A column is a series of parts, each of which starts with a control byte:
//
//	00               the end
//	a BSON type      a value, as an element with an empty name
//	80 to DF         1 to 16 blocks of differences, by the low half of the byte; see block.go and series.go
//	F0, F1, F2       a document (for F2 an array) as a template, then parts for the values in it, then 00
//
// Under a template, each value has a series of its own. Their parts are interleaved in the order in
// which a reader needs them. F0 takes an array for one value, and the other two go into arrays.
package column

import (
	"errors"
	"fmt"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// Subtype is that of the binary data that holds a column.
const Subtype = 7

// The control bytes, other than BSON types.
const (
	endMark          = 0x00
	firstBlocksMark  = 0x80
	lastBlocksMark   = 0xDF
	flatTemplateMark = 0xF0
	templateMark     = 0xF1
	arrayMark        = 0xF2
)

var errCutOff = errors.New("the column is cut off")

// A Reader yields the values of a column. It trusts none of its input.
type Reader struct {
	unread []byte
	top    series

	template   rawbson.Value // missing unless the reader is under one
	intoArrays bool
	leaves     []series // one for each value of the template
}

// NewReader returns a reader of data, the bytes that follow the binary subtype. Its values may point into data.
func NewReader(data []byte) *Reader { return &Reader{unread: data} }

// Cost returns about how many bytes the last call of Next had to walk, beside those of its value.
// A few bytes of a column can stand for very many rows, so a caller bounds their sum.
func (r *Reader) Cost() int { return len(r.template.Data) }

// Next returns the value of the next row, which is missing if the row lacks the field.
// After the last row, more is false.
func (r *Reader) Next() (v rawbson.Value, more bool, err error) {
	for {
		switch {
		case !r.template.Missing():
			if !r.endsTemplate() {
				v, err = r.nextRow()
				return v, err == nil, err
			}
			r.template, r.unread = rawbson.Value{}, r.unread[1:]
		case !r.top.spent():
			v, err = r.top.next()
			return v, err == nil, err
		case len(r.unread) == 0:
			return v, false, errCutOff
		case r.unread[0] == endMark:
			if len(r.unread) > 1 {
				return v, false, errors.New("bytes follow the end of the column")
			}
			return v, false, nil
		case r.unread[0] >= flatTemplateMark && r.unread[0] <= arrayMark:
			if err := r.startTemplate(); err != nil {
				return v, false, err
			}
		default:
			v, err = r.nextOf(&r.top)
			return v, err == nil, err
		}
	}
}

// nextOf returns the next value of s, and first gives it the next part of the column if it needs one.
func (r *Reader) nextOf(s *series) (v rawbson.Value, err error) {
	if !s.spent() {
		return s.next()
	}
	if len(r.unread) < 2 {
		return v, errCutOff
	}
	control, rest := r.unread[0], r.unread[1:]
	if control >= firstBlocksMark && control <= lastBlocksMark {
		size := (int(control&0x0F) + 1) * blockSize
		if size > len(rest) {
			return v, errCutOff
		}
		r.unread = rest[size:]
		if err := s.load(rest[:size], int(control-firstBlocksMark)>>4); err != nil {
			return v, err
		}
		return s.next()
	}
	if rest[0] != 0 {
		return v, fmt.Errorf("0x%02x starts neither blocks nor a value", control)
	}
	v, r.unread, err = rawbson.CutValue(rawbson.Type(control), rest[1:])
	if err != nil {
		return v, err
	}
	*s = newSeries(v)
	return v, nil
}

func (r *Reader) startTemplate() (err error) {
	t := rawbson.TypeDocument
	if r.unread[0] == arrayMark {
		t = rawbson.TypeArray
	}
	r.intoArrays = r.unread[0] != flatTemplateMark
	r.template, r.unread, err = rawbson.CutValue(t, r.unread[1:])
	if err != nil {
		return err
	}
	r.leaves = r.leaves[:0]
	r.addLeaves(r.template.Doc())
	if len(r.leaves) == 0 {
		return errors.New("a template has no values")
	}
	if r.endsTemplate() {
		return errors.New("a template has no rows")
	}
	return nil
}

func (r *Reader) isBranch(v rawbson.Value) bool {
	return v.Type == rawbson.TypeDocument || v.Type == rawbson.TypeArray && r.intoArrays
}

func (r *Reader) addLeaves(template rawbson.Doc) {
	for _, v := range template.All() {
		if r.isBranch(v) {
			r.addLeaves(v.Doc())
		} else {
			r.leaves = append(r.leaves, newSeries(v))
		}
	}
}

func (r *Reader) endsTemplate() bool {
	return r.leaves[0].spent() && len(r.unread) > 0 && r.unread[0] == endMark
}

// nextRow fills in the template. Blocks that follow its end may repeat the last row.
func (r *Reader) nextRow() (rawbson.Value, error) {
	row, _, err := r.fill(r.template, r.leaves)
	if !row.Missing() {
		r.top = newSeries(row)
	}
	return row, err
}

// fill returns a branch of the template with the next value of each of its leaves, and the leaves after those.
// A branch whose values are all missing is missing. One that is empty in the template stays so.
func (r *Reader) fill(branch rawbson.Value, leaves []series) (_ rawbson.Value, rest []series, err error) {
	if branch.Doc().IsEmpty() {
		return branch, leaves, nil
	}
	var b rawbson.Builder
	for name, v := range branch.Doc().All() {
		if r.isBranch(v) {
			v, leaves, err = r.fill(v, leaves)
		} else {
			v, err = r.nextOf(&leaves[0])
			leaves = leaves[1:]
		}
		if err != nil {
			return rawbson.Value{}, nil, err
		}
		b.Element(name, v)
	}
	filled := b.Doc()
	if filled.IsEmpty() {
		return rawbson.Value{}, leaves, nil
	}
	return rawbson.Value{Type: branch.Type, Data: filled}, leaves, nil
}
