// Package index parses index specifications, and makes the keys that a document
// has in an index.
package index

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

// NoExpiry is the ExpireAfter of an index that is not a TTL index.
const NoExpiry = -1

// A Spec is a checked index specification. It owns its bytes and never changes.
type Spec struct {
	Name          string
	Key           rawbson.Doc // the key pattern as it was given
	Fields        []Field
	Collation     *collation.Collation // of its keys and its partial filter
	Kind          Kind                 // nil for an ordinary index
	Unique        bool
	PrepareUnique bool // it takes no new duplicates, but may hold some
	Sparse        bool
	Hidden        bool            // from the planner
	ExpireAfter   int64           // seconds, or NoExpiry
	Partial       rawbson.Doc     // the partialFilterExpression, or nil
	Condition     query.Condition // Partial, parsed, in terms of the keys
	StorageEngine rawbson.Value   // options for MongoDB's engines, which have no effect here; may be missing

	primary  bool
	inherits bool // it names no collation; see In
	doc      rawbson.Doc
}

// A Field is one part of a key pattern.
type Field struct {
	Path       string
	Descending bool
	Hashed     bool   // stored as an ascending field that refuses arrays, since there are no shards to spread over
	Plugin     string // "text", "2d", "2dsphere" or "wildcard" if it gives the index a Kind
	parts      []string
}

// Primary returns the index that every collection has on _id.
func Primary() *Spec { return primary() }

var primary = sync.OnceValue(func() *Spec {
	var b rawbson.Builder
	b.Int32("v", 2)
	b.Document("key", idrule.IndexKey())
	b.String("name", idrule.IndexName)
	return &Spec{
		Name: idrule.IndexName, Key: idrule.IndexKey(), Unique: true, ExpireAfter: NoExpiry, primary: true,
		Fields: []Field{{Path: idrule.Field, parts: []string{idrule.Field}}}, doc: b.Doc(),
	}
})

// Primary reports whether s is the index on _id.
func (s *Spec) Primary() bool { return s.primary }

func (s *Spec) hashed() bool {
	return slices.ContainsFunc(s.Fields, func(f Field) bool { return f.Hashed })
}

// Doc returns the specification as listIndexes shows it and Parse reads it.
func (s *Spec) Doc() rawbson.Doc { return s.doc }

// HasKey reports whether the index has the given key pattern.
func (s *Spec) HasKey(pattern rawbson.Doc) bool {
	return sortkey.Equal(rawbson.Document(s.Key), rawbson.Document(pattern))
}

// SameEntries reports whether two indexes hold and enforce the same.
func (s *Spec) SameEntries(other *Spec) bool {
	return s.HasKey(other.Key) && s.Unique == other.Unique && s.Sparse == other.Sparse &&
		s.Collation.Same(other.Collation) && sameKind(s.Kind, other.Kind) &&
		(s.Partial == nil) == (other.Partial == nil) && (s.Partial == nil || s.Condition.Same(other.Condition))
}

// With returns the specification with one option set, in its place if it has one.
func (s *Spec) With(option string, v rawbson.Value) (*Spec, error) {
	var b rawbson.Builder
	for name, old := range s.doc.All() {
		if string(name) == option {
			old, v = v, rawbson.Value{}
		}
		b.Element(name, old)
	}
	b.Value(option, v)
	return parseAs(b.Doc(), !s.primary)
}

// Parse checks one element of the indexes of createIndexes. For a specification
// of the index on _id, under whatever name, it returns one like [PrimaryUnder].
func Parse(doc rawbson.Doc) (*Spec, error) { return parseAs(doc, false) }

// ParseSecondary is like Parse, but takes _id for a field like any other, as it is in a time series.
func ParseSecondary(doc rawbson.Doc) (*Spec, error) { return parseAs(doc, true) }

func parseAs(doc rawbson.Doc, secondary bool) (*Spec, error) {
	s, err := parse(doc.Clone(), secondary)
	if err != nil {
		return nil, mongoerr.During("Error in specification "+doc.String(), err)
	}
	return s, nil
}

