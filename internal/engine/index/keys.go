package index

import (
	"bytes"
	"iter"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

const (
	// MaxKeySize bounds one key, of the index on _id too. Pebble copies keys into
	// its block indexes and its manifest, which must stay small.
	MaxKeySize = 1 << 20
	// MaxEntriesSize bounds the entries of one document in all its indexes together, as
	// [Keys.EntriesSize] counts them. They are written in one batch, which is held in memory.
	MaxEntriesSize = 64 << 20

	// entryOverhead is about what an entry takes in a batch beside its key and id.
	entryOverhead = 16
	// chunkSize is the size at which a buffer of keys is left as it is, and another begun.
	chunkSize = 64 << 10
)

// EntriesTooLarge returns the error for a document whose entries pass MaxEntriesSize.
func EntriesTooLarge() error {
	return mongoerr.New(mongoerr.KeyTooLong, "the index entries of one document would take more than %d MiB: "+
		"each element of an indexed array is an entry that holds its key and the _id, "+
		"so shorten the array or the _id, or use fewer indexes on it", MaxEntriesSize>>20)
}

// KeyTooLong returns the error for a key of more than MaxKeySize bytes.
func KeyTooLong(index string, size int) error {
	return mongoerr.New(mongoerr.KeyTooLong,
		"key too large to index: %d bytes in index %s, where the limit is %d", size, index, MaxKeySize)
}

// Keys holds the distinct keys of one document in one index. It can be reused.
type Keys struct {
	// Multikey has bit i set if the document has an array on the path of field i.
	Multikey uint32
	// Hints are the type hints of the document's entries; see hint.go.
	Hints []byte

	sorted   [][]byte
	chunk    []byte // holds the latest keys
	keyBytes int    // of all keys, repeated ones too
	repeats  int    // keys that were dropped as equal to another

	check *interrupt.Checker // for a kind whose keys are slow to make
}

// Reset empties k. It keeps only small buffers for reuse.
func (k *Keys) Reset() {
	if k.EntriesSize(0) > chunkSize {
		*k = Keys{}
	}
	*k = Keys{sorted: k.sorted[:0], chunk: k.chunk[:0], Hints: k.Hints[:0]}
}

// EntriesSize returns how many bytes the keys take as entries of a document with an id key of
// that size. An array element that repeats another takes memory too, and counts without the id.
func (k *Keys) EntriesSize(idSize int) int64 {
	distinct := int64(len(k.sorted))
	return int64(k.keyBytes) + distinct*int64(idSize) + (distinct+int64(k.repeats))*entryOverhead
}

// Without yields, in order, the keys that other lacks.
func (k *Keys) Without(other *Keys) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, key := range k.sorted {
			if _, shared := slices.BinarySearchFunc(other.sorted, key, bytes.Compare); !shared && !yield(key) {
				return
			}
		}
	}
}

// A Generator makes keys for one index, on one goroutine.
type Generator struct {
	spec    *Spec
	partial *query.Filter
	ofKind  keyFunc // nil for an ordinary index
	into    *Keys
	levels  []pathState // for each array being expanded, where each field stands
	// found, if set, is told the values behind each key.
	found func(key []byte, fields []pathState)
}

// A pathState is how far the walk along a field's path has come.
type pathState struct {
	value rawbson.Value
	rest  []string // the parts still to follow
	final bool     // value is what is indexed, even if it is an array
}

// Generator returns a new generator of the index's keys.
func (s *Spec) Generator() (*Generator, error) {
	g := &Generator{spec: s}
	var err error
	if s.Kind != nil {
		g.ofKind, err = s.Kind.generator(s)
	}
	if s.Partial != nil && err == nil {
		g.partial, err = query.CompileFilter(s.Partial, expr.NewScope(nil).Collated(s.Collation))
	}
	return g, err
}

// Spec returns the index whose keys g makes.
func (g *Generator) Spec() *Spec { return g.spec }

// Keys replaces the contents of into with the keys of doc. There is one for each
// element of an array, and the fields that pass through one array take their
// values from the same element. A missing field is null, an empty array undefined.
// The checker may be nil.
func (g *Generator) Keys(doc rawbson.Doc, into *Keys, check *interrupt.Checker) error {
	into.Reset()
	into.check = check
	if g.partial != nil {
		if covered, err := g.partial.Match(doc); !covered {
			return err
		}
	}
	if err := g.generate(doc, into); err != nil {
		return err
	}
	if into.Multikey != 0 && g.spec.hashed() {
		return mongoerr.New(mongoerr.HashedIndexOnArray,
			"hashed indexes do not support array values: index %s", g.spec.Name)
	}
	if len(into.sorted) > 1 {
		slices.SortFunc(into.sorted, bytes.Compare)
		distinct := slices.CompactFunc(into.sorted, bytes.Equal)
		into.sorted, into.repeats = distinct, len(into.sorted)-len(distinct)
	}
	return nil
}

