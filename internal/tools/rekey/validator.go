package rekey

import (
	"context"
	"errors"
	"slices"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/guard"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/console"
)

// A validator asks the server, without writing, whether a rewritten document
// would fail one of its collection's rules that it passes today. Documents that
// already fail are copied as they are.
type validator struct {
	*server
	collection    namespace
	rekeyed       string // the collection whose ids change
	rules         []rule
	before, after batch
}

// A rule is a collection's validator, or the filter of a partial index, which
// would silently stop keeping documents unique or expiring them.
type rule struct {
	filter rawbson.Doc
	index  string // "" for the validator
}

// newValidator returns a validator for the changes that r makes to c.
func (s *server) newValidator(ctx context.Context, c catalog.Collection, r *rewriter) (*validator, error) {
	v := &validator{server: s, collection: r.live(), rekeyed: r.target}
	enforced := !c.Options.Get("validationLevel").Identical(rawbson.String("off")) &&
		!c.Options.Get("validationAction").Identical(rawbson.String("warn"))
	if hasValidator(c) && enforced {
		v.rules = append(v.rules, rule{filter: c.Options.Get("validator").Doc()})
	}
	specs, err := s.indexes(ctx, r.live())
	for _, spec := range specs {
		if filter := spec.Get("partialFilterExpression"); mentions(filter, r.places) {
			v.rules = append(v.rules, rule{filter.Doc(), indexName(spec)})
		}
	}
	return v, err
}

func hasValidator(c catalog.Collection) bool {
	filter := c.Options.Get("validator")
	return filter.Type == rawbson.TypeDocument && !filter.Doc().IsEmpty()
}

func (v *validator) add(ctx context.Context, before, after rawbson.Doc) error {
	if len(v.rules) == 0 {
		return nil
	}
	if !v.before.hasRoomFor(len(before)) || !v.after.hasRoomFor(len(after)) {
		if err := v.flush(ctx); err != nil {
			return err
		}
	}
	v.before.add(before)
	v.after.add(after)
	return nil
}

func (v *validator) flush(ctx context.Context) error {
	if v.after.count == 0 {
		return nil
	}
	before, after := v.before.take(), v.after.take()
	for _, r := range v.rules {
		if err := v.persist(ctx, func() error { return v.check(ctx, r, before, after) }); err != nil {
			return err
		}
	}
	return nil
}

// check compares an array of documents with their rewritten forms.
func (v *validator) check(ctx context.Context, r rule, before, after rawbson.Value) error {
	refusedAfter, err := v.refused(ctx, r, after)
	if err != nil && r.index == "" {
		refusedAfter, err = v.retry(ctx, r, after, err)
	}
	if err != nil || len(refusedAfter) == 0 {
		return err
	}
	refusedBefore, err := v.refused(ctx, r, before)
	if err != nil {
		return err
	}
	for name, doc := range after.Doc().All() {
		if refusedAfter[idBytes(doc.Doc())] {
			if old := before.Doc().Get(string(name)).Doc(); !refusedBefore[idBytes(old)] {
				return v.broken(r, old.First().Value)
			}
		}
	}
	return nil
}

// retry tells a validator that fails on some documents from a server in trouble, as in an election.
// Only the first gives the same error twice, and none in between when it has nothing to judge.
func (v *validator) retry(ctx context.Context, r rule, docs rawbson.Value, first error) (map[string]bool, error) {
	failure, ok := errors.AsType[mongo.CommandError](first)
	if !ok || failure.Code == 0 {
		return nil, first
	}
	if _, err := v.refused(ctx, r, rawbson.ArrayOf()); err != nil {
		return nil, first
	}
	refused, err := v.refused(ctx, r, docs)
	if !mongoerr.Received(err, mongoerr.Code(failure.Code)) {
		return refused, err
	}
	// The message may quote an id, as a failed $toInt does.
	return nil, refusef("the validator of %q fails on the rewritten documents, with error %d (%s); "+
		"first make it accept the new ids, with collMod", qualifiedName(v.collection), failure.Code, failure.Name)
}

func (v *validator) broken(r rule, id rawbson.Value) error {
	collection := qualifiedName(v.collection)
	if r.index != "" {
		return refusef("the partial index %q of %q would not cover the new ids, as in the document with _id %s; "+
			"first replace it with one whose filter accepts both types", r.index, collection, masked(id))
	}
	if owners := guard.Owners(r.filter); len(owners) > 0 {
		owner := owners[max(slices.Index(owners, v.rekeyed), 0)] // Another's may hold a reference that is shared.
		return refusef("the validator of %q would refuse the new ids, and has a guard in it; first take that off with "+
			"dozen guard -d %s -c %s --remove, and guard the ids again after finish", collection,
			console.ShellWord(v.database(v.collection.Database).Name()), console.ShellWord(owner))
	}
	return refusef("the validator of %q would refuse the new ids, as in the document with _id %s; "+
		"first make it accept both types, with collMod", collection, masked(id))
}

func idBytes(doc rawbson.Doc) string {
	id := doc.First().Value
	return id.Type.String() + " " + string(id.Data)
}

// refused returns the idBytes of the documents in an array that fail a rule.
// The pipeline runs on the collection to get its collation, and reads one
// document only to replace it.
func (v *validator) refused(ctx context.Context, r rule, docs rawbson.Value) (map[string]bool, error) {
	cmd := command("aggregate", v.collection.Collection)
	cmd.Value("pipeline", rawbson.ArrayOf(
		field("$limit", rawbson.Int32(1)),
		field("$replaceWith", field("doc", field("$literal", docs))),
		field("$unwind", rawbson.String("$doc")),
		field("$replaceWith", rawbson.String("$doc")),
		field("$match", field("$nor", rawbson.ArrayOf(rawbson.Document(r.filter)))),
		field("$project", field("_id", rawbson.Int32(1))),
	))
	cmd.Document("cursor", nil)
	ids := map[string]bool{}
	err := v.each(ctx, v.collection.Database, cmd, func(doc rawbson.Doc) error {
		ids[idBytes(doc)] = true
		return nil
	})
	return ids, err
}
