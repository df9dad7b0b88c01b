package expr

import (
	"cmp"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/regex"
)

// A search is a regular expression operator. Its pattern is nil if that or the input is nullish.
type search func(m *meter, re *regex.Regexp, text []byte) (value, error)

func regexParser(run search) parser {
	s := signature{
		notObject: template{mongoerr.RegexNotObject, expectsNamed},
		unknown:   template{mongoerr.RegexUnknownArgument, unknownArgument},
		missing:   "{op} requires '{name}' parameter",
		params: []param{
			{"input", mongoerr.RegexMissingInput}, {"regex", mongoerr.RegexMissingPattern}, {name: "options"},
		},
	}
	return func(c *compiler, op string, arg value) Expr {
		operands := c.named(op, arg, s)
		patterns, m := &patternCache{op: op}, c.meter
		// A bad pattern that is constant is an error even with no documents.
		c.call(func(args []value) (value, error) {
			_, err := patterns.compile(args[0], args[1])
			return value{}, err
		}, operands[1:]...)
		return c.newCall(func(args []value) (value, error) {
			input := args[0]
			if !input.Nullish() && !isString(input) {
				return fail(mongoerr.RegexInputNotString, "%s needs 'input' to be of type string", op)
			}
			re, err := patterns.compile(args[1], args[2])
			if err != nil {
				return value{}, err
			}
			if re == nil || input.Nullish() {
				return run(m, nil, nil)
			}
			if err := m.check.CheckNow(); err != nil { // One search can be slow.
				return value{}, err
			}
			return run(m, re, input.TextBytes())
		}, operands)
	}
}

// A patternCache keeps the last pattern that an operator compiled.
type patternCache struct {
	op               string
	pattern, options value
	compiled         *regex.Regexp
}

func (p *patternCache) compile(pattern, options value) (*regex.Regexp, error) {
	if p.compiled != nil && pattern.Identical(p.pattern) && options.Identical(p.options) {
		return p.compiled, nil
	}
	source, flags, err := p.read(pattern, options)
	if err != nil || pattern.Nullish() {
		return nil, err
	}
	re, err := regex.Compile(source, flags)
	switch {
	case mongoerr.Is(err, mongoerr.InvalidRegex):
		cause := strings.TrimPrefix(err.Error(), "Regular expression is invalid: ")
		return nil, mongoerr.New(mongoerr.RegexOperandInvalid, "Invalid Regex in %s: %s", p.op, cause)
	case mongoerr.Is(err, mongoerr.InvalidRegexFlag):
		return nil, mongoerr.New(mongoerr.InvalidRegexFlag, "%s %s", p.op, strings.TrimSpace(err.Error()))
	case err != nil:
		return nil, err
	}
	p.pattern, p.options, p.compiled = pattern.Clone(), options.Clone(), re
	return re, nil
}

func (p *patternCache) read(pattern, options value) (source, flags string, err error) {
	switch {
	case isString(pattern):
		source = pattern.Text()
	case pattern.Type == rawbson.TypeRegex:
		source, flags = pattern.Regex()
	case !pattern.Nullish():
		return "", "", mongoerr.New(mongoerr.RegexPatternWrongType,
			"%s needs 'regex' to be of type string or regex", p.op)
	}
	switch {
	case options.Nullish():
	case !isString(options):
		return "", "", mongoerr.New(mongoerr.RegexOptionsNotString, "%s needs 'options' to be of type string", p.op)
	case flags != "":
		return "", "", mongoerr.New(mongoerr.RegexOptionsGivenTwice,
			"%s: found regex option(s) specified in both 'regex' and 'option' fields", p.op)
	default:
		flags = options.Text()
	}
	switch {
	case strings.Contains(source, "\x00"):
		err = mongoerr.New(mongoerr.RegexPatternHasNUL,
			"%s: regular expression cannot contain an embedded null byte", p.op)
	case strings.Contains(flags, "\x00"):
		err = mongoerr.New(mongoerr.RegexOptionsHaveNUL,
			"%s: regular expression options cannot contain an embedded null byte", p.op)
	}
	return source, flags, err
}

func regexMatch(_ *meter, re *regex.Regexp, text []byte) (value, error) {
	if re == nil {
		return rawbson.Bool(false), nil
	}
	matched, err := re.Match(text)
	return rawbson.Bool(matched), err
}

func regexFind(_ *meter, re *regex.Regexp, text []byte) (value, error) {
	if re == nil {
		return null()
	}
	positions, err := re.Find(text)
	if err != nil || positions == nil {
		return rawbson.Null(), err
	}
	return describeMatch(text, positions, countCodePoints(text[:positions[0]]))
}

func regexFindAll(m *meter, re *regex.Regexp, text []byte) (value, error) {
	b := newArray()
	if re == nil {
		return b.finish()
	}
	offset, index := 0, 0
	err := re.FindAll(text, func(positions []int) bool {
		index += countCodePoints(text[offset:positions[0]])
		offset = positions[0]
		match, err := describeMatch(text, positions, index)
		b.err = cmp.Or(err, m.check.Check())
		b.push(match)
		return b.err == nil
	})
	if err != nil {
		return value{}, err
	}
	return b.finish()
}

// describeMatch returns {match, idx, captures}, for a match at code point index.
func describeMatch(text []byte, positions []int, index int) (value, error) {
	groups := newArray()
	for i := 2; i < len(positions) && groups.err == nil; i += 2 {
		if positions[i] < 0 {
			groups.push(rawbson.Null())
		} else {
			groups.push(rawbson.String(text[positions[i]:positions[i+1]]))
		}
	}
	captures, err := groups.finish()
	if err != nil {
		return value{}, err
	}
	b := newDocument()
	b.set([]byte("match"), rawbson.String(text[positions[0]:positions[1]]))
	b.set([]byte("idx"), rawbson.Int(int64(index)))
	b.set([]byte("captures"), captures)
	return b.finish()
}