func (g *Generator) generate(doc rawbson.Doc, into *Keys) error {
	if g.ofKind != nil {
		return g.ofKind(doc, into)
	}
	g.into, g.levels = into, g.levels[:0]
	for _, f := range g.spec.Fields {
		g.levels = append(g.levels, pathState{value: rawbson.Document(doc), rest: f.parts})
	}
	into.Hints = g.spec.appendHints(into.Hints, doc)
	return g.expand(g.levels)
}

// expand walks each field to its value or to an array, and goes on with each element of that array.
func (g *Generator) expand(fields []pathState) error {
	var array rawbson.Value
	for i := range fields {
		p := &fields[i]
		if err := g.walk(p, i); err != nil {
			return err
		}
		if p.final {
			continue
		}
		if !array.Missing() && &array.Data[0] != &p.value.Data[0] {
			return mongoerr.New(mongoerr.CannotIndexParallelArrays,
				"cannot index parallel arrays in index %s", g.spec.Name)
		}
		array = p.value
	}
	if array.Missing() {
		return g.emit(fields)
	}
	if array.Doc().IsEmpty() {
		return g.enter(fields, rawbson.Value{Type: rawbson.TypeUndefined})
	}
	for it := array.Doc().Iter(); it.Next(); {
		if err := g.enter(fields, it.Value); err != nil {
			return err
		}
	}
	return nil
}

func (g *Generator) walk(p *pathState, field int) error {
	for !p.final {
		isArray := p.value.Type == rawbson.TypeArray
		if isArray {
			g.into.Multikey |= 1 << field
		}
		switch {
		case len(p.rest) == 0 && !isArray:
			p.final = true
		case p.value.Type == rawbson.TypeDocument:
			p.value, p.rest = p.value.Doc().Get(p.rest[0]), p.rest[1:]
		case !isArray:
			*p = pathState{final: true}
		case len(p.rest) > 0 && isPosition(p.rest[0]) && !p.value.Doc().Get(p.rest[0]).Missing():
			if anyHasField(p.value.Doc(), p.rest[0]) {
				return mongoerr.New(mongoerr.AmbiguousArrayField, "Ambiguous field name found in array: "+
					"'%s' is both a position and a field of an element, in index %s", p.rest[0], g.spec.Name)
			}
			p.value, p.rest = p.value.Doc().Get(p.rest[0]), p.rest[1:]
			p.final = len(p.rest) == 0
		default:
			return nil
		}
	}
	return nil
}

func anyHasField(array rawbson.Doc, name string) bool {
	for it := array.Iter(); it.Next(); {
		if it.Type == rawbson.TypeDocument && !it.Doc().Get(name).Missing() {
			return true
		}
	}
	return false
}

// enter goes on with the fields that stand at an array moved to one of its elements.
func (g *Generator) enter(fields []pathState, element rawbson.Value) error {
	start := len(g.levels)
	for _, p := range fields {
		switch {
		case p.final:
		case len(p.rest) == 0:
			p = pathState{value: element, final: true}
		case element.Type == rawbson.TypeDocument:
			p.value = element
		default:
			p = pathState{final: true}
		}
		g.levels = append(g.levels, p)
	}
	err := g.expand(g.levels[start:])
	g.levels = g.levels[:start]
	return err
}

func (g *Generator) emit(fields []pathState) error {
	if g.spec.Sparse && !slices.ContainsFunc(fields, func(p pathState) bool { return !p.value.Missing() }) {
		return nil
	}
	k := g.into
	if len(k.chunk) > chunkSize {
		k.chunk = make([]byte, 0, 2*chunkSize)
	}
	start := len(k.chunk)
	for i, p := range fields {
		k.chunk = g.spec.appendValue(k.chunk, p.indexed(), g.spec.Fields[i].Descending)
	}
	key := k.chunk[start:]
	k.keyBytes += len(key)
	switch {
	case len(key) > MaxKeySize:
		return KeyTooLong(g.spec.Name, len(key))
	case k.keyBytes > MaxEntriesSize:
		return EntriesTooLarge()
	case g.found != nil:
		g.found(key, fields)
	}
	k.sorted = append(k.sorted, key)
	return nil
}

func (p pathState) indexed() rawbson.Value {
	if p.value.Missing() {
		return rawbson.Null()
	}
	return p.value
}

// Values returns the values behind one of the keys of doc, named as in the key pattern.
// Other bytes may follow the key. It returns an empty document if the Kind of the index cannot tell.
func (s *Spec) Values(doc rawbson.Doc, key []byte) rawbson.Doc {
	if kind, ok := s.Kind.(describedKind); ok {
		return kind.values(s, doc, key)
	}
	if s.Kind != nil {
		return rawbson.Empty()
	}
	var values rawbson.Doc
	g := Generator{spec: s, found: func(candidate []byte, fields []pathState) {
		if values != nil || !bytes.HasPrefix(key, candidate) {
			return
		}
		var b rawbson.Builder
		for i, p := range fields {
			b.Value(s.Fields[i].Path, p.indexed())
		}
		values = b.Doc()
	}}
	_ = g.Keys(doc, new(Keys), nil) // It has made these keys before.
	return values
}
