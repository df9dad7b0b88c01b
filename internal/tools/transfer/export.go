package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/console"
	"github.com/dozen/dozen/internal/tools/lib/docfile"
	"github.com/dozen/dozen/internal/tools/lib/period"
)

// An Export writes a collection's documents. Style.Fields also limits the fields of JSON and BSON, which keep _id.
type Export struct {
	docfile.Style
	Filter, Sort rawbson.Doc
	Period       *period.Bounds
	Skip, Limit  int64

	Notice   func(docfile.Notice)
	Progress *console.Progress
}

// Run writes the documents to w and returns how many there were.
func (e Export) Run(ctx context.Context, collection *mongo.Collection, w io.Writer) (int64, error) {
	if err := checkExists(ctx, collection); err != nil {
		return 0, err
	}
	if e.Period != nil {
		if err := e.noteOtherIDs(ctx, collection); err != nil {
			return 0, err
		}
	}
	cursor, err := collection.Find(ctx, bson.Raw(e.filter()), e.findOptions())
	if err != nil {
		return 0, err
	}
	bar := e.Progress.Documents("export", e.estimate(ctx, collection))
	defer bar.Clear()
	count, err := docfile.Write(ctx, w, prefetch(ctx, cursor, bar), e.Style)
	return count, errors.Join(err, cursor.Close(context.WithoutCancel(ctx)))
}

func checkExists(ctx context.Context, collection *mongo.Collection) error {
	db, name := collection.Database(), collection.Name()
	names, err := db.ListCollectionNames(ctx, bson.D{}, options.ListCollections().SetAuthorizedCollections(true))
	switch {
	case err != nil || slices.Contains(names, name):
		return err
	case len(names) == 0:
		return fmt.Errorf("no collection %q: the database %q has none; choose another with -d", name, db.Name())
	}
	slices.Sort(names)
	return fmt.Errorf("no collection %q in the database %q, which has %q", name, db.Name(), names[:min(len(names), 20)])
}

// noteOtherIDs warns of ids that hold no time. If there are any, one of them is first or last.
func (e Export) noteOtherIDs(ctx context.Context, collection *mongo.Collection) error {
	for _, direction := range []int32{1, -1} {
		order := bson.Raw(rawbson.Field(idrule.Field, rawbson.Int32(direction)))
		doc, err := collection.FindOne(ctx, bson.D{}, options.FindOne().SetSort(order)).Raw()
		switch {
		case errors.Is(err, mongo.ErrNoDocuments):
		case err != nil:
			return err
		case rawbson.Doc(doc).Get(idrule.Field).Type != rawbson.TypeObjectID:
			const text = "some ids are not ObjectIds and hold no time, so --since and --until leave their documents out"
			e.Notice(docfile.Notice{Text: text})
			return nil
		}
	}
	return nil
}

func (e Export) filter() rawbson.Doc {
	var b rawbson.Builder
	if e.Period == nil {
		b.Elements(e.Filter)
		return b.Doc()
	}
	b.StartDoc(idrule.Field)
	b.Value("$gte", rawbson.ObjectID(e.Period.From))
	b.Value(e.Period.UpperOperator(), rawbson.ObjectID(e.Period.To))
	b.End()
	if !e.Filter.IsEmpty() {
		b.Value("$and", rawbson.ArrayOf(rawbson.Document(e.Filter)))
	}
	return b.Doc()
}

func (e Export) findOptions() *options.FindOptionsBuilder {
	o := options.Find().SetBatchSize(batchRecords).SetSkip(e.Skip).SetLimit(e.Limit)
	if !e.Sort.IsEmpty() {
		o.SetSort(bson.Raw(e.Sort)).SetAllowDiskUse(true)
	}
	if len(e.Fields) > 0 && e.Format != docfile.CSV {
		o.SetProjection(bson.Raw(projection(e.Fields)))
	}
	return o
}

// projection includes each field once. A path with an index includes its whole array.
func projection(fields []string) rawbson.Doc {
	var paths []string
	for _, field := range fields {
		field, _, _ = strings.Cut(field, "[")
		steps := strings.Split(field, ".")
		isIndex := func(step string) bool { return strings.Trim(step, "0123456789") == "" }
		if i := slices.IndexFunc(steps[1:], isIndex); i >= 0 {
			steps = steps[:i+1]
		}
		paths = append(paths, strings.Join(steps, "."))
	}
	var b rawbson.Builder
	for i, path := range paths {
		covered := slices.ContainsFunc(paths, func(other string) bool { return strings.HasPrefix(path, other+".") })
		if !covered && slices.Index(paths, path) == i {
			b.Int32(path, 1)
		}
	}
	return b.Doc()
}

func (e Export) estimate(ctx context.Context, collection *mongo.Collection) int64 {
	if e.Progress == nil || !e.filter().IsEmpty() || e.Skip+e.Limit > 0 {
		return console.UnknownTotal
	}
	n, err := collection.EstimatedDocumentCount(ctx)
	if err != nil {
		return console.UnknownTotal
	}
	return n
}

// prefetch yields a cursor's documents while another goroutine fetches the next ones.
func prefetch(ctx context.Context, cursor *mongo.Cursor, bar *console.Bar) iter.Seq2[rawbson.Doc, error] {
	return func(yield func(rawbson.Doc, error) bool) {
		const chunks = 4
		full, free := make(chan []byte, chunks), make(chan []byte, chunks)
		for range chunks {
			free <- nil
		}
		go fetch(ctx, cursor, free, full)
		defer func() {
			close(free)
			for range full { // Wait for fetch to end.
			}
		}()
		for chunk := range full {
			var count int64
			for doc, rest, ok := rawbson.Split(chunk); ok; doc, rest, ok = rawbson.Split(rest) {
				if !yield(doc, nil) {
					return
				}
				count++
			}
			bar.Add(count)
			free <- chunk[:0]
		}
		if err := cmp.Or(context.Cause(ctx), cursor.Err()); err != nil {
			yield(nil, err)
		}
	}
}

// fetch fills free chunks with documents, back to back, until either runs out.
func fetch(ctx context.Context, cursor *mongo.Cursor, free <-chan []byte, full chan<- []byte) {
	defer close(full)
	for chunk := range free {
		for len(chunk) < batchBytes && cursor.Next(ctx) {
			chunk = append(chunk, cursor.Current...)
		}
		full <- chunk
		if len(chunk) < batchBytes {
			return
		}
	}
}
