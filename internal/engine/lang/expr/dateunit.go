package expr

import (
	"cmp"
	"math"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/calendar"
)

// The operators in this file count in units of time. Each reads its arguments
// in mongod's order, and the first that is null or wrong decides the result.

func unitOf(op string, v value) (calendar.Unit, error) {
	if v.Nullish() {
		return calendar.Unit{}, errNullInput
	}
	if !isString(v) {
		return calendar.Unit{}, mongoerr.New(mongoerr.TimeUnitNotString,
			"%s requires 'unit' to be a string, but got %s", op, v.Type)
	}
	unit, err := calendar.ParseUnit(v.Text())
	if err != nil {
		err = mongoerr.During(op+" parameter 'unit' value parsing failed", err)
	}
	return unit, err
}

// weekStartOf reads the optional startOfWeek, which only weeks look at.
func weekStartOf(op string, unit calendar.Unit, v value) (time.Weekday, error) {
	switch {
	case !unit.IsWeek() || v.Missing():
		return time.Sunday, nil
	case v.Nullish():
		return 0, errNullInput
	case !isString(v):
		return 0, mongoerr.New(mongoerr.StartOfWeekNotString,
			"%s requires 'startOfWeek' to be a string, but got %s", op, v.Type)
	}
	day, ok := calendar.ParseWeekday(v.Text())
	if !ok {
		return 0, mongoerr.New(mongoerr.UnknownStartOfWeek,
			"%s parameter 'startOfWeek' value cannot be recognized as a day of a week: %s", op, v.Text())
	}
	return day, nil
}

func instantOf(op, name string, v value) (int64, error) {
	millis, ok := v.AsMillis()
	if !ok {
		return 0, mongoerr.New(mongoerr.DateOperandNotDate,
			"%s requires '%s' to be a date, but got %s", op, name, v.Type)
	}
	return millis, nil
}

func dateAdd(op string, sign int64) parser {
	const expected = ". Expected arguments are startDate, unit, amount, and optionally timezone."
	const required = mongoerr.DateAddMissingArgument
	return signature{
		notObject: template{mongoerr.DateAddNotObject, "{op} expects an object as its argument"},
		unknown:   template{mongoerr.DateAddUnknownArgument, unrecognizedArgument + expected},
		missing:   "{op} requires startDate, unit, and amount to be present",
		params:    []param{{"startDate", required}, {"unit", required}, {"amount", required}, {name: "timezone"}},
	}.parser(func(args []value) (value, error) {
		if args[0].Nullish() {
			return null()
		}
		zone, zoneErr := zoneOf(args[3])
		unit, unitErr := unitOf(op, args[1])
		start, isDate := args[0].AsMillis()
		amount, isWhole := args[2].AsInt64()
		switch {
		case unitErr != nil || args[2].Nullish():
			return rawbson.Null(), unitErr
		case zoneErr != nil:
			return value{}, zoneErr
		case !isDate:
			return fail(mongoerr.DateAddStartNotDate, "%s requires startDate to be convertible to a date", op)
		case !isWhole:
			return fail(mongoerr.DateAddAmountNotInteger, "%s expects integer amount of time units", op)
		case sign < 0 && amount == math.MinInt64:
			return fail(mongoerr.DateSubtractAmountOutOfRange,
				"invalid $dateSubtract 'amount' parameter value: %d", amount)
		case !unit.Spans(amount):
			return fail(mongoerr.DateAddAmountOutOfRange,
				"invalid dateAdd 'amount' parameter value: %d %s", sign*amount, args[1].Text())
		}
		moved, ok := zone.Add(start, unit, sign*amount)
		if !ok {
			return fail(mongoerr.DateAddOverflow, "dateAdd overflowed")
		}
		return rawbson.Date(moved), nil
	})
}

func dateDiff(op string) parser {
	return signature{
		notObject: template{mongoerr.DateDiffNotObject, onlyObject},
		unknown:   template{mongoerr.DateDiffUnknownArgument, unrecognizedArgument},
		params: []param{
			{"startDate", mongoerr.DateDiffMissingStart}, {"endDate", mongoerr.DateDiffMissingEnd},
			{"unit", mongoerr.DateDiffMissingUnit}, {name: "timezone"}, {name: "startOfWeek"},
		},
	}.parser(func(args []value) (value, error) {
		if anyNullish(args[:3]...) {
			return null()
		}
		unit, unitErr := unitOf(op, args[2])
		weekStart, weekErr := weekStartOf(op, unit, args[4])
		zone, zoneErr := zoneOf(args[3])
		start, startErr := instantOf(op, "startDate", args[0])
		end, endErr := instantOf(op, "endDate", args[1])
		if err := cmp.Or(unitErr, weekErr, zoneErr, startErr, endErr); err != nil {
			return value{}, err
		}
		n, ok := zone.Diff(start, end, unit, weekStart)
		if !ok {
			return fail(mongoerr.DateDiffOverflow, "dateDiff overflowed")
		}
		return rawbson.Int64(n), nil
	})
}

func dateTrunc(op string) parser {
	const expected = ". Expected arguments are date, unit, and optionally, binSize, timezone, startOfWeek"
	return signature{
		notObject: template{mongoerr.DateTruncNotObject, onlyObject},
		unknown:   template{mongoerr.DateTruncUnknownArgument, unrecognizedArgument + expected},
		params: []param{
			{"date", mongoerr.DateTruncMissingDate}, {"unit", mongoerr.DateTruncMissingUnit},
			{name: "binSize"}, {name: "timezone"}, {name: "startOfWeek"},
		},
	}.parser(func(args []value) (value, error) {
		if args[0].Nullish() {
			return null()
		}
		unit, unitErr := unitOf(op, args[1])
		size, sizeErr := binSizeOf(args[2])
		weekStart, weekErr := weekStartOf(op, unit, args[4])
		zone, zoneErr := zoneOf(args[3])
		millis, dateErr := instantOf(op, "date", args[0])
		if err := cmp.Or(sizeErr, unitErr, weekErr, zoneErr, dateErr); err != nil {
			return value{}, err
		}
		start, err := zone.Truncate(millis, unit, size, weekStart)
		return rawbson.Date(start), err
	})
}

func binSizeOf(v value) (int64, error) {
	switch size, ok := v.AsInt64(); {
	case v.Missing():
		return 1, nil
	case v.Nullish():
		return 0, errNullInput
	case !ok:
		return 0, mongoerr.New(mongoerr.DateTruncBinNotLong,
			"$dateTrunc requires 'binSize' to be a 64-bit integer, but got value '%s' of type %s", Describe(v), v.Type)
	case size <= 0:
		return 0, mongoerr.New(mongoerr.DateTruncBinNotPositive,
			"$dateTrunc requires 'binSize' to be greater than 0, but got value %d", size)
	default:
		return size, nil
	}
}