func parse(doc rawbson.Doc, secondary bool) (*Spec, error) {
	s := &Spec{ExpireAfter: NoExpiry}
	if err := s.setCollation(doc); err != nil {
		return nil, err
	}
	var options rawbson.Builder
	var given []string
	for name, v := range doc.All() {
		if slices.Contains(given, string(name)) { // mongod takes such an index, and then cannot list it.
			return nil, mongoerr.New(mongoerr.IDLDuplicateField,
				"The field '%s' appears twice in an index specification", name)
		}
		given = append(given, string(name))
		shown, err := s.setOption(string(name), v)
		if err != nil {
			return nil, err
		}
		options.Element(name, shown)
	}
	for _, required := range []string{"key", "name"} {
		if doc.Get(required).Missing() {
			return nil, mongoerr.New(mongoerr.FailedToParse,
				"The '%s' field is a required property of an index specification", required)
		}
	}
	if s.Name == "" || strings.Contains(s.Name, "\x00") {
		return nil, mongoerr.New(mongoerr.CannotCreateIndex, "index name cannot be empty or contain NUL bytes")
	}
	direction, _ := s.Key.Get(idrule.Field).AsInt64()
	if !secondary && len(s.Fields) == 1 && (direction == 1 || direction == -1) {
		return parsePrimary(s, doc)
	}
	if err := s.checkCombination(); err != nil {
		return nil, err
	}
	listed, err := s.parseKind(options.Doc())
	if err != nil {
		return nil, err
	}
	var b rawbson.Builder
	version, _ := doc.Get("v").AsInt64()
	if version == 1 && s.Wildcard() != nil {
		return nil, cannotCreate("Index type 'wildcard' is not allowed with index version v: 1")
	}
	b.Int("v", cmp.Or(version, 2))
	b.Document("key", s.Key)
	b.String("name", s.Name)
	b.Elements(listed)
	s.doc = b.Doc()
	return s, nil
}

// KnownOption reports whether MongoDB has an index option of that name.
func KnownOption(name string) bool {
	return slices.Contains(supportedOptions, name) || slices.Contains(kindOptions, name) ||
		slices.Contains(unsupportedOptions, name)
}

var (
	supportedOptions = []string{
		"v", "key", "name", "ns", "unique", "prepareUnique", "sparse", "hidden", "background", "dropDups",
		"expireAfterSeconds", "partialFilterExpression", "collation", "storageEngine",
	}
	unsupportedOptions = []string{
		"clustered",
	}
)

// setOption takes in one field of the specification, and returns how it is listed after the name, if at all.
func (s *Spec) setOption(name string, v rawbson.Value) (shown rawbson.Value, err error) {
	switch name {
	case "key":
		return shown, s.setKey(v)
	case "name":
		if v.Type != rawbson.TypeString {
			return shown, wrongType(name, "a string", v)
		}
		s.Name = v.Text()
	case "v":
		if !v.IsNumber() {
			return shown, wrongType(name, "a number", v)
		}
		if n, _ := v.AsInt64(); n != 1 && n != 2 {
			return shown, mongoerr.New(mongoerr.CannotCreateIndex, "cannot create an index with v=%s", v)
		}
	case "ns", "dropDups": // Old dumps have them, and mongod drops them too.
	case "unique":
		return flag(&s.Unique, name, v)
	case "prepareUnique":
		return flag(&s.PrepareUnique, name, v)
	case "hidden":
		if v.Type != rawbson.TypeBool {
			return shown, wrongType(name, "a bool", v)
		}
		return flag(&s.Hidden, name, v)
	case "sparse":
		_, err := flag(&s.Sparse, name, v)
		return rawbson.Bool(s.Sparse), err
	case "background":
		_, err := flag(new(bool), name, v)
		return rawbson.Bool(v.Truthy()), err
	case "expireAfterSeconds":
		return s.setExpiry(v)
	case "partialFilterExpression":
		return v, s.setPartial(v)
	case "collation":
		return s.Collation.Value(), nil
	case "storageEngine":
		if v.Type != rawbson.TypeDocument || v.Doc().IsEmpty() {
			return shown, mongoerr.New(mongoerr.CannotCreateIndex,
				"'storageEngine' options must be a document that is not empty")
		}
		s.StorageEngine = v
		return v, CheckStorageEngine(v.Doc())
	default:
		if slices.Contains(kindOptions, name) {
			return v, nil
		}
		if KnownOption(name) {
			return shown, mongoerr.Unsupported("the index option %s", name)
		}
		return shown, mongoerr.New(mongoerr.InvalidIndexSpecificationOption,
			"The field '%s' is not valid for an index specification.", name)
	}
	return shown, nil
}

