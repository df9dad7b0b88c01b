package expr

import (
	"math"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/calendar"
)

// zoneOf reads an optional timezone argument. For a null one it returns errNullInput.
func zoneOf(v value) (calendar.Zone, error) {
	switch {
	case v.Missing():
		return calendar.UTC(), nil
	case v.Nullish():
		return calendar.Zone{}, errNullInput
	case !isString(v):
		return calendar.Zone{}, mongoerr.New(mongoerr.TimeZoneNotString,
			"timezone must evaluate to a string, found %s", v.Type)
	}
	return calendar.LoadZone(v.Text())
}

// datePart parses an operator of a date, or of {date, timezone}.
func datePart(part func(time.Time) int, typed func(int64) value) parser {
	parse := signature{
		unknown: template{mongoerr.DatePartUnknownArgument, `unrecognized option to {op}: "{name}"`},
		missing: "missing '{name}' argument to {op}, provided: {op}: {value}",
		params:  []param{{"date", mongoerr.DatePartMissingDate}, {name: "timezone"}},
	}.parser(func(args []value) (value, error) {
		if args[0].Nullish() {
			return null()
		}
		millis, err := coerceToDate(args[0])
		if err != nil {
			return value{}, err
		}
		zone, err := zoneOf(args[1])
		if err != nil {
			return value{}, err
		}
		return typed(int64(part(zone.At(millis)))), nil
	})
	return func(c *compiler, op string, arg value) Expr {
		switch {
		case isArray(arg) && arg.Doc().Len() != 1:
			return c.failf(mongoerr.DatePartNotOneArgument,
				"%s accepts exactly one argument if given an array, but was given %d", op, arg.Doc().Len())
		case isArray(arg):
			arg = arg.Doc().First().Value
		case isDocument(arg) && !IsOperator(arg):
			return parse(c, op, arg)
		}
		return parse(c, op, rawbson.Document(rawbson.Field("date", arg)))
	}
}

// partNames returns the names of the fields of calendar.Parts.
func partNames(iso bool) [7]string {
	if iso {
		return [...]string{"isoWeekYear", "isoWeek", "isoDayOfWeek", "hour", "minute", "second", "millisecond"}
	}
	return [...]string{"year", "month", "day", "hour", "minute", "second", "millisecond"}
}

func dateToParts() parser {
	return signature{
		notObject: template{mongoerr.DateToPartsNotObject, onlyObject},
		unknown:   template{mongoerr.DateToPartsUnknownArgument, unrecognizedArgument},
		params:    []param{{"date", mongoerr.DateToPartsMissingDate}, {name: "timezone"}, {name: "iso8601"}},
	}.parser(func(args []value) (value, error) {
		date, iso := args[0], args[2]
		zone, err := zoneOf(args[1])
		switch {
		case err != nil:
			return value{}, err
		case !iso.Nullish() && iso.Type != rawbson.TypeBool:
			return fail(mongoerr.DateToPartsISONotBool, "iso8601 must evaluate to a bool, found %s", iso.Type)
		case date.Nullish() || givenNull(iso):
			return null()
		}
		millis, err := coerceToDate(date)
		p := zone.PartsAt(millis, iso.Truthy())
		var b rawbson.Builder
		for i, n := range [...]int{p.Year, p.Month, p.Day, p.Hour, p.Minute, p.Second, p.Millisecond} {
			b.Int32(partNames(p.ISO)[i], int32(n))
		}
		return rawbson.Document(b.Doc()), err
	})
}

func parseDateFromParts(c *compiler, op string, arg value) Expr {
	has := func(name string) bool { return isDocument(arg) && !arg.Doc().Get(name).Missing() }
	iso := !has("year")
	s := signature{
		notObject: template{mongoerr.DateFromPartsNotObject, onlyObject},
		unknown:   template{mongoerr.DateFromPartsUnknownArgument, unrecognizedArgument},
		missing:   "{op} requires either 'year' or 'isoWeekYear' to be present",
	}
	for _, i := range partOrder {
		switch i {
		case zonePart:
			s.params = append(s.params, param{name: "timezone"})
		case yearPart:
			s.params = append(s.params, param{partNames(iso)[i], mongoerr.DateFromPartsMissingYear})
		default:
			s.params = append(s.params, param{name: partNames(iso)[i]})
		}
	}
	others := partNames(!iso)
	for _, name := range others[:3] {
		switch {
		case has(name) && !iso:
			return c.failf(mongoerr.DateFromPartsYearWithISO,
				"$dateFromParts does not allow mixing natural dates with ISO dates")
		case has(name) && has("isoWeekYear"):
			return c.failf(mongoerr.DateFromPartsISOYearWithNatural,
				"$dateFromParts does not allow mixing ISO dates with natural dates")
		case has(name):
			s.params = append(s.params, param{name: name}) // to reach the error for having no year
		}
	}
	e := s.parser(func(args []value) (value, error) { return dateFromParts(args, iso) })(c, op, arg)
	if n, ok := e.(*call); ok {
		n.stopAtNull = len(partOrder)
	}
	return e
}

const yearPart, zonePart = 0, 7

// partOrder is how mongod reads the parts: the time, the zone and then the date. It stops at the first null.
var partOrder = [...]int{3, 4, 5, 6, zonePart, yearPart, 1, 2}

