package audit

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/console"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// A database changes while it is read. A document that is deleted and inserted again may be read
// twice, and a reference may lead to a document that is newer than the reading of its collection.
// So repeated ids and dangling references are suspects until a second look confirms them.

// A suspect is a repeated id, or a dangling reference and the id of the document that holds it.
type suspect struct{ value, holder rawbson.Value }

// addSuspect notes a suspect. Its subject is the number of its collection if it is an id, or else of its link.
func (a *auditor) addSuspect(subject uint64, e entry) error {
	if a.suspects == nil {
		return nil
	}
	key := binary.BigEndian.AppendUint64([]byte{byte(e.role)}, subject)
	return a.suspects.Add(key, rawbson.ArrayOf(e.value, e.holder.OrNull()).Data)
}

// confirm counts the duplicates and the dangling references again, from the suspects that still hold.
func (d *database) confirm(ctx context.Context) error {
	const mostValues, mostBytes = 1000, 1 << 20
	for _, c := range d.collections {
		c.duplicates = duplicates{}
	}
	for _, l := range d.links {
		l.dangling = tally{}
	}
	var batch []suspect
	var batchKey []byte
	size := 0
	bar := d.Progress.Items("confirming findings", "ids", console.UnknownTotal)
	defer bar.Clear()
	for {
		key, value, ok, err := d.suspects.Next()
		if err != nil {
			return err
		}
		if len(batch) > 0 && (!ok || !slices.Equal(key, batchKey) || len(batch) == mostValues || size > mostBytes) {
			if err := d.confirmBatch(ctx, batchKey, batch); err != nil {
				return fmt.Errorf("confirm a finding: %w", err)
			}
			bar.Add(int64(len(batch)))
			batch, size = batch[:0], 0
		}
		if !ok {
			return nil
		}
		values := rawbson.Doc(value).Clone().Values()
		batch = append(batch, suspect{values[0], values[1]})
		batchKey = append(batchKey[:0], key...)
		size += len(value)
	}
}

func (d *database) confirmBatch(ctx context.Context, key []byte, batch []suspect) error {
	subject := binary.BigEndian.Uint64(key[1:])
	switch {
	case role(key[0]) == roleID && d.collections[subject].audited:
		return d.confirmDuplicates(ctx, d.collections[subject], batch)
	case role(key[0]) == roleReference && d.links[subject].reported:
		return d.confirmDangling(ctx, d.links[subject], batch)
	}
	return nil
}

func (d *database) confirmDuplicates(ctx context.Context, c *collection, batch []suspect) error {
	seen := map[string]*copies{}
	return d.findByID(ctx, c, everything, valuesOf(batch), func(doc rawbson.Doc) {
		id := doc.Get(idrule.Field)
		key, hash := c.keyOf(id), maphash.Bytes(d.join.seed, withoutID(doc))
		if seen[key] == nil {
			seen[key] = &copies{first: hash}
		} else {
			seen[key].add(&c.duplicates, id, hash)
		}
	})
}

// confirmDangling counts a reference if its id is still missing, and its document still holds it after that.
func (d *database) confirmDangling(ctx context.Context, l *link, batch []suspect) error {
	missing, err := d.stillMissing(ctx, l.target, slices.Clone(batch))
	if err != nil {
		return err
	}
	l.evidence.Matches += int64(len(batch) - len(missing))
	var holders []rawbson.Value
	for _, s := range missing {
		holders = append(holders, s.holder)
	}
	defer l.from.releaseDocument()
	held := map[[2]string]bool{}
	err = d.findByID(ctx, l.from, everything, holders, func(doc rawbson.Doc) {
		holder := l.from.keyOf(doc.Get(idrule.Field))
		d.workers[0].eachReference(l.from, doc, func(other *link, site *links.Site) {
			if other == l {
				held[[2]string{holder, l.target.keyOf(site.Value)}] = true
			}
		})
	})
	for _, s := range missing {
		// A document of an old capped collection may have no id to be found by.
		if s.holder.Type == rawbson.TypeNull || held[[2]string{l.from.keyOf(s.holder), l.target.keyOf(s.value)}] {
			l.dangling.add(s.value)
		}
	}
	return err
}

// stillMissing returns the suspects whose value is no id of target.
func (d *database) stillMissing(ctx context.Context, target *collection, batch []suspect) ([]suspect, error) {
	if target.missing {
		return batch, nil
	}
	found := map[string]bool{}
	err := d.findByID(ctx, target, onlyIDs, valuesOf(batch), func(doc rawbson.Doc) {
		found[target.keyOf(doc.Get(idrule.Field))] = true
	})
	if err != nil || len(found) == 0 {
		return batch, err
	}
	if len(batch) == 1 {
		return nil, nil
	}
	batch = slices.DeleteFunc(batch, func(s suspect) bool { return found[target.keyOf(s.value)] })
	if d.wholeDatabases[target.database] {
		return batch, nil
	}
	// The collation may be hidden from this user, so only the server can say which values were found.
	var missing []suspect
	for one := range slices.Chunk(batch, 1) {
		rest, err := d.stillMissing(ctx, target, one)
		if err != nil {
			return nil, err
		}
		missing = append(missing, rest...)
	}
	return missing, nil
}

func valuesOf(batch []suspect) (values []rawbson.Value) {
	for _, s := range batch {
		values = append(values, s.value)
	}
	return values
}

// findByID visits the documents of c that have one of the ids.
func (d *database) findByID(
	ctx context.Context, c *collection, e extent, ids []rawbson.Value, visit func(rawbson.Doc),
) error {
	const largest = rawbson.MaxSize / 2 // A query could not hold a larger one.
	isNoID := func(id rawbson.Value) bool { return len(id.Data) > largest || idrule.Check(id) != nil }
	ids = slices.DeleteFunc(ids, isNoID)
	if len(ids) == 0 {
		return nil
	}
	filter := rawbson.Field(idrule.Field, rawbson.Document(rawbson.Field("$in", rawbson.ArrayOf(ids...))))
	cursor, err := d.handle(c).Find(ctx, bson.Raw(filter), findOptions(e))
	if err == nil {
		err = visitAll(ctx, cursor, func(doc rawbson.Doc) error {
			visit(doc)
			return nil
		})
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", console.Escape(c.name), err)
	}
	return nil
}
