package index

import (
	"bytes"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/lang/wildcard"
)

// PathField is the field that comes before the value in the keys of a wildcard index.
const PathField = "$_path"

// arrayMark is below every class of package sortkey, ascending or descending.
const arrayMark = 0

// Wildcard is the Kind of a wildcard index. A document has a key for each selected value:
//
//	the fields before, the path as a string, the value, the fields after
//
// If it has none and there are fields before, it has one key with MinKey as the path and the value.
// It also has a key for each path at which it has an array, which tells the planner what
// Multikey tells it about other indexes. The last byte is 1 for an array inside an array, or else 0:
//
//	00, the path as a string, 1 or 0
type Wildcard struct {
	*wildcard.Selection
	// At is the position of the wildcard among the fields.
	At int
}

// Wildcard returns the kind of a wildcard index, or nil for any other.
func (s *Spec) Wildcard() *Wildcard {
	w, _ := s.Kind.(*Wildcard)
	return w
}

func (s *Spec) parseWildcard(projection rawbson.Value) (err error) {
	isWildcard := func(f Field) bool { return f.Plugin != "" }
	w := &Wildcard{At: slices.IndexFunc(s.Fields, isWildcard)}
	parts := s.Fields[w.At].parts
	root := strings.Join(parts[:len(parts)-1], ".")
	switch {
	case slices.ContainsFunc(s.Fields[w.At+1:], isWildcard):
		return mongoerr.New(mongoerr.WildcardRepeated, "Index Key can contain only one wildcard index field")
	case s.Unique, s.Sparse, s.ExpireAfter != NoExpiry:
		return cannotCreate("Index type 'wildcard' does not support 'unique', 'sparse' or 'expireAfterSeconds'")
	case len(s.Fields) == maxFields:
		return mongoerr.New(mongoerr.TooManyKeyFields, "too many compound keys")
	case projection.Missing() && root == "" && len(s.Fields) > 1:
		return cannotCreate("Compound wildcard indexes on all fields must also specify 'wildcardProjection' option")
	case projection.Missing():
		w.Selection = wildcard.Under(root)
	case projection.Type != rawbson.TypeDocument:
		return wrongType("wildcardProjection", "a non-empty object", projection)
	case root != "":
		return mongoerr.New(mongoerr.FailedToParse,
			`The field 'wildcardProjection' is only allowed when 'key' is {"$**": ±1}`)
	default:
		if w.Selection, err = wildcard.ParseProjection(projection.Doc()); err != nil {
			return err
		}
	}
	s.Kind = w
	return w.checkApart(s.Fields, root != "")
}

// checkApart refuses an ordinary field that the wildcard has too.
func (w *Wildcard) checkApart(fields []Field, rooted bool) error {
	for i, f := range fields {
		code := mongoerr.WildcardKeepsField
		switch covered := w.Covers(f.Path); {
		case i == w.At || covered <= wildcard.Below:
			continue
		case rooted:
			code = mongoerr.WildcardOverlapsField
		case w.Including():
			code = mongoerr.WildcardIncludesField
		case covered == wildcard.Scalars:
			code = mongoerr.WildcardKeepsPartOfField
		}
		return mongoerr.New(code, "the index field '%s' overlaps with the paths of the wildcard", f.Path)
	}
	return nil
}

func (w *Wildcard) same(other Kind) bool {
	o, ok := other.(*Wildcard)
	return ok && w.Same(o.Selection)
}

// ForPath returns a wildcard index as a query of one path sees it: with PathField and that path in
// place of the wildcard.
func (s *Spec) ForPath(path string) *Spec {
	at := s.Wildcard().At
	seen := *s
	seen.Fields = slices.Concat(s.Fields[:at], []Field{
		{Path: PathField, Plugin: "wildcard", parts: []string{PathField}},
		{Path: path, Descending: s.Fields[at].Descending, parts: strings.Split(path, ".")},
	}, s.Fields[at+1:])
	var key rawbson.Builder
	for name, direction := range s.Key.All() {
		if string(name) == s.Fields[at].Path {
			key.Int32(PathField, 1)
			name = []byte(path)
		}
		key.Element(name, direction)
	}
	seen.Key = key.Doc()
	return &seen
}