func dateFromParts(args []value, iso bool) (value, error) {
	parts := [7]int{0, 1, 1} // The month and the day start from 1.
	var zone calendar.Zone
	for at, i := range partOrder {
		var err error
		if i == zonePart {
			zone, err = zoneOf(args[at])
		} else if i == yearPart || !args[at].Missing() {
			parts[i], err = readPart(partNames(iso)[i], args[at], 1 <= i && i <= 4)
		}
		if err != nil {
			return value{}, err
		}
	}
	if err := checkParts(parts, iso); err != nil {
		return value{}, err
	}
	return rawbson.Date(zone.Join(calendar.Parts{
		ISO: iso, Year: parts[0], Month: parts[1], Day: parts[2],
		Hour: parts[3], Minute: parts[4], Second: parts[5], Millisecond: parts[6],
	})), nil
}

func readPart(name string, v value, isSmall bool) (int, error) {
	switch n, ok := v.AsInt64(); {
	case v.Nullish():
		return 0, errNullInput
	case !ok:
		return 0, mongoerr.New(mongoerr.DateFromPartsNotInteger,
			"'%s' must evaluate to an integer, found %s with value %s", name, v.Type, Describe(v))
	case isSmall && n != int64(int16(n)):
		return 0, mongoerr.New(mongoerr.DateFromPartsOutOfRange,
			"'%s' must evaluate to a value in the range [-32768, 32767]; value %d is not in range", name, n)
	default:
		return int(n), nil
	}
}

// checkParts checks those that readPart leaves unbounded.
func checkParts(parts [7]int, iso bool) error {
	const mostSeconds = 9e15 // which with the other parts is within the range of dates
	code := mongoerr.DateFromPartsYearOutOfRange
	if iso {
		code = mongoerr.DateFromPartsISOYearOutOfRange
	}
	if year := parts[0]; year < 1 || year > 9999 {
		return mongoerr.New(code,
			"'%s' must evaluate to an integer in the range 1 to 9999, found %d", partNames(iso)[0], year)
	}
	if math.Abs(float64(parts[5]))+math.Abs(float64(parts[6]))/1000 > mostSeconds {
		return mongoerr.New(mongoerr.DurationOverflow,
			"Overflow casting from a lower-precision duration to a higher-precision duration")
	}
	return nil
}

func dateToString() parser {
	return signature{
		notObject: template{mongoerr.DateToStringNotObject, onlyObject},
		unknown:   template{mongoerr.DateToStringUnknownArgument, unrecognizedArgument},
		params: []param{
			{"date", mongoerr.DateToStringMissingDate}, {name: "format"}, {name: "timezone"}, {name: "onNull"},
		},
	}.parser(func(args []value) (value, error) {
		format, err := formatOf("$dateToString", mongoerr.DateToStringFormatNotString, args[1], calendar.CheckFormat)
		if err != nil {
			return value{}, err
		}
		zone, err := zoneForText(args[0], args[2])
		if err != nil || givenNull(args[1], args[2]) {
			return rawbson.Null(), err
		}
		if args[1].Missing() {
			format = zone.DefaultFormat()
		}
		millis, err := coerceToDate(args[0])
		if err != nil {
			return value{}, err
		}
		const growth = len("September")/len("%B") + 1
		if err := checkSize(growth * len(format)); err != nil {
			return value{}, err
		}
		text, err := zone.Format(millis, format)
		return rawbson.String(text), err
	})
}

func dateFromString() parser {
	const notObject = "{op} only supports an object as an argument, found: {type}"
	return signature{
		notObject: template{mongoerr.DateFromStringNotObject, notObject},
		unknown:   template{mongoerr.DateFromStringUnknownArgument, unrecognizedArgument},
		params: []param{
			{"dateString", mongoerr.DateFromStringMissingString}, {name: "format"}, {name: "timezone"},
			{name: "onNull"}, {name: "onError"},
		},
	}.parser(func(args []value) (value, error) {
		format, err := formatOf("$dateFromString", mongoerr.DateFromStringFormatNotString, args[1],
			calendar.CheckScanFormat)
		if err != nil {
			return value{}, err
		}
		text := args[0]
		zone, err := zoneForText(text, args[2])
		var millis int64
		switch {
		case err != nil:
		case !isString(text):
			return fail(mongoerr.ConversionFailure,
				"$dateFromString requires that 'dateString' be a string, found: %s with value %s",
				text.Type, Describe(text))
		case givenNull(args[1], args[2]):
			return null()
		case args[1].Missing():
			millis, err = zone.Parse(text.Text())
		default:
			millis, err = zone.Scan(text.Text(), format)
		}
		return rawbson.Date(millis), err
	})
}

// formatOf reads an optional format, which is checked even if the input is null.
func formatOf(op string, notString mongoerr.Code, v value, check func(string) error) (string, error) {
	switch {
	case v.Nullish():
		return "", nil
	case !isString(v):
		return "", mongoerr.New(notString,
			"%s requires that 'format' be a string, found: %s with value %s", op, v.Type, Describe(v))
	}
	return v.Text(), check(v.Text())
}

// zoneForText is like zoneOf, but it is a null input, not a null zone, that calls for onNull.
func zoneForText(input, timezone value) (zone calendar.Zone, err error) {
	if !givenNull(timezone) {
		zone, err = zoneOf(timezone)
	}
	if err == nil && input.Nullish() {
		err = errNullInput
	}
	return zone, err
}