// flag sets a boolean option, which is listed only if it is true.
func flag(dst *bool, name string, v rawbson.Value) (shown rawbson.Value, err error) {
	if v.Type != rawbson.TypeBool && !v.IsNumber() {
		return shown, wrongType(name, "convertible to bool", v)
	}
	*dst = v.Truthy()
	if *dst {
		shown = rawbson.Bool(true)
	}
	return shown, nil
}

func wrongType(option, want string, v rawbson.Value) error {
	return mongoerr.New(mongoerr.TypeMismatch, "The field '%s' must be %s, but got %s", option, want, v.Type)
}

// CheckStorageEngine checks the shape of a storageEngine option, which has a document for each engine.
// Any engine and any settings pass, so that a dump from any build of MongoDB can be restored.
func CheckStorageEngine(engines rawbson.Doc) error {
	for name, settings := range engines.All() {
		if settings.Type != rawbson.TypeDocument {
			return mongoerr.New(mongoerr.BadValue, "'storageEngine.%s' has to be an embedded document.", name)
		}
	}
	return nil
}

func (s *Spec) setExpiry(v rawbson.Value) (shown rawbson.Value, err error) {
	seconds, numeric := v.AsFloat64()
	switch {
	case !numeric:
		return shown, mongoerr.New(mongoerr.CannotCreateIndex,
			"TTL index 'expireAfterSeconds' option must be numeric, but received a type of '%s'", v.Type)
	case !(seconds >= 0 && seconds <= math.MaxInt32):
		return shown, mongoerr.New(mongoerr.CannotCreateIndex,
			"TTL index 'expireAfterSeconds' option must be between 0 and %d", math.MaxInt32)
	}
	s.ExpireAfter = int64(seconds)
	return rawbson.Int(s.ExpireAfter), nil
}

func (s *Spec) checkCombination() error {
	switch {
	case s.Name == "*":
		return mongoerr.New(mongoerr.BadValue, "The index name '*' is not valid.")
	case s.Name == idrule.IndexName:
		return mongoerr.New(mongoerr.BadValue,
			"The index name '_id_' is reserved for the _id index, which must have key pattern {_id: 1}, found key: %s",
			s.Key)
	case s.Unique && s.PrepareUnique:
		return mongoerr.New(mongoerr.CannotCreateIndex, `cannot mix "unique" and "prepareUnique" options`)
	case s.Unique && s.hashed():
		return mongoerr.New(mongoerr.HashedIndexUnique,
			"Currently hashed indexes cannot guarantee uniqueness. Use a regular index.")
	case s.Sparse && s.Partial != nil:
		return mongoerr.New(mongoerr.CannotCreateIndex, `cannot mix "partialFilterExpression" and "sparse" options`)
	case s.ExpireAfter != NoExpiry && len(s.Fields) > 1:
		return mongoerr.New(mongoerr.CannotCreateIndex,
			"TTL indexes are single-field indexes, compound indexes do not support TTL.")
	}
	return nil
}

func parsePrimary(s *Spec, doc rawbson.Doc) (*Spec, error) {
	for name := range doc.All() {
		if !slices.Contains([]string{"v", "key", "name", "ns", "collation"}, string(name)) {
			return nil, mongoerr.New(mongoerr.InvalidIndexSpecificationOption,
				"The field '%s' is not valid for an _id index specification.", name)
		}
	}
	if !Primary().HasKey(s.Key) {
		return nil, mongoerr.New(mongoerr.BadValue,
			"The field 'key' for an _id index must be {_id: 1}, but got %s", s.Key)
	}
	parsed := *PrimaryUnder(s.Collation)
	parsed.inherits = s.inherits
	return &parsed, nil
}
