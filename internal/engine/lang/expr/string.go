package expr

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

func isString(v value) bool { return v.Type == rawbson.TypeString }

func concat(args []value) (value, error) {
	size := 0
	for _, v := range args {
		switch {
		case v.Nullish():
			return null()
		case !isString(v):
			return fail(mongoerr.ConcatNotString, "$concat only supports strings, not %s", v.Type)
		}
		size += len(v.TextBytes())
	}
	if err := checkSize(size); err != nil {
		return value{}, err
	}
	text := make([]byte, 0, size)
	for _, v := range args {
		text = append(text, v.TextBytes()...)
	}
	return rawbson.String(text), nil
}

func toLower(v value) (value, error) { return changeCase(v, 'A', 'a') }

func toUpper(v value) (value, error) { return changeCase(v, 'a', 'A') }

// changeCase changes ASCII letters only, as MongoDB does. Each case is given by its first letter.
func changeCase(v value, from, to byte) (value, error) {
	text, err := coerceToText(v)
	changed := rawbson.String(text)
	for i, b := range text {
		if from <= b && b < from+26 {
			changed.TextBytes()[i] = b - from + to
		}
	}
	return changed, err
}

// MongoDB changes the case of ASCII letters only.

func strcasecmp(a, b value) (value, error) {
	a, errA := toUpper(a)
	b, errB := toUpper(b)
	return rawbson.Int32(int32(bytes.Compare(a.TextBytes(), b.TextBytes()))), cmp.Or(errA, errB)
}

func split(input, separator value) (value, error) {
	switch {
	case anyNullish(input, separator):
		return null()
	case !isString(input):
		return fail(mongoerr.SplitInputNotString,
			"$split requires an expression that evaluates to a string as a first argument, found: %s", input.Type)
	case separator.Type == rawbson.TypeRegex:
		return value{}, mongoerr.Unsupported("a regular expression in $split")
	case !isString(separator):
		return fail(mongoerr.SplitSeparatorNotString,
			"$split requires an expression that evaluates to a string as a second argument, found: %s", separator.Type)
	case len(separator.TextBytes()) == 0:
		return fail(mongoerr.SplitSeparatorEmpty, "$split requires a non-empty separator")
	}
	b := newArray()
	for part := range bytes.SplitSeq(input.TextBytes(), separator.TextBytes()) {
		b.push(rawbson.String(part))
		if b.err != nil {
			break
		}
	}
	return b.finish()
}

// whitespace is what $trim removes unless told otherwise.
const whitespace = "\x00 \t\n\v\f\r\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"

func trim(op string, cut func([]byte, func(rune) bool) []byte) parser {
	return signature{
		notObject: template{mongoerr.TrimNotObject, onlyObjectFound},
		unknown:   template{mongoerr.TrimUnknownArgument, unknownArgument},
		missing:   "{op} requires an '{name}' field",
		params:    []param{{"input", mongoerr.TrimMissingInput}, {name: "chars"}},
	}.parser(func(args []value) (value, error) {
		input, chars := args[0], args[1]
		switch {
		case input.Nullish():
			return null()
		case !isString(input):
			return fail(mongoerr.TrimInputNotString,
				"%s requires its input to be a string, got %s (of type %s) instead.", op, Describe(input), input.Type)
		case chars.Missing():
			isSpace := func(r rune) bool { return strings.ContainsRune(whitespace, r) }
			return rawbson.String(cut(input.TextBytes(), isSpace)), nil
		case chars.Nullish():
			return null()
		case !isString(chars):
			return fail(mongoerr.TrimCharsNotString,
				"%s requires 'chars' to be a string, got %s (of type %s) instead.", op, Describe(chars), chars.Type)
		}
		unwanted := map[rune]bool{}
		for _, r := range string(chars.TextBytes()) {
			unwanted[r] = true
		}
		return rawbson.String(cut(input.TextBytes(), func(r rune) bool { return unwanted[r] })), nil
	})
}

// replace parses an operator that replaces up to so many occurrences.
func replace(op string, most int) parser {
	s := signature{
		notObject: template{mongoerr.ReplaceNotObject, requiresObject},
		unknown:   template{mongoerr.ReplaceUnknownArgument, unknownArgument},
		missing:   requiresSpecified,
		params: []param{
			{"input", mongoerr.ReplaceMissingInput}, {"find", mongoerr.ReplaceMissingFind},
			{"replacement", mongoerr.ReplaceMissingReplacement},
		},
		neverFolded: true,
	}
	codes := []mongoerr.Code{mongoerr.ReplaceInputNotString, mongoerr.ReplaceFindNotString,
		mongoerr.ReplacementNotString}
	return s.parser(func(args []value) (value, error) {
		for i, code := range codes {
			if i == 1 && args[i].Type == rawbson.TypeRegex {
				return value{}, mongoerr.Unsupported("a regular expression in %s", op)
			}
			if !args[i].Nullish() && !isString(args[i]) {
				return fail(code,
					"%s requires that '%s' be a string, found: %s", op, s.params[i].name, Describe(args[i]))
			}
		}
		if anyNullish(args...) {
			return null()
		}
		input, find, replacement := args[0].TextBytes(), args[1].TextBytes(), args[2].TextBytes()
		n := min(bytes.Count(input, find), most)
		if err := checkSize(len(input) + n*(len(replacement)-len(find))); err != nil {
			return value{}, err
		}
		return rawbson.String(bytes.Replace(input, find, replacement, n)), nil
	})
}
