package rekey

import (
	"context"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/extsort"
)

// The limits of a batch of documents in one command. A larger document goes alone.
const (
	batchSize  = 4 << 20
	batchCount = 20_000
)

// A batch collects documents for one command.
type batch struct {
	array rawbson.Builder
	count int
}

func (b *batch) hasRoomFor(size int) bool {
	return b.count == 0 || b.count < batchCount && b.array.Size()+size <= batchSize
}

func (b *batch) add(doc rawbson.Doc) {
	if b.count == 0 {
		b.array.ResetArray()
	}
	b.array.Document("", doc)
	b.count++
}

// take empties a batch that has documents, and returns them as an array that is
// valid until the next add.
func (b *batch) take() rawbson.Value {
	b.count = 0
	return rawbson.Array(b.array.Doc())
}

// An inserter writes documents to a collection in batches, and fills one while the last is on its way.
// It must be flushed, or else waited for.
type inserter struct {
	*session
	into             namespace
	bypassValidation bool
	batch            batch
	cmd              rawbson.Builder
	sent             chan error // nil unless an insert is under way
}

func (in *inserter) add(ctx context.Context, doc rawbson.Doc) error {
	if !in.batch.hasRoomFor(len(doc)) {
		if err := in.send(ctx); err != nil {
			return err
		}
	}
	in.batch.add(doc)
	return nil
}

// addSorted adds the documents in a sorter, of which there are at most total.
func (in *inserter) addSorted(ctx context.Context, sorted *extsort.Sorter, total int64) error {
	bar := in.Progress.Documents("writing in _id order", total)
	defer bar.Clear()
	for {
		_, doc, ok, err := sorted.Next()
		if !ok {
			return err
		}
		if err := in.add(ctx, doc); err != nil {
			return err
		}
		bar.Tick()
	}
}

func (in *inserter) send(ctx context.Context) error {
	if err := in.wait(); err != nil || in.batch.count == 0 {
		return err
	}
	in.cmd.Reset()
	in.cmd.String("insert", in.into.Collection)
	in.cmd.Value("documents", in.batch.take())
	if in.bypassValidation {
		in.cmd.Bool("bypassDocumentValidation", true)
	}
	sent := make(chan error, 1)
	in.sent = sent
	go func() { sent <- in.write(ctx, in.into.Database, &in.cmd) }()
	return nil
}

// wait returns the result of the insert that is under way, if there is one.
func (in *inserter) wait() error {
	if in.sent == nil {
		return nil
	}
	err := <-in.sent
	in.sent = nil
	return err
}

func (in *inserter) flush(ctx context.Context) error {
	if err := in.send(ctx); err != nil {
		return err
	}
	return in.wait()
}
