package text

import (
	"maps"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

const (
	allFields      = "$**"
	maxWeight      = 99_999
	currentVersion = 3
)

// A Spec says which strings of a document a text index holds. It never changes.
type Spec struct {
	weights  map[string]int32 // by path
	parents  map[string]bool  // the paths on the way to those
	wildcard bool
	language *language
	override string // the name of the field that gives a document or a part of one its own language
	version  int
	listed   rawbson.Doc
}

func invalid(format string, args ...any) error {
	return mongoerr.New(mongoerr.CannotCreateIndex, format, args...)
}

// ParseSpec reads the options of a text index, whose types have been checked.
// The paths are those that its key pattern calls "text".
func ParseSpec(paths []string, options rawbson.Doc) (*Spec, error) {
	s := &Spec{weights: map[string]int32{}, parents: map[string]bool{}, version: currentVersion}
	if err := s.setWeights(paths, options.Get("weights")); err != nil {
		return nil, err
	}
	if v := options.Get("textIndexVersion"); !v.Missing() {
		version, _ := v.AsFloat64()
		if !(version >= 1 && version < currentVersion+1) {
			return nil, invalid("bad textIndexVersion: %s", v)
		}
		s.version = int(version)
	}
	name := textOr(options.Get("default_language"), "english")
	s.language = languageNamed(name, s.version)
	if s.language == nil {
		return nil, invalid("default_language is not valid")
	}
	s.override = textOr(options.Get("language_override"), "language")
	if s.override == "" || rawbson.HasDollar(s.override) || strings.Contains(s.override, ".") {
		return nil, invalid("language_override is not valid")
	}
	var b rawbson.Builder
	b.StartDoc("weights")
	for _, path := range slices.Sorted(maps.Keys(s.weights)) {
		b.Int32(path, s.weights[path])
	}
	b.End()
	b.String("default_language", name)
	b.String("language_override", s.override)
	b.Int("textIndexVersion", int64(s.version))
	s.listed = b.Doc()
	return s, nil
}

func textOr(v rawbson.Value, otherwise string) string {
	if v.Missing() {
		return otherwise
	}
	return v.Text()
}

func (s *Spec) setWeights(paths []string, given rawbson.Value) error {
	for _, path := range paths {
		s.weights[path] = 1
	}
	switch {
	case given.Identical(rawbson.String(allFields)):
		s.weights[allFields] = 1
	case given.Type == rawbson.TypeDocument:
		for path, v := range given.Doc().All() {
			weight, numeric := v.AsFloat64()
			if !numeric {
				return invalid("weight for text index needs numeric type")
			}
			if !(weight >= 1 && weight < maxWeight+1) {
				return invalid("text index weight must be in the exclusive interval (0,%d) but found: %s",
					maxWeight+1, v)
			}
			s.weights[string(path)] = int32(weight)
		}
	case !given.Missing():
		return invalid("text index option 'weights' must be an object")
	}
	if len(s.weights) == 0 {
		return invalid("text index option 'weights' must specify fields or the wildcard")
	}
	for path := range s.weights {
		if path == allFields {
			s.wildcard = true
		} else if err := s.addParents(path); err != nil {
			return err
		}
	}
	return nil
}

func (s *Spec) addParents(path string) error {
	if strings.Count(path, ".") >= rawbson.MaxDepth {
		return invalid("weight cannot have more than %d path components", rawbson.MaxDepth)
	}
	end := 0
	for part := range strings.SplitSeq(path, ".") {
		switch {
		case part == "":
			return invalid("weight cannot have empty path component")
		case rawbson.HasDollar(part):
			return invalid("weight cannot have path component with $ prefix")
		case end > 0:
			s.parents[path[:end-1]] = true
		}
		end += len(part) + 1
	}
	return nil
}

// Options returns weights, default_language, language_override and textIndexVersion, as they are listed.
func (s *Spec) Options() rawbson.Doc { return s.listed }

// Version returns the textIndexVersion.
func (s *Spec) Version() int { return s.version }
