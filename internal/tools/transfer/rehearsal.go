package transfer

import (
	"context"
	"fmt"
	"hash/maphash"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/docfile"
)

// maxRemembered bounds a dry run's memory. Among so many 64-bit hashes, the chance
// that two different ids share one is under one in a million.
const maxRemembered = 4_000_000

// A rehearsal works out the fates of records without writing them.
type rehearsal struct {
	mode   Mode
	drop   bool
	notice func(docfile.Notice)

	seed maphash.Seed
	seen map[uint64]struct{}
	key  []byte
}

func newRehearsal(mode Mode, drop bool, notice func(docfile.Notice)) *rehearsal {
	return &rehearsal{mode: mode, drop: drop, notice: notice, seed: maphash.MakeSeed(), seen: map[uint64]struct{}{}}
}

func (r *rehearsal) hash(namespace string, id rawbson.Value) uint64 {
	r.key = idrule.AppendKey(append(append(r.key[:0], namespace...), 0), id)
	return maphash.Bytes(r.seed, r.key)
}

func (r *rehearsal) try(ctx context.Context, client *mongo.Client, b *batch) error {
	stored, err := r.storedIDs(ctx, client, b)
	if err != nil {
		return err
	}
	namespace := b.to.String()
	for _, i := range b.sent {
		e := &b.entries[i]
		id := e.doc.First().Value
		hash := r.hash(namespace, id)
		switch _, seen := r.seen[hash]; {
		case !seen && !stored[hash]:
			r.remember(hash)
		case r.mode == Insert:
			e.fate, e.cause = duplicate, idrule.Duplicate(namespace, id).Error()
		default:
			e.fate = replaced
		}
	}
	return nil
}

func (r *rehearsal) remember(hash uint64) {
	if len(r.seen) == maxRemembered {
		return
	}
	if r.seen[hash] = struct{}{}; len(r.seen) == maxRemembered {
		r.notice(docfile.Notice{Text: fmt.Sprintf("a dry run finds repeats of only the first %d ids", maxRemembered)})
	}
}

// storedIDs returns the hashes of the batch's ids that its collection already has.
func (r *rehearsal) storedIDs(ctx context.Context, client *mongo.Client, b *batch) (map[uint64]bool, error) {
	if r.drop {
		return nil, nil
	}
	var ids rawbson.Builder
	ids.ResetArray()
	for _, i := range b.sent {
		ids.Value("", b.entries[i].doc.First().Value)
	}
	filter := rawbson.Field(idrule.Field, wrap("$in", rawbson.Array(ids.Doc())))
	collection := client.Database(b.to.database).Collection(b.to.name)
	cursor, err := collection.Find(ctx, bson.Raw(filter), options.Find().SetProjection(bson.Raw(idrule.IndexKey())))
	if err != nil {
		return nil, err
	}
	stored := map[uint64]bool{}
	for cursor.Next(ctx) {
		stored[r.hash(b.to.String(), rawbson.Doc(cursor.Current).Get(idrule.Field))] = true
	}
	return stored, cursor.Err()
}
