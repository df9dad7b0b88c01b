package column

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A series turns differences into values. Each starts from a whole value, which it takes for a number:
//
//	int, long, bool, decimal     its bits
//	double                       its bits, or its product with the power of ten that the control byte names
//	string, code                 up to 16 bytes, big-endian
//	binary                       up to 16 bytes, little-endian; length and subtype stay
//	date, timestamp              its bits; the blocks hold differences of differences
//	ObjectId                     the same for its time and counter, interleaved; the 5 bytes between them stay
//
// A difference of zero repeats the value, and is the only one that other types have.
type series struct {
	blockReader
	value  rawbson.Value // the last that was not missing
	number uint128       // value, as a number
	step   uint128       // the last difference, for the types with differences of differences
	scale  float64       // 0 if the number of a double is its bits
}

const numberSize = 16

// scales is indexed by the high half of the control byte, from 8.
var scales = [...]float64{0, 1, 10, 100, 1e4, 1e8}

// objectIDBytes lists the bytes of an ObjectId that make its number, from the least significant.
var objectIDBytes = [...]int{11, 3, 10, 2, 9, 1, 0}

func newSeries(v rawbson.Value) series {
	var digits [numberSize]byte // little-endian
	switch v.Type {
	case rawbson.TypeInt32, rawbson.TypeInt64, rawbson.TypeBool, rawbson.TypeDecimal, rawbson.TypeDate,
		rawbson.TypeTimestamp:
		copy(digits[:], v.Data)
	case rawbson.TypeObjectID:
		for i, at := range objectIDBytes {
			digits[i] = v.Data[at]
		}
	case rawbson.TypeString, rawbson.TypeCode:
		if text := v.TextBytes(); len(text) <= numberSize && !bytes.HasPrefix(text, []byte{0}) {
			for i, c := range text {
				digits[len(text)-1-i] = c
			}
		}
	case rawbson.TypeBinary:
		if _, data := v.Binary(); len(data) <= numberSize {
			copy(digits[:], data)
		}
	}
	number := uint128{high: binary.LittleEndian.Uint64(digits[8:]), low: binary.LittleEndian.Uint64(digits[:])}
	return series{value: v, number: number}
}

// load gives the series its next blocks. The scale is an index of scales.
func (s *series) load(blocks []byte, scale int) error {
	s.blocks, s.scale = blocks, scales[scale]
	if s.value.Type != rawbson.TypeDouble {
		return nil
	}
	if s.scale == 0 {
		s.number = uint128{low: math.Float64bits(s.value.Double())}
		return nil
	}
	scaled := math.Round(s.value.Double() * s.scale)
	if !(math.Abs(scaled) <= math.MaxInt64) {
		return errors.New("a double does not fit the scale of its differences")
	}
	s.number = uint128{low: uint64(int64(scaled))}
	return nil
}

func (s *series) next() (v rawbson.Value, err error) {
	slot, err := s.blockReader.next()
	if err != nil || slot.missing {
		return v, err
	}
	difference := slot.signed()
	switch s.value.Type {
	case rawbson.TypeMissing:
		return v, errors.New("a difference comes before any value")
	case rawbson.TypeDate, rawbson.TypeTimestamp, rawbson.TypeObjectID:
		s.step = s.step.plus(difference)
		difference = s.step
	}
	if difference == (uint128{}) {
		return s.value, nil
	}
	s.number = s.number.plus(difference)
	s.value, err = s.valueOfNumber()
	return s.value, err
}

// valueOfNumber returns the value that s.number stands for, in the type of s.value.
func (s *series) valueOfNumber() (rawbson.Value, error) {
	var digits [numberSize]byte
	binary.LittleEndian.PutUint64(digits[:], s.number.low)
	binary.LittleEndian.PutUint64(digits[8:], s.number.high)
	switch t := s.value.Type; t {
	case rawbson.TypeInt32, rawbson.TypeInt64, rawbson.TypeDecimal, rawbson.TypeDate, rawbson.TypeTimestamp:
		return rawbson.Value{Type: t, Data: bytes.Clone(digits[:len(s.value.Data)])}, nil
	case rawbson.TypeBool:
		return rawbson.Bool(s.number.low != 0), nil
	case rawbson.TypeDouble:
		if s.scale == 0 {
			return rawbson.Double(math.Float64frombits(s.number.low)), nil
		}
		return rawbson.Double(float64(int64(s.number.low)) / s.scale), nil
	case rawbson.TypeObjectID:
		id := s.value.ObjectID()
		for i, at := range objectIDBytes {
			id[at] = digits[i]
		}
		return rawbson.ObjectID(id), nil
	case rawbson.TypeString, rawbson.TypeCode:
		binary.BigEndian.PutUint64(digits[:], s.number.high)
		binary.BigEndian.PutUint64(digits[8:], s.number.low)
		return rawbson.Value{Type: t, Data: rawbson.String(bytes.TrimLeft(digits[:], "\x00")).Data}, nil
	case rawbson.TypeBinary:
		if subtype, data := s.value.Binary(); len(data) <= numberSize {
			return rawbson.Binary(subtype, digits[:len(data)]), nil
		}
	}
	return rawbson.Value{}, fmt.Errorf("a difference follows a value of type %s that can have none", s.value.Type)
}