// AppendArrayKey appends the key that tells of an array at path.
func AppendArrayKey[S string | []byte](dst []byte, path S, nested bool) []byte {
	dst = sortkey.AppendString(append(dst, arrayMark), path)
	if nested {
		return append(dst, 1)
	}
	return append(dst, 0)
}

func (w *Wildcard) generator(s *Spec) (keyFunc, error) {
	return w.newGenerator(s, s.Fields[w.At+1:]).keys, nil
}

func (w *Wildcard) newGenerator(s *Spec, after []Field) *wildcardGenerator {
	g := &wildcardGenerator{spec: s, before: s.Fields[:w.At], after: after}
	g.descending = s.Fields[len(s.Fields)-len(after)-1].Descending
	g.walker = w.Walker(g)
	return g
}

type wildcardGenerator struct {
	spec          *Spec
	before, after []Field
	descending    bool
	walker        *wildcard.Walker
	// found, if set, is told the path and the value behind each key.
	found func(key []byte, path, v rawbson.Value)

	// For the current document:
	into                *Keys
	prefix, suffix, key []byte
	values              int
}

func (g *wildcardGenerator) keys(doc rawbson.Doc, into *Keys) error {
	var array *Field
	g.prefix, array = g.spec.appendScalars(g.prefix[:0], doc, g.before, false)
	if array == nil {
		g.suffix, array = g.spec.appendScalars(g.suffix[:0], doc, g.after, false)
	}
	if array != nil {
		return mongoerr.New(mongoerr.WildcardFieldIsArray,
			"field %s cannot be indexed as an array (multikey)", array.Path)
	}
	g.into, g.values = into, 0
	if err := g.walker.Walk(doc); err != nil || g.values > 0 || len(g.before) == 0 {
		return err
	}
	least := rawbson.Value{Type: rawbson.TypeMinKey}
	g.key = sortkey.Append(append(g.key[:0], g.prefix...), least)
	return g.finish(least)
}

func (g *wildcardGenerator) Value(path []byte, v rawbson.Value) error {
	g.values++
	g.key = sortkey.AppendString(append(g.key[:0], g.prefix...), path)
	err := g.finish(v)
	if g.found != nil {
		g.found(g.key, rawbson.String(path), v)
	}
	return err
}

// finish adds the key whose start, up to the path, is in g.key.
func (g *wildcardGenerator) finish(v rawbson.Value) error {
	g.key = append(g.spec.appendValue(g.key, v, g.descending), g.suffix...)
	return g.into.add(g.spec.Name, g.key)
}

func (g *wildcardGenerator) Array(path []byte, nested bool) error {
	g.into.Multikey |= 1 << len(g.before)
	g.key = AppendArrayKey(g.key[:0], path, nested)
	return g.into.add(g.spec.Name, g.key)
}

// values takes a Spec from [Spec.ForPath], since no other is read and none is unique.
func (w *Wildcard) values(s *Spec, doc rawbson.Doc, key []byte) rawbson.Doc {
	var values rawbson.Doc
	g := w.newGenerator(s, s.Fields[w.At+2:])
	g.found = func(candidate []byte, path, v rawbson.Value) {
		if values != nil || !bytes.HasPrefix(key, candidate) {
			return
		}
		var b rawbson.Builder
		addScalars(&b, doc, g.before)
		b.Value(PathField, path)
		b.Value(strings.ReplaceAll(path.Text(), "\x00", "."), v)
		addScalars(&b, doc, g.after)
		values = b.Doc()
	}
	_ = g.keys(doc, new(Keys)) // It has made these keys before.
	if values == nil {
		return rawbson.Empty()
	}
	return values
}
