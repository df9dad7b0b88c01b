package rekey

import (
	"cmp"
	"context"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
)

// rewrite visits each document of a collection as it is and as the plan makes it, and refuses if any cannot be
// stored so. Planning and copying both use it. Forks of r do the work, and visits come one at a time.
func (s *server) rewrite(ctx context.Context, doing string, c catalog.Collection, r *rewriter,
	visit func(before, after rawbson.Doc) error,
) (err error) {
	var newIDs repeatFinder
	defer func() { err = cmp.Or(err, r.keeper.others.close(), newIDs.close()) }()
	validator, err := s.newValidator(ctx, c, r)
	if err != nil {
		return err
	}
	if newIDs.collation, err = collationOf(c); err != nil {
		return err
	}
	r.keeper.others.collation = newIDs.collation
	accept := func(before, after rawbson.Doc, changed bool) (err error) {
		if changed {
			err = validator.add(ctx, before, after)
		}
		if err == nil && r.editsIDs && r.rehearsal { // In a copy, the server would object.
			err = newIDs.add(after.First().Value)
		}
		if err != nil {
			return err
		}
		return visit(before, after)
	}
	reading := pass{doing: doing, of: r.live(), lanes: s.lanes()}
	if r.rehearsal {
		reading.lanes = s.readingLanes()
	}
	if err := s.scanRanges(ctx, reading, s.newWorkers(func() worker { return r.newWorker(accept) })); err != nil {
		return err
	}
	if repeats, err := newIDs.repeats(); repeats || err != nil {
		return cmp.Or(err, refusef("two ids of %q would become one, because they hold two spellings of one id; "+
			"merge or delete one of the documents first (dozen audit lists such pairs as near-duplicate)", r.Change))
	}
	return cmp.Or(validator.flush(ctx), r.keeper.checkUnique())
}

// A draft is a document that a fork has rewritten, and that has yet to be committed.
type draft struct {
	before, after rawbson.Doc // the second is nil if it is postponed
	changed       bool
	unsettled     []uint64
}

// newWorker returns a worker that rewrites with a fork of r. When it calls accept, r stands as if it had
// rewritten that document itself.
func (r *rewriter) newWorker(accept func(before, after rawbson.Doc, changed bool) error) worker {
	fork := r.fork()
	var drafts []draft
	var docs []byte
	var hashes []uint64
	prepare := func(before rawbson.Doc) error {
		after, changed, err := fork.document(before)
		if isRefusal(err) && r.postpone != nil {
			drafts = append(drafts, draft{before: before})
			return nil
		}
		docs, hashes = append(docs, after...), append(hashes, fork.unsettled...)
		drafts = append(drafts, draft{
			before, docs[len(docs)-len(after):], changed, hashes[len(hashes)-len(fork.unsettled):],
		})
		if err == nil && fork.search != nil {
			return fork.search.Count(before)
		}
		return err
	}
	commit := func([]byte) (err error) {
		r.takeCounts(fork)
		for i := 0; err == nil && i < len(drafts); i++ {
			if d := drafts[i]; d.after == nil {
				err = r.postpone(d.before.Get("_id"))
			} else {
				r.unsettled = append(r.unsettled[:0], d.unsettled...)
				err = accept(d.before, d.after, d.changed)
			}
		}
		drafts, docs, hashes = drafts[:0], docs[:0], hashes[:0]
		return err
	}
	return worker{prepare, commit}
}

// fork returns a rewriter for another goroutine, which has counted nothing. It is valid until an id is added.
func (r *rewriter) fork() *rewriter {
	ids := r.ids.Reader()
	fork := &rewriter{
		Change: Change{Database: r.Database, Collection: r.Collection},
		target: r.target, ids: ids, finder: r.finder.Fork(ids), places: r.places,
		rekeys: r.rekeys, editsIDs: r.editsIDs, rehearsal: r.rehearsal, observe: r.observe, zoning: r.zoning,
		keeper: keeper{Request: r.keeper.Request, ids: ids, others: r.keeper.others, trustsIndex: r.keeper.trustsIndex},
	}
	if r.postpone != nil {
		fork.watch()
	}
	if r.search != nil {
		fork.search = r.search.Fork(ids)
	}
	return fork
}

func (r *rewriter) takeCounts(fork *rewriter) {
	r.Documents += fork.Documents
	r.IDs += fork.IDs
	r.References += fork.References
	fork.Documents, fork.IDs, fork.References = 0, 0, 0
	if r.search != nil {
		r.search.TakeCounts(fork.search)
	}
}

// watch has the rewriter note the hashes of each document's values that a later id could fit.
func (r *rewriter) watch() {
	r.finder.Watch(func(hash uint64) { r.unsettled = append(r.unsettled, hash) })
}
