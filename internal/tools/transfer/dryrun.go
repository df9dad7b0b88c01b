package transfer

import (
	"context"
	"hash/maphash"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// maxRemembered bounds a dry run's memory. Among so many 64-bit hashes, the chance
// that two different ids share one is under one in a million.
const maxRemembered = 4_000_000

// A dryRun works out the outcomes of records without writing them.
type dryRun struct {
	*store
	seed       maphash.Seed
	seen       map[uint64]struct{} // the hashes of the ids that would have been inserted
	key        []byte
	collations map[*destination]*collation.Collation
}

func (r *dryRun) hash(namespace string, id rawbson.Value, order *collation.Collation) uint64 {
	r.key = idrule.AppendKey(append(append(r.key[:0], namespace...), 0), id, order)
	return maphash.Bytes(r.seed, r.key)
}

// try sets the outcome of each entry in a batch.
func (r *dryRun) try(ctx context.Context, b *batch) error {
	if b.to.isTimeSeries() {
		return nil // Its ids need not be unique.
	}
	order, err := r.collationOf(ctx, b.to)
	if err != nil {
		return err
	}
	stored, err := r.storedIDs(ctx, b, order)
	if err != nil {
		return err
	}
	namespace := b.to.String()
	for _, i := range b.sent {
		e := &b.entries[i]
		id := e.doc.First().Value
		hash := r.hash(namespace, id, order)
		switch _, seen := r.seen[hash]; {
		case !seen && !stored[hash]:
			r.remember(hash)
		case r.Mode == Insert:
			e.outcome, e.cause = duplicate, idrule.Duplicate(namespace, id).Error()
		default:
			e.outcome = replaced
		}
	}
	return nil
}

// collationOf returns the collation under which the ids of d would be compared.
func (r *dryRun) collationOf(ctx context.Context, d *destination) (*collation.Collation, error) {
	if order, known := r.collations[d]; known {
		return order, nil
	}
	existing, err := r.present(ctx, d)
	if err != nil {
		return nil, err
	}
	options := d.options()
	if existing.Type != "" && !r.Drop {
		options = existing.Options
	}
	order, err := collation.Of(options)
	if err != nil {
		r.notef("the dry run compares the ids of %s byte by byte, without its collation: %v", d, err)
	}
	r.collations[d] = order
	return order, nil
}

func (r *dryRun) remember(hash uint64) {
	if len(r.seen) == maxRemembered {
		return
	}
	r.seen[hash] = struct{}{}
	if len(r.seen) == maxRemembered {
		r.notef("a dry run finds repeats of only the first %d ids", maxRemembered)
	}
}

// storedIDs returns the hashes of the batch's ids that its collection already has.
func (r *dryRun) storedIDs(ctx context.Context, b *batch, order *collation.Collation) (map[uint64]bool, error) {
	if r.Drop {
		return nil, nil
	}
	var ids rawbson.Builder
	ids.ResetArray()
	for _, i := range b.sent {
		ids.Value("", b.entries[i].doc.First().Value)
	}
	filter := rawbson.Field(idrule.Field, wrap("$in", rawbson.Array(ids.Doc())))
	collection := r.client.Database(b.to.database).Collection(b.to.name)
	cursor, err := collection.Find(ctx, bson.Raw(filter), options.Find().SetProjection(bson.Raw(idrule.IndexKey())))
	if err != nil {
		return nil, err
	}
	stored := map[uint64]bool{}
	for cursor.Next(ctx) {
		stored[r.hash(b.to.String(), rawbson.Doc(cursor.Current).Get(idrule.Field), order)] = true
	}
	return stored, cursor.Err()
}
