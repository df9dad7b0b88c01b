package aggregate

import (
	"cmp"
	"math"
	"sync"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

// A fakeDatabase holds collections as slices, notes how it is read, and fails
// the test if a scan is left open.
type fakeDatabase struct {
	collections map[string][]rawbson.Doc
	scans       []Scan
	open        int
}

func newFake(t testing.TB, c, f []rawbson.Doc) *fakeDatabase {
	db := &fakeDatabase{collections: map[string][]rawbson.Doc{"c": c, "f": f}}
	t.Cleanup(func() {
		if db.open != 0 {
			t.Errorf("%d scans were left open", db.open)
		}
	})
	return db
}

func (db *fakeDatabase) Scan(collection string, s Scan) (rawbson.Stream, error) {
	db.scans = append(db.scans, s)
	db.open++
	docs := rawbson.StreamOf(db.collections[collection]...)
	var buffer rawbson.Doc // reused, as a real scan's is
	var out rawbson.Stream = funcStream{
		close: sync.OnceValue(func() error { db.open--; return nil }),
		next: func() (rawbson.Doc, error) {
			doc, err := docs.Next()
			clear(buffer)
			if doc == nil {
				return nil, err
			}
			buffer = append(buffer[:0], doc...)
			return buffer, nil
		},
	}
	if s.Filter != nil {
		out = (&match{filter: s.Filter}).open(db, out)
	}
	if s.Sort != nil {
		out = sortByKey(out, s.Sort.AppendKey, 0, Options{Scope: expr.NewScope(nil)})
	}
	return rawbson.LimitStream(rawbson.SkipStream(out, s.Skip), cmp.Or(s.Limit, math.MaxInt64)), nil
}

func (db *fakeDatabase) Count(collection string) (int64, error) {
	return int64(len(db.collections[collection])), nil
}

func (*fakeDatabase) Indexed(_, _ string) bool { return false }

func (*fakeDatabase) IndexStats(string) []rawbson.Doc { return nil }

var errNotFaked = mongoerr.Unsupported("this in a fake database")

func (*fakeDatabase) Stats(string, rawbson.Doc) (rawbson.Doc, error)             { return nil, errNotFaked }
func (*fakeDatabase) Replace(_, _ string, _ rawbson.Doc, _ rawbson.Stream) error { return errNotFaked }
func (*fakeDatabase) Merge(string, string, []string) (Merger, error)             { return nil, errNotFaked }

// numbered returns n documents {_id: i, k: i mod keys}.
func numbered(n, keys int) []rawbson.Doc {
	docs := make([]rawbson.Doc, n)
	for i := range docs {
		var b rawbson.Builder
		b.Int("_id", int64(i))
		b.Int("k", int64(i%keys))
		docs[i] = b.Doc()
	}
	return docs
}

func results(db Database, pipeline rawbson.Doc, o Options) ([]string, error) {
	if o.Scope == nil {
		o.Scope = expr.NewScope(nil)
	}
	p, err := Compile(pipeline, o)
	if err != nil {
		return nil, err
	}
	out, err := p.Run(db, "c")
	if err != nil {
		return nil, err
	}
	var docs []string
	err = rawbson.ForEach(out, func(doc rawbson.Doc) error {
		if err := rawbson.Validate(doc, 200); err != nil {
			return err
		}
		docs = append(docs, bson.Raw(doc).String())
		return nil
	})
	return docs, err
}

func parse(stages string) rawbson.Doc { return awkward.Value("[" + stages + "]").Doc() }

func mustRun(t testing.TB, db Database, stages string, o Options) []string {
	t.Helper()
	docs, err := results(db, parse(stages), o)
	if err != nil {
		t.Fatalf("%s: %v", stages, err)
	}
	return docs
}
