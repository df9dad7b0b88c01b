package expr

import (
	"bytes"
	"math"
	"unicode/utf8"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// countCodePoints counts the bytes that start one, so it has an answer for any text.
func countCodePoints(text []byte) (n int) {
	for _, b := range text {
		if utf8.RuneStart(b) {
			n++
		}
	}
	return n
}

// skipCodePoints returns the offset of code point n, or the length of a shorter text.
func skipCodePoints(text []byte, n int) int {
	for i, b := range text {
		if utf8.RuneStart(b) {
			if n == 0 {
				return i
			}
			n--
		}
	}
	return len(text)
}

func strLenBytes(v value) (value, error) {
	if !isString(v) {
		return fail(mongoerr.StrLenBytesNotString, "$strLenBytes requires a string argument, found: %s", v.Type)
	}
	return rawbson.Int(int64(len(v.TextBytes()))), nil
}

func strLenCP(v value) (value, error) {
	if !isString(v) {
		return fail(mongoerr.StrLenCPNotString, "$strLenCP requires a string argument, found: %s", v.Type)
	}
	return rawbson.Int(int64(countCodePoints(v.TextBytes()))), nil
}

func substrBytes(args []value) (value, error) {
	text, err := coerceToText(args[0])
	switch {
	case err != nil:
		return value{}, err
	case !args[1].IsNumber():
		return fail(mongoerr.SubstrStartNotNumber,
			"$substrBytes:  starting index must be a numeric type (is BSON type %s)", args[1].Type)
	case !args[2].IsNumber():
		return fail(mongoerr.SubstrLengthNotNumber,
			"$substrBytes:  length must be a numeric type (is BSON type %s)", args[2].Type)
	}
	start, err := coerceToLong(args[1])
	if err != nil {
		return value{}, err
	}
	if start < 0 {
		return fail(mongoerr.SubstrStartNegative, "$substrBytes:  starting index must be non-negative (got: %d)", start)
	}
	length, err := coerceToLong(args[2])
	if err != nil {
		return value{}, err
	}
	text = text[min(start, int64(len(text))):]
	if len(text) > 0 && !utf8.RuneStart(text[0]) {
		return fail(mongoerr.SubstrStartInsideCharacter,
			"$substrBytes:  Invalid range, starting index is a UTF-8 continuation byte.")
	}
	if 0 <= length && length < int64(len(text)) {
		if !utf8.RuneStart(text[length]) {
			return fail(mongoerr.SubstrEndInsideCharacter,
				"$substrBytes:  Invalid range, ending index is in the middle of a UTF-8 character.")
		}
		text = text[:length]
	}
	return rawbson.String(text), nil
}

func substrCP(args []value) (value, error) {
	text, err := coerceToText(args[0])
	start, startOK := asInt32(args[1])
	length, lengthOK := asInt32(args[2])
	switch {
	case err != nil:
		return value{}, err
	case !args[1].IsNumber():
		return fail(mongoerr.SubstrCPStartNotNumber,
			"$substrCP: starting index must be a numeric type (is BSON type %s)", args[1].Type)
	case !startOK:
		return fail(mongoerr.SubstrCPStartNotInt32,
			"$substrCP: starting index cannot be represented as a 32-bit integral value: %s", Describe(args[1]))
	case !args[2].IsNumber():
		return fail(mongoerr.SubstrCPLengthNotNumber,
			"$substrCP: length must be a numeric type (is BSON type %s)", args[2].Type)
	case !lengthOK:
		return fail(mongoerr.SubstrCPLengthNotInt32,
			"$substrCP: length cannot be represented as a 32-bit integral value: %s", Describe(args[2]))
	case length < 0:
		return fail(mongoerr.SubstrCPLengthNegative, "$substrCP: length must be a nonnegative integer.")
	case start < 0:
		return fail(mongoerr.SubstrCPStartNegative, "$substrCP: the starting index must be nonnegative integer.")
	}
	text = text[skipCodePoints(text, start):]
	return rawbson.String(text[:skipCodePoints(text, length)]), nil
}

// searchRange reads the optional third and fourth operands of an $indexOf operator.
func searchRange(op string, notWhole, negative mongoerr.Code, args []value) (start, end int, err error) {
	bounds := [2]int{0, math.MaxInt32}
	for i, v := range args[2:] {
		which := [...]string{"starting", "ending"}[i]
		n, ok := asInt32(v)
		if !ok {
			return 0, 0, mongoerr.New(notWhole,
				"%srequires an integral %s index, found a value of type: %s, with value: %s",
				op, which, v.Type, Describe(v))
		}
		if n < 0 {
			return 0, 0, mongoerr.New(negative, "%s requires a nonnegative %s index, found: %d", op, which, n)
		}
		bounds[i] = n
	}
	return bounds[0], bounds[1], nil
}

// textSearchRange checks the operands of $indexOfBytes or $indexOfCP. For a null text it returns errNullInput.
func textSearchRange(op string, textCode, partCode mongoerr.Code, args []value) (start, end int, err error) {
	switch {
	case args[0].Nullish():
		return 0, 0, errNullInput
	case !isString(args[0]):
		return 0, 0, mongoerr.New(textCode, "%s requires a string as the first argument, found: %s", op, args[0].Type)
	case !isString(args[1]):
		return 0, 0, mongoerr.New(partCode, "%s requires a string as the second argument, found: %s", op, args[1].Type)
	}
	return searchRange(op, mongoerr.IndexOfBoundNotInteger, mongoerr.IndexOfBoundNegative, args)
}

func indexOfBytes(args []value) (value, error) {
	start, end, err := textSearchRange("$indexOfBytes", mongoerr.IndexOfBytesInputNotString,
		mongoerr.IndexOfBytesPartNotString, args)
	if err != nil {
		return value{}, err
	}
	text, part := args[0].TextBytes(), args[1].TextBytes()
	if end := min(end, len(text)); start <= end {
		if i := bytes.Index(text[start:end], part); i >= 0 {
			return rawbson.Int(int64(start + i)), nil
		}
	}
	return rawbson.Int(-1), nil
}

// indexOfCP differs from indexOfBytes in that a match need only start before the end.
func indexOfCP(args []value) (value, error) {
	start, end, err := textSearchRange("$indexOfCP",
		mongoerr.IndexOfCPInputNotString, mongoerr.IndexOfCPPartNotString, args)
	if err != nil {
		return value{}, err
	}
	text, part := args[0].TextBytes(), args[1].TextBytes()
	if len(text) == 0 && len(part) == 0 && start == 0 {
		return rawbson.Int(0), nil
	}
	text = text[skipCodePoints(text, start):]
	if i := bytes.Index(text, part); i >= 0 && len(text) > 0 {
		if at := start + countCodePoints(text[:i]); at < end {
			return rawbson.Int(int64(at)), nil
		}
	}
	return rawbson.Int(-1), nil
}
