package index

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A Kind is the part of a specification whose keys are not simply the values of its fields.
// Each kind has a file here, which says how its keys are laid out, and one in package plan.
type Kind interface {
	// generator returns what makes the keys of s, for one goroutine.
	generator(s *Spec) (keyFunc, error)
	// same reports whether another index with the same key pattern has the same keys.
	same(other Kind) bool
}

// A describedKind can tell the values behind a key; see [Spec.Values].
type describedKind interface {
	values(s *Spec, doc rawbson.Doc, key []byte) rawbson.Doc
}

// A keyFunc gives each key of doc to [Keys.add], in any order. It may set bits of [Keys.Multikey].
type keyFunc func(doc rawbson.Doc, into *Keys) error

// kindOptions are the options that only some kind reads. Any index may have them, as on mongod.
var kindOptions = []string{
	"weights", "default_language", "language_override", "textIndexVersion", "wildcardProjection",
	"2dsphereIndexVersion", "bits", "min", "max", "bucketSize", "coarsestIndexedLevel", "finestIndexedLevel",
}

// parseKind sets s.Kind if the key pattern calls for one. It takes the options as they were given, and
// returns them as they are listed. A kind may also replace s.Key and s.Fields.
func (s *Spec) parseKind(options rawbson.Doc) (listed rawbson.Doc, err error) {
	plugin := ""
	for _, f := range s.Fields {
		if plugin != "" && f.Plugin != "" && f.Plugin != plugin || f.Plugin != "" && s.hashed() {
			return nil, mongoerr.New(mongoerr.CannotCreateIndex,
				"Can't use more than one index plugin for a single index.")
		}
		if f.Plugin != "" {
			plugin = f.Plugin
		}
	}
	options, err = checkTextOptions(options, plugin == "text")
	if err != nil {
		return nil, err
	}
	projection := options.Get("wildcardProjection")
	if plugin != "wildcard" && !projection.Missing() {
		return nil, mongoerr.New(mongoerr.BadValue,
			"The field 'wildcardProjection' is only allowed in 'wildcard' indexes")
	}
	if options, err = checkGeoOptions(options, plugin); err != nil {
		return nil, err
	}
	switch plugin {
	case "2dsphere":
		return s.parse2dsphere(options)
	case "2d":
		return s.parse2d(options)
	case "text":
		return s.parseText(options)
	case "wildcard":
		return options, s.parseWildcard(projection)
	case "":
		return options, nil
	default:
		return nil, mongoerr.Unsupported("%s indexes", plugin)
	}
}

func sameKind(a, b Kind) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return a.same(b)
}

// withDefaults returns options followed by those of defaults that it lacks.
func withDefaults(options, defaults rawbson.Doc) rawbson.Doc {
	var b rawbson.Builder
	b.Elements(options)
	for name, v := range defaults.All() {
		if options.Get(string(name)).Missing() {
			b.Element(name, v)
		}
	}
	return b.Doc()
}

// add adds a copy of a key of the named index.
func (k *Keys) add(index string, key []byte) error {
	if len(k.chunk) > chunkSize {
		k.chunk = make([]byte, 0, 2*chunkSize)
	}
	start := len(k.chunk)
	k.chunk = append(k.chunk, key...)
	k.keyBytes += len(key)
	switch {
	case len(key) > MaxKeySize:
		return KeyTooLong(index, len(key))
	case k.keyBytes > MaxEntriesSize:
		return EntriesTooLarge()
	}
	k.sorted = append(k.sorted, slices.Clip(k.chunk[start:]))
	return nil
}
