package collation

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

const (
	simple = "simple"
	// icuVersion is the release of ICU whose order MongoDB has, and names in each specification.
	icuVersion = "57.1"
)

// The strengths: each is a level of differences that counts, after those before it.
const (
	primary    = iota + 1 // base letters
	secondary             // accents
	tertiary              // case, and variants of a letter
	quaternary            // the punctuation that alternate: "shifted" has ignored
	identical             // code points
)

// settings are the fields of a specification.
type settings struct {
	locale                                               string
	strength                                             int
	caseFirst, alternate, maxVariable                    string
	caseLevel, numericOrdering, normalization, backwards bool
}

// Parse checks a specification such as {locale: "en", strength: 2}, of which it keeps no bytes.
// It returns nil for {locale: "simple"}. The codes of its errors are mongod's.
func Parse(spec rawbson.Doc) (*Collation, error) { return parse(spec, false) }

// ParseDefault is Parse for the collation of a collection or a view. There mongod takes no default
// from the locale but backwards, so {locale: "da"} does not put upper case first as it does elsewhere.
func ParseDefault(spec rawbson.Doc) (*Collation, error) { return parse(spec, true) }

func parse(spec rawbson.Doc, ofCollection bool) (*Collation, error) {
	var s settings
	if err := s.read(spec); err != nil {
		return nil, err
	}
	switch {
	case spec.Get("locale").Nullish():
		return nil, mongoerr.New(mongoerr.IDLFailedToParse,
			"BSON field 'collation.locale' is missing but a required field")
	case s.locale == simple:
		return nil, nil
	}
	l, err := localeNamed(s.locale)
	if err != nil {
		return nil, err
	}
	s = l.defaults
	if ofCollection {
		s = defaultSettings(s.locale, nil)
		s.backwards = l.defaults.backwards
	}
	if err := s.read(spec); err != nil { // Now over the defaults of the locale.
		return nil, err
	}
	if err := s.check(spec); err != nil {
		return nil, err
	}
	return &Collation{settings: s, locale: l, doc: s.expand(cmp.Or(spec.Get("version").TextOrEmpty(), icuVersion))}, nil
}

// Of returns the collation in the options of a collection, or nil if they have none.
func Of(options rawbson.Doc) (*Collation, error) {
	switch v := options.Get("collation"); {
	case v.Nullish():
		return nil, nil
	case v.Type != rawbson.TypeDocument:
		return nil, mongoerr.New(mongoerr.TypeMismatch, "The field 'collation' must be an object, but got %s", v.Type)
	default:
		return ParseDefault(v.Doc())
	}
}

// read sets what spec gives.
func (s *settings) read(spec rawbson.Doc) error {
	var seen []string
	for it := spec.Iter(); it.Next(); {
		name := string(it.Name)
		if slices.Contains(seen, name) {
			return mongoerr.New(mongoerr.IDLDuplicateField, "BSON field 'collation.%s' is a duplicate field", name)
		}
		seen = append(seen, name)
		if err := s.set(option{name, it.Value}); err != nil {
			return err
		}
	}
	return nil
}

func (s *settings) set(o option) error {
	switch o.name {
	case "locale":
		return o.text(&s.locale)
	case "version":
		return o.text(new(string))
	case "strength":
		return o.strength(&s.strength)
	case "caseFirst":
		return o.text(&s.caseFirst, "off", "upper", "lower")
	case "alternate":
		return o.text(&s.alternate, "non-ignorable", "shifted")
	case "maxVariable":
		return o.text(&s.maxVariable, "punct", "space")
	case "caseLevel":
		return o.flag(&s.caseLevel)
	case "numericOrdering":
		return o.flag(&s.numericOrdering)
	case "normalization":
		return o.flag(&s.normalization)
	case "backwards":
		if o.Nullish() { // mongod takes null for each of the others.
			return o.wrongType("bool")
		}
		return o.flag(&s.backwards)
	}
	return mongoerr.New(mongoerr.IDLUnknownField, "BSON field 'collation.%s' is an unknown field.", o.name)
}

// An option is a field of a specification. Its methods leave dst as it is if the value is null.
type option struct {
	name string
	rawbson.Value
}

func (o option) wrongType(want string) error {
	return mongoerr.New(mongoerr.TypeMismatch,
		"BSON field 'collation.%s' is the wrong type '%s', expected type '%s'", o.name, o.Type, want)
}

// text reads a string, which must be one of words if any are given.
func (o option) text(dst *string, words ...string) error {
	switch {
	case o.Nullish():
		return nil
	case o.Type != rawbson.TypeString:
		return o.wrongType("string")
	case words != nil && !slices.Contains(words, o.Text()):
		return mongoerr.New(mongoerr.BadValue,
			"Enumeration value '%s' for field 'collation.%s' is not a valid value.", o.Text(), o.name)
	}
	*dst = o.Text()
	return nil
}

func (o option) flag(dst *bool) error {
	switch {
	case o.Nullish():
		return nil
	case o.Type != rawbson.TypeBool:
		return o.wrongType("bool")
	}
	*dst = o.Bool()
	return nil
}

func (o option) strength(dst *int) error {
	level, numeric := o.AsFloat64()
	level = math.Trunc(level)
	switch {
	case o.Nullish():
		return nil
	case !numeric:
		return o.wrongType("number")
	case !(primary <= level && level <= identical):
		return mongoerr.New(mongoerr.BadValue, "BSON field 'collation.strength' must be from 1 to 5, not %s", o.Value)
	}
	*dst = int(level)
	return nil
}

// check refuses options that contradict each other, even if one is the locale's default.
func (s *settings) check(spec rawbson.Doc) error {
	switch version := spec.Get("version"); {
	case !version.Nullish() && !isKnownVersion(version.Text()):
		return mongoerr.New(mongoerr.IncompatibleCollationVersion,
			"Requested collation version %s but the only available collator version was %s", version.Text(), icuVersion)
	case s.backwards && s.strength == primary:
		return mongoerr.New(mongoerr.BadValue, "'backwards' is invalid with 'strength' of 1 in: %s", spec)
	case s.caseFirst != "off" && !s.caseLevel && s.strength < tertiary:
		return mongoerr.New(mongoerr.BadValue,
			"'caseFirst' is invalid unless 'caseLevel' is on or 'strength' is greater than 2 in: %s", spec)
	}
	return nil
}

// isKnownVersion also takes the later releases of ICU, which a mongod has if it was built with its system's.
// A dump from one can then be restored, and goes back with the version that it came with.
func isKnownVersion(version string) bool {
	major, minor, _ := strings.Cut(version, ".")
	release, err := strconv.Atoi(major)
	return version == icuVersion || err == nil && release > 57 && rawbson.IsDigits(minor)
}

func (s *settings) expand(version string) rawbson.Doc {
	var b rawbson.Builder
	b.String("locale", s.locale)
	b.Bool("caseLevel", s.caseLevel)
	b.String("caseFirst", s.caseFirst)
	b.Int32("strength", int32(s.strength))
	b.Bool("numericOrdering", s.numericOrdering)
	b.String("alternate", s.alternate)
	b.String("maxVariable", s.maxVariable)
	b.Bool("normalization", s.normalization)
	b.Bool("backwards", s.backwards)
	b.String("version", version)
	return b.Doc()
}
