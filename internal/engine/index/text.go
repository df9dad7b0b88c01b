package index

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/lang/text"
)

// The two fields that stand for the text in a key pattern as it is listed.
const (
	termField  = "_fts"
	scoreField = "_ftsx"
)

// Text is the Kind of a text index. A document has a key for each of its terms:
//
//	the fields before, the term as a string, the score as binary data, the fields after
//
// The score's 8 bytes are those of a float64, inverted, so the best documents for a term come first.
type Text struct {
	*text.Spec
	// Term is the position of the term among the fields. The score follows it.
	Term int
}

// Text returns the kind of a text index, or nil for any other.
func (s *Spec) Text() *Text {
	t, _ := s.Kind.(*Text)
	return t
}

// checkTextOptions checks the options of text indexes on an index of any kind. As on mongod,
// it drops the version from the others.
func checkTextOptions(options rawbson.Doc, isText bool) (rawbson.Doc, error) {
	var kept rawbson.Builder
	for name, v := range options.All() {
		switch name := string(name); {
		case name == "weights" && !v.IsContainer() && v.Type != rawbson.TypeString:
			return nil, wrongType(name, "an object", v)
		case name == "weights" && !isText:
			return nil, cannotCreate("the field 'weights' can only be specified with text indexes")
		case (name == "default_language" || name == "language_override") && v.Type != rawbson.TypeString:
			return nil, wrongType(name, "a string", v)
		case name == "textIndexVersion" && !v.IsNumber():
			return nil, wrongType(name, "a number", v)
		case name != "textIndexVersion" || isText:
			kept.Value(name, v)
		}
	}
	return kept.Doc(), nil
}

func cannotCreate(format string, args ...any) error {
	return mongoerr.New(mongoerr.CannotCreateIndex, format, args...)
}

// parseText takes a key pattern as a user writes it, {title: "text"}, or as it is listed, {_fts: "text", _ftsx: 1}.
func (s *Spec) parseText(options rawbson.Doc) (listed rawbson.Doc, err error) {
	if s.Collation != nil {
		return nil, cannotCreate("Index type 'text' does not support collation: %s", s.Collation.Doc())
	}
	isText := func(f Field) bool { return f.Plugin != "" }
	start := slices.IndexFunc(s.Fields, isText)
	end := start
	var paths []string
	if s.Fields[start].Path == termField {
		end += 2
		direction, _ := s.Key.Get(scoreField).AsFloat64()
		if direction != 1 || end > len(s.Fields) || s.Fields[start+1].Path != scoreField {
			return nil, cannotCreate("expected _ftsx: 1 after _fts")
		}
	}
	for listed := end > start; !listed && end < len(s.Fields) && isText(s.Fields[end]); end++ {
		paths = append(paths, s.Fields[end].Path)
	}
	if slices.Contains(paths, termField) || slices.Contains(paths, scoreField) {
		return nil, errReservedFields()
	}
	s.Fields = slices.Replace(s.Fields, start, end,
		Field{Path: termField, Plugin: "text", parts: []string{termField}},
		Field{Path: scoreField, Plugin: "text", parts: []string{scoreField}})
	if err := s.setTextKey(start); err != nil {
		return nil, err
	}
	spec, err := text.ParseSpec(paths, options)
	if err != nil {
		return nil, err
	}
	s.Kind = &Text{spec, start}
	var b rawbson.Builder
	for name, given := range options.All() {
		if v := spec.Options().Get(string(name)); !v.Missing() {
			given = v
		}
		b.Element(name, given)
	}
	return withDefaults(b.Doc(), spec.Options()), nil
}

func errReservedFields() error {
	return cannotCreate("text index with reserved fields _fts/_ftsx not allowed")
}

// setTextKey makes s.Key the pattern as it is listed.
func (s *Spec) setTextKey(term int) error {
	if len(s.Fields) > maxFields {
		return mongoerr.New(mongoerr.TooManyKeyFields, "too many compound keys")
	}
	var key rawbson.Builder
	for i, f := range s.Fields {
		given := s.Key.Get(f.Path)
		switch direction, _ := given.AsFloat64(); {
		case i == term:
			key.String(termField, "text")
		case i == term+1:
			key.Int32(scoreField, 1)
		case f.Plugin != "":
			return cannotCreate("'text' fields in index must all be adjacent")
		case f.Path == termField || f.Path == scoreField:
			return errReservedFields()
		case math.Trunc(math.Abs(direction)) != 1:
			return cannotCreate("expected value 1 or -1 for non-text key in compound index")
		default:
			key.Value(f.Path, given)
		}
	}
	s.Key = key.Doc()
	return nil
}

// same holds for any two, because mongod counts what tells them apart among the options; see [Spec.SameText].
func (t *Text) same(other Kind) bool {
	_, ok := other.(*Text)
	return ok
}

// SameText reports whether two indexes agree in their weights and languages, if they have any.
func (s *Spec) SameText(other *Spec) bool {
	return s.Text() == nil || !slices.ContainsFunc([]string{"weights", "default_language", "language_override"},
		func(option string) bool { return !s.doc.Get(option).Identical(other.doc.Get(option)) })
}

func (t *Text) generator(s *Spec) (keyFunc, error) {
	g := &textGenerator{spec: s, term: t.Term, scorer: t.NewScorer()}
	return func(doc rawbson.Doc, into *Keys) error {
		into.Multikey = 1 << t.Term
		return g.each(doc, func(key []byte, _ text.Term) error { return into.add(s.Name, key) })
	}, nil
}

type textGenerator struct {
	spec        *Spec
	term        int
	scorer      *text.Scorer
	key, suffix []byte
}

// each calls f with the key of each term of doc.
func (g *textGenerator) each(doc rawbson.Doc, f func(key []byte, term text.Term) error) error {
	var array *Field
	g.key, array = g.spec.appendScalars(g.key[:0], doc, g.spec.Fields[:g.term], true)
	if array == nil {
		g.suffix, array = g.spec.appendScalars(g.suffix[:0], doc, g.spec.Fields[g.term+2:], true)
	}
	if array != nil {
		return mongoerr.New(mongoerr.CannotBuildIndexKeys, "Field '%s' of text index contains an array", array.Path)
	}
	terms, err := g.scorer.Terms(doc)
	prefix := len(g.key)
	for i := 0; i < len(terms) && err == nil; i++ {
		score := [13]byte{8} // a length, a subtype and the data
		binary.BigEndian.PutUint64(score[5:], ^math.Float64bits(terms[i].Score))
		g.key = sortkey.AppendString(g.key[:prefix], terms[i].Text)
		g.key = sortkey.Append(g.key, rawbson.Value{Type: rawbson.TypeBinary, Data: score[:]})
		g.key = append(g.key, g.suffix...)
		err = f(g.key, terms[i])
	}
	return err
}

// Score returns the score in the part of a key that follows its term.
func (t *Text) Score(field []byte) float64 {
	return math.Float64frombits(^binary.BigEndian.Uint64(field[len(field)-8:]))
}

func (t *Text) values(s *Spec, doc rawbson.Doc, key []byte) rawbson.Doc {
	var b rawbson.Builder
	g := textGenerator{spec: s, term: t.Term, scorer: t.NewScorer()}
	_ = g.each(doc, func(candidate []byte, term text.Term) error { // It has made these keys before.
		if bytes.HasPrefix(key, candidate) {
			addScalars(&b, doc, s.Fields[:t.Term])
			b.String(termField, term.Text)
			b.Double(scoreField, term.Score)
			addScalars(&b, doc, s.Fields[t.Term+2:])
		}
		return nil
	})
	return b.Doc()
}
