package audit

import (
	"slices"
	"sync"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/extsort"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// A shelf holds the fields and the schema of each collection that has been read, until all have been.
// They are most of what is known of a collection, so it spills to disk.
type shelf struct {
	spool  *extsort.Spool
	adding sync.Mutex
}

// A slot is where a collection's fields lie on the shelf. It is empty if they are in memory.
type slot struct{ start, end int64 }

func newShelf() *shelf {
	const memory = 1 << 20
	return &shelf{spool: extsort.NewSpool(memory)}
}

// put takes the fields and the schema out of a collection. It is safe for concurrent use.
func (s *shelf) put(c *collection) error {
	var b rawbson.Builder
	b.StartArray("fields")
	for _, f := range c.fields.list {
		f.encode(&b)
	}
	b.End()
	b.StartArray("objects")
	for path, o := range c.schema.objects {
		o.encode(&b, path)
	}
	b.End()
	record := b.Doc()
	c.fields.list, c.fields.byKey, c.schema = nil, nil, schema{}

	s.adding.Lock()
	defer s.adding.Unlock()
	c.shelved = slot{s.spool.Size(), s.spool.Size() + int64(len(record))}
	return s.spool.Append(record)
}

// take gives a collection back what put took, if anything. It returns the size that this had on the shelf.
func (s *shelf) take(c *collection) (size int, err error) {
	if c.shelved == (slot{}) {
		return 0, nil
	}
	record, err := s.spool.Read(nil, c.shelved.start, c.shelved.end)
	if err != nil {
		return 0, err
	}
	c.shelved, c.schema.objects = slot{}, map[string]*object{}
	for _, v := range rawbson.Doc(record).Get("fields").Doc().All() {
		c.fields.list = append(c.fields.list, decodeField(v.Doc()))
	}
	for _, v := range rawbson.Doc(record).Get("objects").Doc().All() {
		c.schema.objects[v.Doc().Get("path").Text()] = decodeObject(v.Doc())
	}
	return len(record), nil
}

func (f *field) encode(b *rawbson.Builder) {
	b.StartDoc("")
	b.String("path", f.path)
	b.Int32("form", int32(f.form))
	b.String("database", f.database)
	b.String("target", f.target)
	b.Value("sample", rawbson.ArrayOf(f.sample.values...))
	if f.siblings != nil {
		b.Document("siblings", f.siblings.Encode())
	}
	b.End()
}

func decodeField(doc rawbson.Doc) *field {
	f := &field{fieldKey: fieldKey{
		path: doc.Get("path").Text(), form: links.Form(doc.Get("form").Int32()),
		database: doc.Get("database").Text(), target: doc.Get("target").Text(),
	}}
	f.sample.values = doc.Get("sample").Doc().Values()
	if siblings := doc.Get("siblings"); !siblings.Missing() {
		f.siblings = links.DecodeSiblings(siblings.Doc())
	}
	return f
}

// encode writes what [schema.classify] needs.
func (o *object) encode(b *rawbson.Builder, path string) {
	b.StartDoc("")
	b.String("path", path)
	b.Bool("isMap", o.isMap)
	b.StartArray("usual")
	for name, m := range o.members {
		if m.usual {
			b.String("", name)
		}
	}
	b.End()
	b.End()
}

func decodeObject(doc rawbson.Doc) *object {
	o := &object{members: map[string]*member{}, isMap: doc.Get("isMap").Bool()}
	for _, name := range doc.Get("usual").Doc().All() {
		o.members[name.Text()] = &member{usual: true}
	}
	return o
}

// traits are what is still known of a field's sample once its candidates are found, and its values are gone.
type traits struct {
	sampled          int    // how many values it had
	distinctive      uint64 // a bit for each that is [links.Distinctive]
	wordKeys         uint64 // a bit for each map key that looks like the name of a field
	hasRepeatedValue bool   // set by [collection.shrink]
}

func traitsOf(f *field) traits {
	t := traits{sampled: len(f.sample.values)}
	for i, v := range f.sample.values {
		if f.form == links.MapKey && !links.LooksLikeID(v.TextBytes()) {
			t.wordKeys |= 1 << i
		}
		if f.form == links.MapKey {
			v = links.UnescapeKey(v)
		}
		if links.Distinctive(v) {
			t.distinctive |= 1 << i
		}
	}
	return t
}

func (c *collection) anyRepeats(values []rawbson.Value) bool {
	seen := make(map[string]bool, len(values))
	for _, v := range values {
		seen[c.keyOf(v)] = true
	}
	return len(seen) < len(values)
}

// shrink frees the samples of a collection whose candidates are found, and all else that no link can need.
// kinds are the names of the collections in its database.
func (c *collection) shrink(kinds links.Names) {
	c.fields.drop(func(f *field) bool {
		if f.siblings != nil && f.anySibling(kinds) == "" {
			f.siblings = nil
		}
		return len(f.candidates) == 0 && f.siblings == nil
	})
	for _, f := range c.fields.list {
		f.hasRepeatedValue, f.sample = c.anyRepeats(f.sample.values), reservoir{}
	}
	if !slices.ContainsFunc(c.fields.list, (*field).dependsOnMaps) {
		c.schema = schema{}
	}
}
