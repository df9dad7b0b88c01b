package expr

import (
	"fmt"
	"math"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/calendar"
	"github.com/dozen/dozen/internal/engine/lang/number"
)

// The coercions are what some operators do to an operand unasked. They are
// older than $convert, and differ from it.

func coerceToText(v value) ([]byte, error) {
	switch v.Type {
	case rawbson.TypeString, rawbson.TypeSymbol, rawbson.TypeCode:
		return v.TextBytes(), nil
	case rawbson.TypeMissing, rawbson.TypeNull, rawbson.TypeUndefined:
		return nil, nil
	case rawbson.TypeInt32, rawbson.TypeInt64, rawbson.TypeDouble, rawbson.TypeDecimal:
		return []byte(Describe(v)), nil
	case rawbson.TypeDate:
		return calendar.UTC().Format(v.Int64(), calendar.ISOFormat)
	case rawbson.TypeTimestamp:
		seconds, increment := v.Timestamp()
		return fmt.Appendf(nil, "%s:%d", calendar.UTC().At(int64(seconds)*1000).Format("Jan _2 15:04:05"), increment), nil
	}
	return nil, mongoerr.New(mongoerr.NotAString, "can't convert from BSON type %s to String", v.Type)
}

func coerceToLong(v value) (int64, error) {
	if !v.IsNumber() {
		return 0, mongoerr.New(mongoerr.NotALong, "can't convert from BSON type %s to long", v.Type)
	}
	if v.Type == rawbson.TypeDecimal {
		if n, ok := number.ToInt64(v, number.HalfEven); ok {
			return n, nil
		}
		return math.MinInt64, nil // as mongod gives for any decimal out of range
	}
	n, ok := number.ToInt64(v, number.TowardZero)
	if !ok {
		return 0, mongoerr.New(mongoerr.LongOutOfRange, "Can't coerce out of range value %s to long", Describe(v))
	}
	return n, nil
}

func coerceToDate(v value) (int64, error) {
	if millis, ok := v.AsMillis(); ok {
		return millis, nil
	}
	return 0, mongoerr.New(mongoerr.NotADate, "can't convert from BSON type %s to Date", v.Type)
}
